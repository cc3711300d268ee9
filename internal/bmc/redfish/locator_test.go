package redfish_test

import (
	"context"
	"errors"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
)

func TestLocator_SwitchesOnAndOffOnTheCaptures(t *testing.T) {
	t.Parallel()
	flag, led := []string{"true", "false"}, []string{"Blinking", "Off"}
	lights := map[string][]string{
		"dell-r750-idrac9": {"Blinking", "Lit"}, "dmtf-bladed": led, "hpe-dl385-gen10plus-ilo5": led, "intel": led, "nvidia-dgx-h100-ami": led,
		"nvidia-gb200-openbmc": flag, "openbmc-stock": flag, "supermicro-sys-821ge": flag,
	}
	for _, name := range simtest.CaptureNames(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			system, want := simtest.Expected(t, name).System, lights[name]
			sim, target := simulate(t, bmcsim.Machine{Capture: simtest.Capture(t, name)})
			target.Address = must(bmc.ParseAddress(sim.Address() + system))
			conn := open(target)
			if want == nil {
				_, err := conn.SetLocator(t.Context(), true)
				wantFault(t, err, bmc.Unsupported, "neither the system nor its chassis")
				wantWrites(t, sim)
				return
			}
			for i, on := range []bool{true, true, false, false} {
				must(conn.SetLocator(t.Context(), on))
				if got := sim.Locator(system); got != want[i/2] {
					t.Errorf("the light reads %s, want %s", got, want[i/2])
				}
			}
			wantWrites(t, sim, "locator "+want[0], "locator "+want[1])
		})
	}
}

func TestLocator_FindsALightThatWorks(t *testing.T) {
	t.Parallel()
	const system, chassis, flag, led = bmcsim.SystemPath, bmcsim.ChassisPath, "LocationIndicatorActive", "IndicatorLED"
	onChassis := func(b *bmcsim.BMC) { b.Remove(system, flag); b.Set(chassis, "Off", led) }
	stuck := func(b *bmcsim.BMC) { b.AfterWrite(func(bmcsim.Write) { b.Set(system, false, flag) }) }
	for name, c := range map[string]struct {
		faults  string
		prepare func(*bmcsim.BMC)
		lit     string
		fault   bmc.Fault
		writes  []string
	}{
		"on the chassis": {prepare: onChassis, lit: chassis, writes: []string{"locator Blinking"}},
		"that cannot blink": {lit: chassis, writes: []string{"locator Lit"}, prepare: func(b *bmcsim.BMC) {
			onChassis(b)
			b.Set(chassis, []any{"Lit", "Off"}, led+"@Redfish.AllowableValues")
		}},
		"not on a shared chassis": {fault: bmc.Unsupported, prepare: func(b *bmcsim.BMC) {
			onChassis(b)
			b.Set(chassis, []any{map[string]any{"@odata.id": system}, map[string]any{"@odata.id": system + "0"}}, "Links", "ComputerSystems")
		}},
		"that ignores the change": {prepare: stuck, fault: bmc.Refused, writes: []string{"locator true"}},
		"past one that ignores it": {lit: chassis, writes: []string{"locator true", "locator Blinking"}, prepare: func(b *bmcsim.BMC) {
			stuck(b)
			b.Set(chassis, "Off", led)
		}},
		"with a stale ETag": {faults: "stale-etags=1", lit: system, writes: []string{"locator true", "locator true"}},
		"through a task":    {faults: "tasks", lit: system, writes: []string{"locator true"}},
		"whose task fails":  {faults: "tasks-fail", fault: bmc.Refused, writes: []string{"locator true"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sim, target := simulate(t, bmcsim.Machine{})
			if c.prepare != nil {
				c.prepare(sim)
			} else {
				sim.SetFaults(switchedOn(t, c.faults))
			}
			_, err := open(target).SetLocator(t.Context(), true)
			wantFault(t, err, c.fault, "locator light")
			wantWrites(t, sim, c.writes...)
			if c.lit != "" && "locator "+sim.Locator(c.lit) != c.writes[len(c.writes)-1] {
				t.Errorf("the light of %s reads %s", c.lit, sim.Locator(c.lit))
			}
		})
	}
}

func TestLocator_AsksBeforeItWrites(t *testing.T) {
	t.Parallel()
	sim, target := simulate(t, bmcsim.Machine{})
	errAborted := errors.New("another holder")
	target.BeforeWrite = func(context.Context) error { return errAborted }
	if _, err := open(target).SetLocator(t.Context(), true); !errors.Is(err, errAborted) {
		t.Errorf("got %v", err)
	}
	wantWrites(t, sim)
}
