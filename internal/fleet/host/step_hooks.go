package host

import (
	"context"
	"fmt"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hook"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func init() {
	steps[lifecycle.BeforeShutdown] = step{run: (*runner).beforeShutdown}
	steps[lifecycle.LeaveService] = step{run: (*runner).leaveService}
	steps[lifecycle.AfterReady] = step{run: (*runner).afterReady}
}

// beforeShutdown runs the hook for a server that may have workloads.
func (r *runner) beforeShutdown(ctx context.Context) error {
	if r.off() || r.stillOut(ctx) {
		return nil
	}
	reason := store.ReasonPowerOff
	if r.releaseReason != "" {
		reason = r.releaseReason
	} else if r.work.Boots() {
		reason = store.ReasonReinstall
	} else if r.work.Runs(lifecycle.BeginPrepare) {
		reason = store.ReasonRestart
	}
	if err := r.runHook(ctx, r.goal.Hooks.BeforeShutdown, reason, lifecycle.BeginDrain, lifecycle.EndDrain); err != nil {
		return err
	}
	// The hook may have taken long, or have shut the server down itself.
	if r.pollErr != nil {
		return nil
	}
	return r.Poll(ctx)
}

// stillOut reports whether the server was drained or never served, and has not come up since. A hook that needs it
// to answer would otherwise block its repair.
func (r *runner) stillOut(ctx context.Context) bool {
	if r.server.Binding.Service.Stage != store.ServiceOut {
		return false
	}
	if check := r.goal.ReadyCheck; check != nil {
		return r.Probe(ctx, check) != nil
	}
	return lifecycle.UnfinishedBoot(r.server) != nil || r.Provisioning().Preparing.InSetup
}

func (r *runner) leaveService(ctx context.Context) error {
	reason := store.ReasonPowerOn
	switch {
	case r.goal.Joining, r.work.Boots() && r.server.Binding.Install == nil:
		reason = store.ReasonJoin
	case r.work.Runs(lifecycle.Finish):
		reason = store.ReasonReinstall
	case r.work.Runs(lifecycle.ApplySettings):
		reason = store.ReasonRestart
	}
	return r.UpdateRecord(ctx, func(s *store.Server) error { lifecycle.OweAfterReady(s.Binding, reason); return nil })
}

func (r *runner) afterReady(ctx context.Context) error {
	b := *r.server.Binding
	if !lifecycle.OutOfService(b) {
		return nil
	}
	if r.goal.Hooks.AfterReady == nil {
		return r.UpdateRecord(ctx, func(s *store.Server) error { lifecycle.EndReturn(s.Binding); return nil })
	}
	return r.runHook(ctx, r.goal.Hooks.AfterReady, lifecycle.ReturnReason(b), lifecycle.BeginReturn, lifecycle.EndReturn)
}

// PutInService runs after_ready for a new server that has come up.
func (h *Host) PutInService(ctx context.Context, goal lifecycle.Goal) error {
	if !h.Observed().Running() || lifecycle.UnfinishedBoot(h.server) != nil {
		return nil
	}
	return (&runner{Host: h, goal: goal}).run(ctx, []lifecycle.Task{{Step: lifecycle.AfterReady}})
}

// runHook runs the current step's command between two writes. The first also proves the lease.
func (r *runner) runHook(ctx context.Context, command []string, reason store.HookReason, begin, end func(*store.Binding)) error {
	r.intend(func(s *store.Server) error {
		begin(s.Binding)
		return r.checkMaintenance(s)
	})
	if err := r.recordIntent(ctx); err != nil {
		return err
	}
	b := r.server.Binding
	output, err := r.env.RunHook(ctx, hook.Call{
		Command: command, Timeout: r.goal.Hooks.Timeout, Server: r.Name(), Host: r.server.Declared.Host, Index: b.Index, Claim: b.ClaimName, Reason: string(reason),
		Log: func(line string) { r.env.Logf(ctx, "%s: %s: %s", r.Name(), r.current, line) },
	})
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		// The output may have secrets, so the store gets none of it.
		r.recordFailure(ctx, fmt.Sprintf("its %s hook failed: %v", r.current, err))
		return r.hookFailed(err, output)
	}
	return r.UpdateRecord(ctx, func(s *store.Server) error {
		if end(s.Binding); s.LastFailure != nil && s.LastFailure.Step == r.current {
			s.LastFailure = nil
		}
		s.Step = nil
		return nil
	})
}

func (r *runner) hookFailed(err error, output string) error {
	next := "The server was left running. The next apply runs the hook again. If it can never succeed for this server, make the hook skip this server."
	if r.current == lifecycle.AfterReady {
		next = "The server counts as unavailable until the hook succeeds. The next apply runs the hook again."
	} else if r.releaseReason == store.ReasonDestroy {
		next = "The server was left running. A destroy runs the hook that was last applied. To change or remove it, first apply a change to `hooks`."
	}
	if output != "" {
		next = "Its last lines were:\n\n" + output + "\n\n" + next
	}
	return r.named(problem.Errorf(problem.HookFailed, "its %s hook failed: %v. %s", r.current, err, next))
}
