package fleet_test

import (
	"slices"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

// These tests apply plans that were made without a refresh, or before something else happened.

func (w *world) refreshed(prior plan.ClaimStatus) plan.ClaimStatus {
	w.t.Helper()
	status, err := w.job("refresh").fleet().ObserveClaim(w.t.Context(), prior, 0, &problem.Warnings{})
	w.must(err)
	return status
}

func (w *world) onlyMemberOutside(status plan.ClaimStatus) string {
	w.t.Helper()
	others := slices.DeleteFunc(w.held(), func(name string) bool { return name == status.Members[0].Name })
	if len(others) != 1 {
		w.t.Fatalf("%v are held", w.held())
	}
	return others[0]
}

func TestStalePlan_ReleasesNoServerThatItDidNotName(t *testing.T) {
	t.Parallel()
	// Each starts from a pool of one, and leaves a second server running.
	events := map[string]func(*world, plan.ClaimRef){
		"a member was added": func(w *world, ref plan.ClaimRef) {
			w.must(errorOf(w.job("other").update(ref, pxe(1, ""), pxe(2, ""))))
		},
		"an addition was killed": func(w *world, ref plan.ClaimRef) {
			_, _ = w.job("other").at(calling(after, bmc.TurnOn), die).update(ref, pxe(1, ""), pxe(2, ""))
		},
		"a release was killed": func(w *world, ref plan.ClaimRef) {
			w.must(errorOf(w.job("other").update(ref, pxe(1, ""), pxe(2, ""))))
			_, _ = w.job("other").at(calling(before, bmc.ShutDown), die).update(ref, pxe(2, ""), pxe(1, ""))
		},
	}
	commands := map[string]func(*job, plan.ClaimStatus) ([]problem.Warning, error){
		"destroy": func(j *job, prior plan.ClaimStatus) ([]problem.Warning, error) {
			return plan.Destroy(prior, nil), j.fleet().ReleaseClaim(j.ctx, prior, &problem.Warnings{})
		},
		"update": func(j *job, prior plan.ClaimStatus) ([]problem.Warning, error) {
			return plan.Update(prior, pxe(1, "")).Warnings, errorOf(j.fleet().UpdateClaim(j.ctx, prior, pxe(1, ""), &problem.Warnings{}))
		},
	}
	for event, happen := range events {
		for command, run := range commands {
			t.Run(command+" after "+event, func(t *testing.T) {
				t.Parallel()
				w := newWorld(t, teststores.SQLite(t), 2)
				older, err := w.job("user").claim("web", pxe(1, ""))
				w.must(err)
				happen(w, older.Ref)
				second, writes := w.onlyMemberOutside(older), w.bmcWrites()

				if _, err := run(w.job("user"), older); problem.Of(err) != problem.StalePlan || w.bmcWrites() != writes || len(w.held()) != 2 {
					t.Fatalf("got %v after %d BMC writes, and %v are held", err, w.bmcWrites()-writes, w.held())
				}
				warnings, err := run(w.job("user"), w.refreshed(older))
				w.must(err)
				if !mentions(warnings, second) || w.node(second).Power() != bmcsim.Off {
					t.Errorf("after a refresh, %s is %s, with the warnings %v", second, w.node(second).Power(), warnings)
				}
			})
		}
	}
}

func TestStalePlan_NamesTheServerThatAFailedApplyWasReleasing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, teststores.SQLite(t), 2)
	status, err := w.job("user").claim("web", pxe(2, ""))
	w.must(err)
	leaving := w.node(status.Members[1].Name)
	leaving.SetPassword("rotated")
	if status, err = w.job("user").fleet().UpdateClaim(t.Context(), status, pxe(1, ""), &problem.Warnings{}); !problem.IsLogin(err) {
		t.Fatalf("the scale-down got %v", err)
	}
	leaving.SetPassword(bmcsim.DefaultPassword)

	if warnings := plan.Update(status, pxe(2, "")).Warnings; !mentions(warnings, leaving.Name()) {
		t.Errorf("the reverted change has the warnings %v", warnings)
	}
	w.must(errorOf(w.job("user").fleet().UpdateClaim(t.Context(), status, pxe(2, ""), &problem.Warnings{})))
}

func TestStalePlan_NewRevisionLiftsOnlyTheQuarantineThatItShowed(t *testing.T) {
	t.Parallel()
	w := newSingleServer(t)
	settings := pxe(1, "")
	settings.OnRelease = store.ReleaseQuarantine
	status, err := w.job("tenant").claim("db", settings)
	w.must(err)
	w.must(w.job("tenant").release(status.Ref))

	// The first repair's state is from before the quarantine, and the second's has it.
	ref, declared := w.ref, w.declared(0)
	for _, c := range []struct {
		revision string
		stays    bool
	}{{"1", true}, {"2", false}} {
		repaired, warnings := declared, &problem.Warnings{}
		repaired.Revision = c.revision
		registration, err := w.job("inventory").fleet().UpdateServer(t.Context(), ref, declared, repaired, false, warnings)
		w.must(err)
		if got := w.record("n1").Quarantine; (got != nil) != c.stays || mentions(warnings.List(), "not lifted (n1)") != c.stays {
			t.Errorf("revision %s left the quarantine %v, with the warnings %v", c.revision, got, warnings.List())
		}
		ref, declared = registration.Ref, repaired
	}
}

func TestStalePlan_RevokedPowerStateDoesNotPowerOffOnDestroy(t *testing.T) {
	t.Parallel()
	w := newSingleServer(t)
	w.must(w.apply(claimAndPowerState(nil, nil)))
	held, j := w.tf.state.powerState, w.job("user")
	w.must(w.apply(configuration{pool: pxe(1, "")}))
	revoked, err := j.fleet().ObservePowerState(j.ctx, held.settings, held.status, 0, &problem.Warnings{})
	w.must(err)
	w.must(w.apply(claimAlone(nil)))

	var warnings problem.Warnings
	w.must(j.fleet().DestroyPowerState(j.ctx, held.settings, revoked, true, &warnings))
	if w.Power() != bmcsim.On || !mentions(warnings.List(), "not powered off") {
		t.Errorf("it is %s, with the warnings %v", w.Power(), warnings.List())
	}
}
