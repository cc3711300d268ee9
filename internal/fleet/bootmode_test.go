package fleet_test

import (
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/ipmi/ipmitest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/wiring"
)

func TestBootMode_OutlastsARereadUntilANewStandingOrder(t *testing.T) {
	t.Parallel()
	const flagsOption, efiBit, standingLegacy, standingEFI = 5, 0x20, 0xc0, 0xe0
	sim := ipmitest.Start(t)
	f := wiring.NewFleet(wiring.Config{Store: teststores.SQLite(t).URL, Credentials: map[string]bmc.Credentials{
		"lab": {Username: ipmitest.Username, Password: ipmitest.Password},
	}})
	defer func() { _ = f.Close() }()
	settings := store.Settings{
		Replicas: 1, MaxUnavailable: 1, Power: store.PowerOn, PowerWaits: store.PowerWaits{PowerTimeout: time.Minute},
		Boot: &store.Boot{Device: hardware.BootPXE}, IfRunning: store.IfRunningSkip, OnRelease: store.ReleasePowerOff,
	}
	for _, step := range []struct {
		revision string
		order    byte
		efi      bool
	}{{"1", standingLegacy, false}, {"2", 0, false}, {"3", standingEFI, true}, {"4", 0, true}} {
		sim.With(func(s *ipmitest.State) { s.Options[flagsOption] = []byte{step.order, 0, 0, 0, 0} })
		if _, err := f.RegisterServer(t.Context(), "n1", store.Declared{Address: sim.Address(), Credentials: "lab", Revision: step.revision}); err != nil {
			t.Fatal(err)
		}
		status, err := f.CreateClaim(t.Context(), "db", false, settings, &problem.Warnings{})
		if err != nil {
			t.Fatal(err)
		}
		sim.With(func(s *ipmitest.State) {
			if flags := s.Options[flagsOption][0]; (flags&efiBit != 0) != step.efi {
				t.Errorf("revision %s: booted with the flags %#x, want EFI %t", step.revision, flags, step.efi)
			}
		})
		if err := f.ReleaseClaim(t.Context(), status, &problem.Warnings{}); err != nil {
			t.Fatal(err)
		}
	}
}
