package resource

import (
	"slices"
	"strings"
	"testing"
)

func TestObject_TreatsWrongTypesAsAbsent(t *testing.T) {
	t.Parallel()
	o, err := ParseObject([]byte("\ufeff" + `{"Cores": "N/A", "Name": 7, "Status": "OK", "Size": 0, "List": [1, {"@odata.id": "/a%23 "}, "x"]}`))
	if err != nil {
		t.Fatal(err)
	}
	if _, ok := o.Number("Cores"); ok || o.Text("Name") != "" || o.Text("Status", "Health") != "" || o.List("Status") != nil {
		t.Error("a value of the wrong type was read")
	}
	if _, ok := o.Number("Size"); !ok {
		t.Error("zero is a number")
	}
	if !slices.Equal(o.Links("List"), []string{"/a%23 "}) || !slices.Equal(o.Texts("List"), []string{"x"}) {
		t.Errorf("links %q, texts %q", o.Links("List"), o.Texts("List"))
	}
}

func TestParseObject_RefusesWhatIsNoObject(t *testing.T) {
	t.Parallel()
	for _, body := range []string{"", "null", "[]", "<html>Log in</html>", `{"a":`, strings.Repeat(`{"a":`, 20000)} {
		if _, err := ParseObject([]byte(body)); err == nil {
			t.Errorf("accepted %.20q", body)
		}
	}
}
