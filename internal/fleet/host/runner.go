package host

import (
	"context"
	"errors"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/protocol"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/seed"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// step is how a step of package lifecycle is carried out. Both functions must be safe to run again.
type step struct {
	run, undo func(*runner, context.Context) error
}

// steps is filled by each step's own file.
var steps = map[store.StepName]step{}

// errStop ends the work early, and without an error. The step has given a warning.
var errStop = errors.New("the remaining steps are left for the next apply")

// runner is one attempt at a server's due steps.
type runner struct {
	*Host
	goal lifecycle.Goal
	work lifecycle.Work
	// onStep, if set, hears of each step before it runs.
	onStep func(store.StepName)

	current store.StepName
	// What a step leaves for a later one.
	offers          offers
	checkUnreliable bool
	// installerDone means that the one-time boot is over, so that the next power-on is from the disk.
	installerDone  bool
	endTurn        func()
	releaseFailure error
	releaseReason  store.HookReason
	// stopped means that a step has left the rest for the next apply.
	stopped bool

	// differences is the latest comparison with the baseline, and rounds counts the boots that have applied it.
	differences     differences
	rounds          int
	settingsFailure string

	// agent is set if the agent has been offered, and job and jobSeed if it is to install.
	agent         *agentLink
	agentProgress string
	job           protocol.Install
	jobSeed       *seed.Volume
	// serviceBoot means that the server has been, or is being, started for a wipe or for its firmware.
	serviceBoot bool
	// mayBeErasing means that the BMC may be erasing a drive, which a power cut could leave locked.
	mayBeErasing bool
}

// run carries out the tasks in order.
func (r *runner) run(ctx context.Context, tasks []lifecycle.Task) error {
	defer r.trackProgress(ctx)()
	r.endTurn = func() {}
	defer func() { r.endTurn(); r.intent = nil }()
	for _, task := range tasks {
		action, verb := steps[task.Step].run, "step"
		if task.Undo {
			action, verb = steps[task.Step].undo, "undoing step"
		}
		r.enter(ctx, verb, task.Step)
		if r.current = task.Step; r.onStep != nil {
			r.onStep(task.Step)
		}
		r.intend(func(*store.Server) error { return nil })
		if err := action(r, ctx); errors.Is(err, errStop) {
			r.stopped = true
			return nil
		} else if err != nil {
			return err
		}
	}
	return nil
}

// startsInstaller reports whether the next power-on is the one-time boot.
func (r *runner) startsInstaller() bool { return r.work.Boots() && !r.installerDone }

// intend has the current step, and this edit with it, recorded before the next BMC write.
func (r *runner) intend(edit func(*store.Server) error) {
	started := &store.Step{Name: r.current, Since: r.env.Actor().Time}
	r.intent = func(s *store.Server) error {
		err := edit(s)
		s.Step = started
		return err
	}
}

// Converge brings a server to its goal, for work that no plan has shown server by server.
func (h *Host) Converge(ctx context.Context, goal lifecycle.Goal, onStep func(store.StepName)) error {
	defer h.trackProgress(ctx)()
	h.addressUntested = h.server.Name == ""
	r := &runner{Host: h, goal: goal, onStep: onStep}
	err := r.prepare(ctx, goal.Boot != nil)
	if err == nil {
		err = r.provision(ctx)
	}
	h.EndTrials(err)
	return r.noteFailure(ctx, err)
}

// ApplyStoreOnly runs the planned steps that need no BMC. Left undone for a dead one, the next plan could boot the server.
func (h *Host) ApplyStoreOnly(ctx context.Context, goal lifecycle.Goal, planned lifecycle.Work) error {
	storeOnly, _ := planned.Split()
	return (&runner{Host: h, goal: goal}).run(ctx, storeOnly.Tasks)
}

// Apply brings a server to its goal as planned. What the record and the BMC show now can make a step
// needless, and can add a power-on, but never a power-off or a one-time boot that the plan did not show.
//
// A BMC that gives no answer is a warning unless a boot was planned. One that refuses is an error unless nothing was.
func (h *Host) Apply(ctx context.Context, goal lifecycle.Goal, planned lifecycle.Work) error {
	if err := h.ApplyStoreOnly(ctx, goal, planned); err != nil || planned.Withheld {
		return err
	}
	_, withBMC := planned.Split()
	if withBMC.Empty() {
		defer h.withoutRetries()()
	}
	r := &runner{Host: h, goal: goal.Within(planned)}
	err := r.applyWithin(ctx, planned)
	h.EndTrials(err)
	if problem.Of(err) == problem.InMaintenance {
		h.writer.Warnings.Add(string(problem.InMaintenance)+" ("+h.Name()+")", "%v", err)
		return nil
	}
	if err != nil && problem.IsMachineFault(h.pollErr) && !withBMC.Has(lifecycle.Provisions) && (problem.IsUnreachable(h.pollErr) || withBMC.Empty()) {
		h.writer.Warnings.Unreachable(h.Name(), h.pollErr)
		return nil
	}
	return r.noteFailure(ctx, err)
}

func (r *runner) applyWithin(ctx context.Context, planned lifecycle.Work) error {
	defer r.trackProgress(ctx)()
	if err := r.prepare(ctx, planned.Boots()); err != nil {
		return err
	}
	if !r.work.Blocked && r.work.Has(lifecycle.Disrupts) && !planned.Has(lifecycle.Disrupts) {
		return r.named(problem.Errorf(problem.StalePlan, "it is running, and the plan did not show that it would be powered off, so it was left alone. "+
			"Run `terraform plan` again."))
	}
	if r.work.Deferred && !planned.Deferred {
		r.writer.Warnings.Add("A server has changed since the plan", "Server %s does not have the revision that the plan expected. "+
			"It was not reinstalled. Run `terraform plan` again.", r.Name())
	}
	return r.provision(ctx)
}

// prepare finds out where the server stands, and what is due from there.
func (r *runner) prepare(ctx context.Context, mayBoot bool) error {
	r.enter(ctx, "step", readState)
	if _, err := r.Resume(ctx); err != nil {
		return err
	}
	if err := r.discardUnconfirmed(ctx); err != nil {
		return err
	}
	if err := r.findNeed(ctx); err != nil {
		return err
	}
	r.work = lifecycle.Due(r.goal, r.status.Power, r.Provisioning())
	// A power-off copes with any state. Everything else depends on how a transition ends.
	needsPower := r.goal.Power == store.PowerOn || mayBoot || lifecycle.UnfinishedBoot(r.server) != nil
	if steady(r.status.Power) || !needsPower || r.work.Runs(lifecycle.PowerOff) {
		return nil
	}
	if err := r.awaitSteady(ctx); err != nil {
		return err
	}
	r.work = lifecycle.Due(r.goal, r.status.Power, r.Provisioning())
	return nil
}

func (r *runner) provision(ctx context.Context) error {
	if r.work.Withheld {
		return r.named(r.checkMaintenance(r.server))
	}
	if r.work.Blocked {
		return r.startedRunning()
	}
	if r.work.Boots() {
		r.enter(ctx, "step", checkBoot)
		if err := r.CheckBoot(ctx); err != nil {
			r.cancelFailedBoot(ctx)
			return err
		}
	}
	defer r.offers.close()
	storeOnly, withBMC := r.work.Split()
	err := r.run(ctx, slices.Concat(storeOnly.Tasks, withBMC.Tasks))
	if err != nil {
		r.stopPreparing(ctx)
	}
	if err != nil && r.work.Runs(lifecycle.Serve) && r.current != lifecycle.Serve {
		r.withdrawFiles(ctx)
	} else if problem.IsMachineFault(err) && r.work.Boots() {
		r.cancelFailedBoot(ctx)
	}
	recovered := r.server.LastFailure != nil && !r.stopped && (r.work.Runs(lifecycle.PowerOn) || r.work.Runs(lifecycle.Finish) || r.work.Runs(lifecycle.AfterReady))
	if err != nil || r.server.Step == nil && !recovered {
		return err
	}
	return r.UpdateRecord(ctx, func(s *store.Server) error {
		if s.Step = nil; recovered {
			s.LastFailure = nil
		}
		return nil
	})
}

// cancelFailedBoot tries once to leave nothing armed. If it cannot, the record says so, and the next apply goes on from there.
func (r *runner) cancelFailedBoot(ctx context.Context) {
	defer r.withoutRetries()()
	boot := lifecycle.UnfinishedBoot(r.server)
	if boot == nil || boot.Stage == store.BootStarted || lifecycle.PowerOnSent(r.server) || r.Poll(ctx) != nil || !r.off() {
		return
	}
	if err := r.run(ctx, lifecycle.CancelTasks()); err != nil {
		r.env.Logf(ctx, "%s: its boot was not cancelled: %v", r.Name(), err)
	}
}

func (h *Host) startedRunning() error {
	return h.named(problem.Errorf(problem.StartedRunning, "it has started running since it was claimed, and was left alone. Find out who started it. "+
		"Then power it off, or set the claim's `if_running` to \"power_off\" (boot it anyway) or \"adopt\" (count it as provisioned)."))
}
