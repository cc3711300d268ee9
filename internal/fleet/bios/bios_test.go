package bios_test

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/bios"
)

type wanted = map[string]string

var (
	current = bmc.BIOSValues{
		"Baud": "115200", "Delay": 60.0, "Quiet": true, "Profile": "Fast", "CStates": "Off", "Tag": "", "Serial": "S1", "Stray": "Unlisted",
		"Unreadable": nil, "Nested": map[string]any{}, "Unlock": nil, "SetupPassword": nil, "PasswordStatus": "Unlocked", "PowerOnPassword": 0.0,
		"ChapSecret": "hunter2", "BootURL": "http://user:hunter2@host/os.efi", "Odd\x1b[2J": "x",
	}
	registry = bmc.BIOSRegistry{
		"Baud":    {Choices: []bmc.BIOSChoice{{Name: "115200", DisplayName: "Fast"}, {Name: "9600", DisplayName: "Slow"}}},
		"Stray":   {Choices: []bmc.BIOSChoice{{Name: "A"}}},
		"Delay":   {Min: new(10.0), Max: new(600.0)},
		"Tag":     {Max: new(3.0)},
		"CStates": {ReadOnly: true, LockedBy: []string{"Profile"}},
		"Serial":  {ReadOnly: true},
		"Unlock":  {Password: true},
		"Hidden":  {},
	}
)

func TestPlan_GivesEachDifferenceTheTypeOfItsCurrentValue(t *testing.T) {
	for _, c := range []struct {
		wanted wanted
		now    bmc.BIOSValues
		later  []string
	}{
		{wanted{"Baud": "9600", "Delay": "90", "Quiet": "false"}, bmc.BIOSValues{"Baud": "9600", "Delay": 90.0, "Quiet": false}, nil},
		{wanted{"Baud": "115200", "Delay": "060", "Quiet": "true", "Serial": "S1"}, bmc.BIOSValues{}, nil},
		{wanted{"Stray": "Other", "PasswordStatus": "Locked", "PowerOnPassword": "1"}, bmc.BIOSValues{"Stray": "Other", "PasswordStatus": "Locked", "PowerOnPassword": 1.0}, nil},
		{wanted{"Profile": "Custom", "CStates": "On", "Hidden": "x"}, bmc.BIOSValues{"Profile": "Custom"}, []string{"CStates", "Hidden"}},
		{wanted{"Profile": "Fast", "CStates": "On"}, bmc.BIOSValues{"CStates": "On"}, nil},
	} {
		if got, err := bios.Plan(c.wanted, current, registry); err != nil || !reflect.DeepEqual(got.Now, c.now) || !slices.Equal(got.Later, c.later) {
			t.Errorf("%v: got %+v, %v", c.wanted, got, err)
		}
	}
}

func TestPlan_SaysWhyAValueCannotBeSet(t *testing.T) {
	for _, c := range []struct{ name, value, want string }{
		{"profil", "x", `Did you mean "Profile"?`},
		{"Zzzzzz", "x", `no BIOS attribute "Zzzzzz". The`},
		{"Odd[2J", "x", `Did you mean "Odd[2J"?`},
		{"Hidden", "x", "not among its settings"},
		{"Baud", "Slow", `it takes "115200", "9600"`},
		{"Delay", "1.5", "whole decimal number"},
		{"Delay", "9007199254740993", "below 2^53"},
		{"Delay", "601", "at most 600"},
		{"Delay", "9", "at least 10"},
		{"Tag", "four", "at most 3 characters"},
		{"Quiet", "Enabled", `"true" or "false"`},
		{"Serial", "S2", "it is read-only. Remove it"},
		{"CStates", "On", `current value of "Profile"`},
		{"Unreadable", "x", "could not be verified"},
		{"Nested", "x", "objects or lists"},
		{"Unlock", "hunter3", "holds a password"},
		{"SetupPassword", "hunter3", "holds a password"},
		{"SetupPasswrd", "hunter3", "holds a password"},
		{"ChapSecret", "hunter3", "holds a password"},
		{"ChapSecret", "hunter2", "holds a password"},
	} {
		_, err := bios.Plan(wanted{c.name: c.value}, current, registry)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s = %s: got %v, want %q", c.name, c.value, err, c.want)
		}
	}
}

func TestObserved_KeepsTheUsersSpellingAndNoSecret(t *testing.T) {
	got := bios.Observed(wanted{"Delay": "060", "Quiet": "false", "Gone": "x", "ChapSecret": "x", "BootURL": "x"}, current)
	if want := (wanted{"Delay": "060", "Quiet": "true"}); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestForeign_NamesPendingValuesThatAreNotOurs(t *testing.T) {
	pending, ours := bmc.BIOSValues{"Delay": 90.0, "Quiet": false, "Tag": "x"}, wanted{"Delay": "90", "Quiet": "true", "Baud": "9600"}
	if got := bios.Foreign(pending, ours); !slices.Equal(got, []string{"Quiet", "Tag"}) {
		t.Errorf("foreign: %q", got)
	}
	if got := bios.Pending(pending, ours); !reflect.DeepEqual(got, bmc.BIOSValues{"Delay": 90.0}) {
		t.Errorf("ours: %v", got)
	}
}
