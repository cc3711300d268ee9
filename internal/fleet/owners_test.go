package fleet_test

import (
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/power"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func TestOwner_PowerStateDoesNotRegainAServerThatIsRegisteredAgain(t *testing.T) {
	t.Parallel()
	for name, claimed := range map[string]bool{"after a claim": true, "never claimed": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newSingleServer(t)
			ctx, f := t.Context(), w.job("user").fleet()
			settings := power.Settings{Access: power.Access{Subject: power.Subject{ServerName: "n1"}}, Power: store.PowerOff}
			status, err := f.CreatePowerState(ctx, settings, &problem.Warnings{})
			w.must(err)
			settings.Grant = status.Grant
			if claimed {
				tenant := pxe(1, "")
				tenant.OnRelease = store.ReleaseKeepRunning
				claim, err := w.job("tenant").claim("db", tenant)
				w.must(err)
				w.must(w.job("tenant").release(claim.Ref))
			}
			w.must(f.UnregisterServer(ctx, w.ref, &problem.Warnings{}))
			w.must(errorOf(f.RegisterServer(ctx, "n1", w.declared(0))))

			w.SetPower(bmcsim.On)
			status, err = f.ObservePowerState(ctx, settings, status, 0, &problem.Warnings{})
			if err != nil || status.Revoked != claimed {
				t.Errorf("got %v, and revoked is %t", err, status.Revoked)
			}
		})
	}
}

func TestOwner_UnregisteringWithAFormerIDSaysThatTheServerStays(t *testing.T) {
	t.Parallel()
	w := newSingleServer(t)
	replacing, later := w.job("replacing").fleet(), w.job("later").fleet()
	w.must(errorOf(replacing.RegisterServer(t.Context(), "n1", w.declared(0))))

	var sameRun, laterRun problem.Warnings
	w.must(replacing.UnregisterServer(t.Context(), w.ref, &sameRun))
	w.must(later.UnregisterServer(t.Context(), w.ref, &laterRun))
	if len(sameRun.List()) > 0 || !mentions(laterRun.List(), "stays registered (n1)") || w.record("n1").ID == w.ref.ID {
		t.Errorf("the run that replaced it warns %v, and a later one %v", sameRun.List(), laterRun.List())
	}
}
