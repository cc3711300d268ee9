package hardware

import "testing"

func TestNewIdentity_BlanksPlaceholders(t *testing.T) {
	for _, placeholder := range []string{
		"", "  ", "00000000-0000-0000-0000-000000000000", "FFFFFFFF-FFFF-FFFF-FFFF-FFFFFFFFFFFF", "03000200-0400-0500-0006-000700080009",
		"To be filled by O.E.M.", "To Be Filled By O.E.M.", "0123456789", "Default string", "N/A", "............", "Not Specified", "XXXXXXXX", "0",
	} {
		if got := NewIdentity(placeholder, placeholder); got != (Identity{}) {
			t.Errorf("%q gave %+v", placeholder, got)
		}
	}
}

func TestNewIdentity_KeepsRealValues(t *testing.T) {
	want := Identity{UUID: "00000000-0000-0000-0000-7cc25550a8ff", Serial: "F00F0"}
	if got := NewIdentity("00000000-0000-0000-0000-7CC25550A8FF", " F00F0 "); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
