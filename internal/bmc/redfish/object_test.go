package redfish

import (
	"slices"
	"strings"
	"testing"
)

func TestObject_TreatsWrongTypesAsAbsent(t *testing.T) {
	t.Parallel()
	o, err := parseObject([]byte("\ufeff" + `{"Cores": "N/A", "Name": 7, "Status": "OK", "Size": 0, "List": [1, {"@odata.id": "/a%23 "}, "x"]}`))
	if err != nil {
		t.Fatal(err)
	}
	if _, ok := o.number("Cores"); ok || o.text("Name") != "" || o.text("Status", "Health") != "" || o.list("Status") != nil {
		t.Error("a value of the wrong type was read")
	}
	if _, ok := o.number("Size"); !ok {
		t.Error("zero is a number")
	}
	if !slices.Equal(o.links("List"), []string{"/a%23 "}) || !slices.Equal(o.texts("List"), []string{"x"}) {
		t.Errorf("links %q, texts %q", o.links("List"), o.texts("List"))
	}
}

func TestParseObject_RefusesWhatIsNoObject(t *testing.T) {
	t.Parallel()
	for _, body := range []string{"", "null", "[]", "<html>Log in</html>", `{"a":`, strings.Repeat(`{"a":`, 20000)} {
		if _, err := parseObject([]byte(body)); err == nil {
			t.Errorf("accepted %.20q", body)
		}
	}
}
