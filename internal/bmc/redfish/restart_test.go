package redfish_test

import (
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// restart loses the override and the images, and is over so soon that the client's own retries outlast it.
func restart(sim *bmcsim.BMC) {
	sim.SetOverride(bmcsim.Override{Enabled: "Disabled", Target: "None"})
	for slot := range sim.Inserted() {
		sim.SetMedia(slot, "")
	}
	sim.SetFaults(bmcsim.Faults{Busy: 1})
}

func TestBoot_IsNeverStartedAfterARestartHasLostIt(t *testing.T) {
	t.Parallel()
	const image = "https://images.example.com/os.iso"
	ctx := t.Context()
	steps := []func(*bmc.Conn) error{
		func(c *bmc.Conn) error { return c.InsertMedia(ctx, image) },
		func(c *bmc.Conn) error { return c.SetBoot(ctx, bmc.Boot{Device: hardware.BootCD}) },
		func(c *bmc.Conn) error { return c.SetPower(ctx, bmc.TurnOn) },
	}
	for name, test := range map[string]struct {
		before int
		fault  func(*bmcsim.BMC)
		lost   bool
	}{
		"before the override": {1, restart, true},
		"before its read-back": {1, func(sim *bmcsim.BMC) {
			sim.AfterWrite(func(bmcsim.Write) { sim.AfterWrite(func(bmcsim.Write) {}); restart(sim) })
		}, true},
		"before the power-on": {2, restart, true},
		"only busy":           {2, func(sim *bmcsim.BMC) { sim.SetFaults(bmcsim.Faults{Busy: 2}) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sim, target := simulate(t, bmcsim.Machine{})
			conn := open(target)
			var err error
			for i := 0; i < len(steps) && err == nil; i++ {
				if i == test.before {
					test.fault(sim)
				}
				err = steps[i](conn)
			}
			if (err != nil) != test.lost || test.lost && (bmc.FaultOf(err) != bmc.Unreachable || !bmc.IsTemporary(err)) {
				t.Fatalf("got %v", err)
			}
			for i := 0; i < len(steps) && test.lost; i++ {
				if err := steps[i](conn); err != nil {
					t.Fatal(err)
				}
			}
			if boots := sim.Boots(); len(boots) != 1 || boots[0].Image != image {
				t.Errorf("got the boots %+v", boots)
			}
		})
	}
}
