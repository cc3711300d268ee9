package main

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
	powerstate "github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/power"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/timing"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store/storeurl"
)

const (
	upToDate = "already has everything"
	disagree = "The state and the store disagree"
)

type summary = map[string]string

// want checks the store. Of n1 to n3, those that are left out must be available, and "" stands for no record.
func (r *restoreRig) want(want summary) {
	r.t.Helper()
	all := summary{"n1": "available", "n2": "available", "n3": "available"}
	maps.Copy(all, want)
	maps.DeleteFunc(all, func(_, value string) bool { return value == "" })
	equal(r.t, "the store", r.summary(), all)
}

// wantRecovered checks that every workspace's plan is empty, and that recovering it again does nothing.
func (r *restoreRig) wantRecovered() {
	r.t.Helper()
	for _, w := range []*workspace{r.inv, r.a, r.b} {
		if changes, err := w.plan(); changes != nil || err != nil {
			r.t.Errorf("a plan changes %v, and ends with %v", changes, err)
		}
		if w.resources() != nil {
			r.WritesNothing(func() { w.recover().ends(0, upToDate) })
		}
	}
}

func (w *workspace) wantBehind() {
	w.t.Helper()
	if _, err := w.plan(); problem.Of(err) != problem.StoreBehind {
		w.t.Errorf("the plan ends with %v, want the error of an older store", err)
	}
}

// The first six are the rows of the table in the stores guide.
var recoverCases = map[string]func(*restoreRig){
	"a server was registered, changed or quarantined": func(r *restoreRig) {
		r.backUp()
		r.inv.register("n4", r.bmcs[3])
		r.inv.cordon("n1")
		r.a.quarantine("n2")
		r.inv.refresh()
		r.restore()
		r.inv.wantBehind()
		equal(r.t, "the result", decoded[map[string][]string](r.inv.recover("--json")),
			map[string][]string{"recovered": {"baremetal_server.n1", "baremetal_server.n2", "baremetal_server.n4"}})
		equal(r.t, "the second result", decoded[map[string][]string](r.inv.recover("--json")), map[string][]string{"recovered": {}})
		r.want(summary{"n1": "available, cordoned", "n2": "quarantined", "n4": "available"})
		if _, err := r.fleet.RegisterServer(r.t.Context(), "twin", r.inv.servers["n4"].Record.Declared); problem.Of(err) != problem.AlreadyRegistered {
			r.t.Errorf("a second name for the recovered machine got %v", err)
		}
	},
	"a claim was made, scaled or rolled out": func(r *restoreRig) {
		r.a.pool("web", "A", "n1")
		r.backUp()
		r.a.pool("web", "B", "n1", "n2")
		r.a.pool("db", "A", "n3")
		r.restore()
		r.a.wantBehind()
		r.a.recover().ends(0, "Recovered baremetal_server_pool.db, baremetal_server_pool.web.")
		r.want(summary{"web": "[n1 n2]", "db": "[n3]", "n1": "web at B", "n2": "web at B", "n3": "db at A"})
	},
	"a server was taken in another workspace": func(r *restoreRig) {
		r.backUp()
		r.a.pool("web", "A", "n1")
		r.inv.refresh()
		r.restore()
		r.inv.recover().ends(0)
		r.want(summary{"n1": "quarantined"})
		r.a.recover().ends(0)
		r.want(summary{"web": "[n1]", "n1": "web at A"})
	},
	"a server left a claim": func(r *restoreRig) {
		r.a.pool("web", "A", "n1", "n2", "n3")
		r.backUp()
		r.a.pool("web", "A", "n1")
		r.b.pool("db", "A", "n2")
		r.restore()
		r.WritesNothing(func() { r.b.recover().ends(1, disagree, "gives it to claim web", "recover that workspace first") })
		r.a.recover().ends(0)
		r.want(summary{"web": "[n1]", "n1": "web at A", "n2": "quarantined", "n3": "quarantined"})
		r.b.recover().ends(0)
		r.run("clear", "n3").ends(0)
		r.want(summary{"web": "[n1]", "db": "[n2]", "n1": "web at A", "n2": "db at A"})
	},
	"another has the name or the machine": func(r *restoreRig) {
		r.a.pool("web", "A", "n1")
		r.backUp()
		r.a.destroy("web")
		r.a.pool("web", "B", "n3")
		r.inv.unregister("n2")
		r.inv.register("renamed", r.bmcs[1])
		r.restore()
		r.WritesNothing(func() {
			r.inv.recover().ends(1, disagree, "baremetal_server.renamed", "--force")
			r.a.recover().ends(1, disagree, "another claim named web", "--force")
		})
		r.inv.recover("--force").ends(0)
		r.a.recover("--force").ends(0)
		r.want(summary{"web": "[n3]", "n1": "quarantined", "n2": "", "renamed": "available", "n3": "web at B"})
	},
	"a claim was destroyed": func(r *restoreRig) {
		r.a.pool("web", "A", "n1", "n2")
		r.backUp()
		r.a.destroy("web")
		r.b.pool("db", "B", "n1")
		r.inv.refresh()
		r.restore()
		r.inv.recover().ends(0)
		r.want(summary{"web": "[n1 n2]", "n1": "web at A", "n2": "web at A"})
		r.b.recover().ends(1, disagree)
		r.b.recover("--force").ends(0)
		r.run("release", "web", "--yes", "--insecure").ends(0)
		r.want(summary{"db": "[n1]", "n1": "db at B"})
		equal(r.t, "the writes to the server that db took", len(r.bmcs[0].Writes()), 0)
	},
	"a server moved between two pools of one workspace": func(r *restoreRig) {
		r.a.pool("web", "A", "n1", "n2")
		r.backUp()
		r.a.pool("web", "A", "n1")
		r.a.pool("db", "B", "n2")
		r.restore()
		r.a.recover().ends(0)
		r.want(summary{"web": "[n1]", "db": "[n2]", "n1": "web at A", "n2": "db at B"})
	},
	"a claim comes before its server's registration": func(r *restoreRig) {
		r.backUp()
		r.inv.register("n4", r.bmcs[3])
		r.a.pool("web", "A", "n1", "n4")
		r.a.pool("db", "A", "n2")
		r.restore()
		r.a.recover().ends(1, "Recovered baremetal_server_pool.db, but not the rest", "Recover the workspace that registers it first")
		r.want(summary{"db": "[n2]", "n2": "db at A"})
		r.inv.recover().ends(0)
		r.a.recover().ends(0)
		r.want(summary{"web": "[n1 n4]", "db": "[n2]", "n1": "web at A", "n2": "db at A", "n4": "web at A"})
	},
	"a claim comes before a change to its server": func(r *restoreRig) {
		r.a.pool("web", "A", "n1", "n2")
		r.backUp()
		r.inv.cordon("n1")
		r.inv.cordon("n2")
		r.a.pool("web", "B", "n1")
		r.restore()
		r.a.recover().ends(0)
		r.inv.wantBehind()
		r.inv.recover().ends(0)
		r.want(summary{"web": "[n1]", "n1": "web at B, cordoned", "n2": "quarantined, cordoned"})
	},
	"a claim comes before a quarantine that was cleared for it": func(r *restoreRig) {
		r.backUp()
		r.a.quarantine("n1")
		r.inv.refresh()
		r.run("clear", "n1").ends(0)
		r.a.pool("web", "A", "n1")
		r.restore()
		r.a.recover().ends(0)
		r.inv.recover().ends(0)
		r.want(summary{"web": "[n1]", "n1": "web at A"})
	},
	"a quarantine ended the backup's claim": func(r *restoreRig) {
		r.a.apply("db", settings("n1", store.ReleaseQuarantine))
		r.backUp()
		r.a.destroy("db")
		r.inv.refresh()
		r.restore()
		r.inv.recover().ends(0)
		r.want(summary{"db": "[n1]", "n1": "quarantined"})
	},
	"a power state comes before its claim": func(r *restoreRig) {
		r.a.claimIgnoringPower("old", "n1")
		r.backUp()
		r.a.claimIgnoringPower("new", "n2")
		r.b.boot(r.a.pools["old"], "A")
		r.b.boot(r.a.pools["new"], "B")
		r.restore()
		r.b.recover().ends(1, "Recovered baremetal_power_state.n1, but not the rest", "lacks claim new")
		r.a.recover().ends(0)
		r.b.wantBehind()
		r.b.recover().ends(0)
		r.want(summary{"old": "[n1]", "new": "[n2]", "n1": "old at A", "n2": "new at B"})
	},
	"restarts after the restore outnumber the lost writes": func(r *restoreRig) {
		r.a.claimIgnoringPower("db", "n1")
		r.backUp()
		r.b.boot(r.a.pools["db"], "A")
		lost := r.Record("n1").Binding.Generation
		r.restore()
		for r.Record("n1").Binding.Generation <= lost {
			r.a.restart("db")
		}
		r.a.refresh()
		r.b.wantBehind()
		r.b.recover().ends(0)
		r.want(summary{"db": "[n1]", "n1": "db at A"})
	},
	"a claim was imported, and its former owner comes first": func(r *restoreRig) {
		r.a.pool("web", "A", "n1")
		r.backUp()
		r.b.importPool("web")
		r.a.refresh()
		r.b.pool("web", "B", "n1")
		r.restore()
		r.a.wantBehind()
		if err := r.fleet.ReleaseClaim(r.t.Context(), r.a.pools["web"], &problem.Warnings{}); problem.Of(err) != problem.StoreBehind {
			r.t.Fatalf("the former owner's destroy ends with %v, want the error of an older store", err)
		}
		r.a.recover().ends(0)
		r.a.destroy("web")
		r.b.wantBehind()
		r.b.recover().ends(0)
		r.want(summary{"web": "[n1]", "n1": "web at B"})
	},
	"a claim was imported, and its former owner applies after the restore": func(r *restoreRig) {
		r.a.pool("web", "A", "n1")
		r.backUp()
		r.b.importPool("web")
		r.restore()
		for r.a.pools["web"].Ref.Checkpoint.Claim.Generation <= r.b.pools["web"].Ref.Checkpoint.Claim.Generation {
			r.a.pool("web", "A", "n1")
		}
		r.b.wantBehind()
		r.b.recover().ends(0)
		r.a.destroy("web")
		r.want(summary{"web": "[n1]", "n1": "web at A"})
	},
	"a power state lost its server to an import": func(r *restoreRig) {
		r.a.claimIgnoringPower("db", "n1")
		r.b.boot(r.a.pools["db"], "A")
		r.backUp()
		r.inv.importPool("db")
		r.b.refresh()
		r.restore()
		r.b.wantBehind()
		r.b.recover().ends(1, "Recover the workspace that has that claim first")
		r.inv.recover().ends(0)
		r.b.recover().ends(0, upToDate)
		changes, err := r.b.plan()
		must(r.t, err)
		equal(r.t, "the revoked power states", changes, []string{"n1"})
		delete(r.b.powers, "n1")
	},
	"a power state's claim came and went": func(r *restoreRig) {
		r.backUp()
		r.a.claimIgnoringPower("db", "n1")
		r.b.boot(r.a.pools["db"], "A")
		unaware := r.b.state()
		r.a.destroy("db")
		r.b.refresh()
		r.restore()
		r.WritesNothing(func() {
			r.recoverFrom(unaware, "--force").ends(1, "lacks claim db", "terraform state rm")
			r.b.recover().ends(0, upToDate)
		})
		r.b.refresh()
		must(r.t, r.fleet.DestroyPowerState(r.t.Context(), r.b.powers["n1"], powerstate.Status{Revoked: true}, true, &problem.Warnings{}))
		equal(r.t, "the writes to its server", len(r.bmcs[0].Writes()), 0)
		delete(r.b.powers, "n1")
	},
	"a claim came and went, and the server's state has it as the holder": func(r *restoreRig) {
		r.backUp()
		r.inv.pool("web", "A", "n1")
		r.inv.refresh()
		r.inv.destroy("web")
		r.restore()
		r.inv.recover().ends(0)
		r.want(summary{"n1": "quarantined"})
		r.run("clear", "n1").ends(0, "or run `baremetalctl clear` if the claim was destroyed")
	},
	"a member left and joined again under a new registration": func(r *restoreRig) {
		r.a.pool("web", "A", "n1")
		r.a.pool("web", "B", "n1")
		older := r.a.state()
		r.backUp()
		r.a.pool("web", "B")
		r.inv.unregister("n1")
		r.inv.register("n1", r.bmcs[0])
		r.a.pool("web", "C", "n1")
		r.WritesNothing(func() { r.recoverFrom(older).ends(0, upToDate) })
		r.restore()
		r.inv.recover().ends(0)
		r.a.recover().ends(0)
		r.want(summary{"web": "[n1]", "n1": "web at C"})
	},
	"the new owner of a server comes before the former": func(r *restoreRig) {
		r.backUp()
		r.a.register("n1", r.bmcs[0])
		r.a.quarantine("n1")
		r.inv.refresh()
		r.restore()
		r.a.recover().ends(0)
		r.inv.recover().ends(0)
		equal(r.t, "the server's ID", r.Record("n1").ID, r.a.servers["n1"].Ref.ID)
	},
	"a machine's quarantine was cleared under a new name": func(r *restoreRig) {
		r.a.quarantine("n1")
		r.inv.unregister("n1")
		r.backUp()
		r.inv.register("renamed", r.bmcs[0])
		r.run("clear", "renamed").ends(0)
		r.inv.refresh()
		r.restore()
		r.inv.recover().ends(0)
		r.inv.unregister("renamed")
		r.inv.register("n1", r.bmcs[0])
		r.want(nil)
	},
	"the state is out of date": func(r *restoreRig) {
		r.a.pool("web", "A", "n1")
		r.a.pool("db", "A", "n2")
		r.inv.refresh()
		older := stateOf(r.t, slices.Concat(r.inv.resources(), r.a.resources()))
		r.a.pool("web", "B", "n1")
		r.a.destroy("db")
		r.b.pool("db", "B", "n2")
		r.inv.unregister("n3")
		r.WritesNothing(func() { r.recoverFrom(older, "--force").ends(0, upToDate) })
	},
	"the state also has resources of another store": func(r *restoreRig) {
		other := newRestoreRig(r.t)
		r.backUp()
		r.a.pool("web", "A", "n1")
		r.restore()
		r.WritesNothing(func() { r.recoverFrom(other.inv.state(), "--force").ends(1, "is recorded in store") })
		r.recoverFrom(stateOf(r.t, slices.Concat(other.inv.resources(), r.a.resources())), "--force").ends(0, "another store", "baremetal_server.n1")
		r.want(summary{"web": "[n1]", "n1": "web at A"})
	},
}

func TestRecover_BringsARestoredStoreUpToDate(t *testing.T) {
	t.Parallel()
	for name, test := range recoverCases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRestoreRig(t)
			test(r)
			r.wantRecovered()
		})
	}
}

var errKilled = errors.New("killed")

// dyingStore carries out its last call and loses the reply, and fails all later ones unmade.
type dyingStore struct {
	store.Store
	callsLeft, writes *int
}

func (s dyingStore) countWrite() {
	if *s.callsLeft > 0 {
		*s.writes++
	}
}

func dying[T any](s dyingStore, call func() (T, error)) (result T, err error) {
	if *s.callsLeft--; *s.callsLeft > 0 {
		return call()
	} else if *s.callsLeft == 0 {
		_, _ = call()
	}
	return result, errKilled
}

func (s dyingStore) Get(ctx context.Context, kind store.Kind, name string) (store.Record, error) {
	return dying(s, func() (store.Record, error) { return s.Store.Get(ctx, kind, name) })
}

func (s dyingStore) List(ctx context.Context, kind store.Kind, filter store.Filter) ([]store.Record, error) {
	return dying(s, func() ([]store.Record, error) { return s.Store.List(ctx, kind, filter) })
}

func (s dyingStore) Create(ctx context.Context, record store.Record) (string, error) {
	s.countWrite()
	return dying(s, func() (string, error) { return s.Store.Create(ctx, record) })
}

func (s dyingStore) Update(ctx context.Context, record store.Record) (string, error) {
	s.countWrite()
	return dying(s, func() (string, error) { return s.Store.Update(ctx, record) })
}

func (s dyingStore) Delete(ctx context.Context, kind store.Kind, name, version string) error {
	s.countWrite()
	_, err := dying(s, func() (any, error) { return nil, s.Store.Delete(ctx, kind, name, version) })
	return err
}

func TestRecover_CanBeRunAgainAfterAKillAtEveryCall(t *testing.T) {
	t.Parallel()
	r := newRestoreRig(t)
	w := r.inv
	w.pool("web", "A", "n1")
	w.pool("db", "A", "n2")
	r.backUp()
	w.destroy("db")
	w.unregister("n3")
	w.register("renamed", r.bmcs[2])
	w.pool("db", "B", "renamed")
	w.pool("web", "B", "n1")
	state, err := readState(strings.NewReader(string(w.state())))
	must(t, err)

	var writes int
	recoverUntil := func(calls int) (killed bool) {
		f := fleet.New(fleet.Options{Timers: timing.Default().ScaledTo(time.Millisecond), OpenStore: func() (store.Store, error) {
			s, err := storeurl.Open(r.Store, storeurl.Options{})
			return dyingStore{s, &calls, &writes}, err
		}})
		defer func() { _ = f.Close() }()
		_, err := f.Recover(t.Context(), state, true)
		if killed = calls <= 0; killed != (err != nil) {
			t.Fatalf("with %d calls left, it ended with %v", calls, err)
		}
		return killed
	}
	// A run that wrote nothing leaves the store as it was restored, and one that was killed at a read adds no new case.
	var lastWrites int
	r.restore()
	for n, killed := 1, true; killed; n++ {
		if writes > 0 {
			r.restore()
		}
		writes = 0
		if killed = recoverUntil(n); killed && writes == lastWrites {
			continue
		}
		lastWrites = writes
		// Whatever is still missing must stop a plan, or it would reinstall or replace servers.
		if changes, err := w.plan(); changes != nil || err != nil && problem.Of(err) != problem.StoreBehind {
			t.Errorf("the plan changes %v, and ends with %v", changes, err)
		}
		recoverUntil(1e6)
		r.want(summary{"web": "[n1]", "db": "[renamed]", "n1": "web at B", "n2": "quarantined", "n3": "", "renamed": "db at B"})
		if t.Failed() {
			t.Fatalf("that was after a kill at call %d", n)
		}
	}
	r.wantRecovered()
}
