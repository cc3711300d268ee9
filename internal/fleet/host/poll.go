package host

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// observation is the latest poll of a BMC.
type observation struct {
	// status is from the latest poll that succeeded, and pollErr is why the latest failed, if it did.
	status       bmc.Status
	overrideGone bool
	polledAt     time.Time
	pollErr      error
	failedAt     time.Time
}

// Observed returns what the latest poll found.
func (h *Host) Observed() lifecycle.Observed {
	if h.pollErr != nil || h.status.Power == "" {
		return lifecycle.Unobserved
	}
	return lifecycle.Observed{Power: h.status.Power, Halted: h.status.Halted, Health: h.status.Health, Reachable: true, OverrideGone: h.overrideGone}
}

// LastObserved is Observed, but a poll that was only interrupted does not count. It reports whether any did.
func (h *Host) LastObserved() (observed lifecycle.Observed, polled bool) {
	if problem.IsMachineFault(h.pollErr) {
		return lifecycle.Unobserved, true
	}
	return lifecycle.Observed{Power: h.status.Power, Halted: h.status.Halted, Health: h.status.Health, Reachable: true}, h.status.Power != ""
}

// Provisioning returns what the record says of the holder's work, in the light of the latest poll.
func (h *Host) Provisioning() lifecycle.Provisioning {
	p := lifecycle.ProvisioningOf(h.server, h.Observed(), h.seenBooting)
	if p.Progress != lifecycle.ProgressArmed && h.othersBoot() {
		p.Progress, p.Unconfirmed = lifecycle.ProgressSettled, false
	}
	return p
}

// othersBoot reports whether the unfinished boot is a claim's and this writer its power state, or the other way round.
func (h *Host) othersBoot() bool {
	boot := lifecycle.UnfinishedBoot(h.server)
	return lifecycle.Waits(boot) && boot.ByPowerState != h.writer.BesideClaim
}

// Readiness runs the ready check, if there is one, on a server that was observed so. It returns Provisioning with that
// result in it: a check that passes is what lets an unconfirmed boot be finished.
func (h *Host) Readiness(ctx context.Context, observed lifecycle.Observed, goal lifecycle.Goal) (p lifecycle.Provisioning, ready bool) {
	p = h.Provisioning()
	if !observed.Running() || observed.Health == hardware.HealthCritical || p.Progress == lifecycle.ProgressFailed || p.Preparing.InSetup {
		return p, false
	}
	if !p.Unconfirmed {
		return p, goal.ReadyCheck == nil || h.Probe(ctx, goal.ReadyCheck) == nil
	}
	if ready = h.passesCheck(ctx, goal); ready {
		p.Progress = lifecycle.ProgressBooting
	}
	return p, ready
}

// Status returns the BMC's whole reply to the latest poll that succeeded.
func (h *Host) Status() bmc.Status { return h.status }

// PollError returns why the latest poll failed, or nil.
func (h *Host) PollError() error { return h.pollErr }

// PolledWithin reports whether a poll has succeeded that recently.
func (h *Host) PolledWithin(age time.Duration) bool { return time.Since(h.polledAt) < age }

func (h *Host) off() bool { return h.status.Power == hardware.PowerOff }

// Poll reads the power state and health, and fails if another machine answers.
func (h *Host) Poll(ctx context.Context) error {
	return h.setPollError(h.callBMC(ctx, func(conn BMC) error {
		status, err := conn.Status(ctx)
		if err == nil {
			err = h.checkIdentity(status.Identity)
		}
		if err == nil {
			h.observation, h.addressUntested = observation{status: status, polledAt: time.Now()}, false
		}
		return err
	}))
}

func (h *Host) setPollError(err error) error {
	if h.pollErr = err; err != nil {
		h.failedAt = time.Now()
	}
	return err
}

// readOverride finds out whether a server that is off has used its override since a power-on was sent.
func (h *Host) readOverride(ctx context.Context) error {
	if !h.off() || !lifecycle.OverrideSent(h.server) || !lifecycle.PowerOnSent(h.server) {
		return nil
	}
	return h.setPollError(h.callBMC(ctx, func(conn BMC) error {
		pending, err := conn.BootPending(ctx)
		h.overrideGone = err == nil && !pending
		return err
	}))
}

// Observe polls, and waits out a transition for at most wait. A BMC that
// fails is an answer, which PollError has: it must not block the rest.
func (h *Host) Observe(ctx context.Context, wait time.Duration) error {
	defer h.withoutRetries()()
	err := bmc.Poll(ctx, wait, func() (bool, error) {
		err := h.Poll(ctx)
		return !h.status.Power.InTransition(), err
	})
	if err == nil {
		err = h.readOverride(ctx)
	}
	if errors.Is(err, bmc.ErrWaitOver) || problem.IsMachineFault(err) {
		return nil
	}
	return err
}

// sharedPollLifetime is long enough for one refresh of a large workspace.
const sharedPollLifetime = 2 * time.Minute

type sharedPoll struct {
	mu sync.Mutex
	at time.Time
	observation
}

// Refresh is Observe for Terraform's refresh. A server and its claim are refreshed one after the other,
// so they share the poll: one request a server, one timeout for one that hangs, and one warning.
func (h *Host) Refresh(ctx context.Context, wait time.Duration, warnings *problem.Warnings) error {
	defer h.Close(ctx)
	return h.refresh(ctx, wait, warnings)
}

func (h *Host) refresh(ctx context.Context, wait time.Duration, warnings *problem.Warnings) error {
	key := [...]string{h.server.Declared.Address, h.server.Declared.Credentials, h.server.Version()}
	entry, _ := h.env.refreshed.LoadOrStore(key, &sharedPoll{})
	shared := entry.(*sharedPoll)
	shared.mu.Lock()
	defer shared.mu.Unlock()
	if time.Since(shared.at) < sharedPollLifetime {
		h.observation = shared.observation
		return nil
	}
	if err := h.Observe(ctx, wait); err != nil {
		return err
	}
	shared.at, shared.observation = time.Now(), h.observation
	if h.pollErr != nil {
		warnings.Unreachable(h.Name(), h.pollErr)
	}
	h.warnOfLastingOverride(warnings)
	return nil
}

// Probe runs a ready check once.
func (h *Host) Probe(ctx context.Context, check *store.ReadyCheck) error {
	if h.server.Declared.Host == "" {
		return errors.New("the server has no `host`")
	}
	return h.env.Probe(ctx, h.server.Declared.Host, *check)
}
