package ipmi

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/ipmi/ipmitest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

func TestBoot_FromTheNetworkOnceAndOnlyWhileOff(t *testing.T) {
	onEachKind(t, func(t *testing.T, machine ipmitest.Machine, r *fixture) {
		ctx := t.Context()
		for _, stop := range []bmc.PowerAction{bmc.ShutDown, bmc.CutPower} {
			must(t, r.SetBoot(ctx, pxe))
			must(t, r.SetPower(ctx, bmc.TurnOn))
			must(t, r.SetPower(ctx, bmc.TurnOn))
			status, err := r.Status(ctx)
			must(t, err)
			want(t, "power", status.Power, hardware.PowerOn)
			wantFault(t, r.SetBoot(ctx, pxe), bmc.Refused, "the machine is on")
			must(t, r.SetPower(ctx, stop))
			want(t, "on after "+string(stop), machine.On(), false)
		}
		must(t, r.SetBoot(ctx, pxe))
		must(t, r.ClearBoot(ctx))
		must(t, r.SetPower(ctx, bmc.TurnOn))
		wantBoots(t, machine, "pxe", "pxe", "disk")
	})
}

func TestBoot_IsEFIUnlessTheBMCHadAStandingOrderForLegacy(t *testing.T) {
	t.Parallel()
	for before, after := range map[byte]byte{0x00: 0xa0, 0x80: 0xa0, 0xe0: 0xa0, 0xc0: 0x80} {
		server := ipmitest.Start(t)
		server.With(func(s *state) { s.Options[5] = []byte{before, 2 << 2, 0, 0, 0} })
		found, err := connect(t, server, longTimeout).Describe(t.Context())
		must(t, err)
		r := connect(t, server, longTimeout, func(target *bmc.Target) { target.Profile = found.Profile })
		for range 2 {
			must(t, r.SetBoot(t.Context(), pxe))
			server.With(func(s *state) { want(t, "flags", s.Options[5][0], after) })
		}
	}
}

func TestBoot_FailsIfTheFlagsAreNotKept(t *testing.T) {
	t.Parallel()
	for phrase, flags := range map[string][]byte{"did not keep": {0, 0}, "not keep them": {0, 1 << 2}} {
		server := ipmitest.Start(t)
		answer(server, types.CommandGetSystemBootOptions, func(_, _ []byte) ([]byte, code) { return append([]byte{1, 5}, flags...), 0 })
		wantFault(t, connect(t, server, longTimeout).SetBoot(t.Context(), pxe), bmc.Refused, phrase)
	}
}

func TestBoot_SaysSoIfAPermanentOneCannotBeUndone(t *testing.T) {
	t.Parallel()
	server := ipmitest.Start(t)
	answer(server, types.CommandGetSystemBootOptions, func(_, _ []byte) ([]byte, code) { return []byte{1, 5, 0xc0, 1 << 2}, 0 })
	r := connect(t, server, longTimeout)
	wantFault(t, r.SetBoot(t.Context(), pxe), bmc.BadReply, "could not be undone")
	wantFault(t, r.ClearBoot(t.Context()), bmc.Refused, "kept the override")
}

func TestBootPending_IsFalseOnlyAfterABoot(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		lacks   byte
		then    func(*state)
		pending bool
	}{
		"a minute passes":        {then: (*state).LetMinutePass, pending: true},
		"the flags time out":     {lacks: 3, then: (*state).LetMinutePass, pending: true},
		"they time out anyway":   {then: func(s *state) { s.Options[5][0] = 0 }, pending: true},
		"the BMC restarts":       {then: func(s *state) { s.Options = map[byte][]byte{3: {0}, 4: {0, 0}, 5: make([]byte, 5)} }, pending: true},
		"the machine has booted": {},
	} {
		server := ipmitest.Start(t)
		server.With(func(s *state) { delete(s.Options, tc.lacks) })
		r := connect(t, server, longTimeout)
		must(t, r.SetBoot(t.Context(), pxe))
		if tc.then != nil {
			server.With(tc.then)
		} else {
			must(t, r.SetPower(t.Context(), bmc.TurnOn))
			server.PullPlug()
		}
		pending, err := connect(t, server, longTimeout).BootPending(t.Context())
		must(t, err)
		want(t, name, pending, tc.pending)
	}
}

func TestPowerOn_NeverGoesOutWithFlagsThatTimedOut(t *testing.T) {
	t.Parallel()
	server := ipmitest.Start(t)
	server.With(func(s *state) { delete(s.Options, 3) })
	r := connect(t, server, longTimeout)
	must(t, r.SetBoot(t.Context(), pxe))
	r.driver.target.BeforeWrite = func(context.Context) error {
		r.driver.armedAt = time.Now().Add(-time.Minute)
		return nil
	}
	wantFault(t, r.SetPower(t.Context(), bmc.TurnOn), bmc.Refused, "timed out")
	wantBoots(t, server)

	r.driver.target.BeforeWrite = nil
	must(t, r.SetBoot(t.Context(), pxe))
	server.With((*state).LetMinutePass)
	must(t, r.SetPower(t.Context(), bmc.TurnOn))
	wantBoots(t, server, "pxe")
}

func TestPower_IsNotSentAgainAfterALostReply(t *testing.T) {
	t.Parallel()
	server := ipmitest.Start(t)
	loseReplies(server, types.CommandChassisControl, 1)
	wantFault(t, connect(t, server, shortTimeout).SetPower(t.Context(), bmc.TurnOn), bmc.ReplyLost, "may have been carried out")
	want(t, "power commands", server.Count(types.CommandChassisControl), 1)
}

func TestPower_TellsAPlainNoFromDoubt(t *testing.T) {
	t.Parallel()
	for cc, fault := range map[code]bmc.Fault{0xc3: bmc.ReplyLost, 0xff: bmc.ReplyLost, 0xc1: bmc.Unsupported, 0xd4: bmc.LoginRefused, 0xd5: 0} {
		server := ipmitest.Start(t)
		answer(server, types.CommandChassisControl, func(_, _ []byte) ([]byte, code) { return nil, cc })
		want(t, cc.String(), bmc.FaultOf(connect(t, server, longTimeout).SetPower(t.Context(), bmc.TurnOn)), fault)
		want(t, "power commands", server.Count(types.CommandChassisControl), 1)
	}
}

func TestWrites_EachPassesBeforeWrite(t *testing.T) {
	t.Parallel()
	server, checks := ipmitest.Start(t), 0
	var errAborted error
	r := connect(t, server, longTimeout, func(target *bmc.Target) {
		target.BeforeWrite = func(context.Context) error { checks++; return errAborted }
	})
	must(t, r.ClearBoot(t.Context()))
	must(t, r.SetPower(t.Context(), bmc.ShutDown))
	writes := func() int {
		return server.Count(types.CommandSetSystemBootOptions) + server.Count(types.CommandChassisControl)
	}
	want(t, "writes with nothing to do", writes(), 0)

	checks = 0
	loseReplies(server, types.CommandSetSystemBootOptions, 1)
	must(t, r.SetBoot(t.Context(), pxe))
	must(t, r.SetPower(t.Context(), bmc.CutPower))
	sent := writes()
	want(t, "checks", checks, sent)

	errAborted = errors.New("not the holder")
	for _, err := range []error{r.SetBoot(t.Context(), pxe), r.SetPower(t.Context(), bmc.TurnOn), r.ClearBoot(t.Context())} {
		want(t, "error", err, errAborted)
	}
	want(t, "writes after the veto", writes(), sent)
}
