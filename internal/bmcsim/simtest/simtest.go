// Package simtest adapts package bmcsim for use in Go tests.
//
// It starts simulated BMCs that stop when the test ends, and summarises their records as short strings that are easy to
// compare. It also loads the captures of real BMCs, and builds small stand-ins for the agent's ISO and for disk images.
package simtest

import (
	"slices"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
)

// Start returns a fleet that is closed when the test ends.
func Start(t testing.TB, opts bmcsim.Options) *bmcsim.Fleet {
	t.Helper()
	fleet, err := bmcsim.Start(opts)
	if err != nil {
		t.Fatalf("starting the simulator: %v", err)
	}
	t.Cleanup(func() {
		if err := fleet.Close(); err != nil {
			t.Errorf("closing the simulator: %v", err)
		}
	})
	return fleet
}

// Add adds a machine to the fleet or fails the test.
func Add(t testing.TB, fleet *bmcsim.Fleet, m bmcsim.Machine) *bmcsim.BMC {
	t.Helper()
	b, err := fleet.Add(m)
	if err != nil {
		t.Fatalf("adding a simulated machine: %v", err)
	}
	return b
}

// Writes returns what every write to b asked for, refused ones too, as in
// {"override set Pxe", "reset On"}.
func Writes(b *bmcsim.BMC) []string {
	var all []string
	for _, w := range b.Writes() {
		all = append(all, w.String())
	}
	return all
}

// Boots returns the device of every boot of b, as in {"Pxe", "disk"}.
func Boots(b *bmcsim.BMC) []string {
	var all []string
	for _, boot := range b.Boots() {
		all = append(all, boot.Device)
	}
	return all
}

// MaxDown returns the most machines that were at once in any state but On,
// among those that had left On since the record began.
func MaxDown(bmcs ...*bmcsim.BMC) int {
	type change struct {
		bmcsim.PowerChange
		machine string
	}
	var changes []change
	for _, b := range bmcs {
		for _, c := range b.PowerHistory() {
			changes = append(changes, change{c, b.Address() + c.System})
		}
	}
	slices.SortStableFunc(changes, func(a, b change) int { return a.Time.Compare(b.Time) })
	down, most := map[string]bool{}, 0
	for _, c := range changes {
		if c.From == bmcsim.On {
			down[c.machine] = true
		} else if c.To == bmcsim.On {
			delete(down, c.machine)
		}
		most = max(most, len(down))
	}
	return most
}
