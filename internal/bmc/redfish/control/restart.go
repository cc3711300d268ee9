package control

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

// preparedBoot is what this Controller has set up for the next power-on. A BMC that restarts forgets
// all of it, and the client's retries hide a short restart from the caller.
type preparedBoot struct {
	// slots are the links of those that were filled.
	slots []string
	armed bool
	// since is when the first part was read back, and outages is the client's count by then.
	since   time.Time
	outages int64
}

func (c *Controller) notePrepared() {
	if c.prepared.since.IsZero() {
		c.prepared.since, c.prepared.outages = time.Now(), c.Symptoms().Outages
	}
}

func (c *Controller) noteSlot(link string, filled bool) {
	c.prepared.slots = slices.DeleteFunc(c.prepared.slots, func(other string) bool { return other == link })
	if filled {
		c.notePrepared()
		c.prepared.slots = append(c.prepared.slots, link)
	}
}

// forgetCDs is for a CD that is ejected or replaced: the next may go in another slot.
func (c *Controller) forgetCDs(slots mediaSlots) {
	for _, link := range slots.cd {
		if link != slots.seed || len(slots.cd) == 1 {
			c.noteSlot(link, false)
		}
	}
}

// startPreparedBoot powers the machine on, unless it would start its disk in place of the prepared boot.
func (c *Controller) startPreparedBoot(ctx context.Context, change powerChange) (err error) {
	doubtful := c.Symptoms().Outages != c.prepared.outages || time.Since(c.prepared.since) > maxOffAge
	if !doubtful {
		firstTry := change
		firstTry.noRetry = true
		err = c.changePower(ctx, firstTry)
	}
	if doubtful || bmc.FaultOf(err) == bmc.Unreachable {
		if err = c.checkPrepared(ctx, change.op); err == nil {
			err = c.changePower(ctx, change)
		}
	}
	if err == nil || bmc.FaultOf(err) == bmc.ReplyLost {
		c.prepared = preparedBoot{}
	}
	return err
}

func (c *Controller) checkPrepared(ctx context.Context, op string) error {
	system, err := c.ReadSystem(ctx)
	if err != nil {
		return c.PublicError(ctx, err)
	}
	if powerChanges[bmc.TurnOn].inProgress(system.Doc) {
		return nil
	}
	intact, err := c.BootPending(ctx)
	for _, link := range c.prepared.slots {
		if err == nil && intact {
			slot := c.editSlot(link)
			err = slot.refresh(ctx)
			intact = holdsMedia(slot.current.Doc)
		}
	}
	if err != nil || intact {
		return err
	}
	return c.TemporaryError(bmc.Unreachable, op, "it has lost the one-time boot or its image, as after a restart", bmc.AdviseWait)
}

// unlessRestarting makes a change. A BMC that restarts meanwhile answers 404, or loses what it
// has accepted. That looks like a refusal or a missing feature, and is reported as an outage.
func (c *Controller) unlessRestarting(ctx context.Context, change func() error) error {
	before := c.Symptoms()
	err := c.withoutMarker(ctx, change())
	var failure *bmc.Error
	if !errors.As(err, &failure) || failure.Temporary ||
		!slices.Contains([]bmc.Fault{bmc.Refused, bmc.Unsupported, bmc.BadAddress, bmc.ImageRefused}, failure.Fault) {
		return err
	}
	after := c.Symptoms()
	if failure.Fault == bmc.Refused && after.Outages != before.Outages && !powerChanges[bmc.TurnOn].inProgress(c.cached.Doc) {
		return c.TemporaryError(bmc.Unreachable, failure.Op, failure.Message, failure.Advice)
	}
	if after.NotFound != before.NotFound {
		if _, readErr := c.ReadSystem(ctx); bmc.IsTemporary(readErr) {
			return c.PublicError(ctx, readErr)
		}
	}
	return err
}
