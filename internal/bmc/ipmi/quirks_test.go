package ipmi

import (
	"testing"
	"time"

	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/ipmi/ipmitest"
)

type faults = ipmitest.Faults

func keepBootTimeout(target *bmc.Target)    { target.Options.KeepBootTimeout = true }
func emulateOneTimeBoot(target *bmc.Target) { target.Options.EmulateOneTimeBoot = true }

func startWith(t *testing.T, f faults, edits ...func(*bmc.Target)) (*ipmitest.Server, *fixture) {
	t.Helper()
	server := ipmitest.Start(t)
	server.SetFaults(f)
	return server, connect(t, server, longTimeout, edits...)
}

func wantFlags(t *testing.T, server *ipmitest.Server, flags ...byte) {
	t.Helper()
	server.With(func(s *state) { want(t, "boot flags", [2]byte(s.Options[5]), [2]byte(flags)) })
}

// letMinutePass makes the flags a minute old, for both the BMC and the driver.
func (r *fixture) letMinutePass(server *ipmitest.Server) {
	server.With((*state).LetMinutePass)
	r.driver.armedAt = r.driver.armedAt.Add(-time.Minute)
}

func TestClearBoot_UsesTheDiskFlagWhereNoOverrideIsIgnored(t *testing.T) {
	t.Parallel()
	server, r := startWith(t, faults{IgnoresNoOverride: true})
	for range 2 { // The disk flag must not make the next boot look permanent.
		must(t, r.SetBoot(t.Context(), pxe))
		must(t, r.ClearBoot(t.Context()))
		wantFlags(t, server, 0xa0, 0x08)
	}
	must(t, r.SetPower(t.Context(), bmc.TurnOn))
	wantBoots(t, server, "disk")
}

func TestBoot_ThatWouldLastNeedsEmulation(t *testing.T) {
	t.Parallel()
	for name, f := range map[string]faults{
		"VirtualBMC": ipmitest.VirtualBMC, "shown as persistent": {MakesFlagsPersistent: true}, "shown as one-time": {KeepsBootDevice: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx := t.Context()
			server, r := startWith(t, f)
			wantFault(t, r.SetBoot(ctx, pxe), bmc.Refused, "emulate_one_time_boot")
			server.With(func(s *state) { want(t, "next boot", s.NextBoot(), "disk") })

			r = connect(t, server, longTimeout, emulateOneTimeBoot)
			must(t, r.SetBoot(ctx, pxe))
			must(t, r.SetPower(ctx, bmc.TurnOn))
			must(t, r.ClearBoot(ctx))
			server.With(func(s *state) { want(t, "next boot", s.NextBoot(), "disk") })
			must(t, r.SetDiskOverride(ctx, ""))
			must(t, r.SetPower(ctx, bmc.CutPower))
			must(t, r.SetPower(ctx, bmc.TurnOn))
			wantBoots(t, server, "pxe", "disk")
		})
	}
}

func TestClearBoot_NeedsAReadBackUnlessOnlyARunningMachineHidesIt(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		bits         byte
		on, emulated bool
	}{{0xe0, true, true}, {0x80, false, true}, {0x80, true, false}} {
		server, r := startWith(t, faults{DropsFlags: true}, func(target *bmc.Target) { target.Options.EmulateOneTimeBoot = tc.emulated })
		server.With(func(s *state) { s.On, s.Options[5] = tc.on, []byte{tc.bits, 0x04, 0, 0, 0} })
		wantFault(t, r.ClearBoot(t.Context()), bmc.Refused, "kept the override")
	}
}

func TestBoot_NeedsNoEmulationWhereTheFlagsOnlyLookStuck(t *testing.T) {
	t.Parallel()
	for _, f := range []faults{{AlwaysShowsValid: true}, {IgnoresNoOverride: true, IgnoresBootOptions: true}} {
		server, r := startWith(t, f)
		for range 2 { // The second finds the first still pending.
			must(t, r.SetBoot(t.Context(), pxe))
		}
		for _, action := range []bmc.PowerAction{bmc.TurnOn, bmc.CutPower, bmc.TurnOn} {
			must(t, r.SetPower(t.Context(), action))
		}
		wantBoots(t, server, "pxe", "disk")
	}
}

func TestDiskOverride_IsKeptAndRestored(t *testing.T) {
	t.Parallel()
	for _, f := range []faults{{StandingDisk: true}, {StandingDisk: true, Supermicro: true}} {
		ctx := t.Context()
		server, r := startWith(t, f)
		saved, err := r.DiskOverride(ctx)
		must(t, err)
		must(t, r.ClearBoot(ctx))
		must(t, r.SetDiskOverride(ctx, saved))
		want(t, "writes with nothing to change", server.Count(types.CommandSetSystemBootOptions), 0)

		// The second is not IPMI's notation, and the third names the network: both give the usual override.
		for _, text := range []string{saved, "Hdd", "e004"} {
			must(t, r.SetPower(ctx, bmc.CutPower))
			must(t, r.SetBoot(ctx, pxe))
			must(t, r.SetPower(ctx, bmc.TurnOn))
			server.With(func(s *state) { s.Options[3] = []byte{0} })
			must(t, r.SetDiskOverride(ctx, text))
			server.With((*state).LetMinutePass)
			wantFlags(t, server, f.StandingFlags()...)
		}
		wantBoots(t, server, "pxe", "pxe", "pxe")
	}
}

func TestDiskOverride_IsOnlyAStandingOneToDisk(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		flags      [2]byte
		supermicro bool
		saved      string
		cleared    bool
	}{
		{flags: [2]byte{0xc0, 0x08}, saved: "c008"},
		{flags: [2]byte{0xe0, 0x24}, supermicro: true, saved: "e024"},
		{flags: [2]byte{0xa0, 0x08}},
		{flags: [2]byte{0x60, 0x08}},
		{flags: [2]byte{0xe0, 0x24}, cleared: true},
		{flags: [2]byte{0xc0, 0x24}, supermicro: true, cleared: true},
		{flags: [2]byte{0xe0, 0x04}, cleared: true},
	} {
		server, r := startWith(t, faults{Supermicro: tc.supermicro})
		server.With(func(s *state) { copy(s.Options[5], tc.flags[:]) })
		methods, err := r.Explain(t.Context())
		must(t, err)
		want(t, "an exception is named", len(methods.Exceptions) == 1, tc.supermicro)
		saved, err := r.DiskOverride(t.Context())
		must(t, err)
		must(t, r.ClearBoot(t.Context()))
		if cleared := server.Count(types.CommandSetSystemBootOptions) > 0; saved != tc.saved || cleared != tc.cleared {
			t.Errorf("%+v: saved %q, cleared: %t", tc, saved, cleared)
		}
	}
}

func TestDiskOverride_FailsIfItIsNotKept(t *testing.T) {
	t.Parallel()
	_, r := startWith(t, faults{DropsFlags: true})
	wantFault(t, r.SetDiskOverride(t.Context(), ""), bmc.Refused, "did not keep")
}

func TestKeepBootTimeout_BootsWhereSwitchingItOffWouldNot(t *testing.T) {
	t.Parallel()
	server, r := startWith(t, faults{AbortsWithoutTimeout: true}, keepBootTimeout)
	must(t, r.SetBoot(t.Context(), pxe))
	must(t, r.SetPower(t.Context(), bmc.TurnOn))
	must(t, r.SetDiskOverride(t.Context(), ""))
	wantBoots(t, server, "pxe")
	server.With(func(s *state) { want(t, "the timeout's option", s.Options[3][0], 0) })
}

func TestKeepBootTimeout_NeverTakesExpiredFlagsForABoot(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	armed := func(t *testing.T, f faults) (*ipmitest.Server, *fixture) {
		t.Helper()
		server, r := startWith(t, f, keepBootTimeout)
		must(t, r.SetBoot(ctx, pxe))
		return server, r
	}
	t.Run("a disk boot after they expire", func(t *testing.T) {
		server, r := armed(t, faults{})
		r.letMinutePass(server)
		server.With((*state).PressPowerButton)
		wantFault(t, r.status(ctx), bmc.Refused, "timed out")
		must(t, r.status(ctx))
		server.PullPlug()
		pending, err := connect(t, server, longTimeout, keepBootTimeout).BootPending(ctx)
		must(t, err)
		want(t, "pending", pending, true)
	})
	t.Run("they expire while the BMC is busy", func(t *testing.T) {
		server, r := armed(t, faults{PowerBusy: 1, SlowRefusals: true})
		must(t, r.SetPower(ctx, bmc.TurnOn))
		wantBoots(t, server, "pxe")
	})
	t.Run("they expire after the power-on was accepted", func(t *testing.T) {
		server, r := armed(t, faults{})
		server.With(func(s *state) {
			s.Answer = func(c types.Command, _, reply []byte, cc code) ([]byte, code) {
				if c == types.CommandChassisControl {
					s.On, s.Boots, s.Options[5][0] = false, nil, 0xa0
				}
				return reply, cc
			}
		})
		must(t, r.SetPower(ctx, bmc.TurnOn))
		must(t, r.status(ctx))
		r.letMinutePass(server)
		wantFault(t, r.status(ctx), bmc.Refused, "timed out")
	})
}

func TestPower_SaysWhichRefusalsMayPass(t *testing.T) {
	t.Parallel()
	for cc, temporary := range map[code]bool{0xc0: true, 0xc4: true, 0xd0: true, 0xd1: true, 0xd2: true, 0xd3: true, 0xd5: true, 0xc1: false, 0xc3: false, 0xcc: false, 0xd4: false, 0xff: false} {
		t.Run(cc.String(), func(t *testing.T) {
			t.Parallel()
			server := ipmitest.Start(t)
			server.With(func(s *state) {
				s.Answer = func(c types.Command, _, reply []byte, was code) ([]byte, code) {
					if c != types.CommandChassisControl {
						return reply, was
					}
					s.On = false
					return nil, cc
				}
			})
			err := connect(t, server, shortTimeout).SetPower(t.Context(), bmc.TurnOn)
			if err == nil || bmc.IsTemporary(err) != temporary {
				t.Errorf("got %v (temporary: %t)", err, bmc.IsTemporary(err))
			}
		})
	}
}
