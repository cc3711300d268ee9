package fleet_test

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// breach is a broken promise.
type breach string

const (
	notLinearizable breach = "the store is not linearizable"
	blindWrite      breach = "a write carried a version that was not read"
	twoHolders      breach = "a server had two holders"
	lostUpdate      breach = "a write undid another's"
	foreignWrite    breach = "a BMC was written to without holding its server"
	secondBoot      breach = "a server was booted from the network again"
	unaskedStop     breach = "a running member was powered off unasked"
	badQuarantine   breach = "a server was quarantined without cause"
	leak            breach = "a server was not left free, off and unarmed"
)

// audit judges a world, once its jobs have ended, by the store's history and the simulator's record.
type audit struct {
	*world
	found map[breach][]string
	// disturbed holds the servers that got the one late write which the design allows a frozen process.
	disturbed map[string]bool
}

func (a *audit) report(b breach, format string, args ...any) {
	a.found[b] = append(a.found[b], fmt.Sprintf(format, args...))
}

func (w *world) audit() *audit {
	a := &audit{world: w, found: map[breach][]string{}, disturbed: map[string]bool{}}
	a.checkLinearizable()
	a.checkVersions()
	for _, n := range w.nodes {
		history := a.history(n.Name())
		a.checkRecord(n.Name(), history)
		a.checkMachine(n, history)
	}
	return a
}

func (a *audit) require() {
	a.t.Helper()
	for b, cases := range a.found {
		a.t.Errorf("%s: %q", b, cases)
	}
}

// edition is one write to a server's record.
type edition struct {
	storeCall
	was, is store.Server
	// tenure counts the bindings up to this write.
	tenure int
}

func (e edition) binds() bool   { return e.was.Binding == nil && e.is.Binding != nil }
func (e edition) unbinds() bool { return e.was.Binding != nil && e.is.Binding == nil }

func (e edition) heldBy(j *job) bool {
	return e.is.Binding != nil && e.is.Binding.ClaimID == j.claimID && e.is.Binding.Epoch <= j.epoch
}

// history returns the writes to a server's record, each after the one whose version it carried.
func (a *audit) history(name string) (history []edition) {
	successors := map[string][]storeCall{}
	for _, call := range a.calls {
		if call.wrote() && call.given.Kind == store.KindServer && call.given.Name == name {
			successors[call.given.Version] = append(successors[call.given.Version], call)
		}
	}
	var follow func(edition)
	follow = func(last edition) {
		for _, call := range successors[last.got.Version] {
			e := edition{call, last.is, decoded[store.Server](call.got), last.tenure}
			if e.binds() {
				e.tenure++
			}
			history = append(history, e)
			follow(e)
		}
	}
	follow(edition{})
	return history
}

func (a *audit) checkRecord(name string, history []edition) {
	for _, e := range history[1:] {
		holders := 0
		for _, other := range history {
			if other.binds() && other.to <= e.to {
				holders++
			} else if other.unbinds() && other.from < e.to {
				holders--
			}
		}
		was, is := e.was.Binding, e.is.Binding
		switch {
		case holders > 1:
			a.report(twoHolders, "%s, once %s had written", name, e.job.name)
		case was != nil && !e.job.relabels && (was.ClaimID != e.job.claimID || was.Epoch > e.job.epoch) && !a.freesOrphan(e):
			a.report(twoHolders, "%s wrote to %s, which claim %s held", e.job.name, name, was.ClaimName)
		case e.job.relabels && (!reflect.DeepEqual(was, is) || !reflect.DeepEqual(e.was.Activity, e.is.Activity)):
			a.report(lostUpdate, "%s changed the binding of %s", e.job.name, name)
		case !e.job.relabels && !maps.Equal(e.was.Declared.Labels, e.is.Declared.Labels):
			a.report(lostUpdate, "%s changed the labels of %s", e.job.name, name)
		}
	}
}

// freesOrphan reports whether a write only freed an untouched server whose claim had been deleted.
func (a *audit) freesOrphan(e edition) bool {
	return e.unbinds() && !e.was.Binding.Written && slices.ContainsFunc(a.calls, func(c storeCall) bool {
		return c.wrote() && c.method == "Delete" && c.job.claimID == e.was.Binding.ClaimID && c.from < e.to
	})
}

// checkNothingLeft is for when every claim has been released.
func (a *audit) checkNothingLeft() *audit {
	claims, err := a.db.Claims.List(a.t.Context(), store.Filter{})
	a.must(err)
	for _, claim := range claims {
		a.report(leak, "claim %s is still there", claim.Name)
	}
	for _, n := range a.nodes {
		switch server := a.record(n.Name()); {
		case server.Binding != nil:
			a.report(leak, "%s is bound: %+v", n.Name(), *server.Binding)
		case server.Quarantine == nil && !a.disturbed[n.Name()] && (n.Power() != bmcsim.Off || n.Override().Armed()):
			a.report(leak, "%s is %s, with override %+v", n.Name(), n.Power(), n.Override())
		}
	}
	return a
}
