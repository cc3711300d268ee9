package fleet_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/ipmi/ipmitest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

// A reinstall is interrupted with its override set. That times out, and someone starts the old system by hand.
func TestKeepBootTimeout_AStartThatNoApplySawIsNotAReinstall(t *testing.T) {
	t.Parallel()
	for _, at := range []types.Command{types.CommandSetSystemBootOptions, types.CommandChassisControl} {
		t.Run(at.Name, func(t *testing.T) {
			t.Parallel()
			w := &world{t: t, place: teststores.SQLite(t)}
			r := newIPMIRun(t, w.connect(), ipmitest.Start(t), "n1", ipmiCase{options: hardware.Options{KeepBootTimeout: true}})
			status, err := r.fleet.CreateClaim(t.Context(), "db", false, r.settings, &problem.Warnings{})
			w.must(err)

			reinstall := r.settings
			reinstall.Boot = pxe(1, "2").Boot
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			r.sim.With(func(s *ipmitest.State) {
				s.Answer = func(command types.Command, _, reply []byte, code types.CompletionCode) ([]byte, types.CompletionCode) {
					if s.NextBoot() == "pxe" {
						if s.Faults.PowerBusy = 1; command == at {
							interrupt()
						}
					}
					return reply, code
				}
			})
			if _, err := r.fleet.UpdateClaim(ctx, status, reinstall, &problem.Warnings{}); err == nil {
				t.Fatal("the reinstall was not interrupted")
			}
			r.sim.With(func(s *ipmitest.State) {
				s.Answer, s.Faults = nil, ipmitest.Faults{}
				s.LetMinutePass()
				s.PressPowerButton()
			})
			r.checkMachine(true, "pxe", "disk")

			status, err = r.fleet.ObserveClaim(t.Context(), status, 0, &problem.Warnings{})
			if w.must(err); *status.Members[0].BootRevision != "1" {
				t.Errorf("the old system counts as revision %s", *status.Members[0].BootRevision)
			}
			var warnings problem.Warnings
			_, err = r.fleet.UpdateClaim(t.Context(), status, reinstall, &warnings)
			w.must(err)
			r.checkMachine(true, "pxe", "disk", "pxe")
			if text := fmt.Sprint(&warnings); !strings.Contains(text, "keep_boot_timeout") {
				t.Errorf("got the warnings %s", text)
			}
		})
	}
}
