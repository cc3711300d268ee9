package fleet_test

import (
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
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

// startImport is `terraform import`, which applies nothing.
func (w *world) startImport(name string) plan.ClaimStatus {
	w.t.Helper()
	found, err := w.job("importer").fleet().FindClaim(w.t.Context(), name, true)
	w.must(err)
	return w.refreshed(plan.ClaimStatus{Ref: found.Ref, Settings: found.Settings})
}

func TestOwner_ImportThatWasNeverAppliedHasNoRightAfterALaterOne(t *testing.T) {
	t.Parallel()
	w := newSingleServer(t)
	ctx := t.Context()
	w.must(errorOf(w.job("first").claim("db", pxe(1, ""))))
	overtaken := w.startImport("db")
	w.must(errorOf(w.job("second").fleet().UpdateClaim(ctx, w.startImport("db"), pxe(1, ""), &problem.Warnings{})))
	writes, f := w.bmcWrites(), w.job("overtaken").fleet()

	refreshed := w.refreshed(w.refreshed(overtaken))
	access := power.Access{Subject: power.Subject{ServerName: "n1"}, ClaimID: refreshed.Ref.ID}
	if err := f.PowerCycle(ctx, access, pxe(1, "").PowerWaits, func(string) {}, &problem.Warnings{}); problem.Of(err) != problem.Superseded {
		t.Errorf("a restart got %v", err)
	}
	for _, prior := range []plan.ClaimStatus{overtaken, refreshed} {
		var warnings problem.Warnings
		w.must(f.ReleaseClaim(ctx, prior, &warnings))
		if !mentions(warnings.List(), "only removed from the state") || w.bmcWrites() != writes {
			t.Fatalf("a destroy made %d BMC writes, with the warnings %v", w.bmcWrites()-writes, warnings.List())
		}
	}

	w.must(f.ReleaseClaim(ctx, w.startImport("db"), &problem.Warnings{}))
	if held := w.held(); held != nil {
		t.Errorf("after the destroy of a new import, %v are held", held)
	}
}
