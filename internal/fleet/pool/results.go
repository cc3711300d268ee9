package pool

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/baseline"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/host"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/parallel"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/phrase"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// results is which of an operation's servers came up and which did not. It tells a bad server from a bad configuration.
type results struct {
	// proven is closed once a server is known to have come up with the configuration.
	proven chan struct{}
	prove  func()
	// doomed means that so many failed that the other servers' boots were stopped.
	doomed bool

	// applied has the members whose planned work has been done or tried.
	applied sync.Map

	mu sync.Mutex
	// open are the failures that have been neither swapped nor tolerated.
	open []failure
	// byServer has every server that failed.
	byServer map[string]bool
}

type failure struct {
	host *host.Host
	err  error
	// faulty means that it is quarantined if the apply fails. required means that min_ready_replicas cannot excuse it.
	faulty, required bool
}

func newResults() *results {
	r := &results{proven: make(chan struct{}), byServer: map[string]bool{}}
	r.prove = sync.OnceFunc(func() { close(r.proven) })
	return r
}

func (r *results) isProven() bool {
	select {
	case <-r.proven:
		return true
	default:
		return false
	}
}

// cameUp takes note of a server whose boot has just ended without an error.
func (r *results) cameUp(h *host.Host, goal lifecycle.Goal) {
	if runsGoal(h, goal) && h.Observed().Running() {
		r.prove()
	}
}

func runsGoal(h *host.Host, goal lifecycle.Goal) bool {
	p, install := h.Provisioning(), h.Server().Binding.Install
	return p.Progress == lifecycle.ProgressSettled && (goal.Boot == nil || !p.NeedsBoot(goal.Boot) && !install.Adopted)
}

// lookBack counts the members that came up in an earlier apply, unless what they came up with has changed under the same revision.
func (op *operation) lookBack(p plan.Plan, held membership) {
	before, now := p.Prior.Settings, op.settings
	newRevision := before.Boot != nil && now.Boot != nil && now.Boot.Revision != "" && before.Boot.Revision != now.Boot.Revision
	changed := !reflect.DeepEqual(before.Boot, now.Boot) || p.Prior.SeedChanged
	if !newRevision && changed || !reflect.DeepEqual(before.ReadyCheck, now.ReadyCheck) || !reflect.DeepEqual(before.PhoneHome, now.PhoneHome) {
		return
	}
	for i, member := range p.Prior.Members[:min(len(p.Prior.Members), now.Replicas)] {
		if h := held.member(i); h != nil && member.Ready && p.Changes[i].Work.Need == lifecycle.NeedsNothing && hasBaseline(p, i, now) && runsGoal(h, lifecycle.GoalOf(now)) {
			op.results.prove()
		}
	}
}

func hasBaseline(p plan.Plan, index int, settings store.Settings) bool {
	member := p.Prior.Members[index]
	changed, drifted := baseline.For(settings, member.Hardware).Due(baseline.For(p.Prior.Settings, member.Hardware), member.Drift)
	return changed == nil && drifted == nil || index >= settings.Partition && p.Changes[index].Action == plan.Keep
}

// add returns how many failures are open.
func (r *results) add(f failure, swapped bool) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byServer[f.host.Name()] = true; !swapped {
		r.open = append(r.open, f)
	}
	return len(r.open)
}

func (r *results) failed(h *host.Host) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.byServer[h.Name()]
}

// minReady is how many members an apply needs.
func (op *operation) minReady() int {
	if least := op.settings.MinReadyReplicas; least != nil {
		return min(*least, op.settings.Replicas)
	}
	return op.settings.Replicas
}

// mayTolerate keeps a member's failure for judge, if min_ready_replicas may excuse it.
func (op *operation) mayTolerate(ctx context.Context, h *host.Host, err error) bool {
	if ctx.Err() != nil || op.minReady() == op.settings.Replicas || !problem.IsServerFailure(err) {
		return false
	}
	op.results.add(failure{host: h, err: err}, false)
	return true
}

// judge decides the open failures, once no work is running. They are tolerated if fatal is nil, the configuration is
// not their likely cause, and enough members are ready.
func (op *operation) judge(ctx context.Context, members []*host.Host, fatal error) error {
	open := op.results.open
	if op.results.open = nil; len(open) == 0 {
		return fatal
	}
	slices.SortFunc(open, func(a, b failure) int { return a.host.Server().Binding.Index - b.host.Server().Binding.Index })
	unproven := !op.results.isProven() && slices.ContainsFunc(open, func(f failure) bool { return problem.IsBootFailure(f.err) })
	excusable := fatal == nil && !op.results.doomed && !unproven && op.minReady() < op.settings.Replicas && !slices.ContainsFunc(open, func(f failure) bool { return f.required })
	ready := -1
	if excusable {
		if ready = op.countReady(ctx, members); ready >= op.minReady() {
			return op.tolerate(ctx, open, ready)
		}
	}
	errs := make([]error, len(open))
	_ = parallel.Each(open, func(i int, f failure) error {
		if errs[i] = f.err; f.faulty && ctx.Err() == nil {
			errs[i] = errors.Join(f.err, op.handBackFailed(ctx, f))
		}
		return nil
	})
	return errors.Join(fatal, errors.Join(errs...), op.explainFailures(open, unproven, ready))
}

func (op *operation) countReady(ctx context.Context, members []*host.Host) int {
	goal, ready := lifecycle.GoalOf(op.settings), make([]bool, len(members))
	_ = parallel.Each(members, func(i int, h *host.Host) error {
		if !op.results.failed(h) {
			_, ready[i] = h.Readiness(ctx, h.Observed(), goal)
		}
		return nil
	})
	return len(slices.DeleteFunc(ready, func(is bool) bool { return !is }))
}

func (op *operation) tolerate(ctx context.Context, open []failure, ready int) error {
	var details string
	for _, f := range open {
		details += fmt.Sprintf("\n\n%v", f.err)
	}
	name := op.claim().Name
	op.warnings.Add("Some members did not come up ("+name+")", "Pool %s has %d of %d members ready, which meets min_ready_replicas. The others stay held, "+
		"with ready = false. A member that has booted is left as it is until it passes its ready check. The next apply retries the rest. "+
		"To replace a member with a free server, add it to `exclude`.%s",
		name, ready, op.settings.Replicas, details)
	return parallel.Each(open, func(_ int, f failure) error { return f.host.StopWaiting(ctx) })
}

// explainFailures sums a pool's failures up. ready is negative if the members were not counted.
func (op *operation) explainFailures(open []failure, unproven bool, ready int) error {
	if !op.claim().Pool {
		return nil
	}
	var all, quarantined []string
	for name := range op.results.byServer {
		all = append(all, name)
	}
	for _, f := range open {
		if f.host.Server().Quarantine != nil {
			quarantined = append(quarantined, f.host.Name())
		}
	}
	slices.Sort(all)
	text := fmt.Sprintf("in pool %s, %s failed: %s. Later claims choose these servers last.", op.claim().Name, phrase.Count(len(all), "server"), phrase.All(all))
	if quarantined != nil {
		text += fmt.Sprintf(" Others came up, so these were quarantined: %s.", phrase.All(quarantined))
	}
	switch {
	case unproven:
		text += " No member has come up with this revision and these boot settings, so the configuration is the likely cause. " +
			"`min_ready_replicas` only applies after at least one member has come up."
	case ready >= 0:
		text += fmt.Sprintf(" Only %d of %d members are ready, and `min_ready_replicas` is %d.", ready, op.settings.Replicas, op.minReady())
	case op.minReady() == op.settings.Replicas:
		text += " Free or register spare servers. Or set `min_ready_replicas`, to keep the members that come up even if some do not."
	default:
		text += " `min_ready_replicas` does not cover this many failures, a failed replacement for a member, or other kinds of error."
	}
	return problem.Errorf(problem.TooFewReady, "%s", text)
}
