package redfish_test

import (
	"net/http"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
)

func wantTemporary(t *testing.T, err error, temporary bool) {
	t.Helper()
	if err == nil || bmc.IsTemporary(err) != temporary {
		t.Errorf("got %v (temporary: %t)", err, bmc.IsTemporary(err))
	}
}

func TestTask_ThatFailsAsBusyMayPass(t *testing.T) {
	t.Parallel()
	for message, temporary := range map[string]bool{"Another operation is in progress.": true, "The power supply has failed.": false} {
		target, _ := scriptedWrites(t, answer(http.StatusAccepted, `{"TaskState": "Exception", "Messages": [{"Message": "`+message+`"}]}`))
		wantTemporary(t, open(target).SetPower(t.Context(), bmc.TurnOn), temporary)
	}
}

func TestSystem_ThatAStartingBMCLacksMayComeBack(t *testing.T) {
	t.Parallel()
	sim, target := simulate(t, bmcsim.Machine{})
	registered := target
	registered.Profile = must(open(target).Describe(t.Context())).Profile

	sim.SetStarting(99)
	_, err := open(registered).Status(t.Context())
	wantTemporary(t, err, true)

	// Nothing says that these were ever right.
	target.Address = must(bmc.ParseAddress(sim.System.Address()))
	_, err = open(target).Status(t.Context())
	wantTemporary(t, err, false)
	sim.SetStarting(0)
	moved := registered
	moved.Profile.SystemPath += "-old"
	_, err = open(moved).Status(t.Context())
	wantTemporary(t, err, false)
}

func TestWrite_ToAStartingBMCMayPass(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	for name, write := range map[string]func(*bmc.Conn) error{
		"power":      func(c *bmc.Conn) error { return c.SetPower(ctx, bmc.TurnOn) },
		"boot":       func(c *bmc.Conn) error { return c.SetBoot(ctx, pxe) },
		"insert":     func(c *bmc.Conn) error { return c.InsertMedia(ctx, "https://images.example.com/os.iso") },
		"eject":      func(c *bmc.Conn) error { return c.EjectMedia(ctx) },
		"seed":       func(c *bmc.Conn) error { return c.InsertSeed(ctx, "https://images.example.com/seed.img") },
		"eject seed": func(c *bmc.Conn) error { return c.EjectSeed(ctx) },
	} {
		t.Run(name, func(t *testing.T) {
			sim, target := simulate(t, bmcsim.Machine{})
			target.Profile = must(open(target).Describe(ctx)).Profile
			conn := open(target)
			// The second time, the service root has been read.
			for range 2 {
				sim.SetPower(bmcsim.Off)
				sim.SetOverride(bmcsim.Override{Enabled: "Disabled", Target: "None"})
				must(conn.Status(ctx))
				sim.SetStarting(99)
				wantTemporary(t, write(conn), true)
				sim.SetStarting(0)
				if err := write(conn); err != nil {
					t.Error(err)
				}
			}
		})
	}
}

func TestSession_ThatAStartingBMCLacksDoesNotBlockTheAccount(t *testing.T) {
	t.Parallel()
	for requests := range 8 {
		sim, target := simulate(t, bmcsim.Machine{Faults: bmcsim.Faults{RefusesBasicAuth: true}})
		target.Profile = must(open(target).Describe(t.Context())).Profile
		conn := open(target)
		if requests%2 == 0 {
			must(conn.Status(t.Context()))
			_ = conn.Close(t.Context())
		}
		sim.SetStarting(1 + requests/2)
		for range 1 + requests/2 {
			if _, err := conn.Status(t.Context()); err != nil && !bmc.IsTemporary(err) {
				t.Fatalf("got %v", err)
			}
		}
		must(conn.Status(t.Context()))
	}
}

func TestSetBoot_MayPassWhileThePowerStateIsNotKnown(t *testing.T) {
	t.Parallel()
	for state, temporary := range map[string]bool{`null`: true, `"PoweringOff"`: true, `"On"`: false, `"Sleeping"`: false, `"PoweringOn"`: false} {
		target := scripted(t, answer(http.StatusOK, `{"PowerState": `+state+`}`))
		wantTemporary(t, open(target).SetBoot(t.Context(), pxe), temporary)
	}
}
