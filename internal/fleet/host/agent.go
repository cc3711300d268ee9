package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/protocol"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/phrase"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/seed"
)

// DefaultAgentTimeout is how long the agent may be silent, unless agent_timeout says otherwise.
const DefaultAgentTimeout = 15 * time.Minute

func (e *Env) agentTimeout() time.Duration { return cmp.Or(e.AgentTimeout, DefaultAgentTimeout) }

// offerAgent serves the agent's ISO with this server's settings in it.
func (r *runner) offerAgent(ctx context.Context) error {
	iso, err := r.env.agentISO()
	if err != nil {
		return err
	}
	itsBMC, itself, err := r.clients()
	if err != nil {
		return err
	}
	itself.Pins, r.agent = true, newAgentLink(r.server.Facts)
	if r.offers.agent, err = r.env.Files.OfferExchange(ctx, itself, protocol.MaxReportBytes, r.agent.answer); err != nil {
		return err
	}
	settings := protocol.Settings{URL: r.offers.agent.URL()}
	settings.Network, _ = seed.AgentNetwork(r.server) // A server with a bad address has been refused.
	if settings.CertificateSHA256, err = r.env.Files.CertificateSHA256(); err != nil {
		return err
	}
	slot, err := settings.Slot()
	if err != nil {
		return err
	}
	// Booting the agent changes nothing, so there is nothing to record first.
	r.offers.image, err = r.env.Files.OfferImage(ctx, itsBMC, iso.image.Patched(iso.slot, slot), ".iso", func(context.Context) error { return nil })
	return err
}

// awaitContact returns the agent's first report.
func (r *runner) awaitContact(ctx context.Context) (agentState, error) {
	limit := r.env.agentTimeout()
	r.progress.setDetail("waiting for the agent to call")
	state, err := r.watchAgent(ctx, time.Now().Add(limit), func(s agentState) bool { return !s.heardAt.IsZero() })
	if !errors.Is(err, bmc.ErrWaitOver) {
		return state, err
	}
	if state.stranger != "" {
		return state, r.named(problem.Errorf(problem.AgentSilent, "its agent's URL was called only by a different machine, with %s, which was given no job. "+
			"The server is registered as %s. Check that its BMC address belongs to the right machine, or change the server's `revision` if its mainboard was replaced.",
			state.stranger, phrase.Identity(r.server.Facts.Identity)))
	}
	return state, r.named(problem.Errorf(problem.AgentSilent, "the agent did not call %s within %s, so no disk was touched. Something else may have booted. "+
		"The agent needs DHCP, or an ip_address in the server's metadata, and shows its errors on the console. Raise `agent_timeout` if it is only slow. %s%s",
		r.offers.agent.Origin(), limit, adviseAddress(r.offers.agent), r.offers.progress()))
}

// awaitJob waits until the agent reports a step, or that it has failed. kind is that of its errors, and setting names the limit.
func (r *runner) awaitJob(ctx context.Context, step protocol.Step, deadline time.Time, kind problem.Kind, setting string) (agentState, error) {
	for {
		silentAt := r.agent.heard().heardAt.Add(r.env.agentTimeout())
		state, err := r.watchAgent(ctx, earlier(deadline, silentAt), func(s agentState) bool {
			return s.Step == step || s.Step == protocol.StepFailed || s.restarted
		})
		switch {
		case err == nil && state.Step != step && state.restarted:
			return state, r.named(problem.Errorf(kind, "it restarted while the agent was working (%s). Look in the BMC's log for the cause.", state.progress()))
		case !errors.Is(err, bmc.ErrWaitOver):
			return state, err
		case !time.Now().Before(deadline):
			return state, r.named(problem.Errorf(kind, "the agent had not finished (%s) when `%s` expired. Raise that timeout.", state.progress(), setting))
		case time.Since(state.heardAt) >= r.env.agentTimeout():
			return state, r.named(problem.Errorf(kind, "the agent has been silent for %s. Its last report was: %s. Check the server's network and power.",
				r.env.agentTimeout(), state.progress()))
		}
	}
}

func (r *runner) passOnWarnings(state agentState, what string) {
	for _, warning := range state.Warnings {
		r.writer.Warnings.Add("The agent has a warning ("+r.Name()+")", "Server %s %s. %s", r.Name(), what, warning)
	}
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

// watchAgent returns bmc.ErrWaitOver unless the agent's state passes done by the deadline. It logs the progress.
func (r *runner) watchAgent(ctx context.Context, deadline time.Time, done func(agentState) bool) (agentState, error) {
	timeUp := time.After(time.Until(deadline))
	for {
		state := r.agent.heard()
		if now := state.progress(); !state.heardAt.IsZero() && now != r.agentProgress {
			r.agentProgress = now
			r.progress.setDetail(now)
			r.env.Logf(ctx, "%s: agent: %s", r.Name(), now)
		}
		if state.versionErr != nil {
			return state, r.named(problem.Errorf(problem.NoAgentImage, "%v. %s", state.versionErr, adviseAgentImage))
		}
		if done(state) {
			return state, nil
		}
		// The agent runs from memory, so its ISO no longer matters once it has called.
		var isoEnded <-chan struct{}
		if state.heardAt.IsZero() {
			isoEnded = r.offers.image.Ended()
		}
		select {
		case <-r.agent.changed:
		case <-isoEnded:
			return state, cmp.Or(r.offerError(), bmc.ErrWaitOver)
		case <-ctx.Done():
			return state, context.Cause(ctx)
		case <-timeUp:
			return r.agent.heard(), bmc.ErrWaitOver
		}
	}
}

func (s agentState) progress() string {
	if s.Step == protocol.StepWaiting {
		return "the agent has called, and is getting its job"
	}
	if s.TotalBytes <= 0 || s.Step == protocol.StepDone {
		return string(s.Step)
	}
	return fmt.Sprintf("%s, %d%%", s.Step, s.DoneBytes/max(1, s.TotalBytes/100))
}

// cutPower is for a server that runs the agent or its firmware's set-up, and so has nothing to shut down.
func (r *runner) cutPower(ctx context.Context) error {
	if err := r.Poll(ctx); err != nil {
		return err
	}
	defer func(waits time.Duration) { r.writer.Waits.GracefulShutdownTimeout = waits }(r.writer.Waits.GracefulShutdownTimeout)
	r.writer.Waits.GracefulShutdownTimeout = 0
	return r.powerOff(ctx)
}

// awaitAgentOff gives the agent a moment to power the server off by itself.
func (r *runner) awaitAgentOff(ctx context.Context) (bool, error) {
	return r.watch(ctx, r.settleTime(), is(hardware.PowerOff))
}
