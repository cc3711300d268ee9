package redfish_test

import (
	"cmp"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/drivers"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

func TestSetPower_SendsOneAllowedReset(t *testing.T) {
	t.Parallel()
	type faults = bmcsim.Faults
	const on, off = bmcsim.On, bmcsim.Off
	button := []string{"PushPowerButton"}
	for name, test := range map[string]struct {
		faults   faults
		types    []string
		from, to bmcsim.PowerState // The change to from comes after the Conn's last read.
		action   bmc.PowerAction
		fault    bmc.Fault
		mention  string
		requests int
		resets   []string
	}{
		"on":               {from: off, action: bmc.TurnOn, to: on, requests: 1, resets: []string{"On"}},
		"shut down":        {from: on, action: bmc.ShutDown, to: off, requests: 1, resets: []string{"GracefulShutdown"}},
		"cut":              {from: on, action: bmc.CutPower, to: off, requests: 1, resets: []string{"ForceOff"}},
		"already on":       {from: on, action: bmc.TurnOn, requests: 2, resets: []string{"On"}},
		"already off, 400": {faults: faults{SameStateIs400: true}, from: off, action: bmc.CutPower, requests: 2, resets: []string{"ForceOff"}},
		"on its way":       {from: bmcsim.PoweringOn, action: bmc.TurnOn, requests: 2, resets: []string{"On"}},
		"on the other way": {from: bmcsim.PoweringOff, action: bmc.TurnOn, fault: bmc.Refused, mention: "not possible", requests: 2, resets: []string{"On"}},
		"error in success": {faults: faults{ErrorInSuccess: true}, from: off, action: bmc.TurnOn, to: on, requests: 1, resets: []string{"On"}},
		"no If-Match":      {faults: faults{RefusesIfMatchOnAction: true}, from: off, action: bmc.TurnOn, to: on, requests: 1, resets: []string{"On"}},
		"lacks On":         {faults: faults{LacksOn: true}, from: off, action: bmc.TurnOn, to: on, requests: 1, resets: []string{"ForceOn"}},
		"lacks ForceOff":   {faults: faults{LacksForceOff: true}, from: on, action: bmc.CutPower, to: off, requests: 1, resets: []string{"GracefulShutdown"}},
		"action info": {
			faults: faults{LacksOn: true, ResetTypesInActionInfo: true}, from: off, action: bmc.TurnOn, to: on, requests: 2, resets: []string{"ForceOn"},
		},
		"unlisted": {
			faults: faults{LacksOn: true, ResetTypesUnlisted: true}, from: off, action: bmc.TurnOn, to: on, requests: 3, resets: []string{"On", "ForceOn"},
		},
		"nothing graceful":     {types: []string{"On", "ForceOff"}, from: on, action: bmc.ShutDown, fault: bmc.Unsupported, mention: "On, ForceOff"},
		"button":               {types: button, from: on, action: bmc.ShutDown, to: off, requests: 2, resets: button},
		"button, already on":   {types: button, from: on, action: bmc.TurnOn, requests: 1},
		"button, in a change":  {types: button, from: bmcsim.PoweringOn, action: bmc.CutPower, fault: bmc.Refused, mention: "powering_on", requests: 1},
		"button, never resent": {types: button, faults: faults{BusyWrites: 1}, from: off, action: bmc.TurnOn, fault: bmc.Unreachable, requests: 2, resets: button},
		"busy":                 {faults: faults{BusyWrites: 1}, from: off, action: bmc.TurnOn, to: on, requests: 2, resets: []string{"On", "On"}},
		"redirected":           {faults: faults{Redirects: true}, from: off, action: bmc.TurnOn, to: on, requests: 2, resets: []string{"On", "On"}},
		"reply lost":           {faults: faults{LoseResetReplies: 1}, from: off, action: bmc.TurnOn, to: on, fault: bmc.ReplyLost, requests: 1, resets: []string{"On"}},
		"reset lost":           {faults: faults{LoseResets: 1}, from: off, action: bmc.TurnOn, fault: bmc.ReplyLost, requests: 1, resets: []string{"On"}},
		"task":                 {faults: faults{Tasks: true}, from: off, action: bmc.TurnOn, to: on, requests: 3, resets: []string{"On"}},
		"failed task": {
			faults: faults{TasksFail: true}, from: off, action: bmc.TurnOn, fault: bmc.Refused, mention: "did not respond", requests: 4, resets: []string{"On"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sim, conn := connect(t, bmcsim.Machine{Faults: test.faults, ResetTypes: test.types}, bmcsim.Override{})
			sim.SetPower(test.from)
			wantFault(t, conn.SetPower(t.Context(), test.action), test.fault, test.mention)
			var writes []string
			for _, reset := range test.resets {
				writes = append(writes, "reset "+reset)
			}
			if wantRecord(t, sim, test.requests, writes...); sim.Power() != cmp.Or(test.to, test.from) {
				t.Errorf("the machine is %s", sim.Power())
			}
		})
	}
}

func TestSetPower_SaysWhichRefusalsMayPass(t *testing.T) {
	t.Parallel()
	for names, temporary := range map[string]bool{
		"reset-conflicts=1": true, "resets-not-ready=1": true, "resets-busy=1": true, "resets-not-ready=1 reset-types-unlisted": true,
		"busy-writes=1 retry-after=600": true, "fails-writes": false, "lose-resets=1": false, "tasks-fail": false,
	} {
		for action, from := range map[bmc.PowerAction]bmcsim.PowerState{bmc.TurnOn: bmcsim.Off, bmc.ShutDown: bmcsim.On, bmc.CutPower: bmcsim.On} {
			t.Run(names+" "+string(action), func(t *testing.T) {
				t.Parallel()
				sim, conn := connect(t, bmcsim.Machine{Power: from, Faults: switchedOn(t, names)}, bmcsim.Override{})
				err := conn.SetPower(t.Context(), action)
				if err == nil || bmc.IsTemporary(err) != temporary || sim.Power() != from || len(sim.Writes()) != 1 {
					t.Fatalf("got %v (temporary: %t), with the machine %s after %v", err, bmc.IsTemporary(err), sim.Power(), sim.Writes())
				}
				if !temporary {
					return
				}
				if bmc.FaultOf(err) == bmc.ReplyLost {
					t.Errorf("it may have been carried out: %v", err)
				}
				if wantFault(t, conn.SetPower(t.Context(), action), 0, ""); sim.Power() == from {
					t.Errorf("the second try left the machine %s", from)
				}
			})
		}
	}
}

func TestErrors_SayThatABusyBMCOrAPOSTMayPass(t *testing.T) {
	t.Parallel()
	for names, temporary := range map[string]bool{
		"busy=9 retry-after=600": true, "busy-writes=9 retry-after=600": true, "still-in-post=999": true, "drops-override": false, "dead": false,
	} {
		t.Run(names, func(t *testing.T) {
			t.Parallel()
			_, target := simulate(t, bmcsim.Machine{Faults: switchedOn(t, names)})
			err := drivers.NewDialer(3*time.Second, 0).Open(target).SetBoot(t.Context(), pxe)
			if err == nil || bmc.IsTemporary(err) != temporary {
				t.Errorf("got %v (temporary: %t)", err, bmc.IsTemporary(err))
			}
		})
	}
}

func TestErrors_ShowTheBMCsOwnWords(t *testing.T) {
	t.Parallel()
	for body, want := range map[string]string{
		`{"error":{"message":"No such power state.","@Message.ExtendedInfo":[{"MessageId":"Base.1.0.GeneralError"}]}}`:              "Request: No such power state.",
		`{"error":{"message":"See @Message.ExtendedInfo.","@Message.ExtendedInfo":[{"MessageId":"iLO.Bad","MessageArgs":["On"]}]}}`: "Request: iLO.Bad (On).",
		`{"error":"No such power state"}`:                        "Request: No such power state.",
		"No such\x1b power state for " + scriptedPassword + "\n": "Request: No such power state for ***.",
		"<html>Bad</html>":                                       "Bad Request. ",
	} {
		target, _ := scriptedWrites(t, answer(400, body))
		wantFault(t, open(target).SetPower(t.Context(), bmc.TurnOn), bmc.Refused, want)
	}
}

func TestStatus_SaysWhatAStoppedMachineReads(t *testing.T) {
	t.Parallel()
	for names, want := range map[string]bmc.Status{
		"":         {Power: hardware.PowerOn},
		"halted":   {Power: hardware.PowerOn, Halted: "Paused (StandbyOffline)"},
		"sleeping": {Power: hardware.PowerUnknown, Halted: "Sleeping"},
	} {
		_, target := simulate(t, bmcsim.Machine{Power: bmcsim.On, Faults: switchedOn(t, names)})
		if got := must(open(target).Status(t.Context())); got.Power != want.Power || got.Halted != want.Halted {
			t.Errorf("%s: got %+v", names, got)
		}
	}
}
