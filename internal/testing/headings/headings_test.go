package headings_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/headings"
)

func TestFind_FollowsAHeadingToItsConstants(t *testing.T) {
	got, err := headings.Find(t.Context(), "testdata/traced")
	want := []string{
		"A literal", "A start", "A start with an ending", "From a field", "From a map", "From a result", "From a type of its own", "On the wire",
		"The version of NAME is old", "Through an interface", "bios is wrong", "firmware is wrong",
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestFind_FailsOnAHeadingThatItCannotFollow(t *testing.T) {
	_, err := headings.Find(t.Context(), "testdata/untraced")
	for _, place := range []string{"untraced.go:6:", "untraced.go:9:", "untraced.go:10:"} {
		if err == nil || !strings.Contains(err.Error(), place) {
			t.Errorf("the error does not name %s: %v", place, err)
		}
	}
}
