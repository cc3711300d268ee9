package fleet_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/inventory"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/pool"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/power"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

var erasable = bmcsim.Machine{Drives: []bmcsim.Drive{{SizeGiB: 960, SecureErase: true}, {SizeGiB: 960, SecureErase: true}}}

func (r *agentRig) wiping(wipe store.Wipe) store.Settings {
	settings := r.settings(store.ReleaseWipe)
	settings.Wipe = wipe
	return settings
}

// wantWiped also checks that no system was started on the way.
func (r *agentRig) wantWiped(by bmcsim.Writer) {
	r.Helper()
	for _, disk := range r.sim.Disks() {
		if disk.Content != bmcsim.Wiped || disk.By != by {
			r.Errorf("%s is %s by %s, want wiped by %s. Warnings: %q", disk.Serial, disk.Content, disk.By, by, r.warnings.List())
		}
	}
	if boots := simtest.Boots(r.sim); slices.Contains(boots, bmcsim.Disk) {
		r.Errorf("it booted %q", boots)
	}
	r.wantIdle()
	r.wantAvailable()
}

func (r *agentRig) erases() int {
	return len(slices.DeleteFunc(r.sim.Writes(), func(w bmcsim.Write) bool { return w.Kind != bmcsim.Erase }))
}

func TestWipe_IsConfirmed(t *testing.T) {
	wipes := func(machine bmcsim.Machine, method store.WipeMethod, faults bmcsim.EraseFaults, by bmcsim.Writer) agentCase {
		return agentCase{machine, func(r *agentRig) {
			status := r.claim(r.wiping(store.Wipe{Method: method}))
			r.sim.SetEraseFaults(faults)
			r.must(r.destroy(r.Context(), status))
			r.wantWiped(by)
		}}
	}
	byBMC := func(faults bmcsim.EraseFaults) agentCase { return wipes(erasable, "", faults, bmcsim.ByBMC) }
	byAgent := func(machine bmcsim.Machine) agentCase {
		return wipes(machine, "", bmcsim.EraseFaults{}, bmcsim.ByAgent)
	}
	noSetup := erasable
	noSetup.NoSetup = true
	runAgentCases(t, map[string]agentCase{
		"a task of over five seconds": byBMC(bmcsim.EraseFaults{Takes: 6 * time.Second, NeedsHostOn: true}),
		"one erase at a time":         byBMC(bmcsim.EraseFaults{Takes: time.Second, OneAtATime: true}),
		"a job that awaits a restart": byBMC(bmcsim.EraseFaults{AwaitsRestart: true, DellJobs: true}),
		"no task, and a 204":          byBMC(bmcsim.EraseFaults{Synchronous: true}),
		"no boot to set-up":           wipes(noSetup, "", bmcsim.EraseFaults{}, bmcsim.ByBMC),
		"the agent by choice":         wipes(erasable, store.WipeByAgent, bmcsim.EraseFaults{}, bmcsim.ByAgent),
		"one drive has no erase":      byAgent(bmcsim.Machine{Drives: []bmcsim.Drive{{SizeGiB: 960, SecureErase: true}, {SizeGiB: 960}}}),
		"a RAID volume":               byAgent(bmcsim.Machine{Drives: erasable.Drives, Volumes: []bmcsim.Volume{{Drives: []int{0, 1}}}}),
	})
}

func TestWipe_OnTheCaptures(t *testing.T) {
	cases := map[string]agentCase{}
	for name, by := range map[string]bmcsim.Writer{
		"dell-r750-idrac9": bmcsim.ByBMC, "nvidia-gb200-openbmc": bmcsim.ByBMC, "hpe-dl385-gen10plus-ilo5": bmcsim.ByAgent, "supermicro-sys-821ge": bmcsim.ByAgent,
	} {
		cases[name] = agentCase{bmcsim.Machine{Capture: simtest.Capture(t, name), Power: bmcsim.Off, Health: bmcsim.OK}, func(r *agentRig) {
			r.must(r.destroy(r.Context(), r.claim(r.wiping(store.Wipe{}))))
			r.wantWiped(by)
		}}
	}
	runAgentCases(t, cases)
}

func TestWipe_ThatIsNotConfirmedWithholdsTheServer(t *testing.T) {
	fails := func(machine bmcsim.Machine, warning string, spoil func(*agentRig)) agentCase {
		return agentCase{machine, func(r *agentRig) {
			var wipe store.Wipe
			if strings.Contains(warning, "wipe.timeout") {
				wipe.Timeout = 2 * time.Second
			}
			status := r.claim(r.wiping(wipe))
			spoil(r)
			r.must(r.destroy(r.Context(), status))
			r.wantWarning(warning)
			r.wantWithheld()
		}}
	}
	erase := func(warning string, faults bmcsim.EraseFaults) agentCase {
		faults.Only = "DSK0002"
		return fails(erasable, warning, func(r *agentRig) { r.sim.SetEraseFaults(faults) })
	}
	agent := func(warning string, faults bmcsim.AgentFaults) agentCase {
		return fails(bmcsim.Machine{}, warning, func(r *agentRig) {
			if r.sim.SetAgentFaults(faults); faults.Silent {
				r.options.AgentTimeout = time.Second
			}
		})
	}
	runAgentCases(t, map[string]agentCase{
		"a task fails":            erase("DSK0002", bmcsim.EraseFaults{Fails: true}),
		"a task warns":            erase("DSK0002", bmcsim.EraseFaults{EndsWith: bmcsim.Warning}),
		"a task vanishes":         erase("the result of its erase is unknown", bmcsim.EraseFaults{Vanishes: true}),
		"a task is not named":     erase("the result of its erase is unknown", bmcsim.EraseFaults{NoTask: true}),
		"a reply is lost":         erase("the result of its erase is unknown", bmcsim.EraseFaults{LoseReplies: 1}),
		"a job stays pending":     erase("wipe.timeout", bmcsim.EraseFaults{StaysPending: true}),
		"the agent is silent":     agent("did not call", bmcsim.AgentFaults{Silent: true}),
		"the agent falls silent":  agent("wipe.timeout", bmcsim.AgentFaults{SilentMidJob: true}),
		"the agent restarts":      agent("restarted", bmcsim.AgentFaults{Restarts: 1}),
		"a disk fails":            agent("DSK0002", bmcsim.AgentFaults{WipeFailsOn: "DSK0002"}),
		"a drive is not seen":     agent("did not cover", bmcsim.AgentFaults{HiddenDrive: "DSK0002"}),
		"the agent sees no disks": agent("no local disk", bmcsim.AgentFaults{NoDisks: true}),
		"the BMC is dead":         fails(erasable, "needs", func(r *agentRig) { r.sim.SetFaults(bmcsim.Faults{Dead: true}) }),
	})
}

func TestWipe_ADiskThatTheBMCDoesNotList(t *testing.T) {
	// The image goes to the first of the two drives.
	installAndDestroy := func(r *agentRig, method store.WipeMethod) {
		r.sim.Set(bmcsim.StoragePath, []any{map[string]any{"@odata.id": bmcsim.DrivePath(1)}}, "Drives")
		r.sim.Set(bmcsim.StoragePath, 1, "Drives@odata.count")
		r.redeclare(func(d *store.Declared) { d.Revision = "2" })
		settings := r.installing("1")
		settings.OnRelease, settings.Wipe.Method = store.ReleaseWipe, method
		r.must(r.destroy(r.Context(), r.claim(settings)))
	}
	runAgentCases(t, map[string]agentCase{
		"auto uses the agent": {erasable, func(r *agentRig) {
			installAndDestroy(r, store.WipeAuto)
			r.wantWiped(bmcsim.ByAgent)
		}},
		"the BMC's word is not enough, even under a new name": {erasable, func(r *agentRig) {
			installAndDestroy(r, store.WipeByBMC)
			r.wantWithheld()
			r.must(r.fleet().UnregisterServer(r.Context(), r.ref, &r.warnings))
			r.name += "b"
			r.register()
			r.must(r.wipeOnRequest(r.Context(), pool.WipeRequest{}))
			r.wantWiped(bmcsim.ByAgent)
		}},
	})
}

func TestWipe_ClaimsSkipServersThatCannotBeWiped(t *testing.T) {
	skips := func(machine bmcsim.Machine, method store.WipeMethod, iso bool, why string) agentCase {
		return agentCase{machine, func(r *agentRig) {
			if !iso {
				r.options.AgentImage = ""
			}
			r.fails(errorOf(r.create(r.wiping(store.Wipe{Method: method}))), problem.NoCapacity, why)
			r.wantNoWrites()
		}}
	}
	runAgentCases(t, map[string]agentCase{
		"neither way":    skips(bmcsim.Machine{NoMedia: true}, "", true, "unable to erase every drive from the BMC, and has no virtual CD"),
		"not by the BMC": skips(bmcsim.Machine{}, store.WipeByBMC, true, "unable to erase every drive"),
		"no agent_image": skips(bmcsim.Machine{}, "", false, "agent_image"),
	})
}

func TestWipe_Releases(t *testing.T) {
	runAgentCases(t, map[string]agentCase{
		"a missing agent_image stops the destroy before the power-off": {run: func(r *agentRig) {
			status := r.claim(r.wiping(store.Wipe{}))
			r.options.AgentImage = ""
			r.fails(r.destroy(r.Context(), status), problem.NoAgentImage, "left as it is")
			r.wantNoWrites()
		}},
		"a plan that showed no wipe is refused": {run: func(r *agentRig) {
			status := r.claim(r.wiping(store.Wipe{}))
			status.Settings.OnRelease = store.ReleasePowerOff
			r.fails(r.fleet().ReleaseClaim(r.Context(), status, &r.warnings), problem.StalePlan, "wiped")
			r.wantNoWrites()
		}},
		"a rollback never wipes": {run: func(r *agentRig) {
			settings := r.installing("1")
			settings.OnRelease = store.ReleaseWipe
			r.sim.SetAgentFaults(bmcsim.AgentFaults{InstallFails: true})
			r.fails(errorOf(r.create(settings)), problem.InstallFailed, "")
			r.wantDisks(bmcsim.Partial, bmcsim.OldData)
			r.wantWithheld()
		}},
		"an interruption before the job can be reverted": {run: func(r *agentRig) {
			status := r.claim(r.wiping(store.Wipe{}))
			ctx, hold := r.interruptAt(bmcsim.BeforeReport)
			defer hold.Release()
			if r.destroy(ctx, status) == nil {
				r.Fatal("the destroy succeeded")
			}
			r.wantIdle()
			r.must(errorOf(r.update(r.Context(), status, status.Settings)))
			if r.wantDisks(bmcsim.OldData, bmcsim.OldData); r.sim.Power() != bmcsim.On {
				r.Errorf("it is %s", r.sim.Power())
			}
		}},
		"an interruption after it cannot": {run: func(r *agentRig) {
			status := r.claim(r.wiping(store.Wipe{}))
			ctx, hold := r.interruptAt(bmcsim.WhileWiping)
			if r.destroy(ctx, status) == nil {
				r.Fatal("the destroy succeeded")
			}
			hold.Release()
			if p := plan.Update(r.refresh(status), status.Settings); p.Changes[0].Action != plan.Add || r.record().State != store.StateCleaning {
				r.Errorf("it is %s, and the plan is %+v", r.record().State, p)
			}
			r.must(r.destroy(r.Context(), status))
			r.wantWiped(bmcsim.ByAgent)
		}},
		"an erase is taken up, with no power cut and no second request": {erasable, func(r *agentRig) {
			status := r.claim(r.wiping(store.Wipe{}))
			r.sim.SetEraseFaults(bmcsim.EraseFaults{NeedsHostOn: true, OneAtATime: true, Takes: 3 * time.Second})
			ctx, interrupt := context.WithCancel(r.Context())
			r.options.Log = func(_ context.Context, message string) {
				if strings.Contains(message, "erasing") && strings.Contains(message, "DSK0002") {
					interrupt()
				}
			}
			if r.destroy(ctx, status) == nil {
				r.Fatal("the destroy succeeded")
			}
			r.must(r.destroy(r.Context(), status))
			if disks := r.sim.Disks(); disks[0].Wipes != 1 || disks[1].Wipes != 1 {
				r.Errorf("the disks are %+v", disks)
			}
			r.wantWiped(bmcsim.ByBMC)
		}},
		"applying another on_release withdraws the claim's own demand": {run: func(r *agentRig) {
			status, err := r.update(r.Context(), r.claim(r.wiping(store.Wipe{})), r.settings(store.ReleasePowerOff))
			r.must(err)
			r.must(r.destroy(r.Context(), status))
			r.wantDisks(bmcsim.OldData, bmcsim.OldData)
			r.wantAvailable()
		}},
		"the plan warns of a demand that a failed apply left": {run: func(r *agentRig) {
			status := r.claim(r.installing("1"))
			next := r.installing("2")
			next.OnRelease = store.ReleaseWipe
			r.sim.SetAgentFaults(bmcsim.AgentFaults{NoDisks: true})
			r.fails(errorOf(r.update(r.Context(), status, next)), problem.NoDisk, "no local disk")
			if warnings := plan.Destroy(r.refresh(status), nil); !slices.ContainsFunc(warnings, func(w problem.Warning) bool { return strings.Contains(w.Summary, "quarantines") }) {
				r.Errorf("the destroy's plan has the warnings %q", warnings)
			}
			r.must(r.destroy(r.Context(), status))
			r.wantWithheld()
		}},
		"an apply that fails does not withdraw it": {run: func(r *agentRig) {
			settings := r.installing("1")
			settings.OnRelease = store.ReleaseWipe
			status := r.claim(settings)
			r.sim.SetAgentFaults(bmcsim.AgentFaults{NoDisks: true})
			r.fails(errorOf(r.update(r.Context(), status, r.installing("2"))), problem.NoDisk, "no local disk")
			if need := lifecycle.NeedsWipe(r.record()); need != store.WipeFull {
				r.Errorf("it needs the wipe %q", need)
			}
		}},
		"a plan that showed a quick wipe is refused a full one": {run: func(r *agentRig) {
			stale := r.claim(r.wiping(store.Wipe{Mode: store.WipeQuick}))
			r.must(errorOf(r.update(r.Context(), stale, r.wiping(store.Wipe{}))))
			r.fails(r.fleet().ReleaseClaim(r.Context(), stale, &r.warnings), problem.StalePlan, "wiped")
			r.wantNoWrites()
		}},
		"a quick wipe": {run: func(r *agentRig) {
			r.must(r.destroy(r.Context(), r.claim(r.wiping(store.Wipe{Mode: store.WipeQuick}))))
			r.wantDisks(bmcsim.QuickWiped, bmcsim.QuickWiped)
			r.wantAvailable()
		}},
	})
}

// needingWipe leaves the server as a holder that did not wipe it does.
func (r *agentRig) needingWipe(settings store.Settings) {
	r.Helper()
	r.redeclare(func(d *store.Declared) { d.RequireWipe = true })
	status := r.claim(settings)
	if warnings := plan.Destroy(status, nil); !slices.ContainsFunc(warnings, func(w problem.Warning) bool { return w.Summary == "This change quarantines servers ("+r.name+")" }) {
		r.Errorf("the destroy's plan has the warnings %q", warnings)
	}
	r.must(r.destroy(r.Context(), status))
	r.wantWarning("baremetalctl wipe")
	r.sim.ResetRecord()
}

func TestRequireWipe(t *testing.T) {
	outlasts := func(change func(*agentRig)) agentCase {
		return agentCase{run: func(r *agentRig) {
			r.needingWipe(r.settings(store.ReleasePowerOff))
			r.wantWithheld()
			change(r)
			r.fails(errorOf(r.create(r.settings(store.ReleasePowerOff))), problem.NoCapacity, "needs a wipe")
		}}
	}
	runAgentCases(t, map[string]agentCase{
		"a new revision": outlasts(func(r *agentRig) { r.redeclare(func(d *store.Declared) { d.Revision = "2" }) }),
		"the plan for a new revision": {run: func(r *agentRig) {
			r.needingWipe(r.settings(store.ReleasePowerOff))
			seen, err := r.fleet().ObserveServer(r.Context(), r.ref, 0, &r.warnings)
			r.must(err)
			if warnings := inventory.PlanRepair(seen.Ref, ""); len(warnings) != 1 || !strings.Contains(warnings[0].Detail, "still needs a wipe") {
				r.Errorf("the plan has the warnings %q", warnings)
			}
		}},
		"the rule removed": outlasts(func(r *agentRig) { r.redeclare(func(d *store.Declared) { d.RequireWipe = false }) }),
		"a rename": outlasts(func(r *agentRig) {
			r.must(r.fleet().UnregisterServer(r.Context(), r.ref, &r.warnings))
			r.name += "-renamed"
			r.register()
		}),
		"a quick wipe is not enough": {run: func(r *agentRig) {
			r.needingWipe(r.wiping(store.Wipe{Mode: store.WipeQuick}))
			r.wantWithheld()
		}},
		"keep_running leaves it on": {run: func(r *agentRig) {
			r.needingWipe(r.settings(store.ReleaseKeepRunning))
			if r.wantWithheld(); r.sim.Power() != bmcsim.On {
				r.Errorf("it is %s", r.sim.Power())
			}
		}},
		"the rule comes and goes while it is held": {run: func(r *agentRig) {
			status := r.claim(r.settings(store.ReleasePowerOff))
			r.redeclare(func(d *store.Declared) { d.RequireWipe = true })
			r.redeclare(func(d *store.Declared) { d.RequireWipe = false })
			r.must(r.destroy(r.Context(), status))
			r.wantWithheld()
		}},
		"a holder starts it by hand": {run: func(r *agentRig) {
			r.redeclare(func(d *store.Declared) { d.RequireWipe = true })
			settings := r.settings(store.ReleasePowerOff)
			settings.Power = store.PowerOff
			status := r.claim(settings)
			r.sim.SetPower(bmcsim.On)
			r.must(r.destroy(r.Context(), status))
			r.wantWithheld()
		}},
		"a holder never runs it": {run: func(r *agentRig) {
			r.redeclare(func(d *store.Declared) { d.RequireWipe = true })
			r.wantAvailable()
			r.wantAvailable()
		}},
		"it is assumed wiped": {run: func(r *agentRig) {
			r.needingWipe(r.settings(store.ReleasePowerOff))
			r.must(errorOf(r.fleet().Clear(r.Context(), r.name, true)))
			r.wantAvailable()
		}},
	})
}

func TestWipeOnRequest(t *testing.T) {
	runAgentCases(t, map[string]agentCase{
		"it frees a quarantined server": {run: func(r *agentRig) {
			r.needingWipe(r.settings(store.ReleasePowerOff))
			r.fails(r.wipeOnRequest(r.Context(), pool.WipeRequest{Wipe: store.Wipe{Mode: store.WipeQuick}}), problem.WipeFailed, "needs a full wipe")
			r.wantNoWrites()
			r.must(r.wipeOnRequest(r.Context(), pool.WipeRequest{}))
			r.wantWiped(bmcsim.ByAgent)
		}},
		"a running server needs force": {erasable, func(r *agentRig) {
			r.sim.SetPower(bmcsim.On)
			r.sim.ResetRecord()
			r.fails(r.wipeOnRequest(r.Context(), pool.WipeRequest{}), problem.ServerRunning, "force")
			r.wantNoWrites()
			r.must(r.wipeOnRequest(r.Context(), pool.WipeRequest{Force: true}))
			r.wantWiped(bmcsim.ByBMC)
		}},
		"a held server is refused": {run: func(r *agentRig) {
			r.claim(r.settings(store.ReleasePowerOff))
			r.fails(r.wipeOnRequest(r.Context(), pool.WipeRequest{Force: true}), problem.ServerHeld, "not wiped")
			r.wantNoWrites()
		}},
		"nobody gets the server meanwhile": {run: func(r *agentRig) {
			hold := r.sim.Hold(bmcsim.BeforeReport)
			wait := inBackground(func() error { return r.wipeOnRequest(r.Context(), pool.WipeRequest{}) })
			<-hold.Reached()
			r.fails(errorOf(r.create(r.settings(store.ReleasePowerOff))), problem.NoCapacity, "held by claim wipe-")
			r.fails(r.wipeOnRequest(r.Context(), pool.WipeRequest{Force: true}), problem.ClaimBusy, "already being wiped")
			hold.Release()
			r.must(wait())
			r.wantWiped(bmcsim.ByAgent)
		}},
		"it is interrupted before the job": {run: func(r *agentRig) {
			ctx, hold := r.interruptAt(bmcsim.BeforeReport)
			defer hold.Release()
			if r.wipeOnRequest(ctx, pool.WipeRequest{}) == nil {
				r.Fatal("the wipe succeeded")
			}
			r.wantIdle()
			r.wantAvailable()
		}},
		"it is interrupted after it": {run: func(r *agentRig) {
			ctx, hold := r.interruptAt(bmcsim.WhileWiping)
			defer hold.Release()
			if r.wipeOnRequest(ctx, pool.WipeRequest{}) == nil {
				r.Fatal("the wipe succeeded")
			}
			r.wantWithheld()
		}},
		"an earlier job that is pending stops even the agent": {erasable, func(r *agentRig) {
			r.sim.SetEraseFaults(bmcsim.EraseFaults{StaysPending: true})
			for _, method := range []store.WipeMethod{store.WipeByBMC, store.WipeByAgent} {
				r.fails(r.wipeOnRequest(r.Context(), pool.WipeRequest{Force: true, Wipe: store.Wipe{Method: method, Timeout: 3 * time.Second}}), problem.WipeFailed, "had not finished")
			}
			if r.wantWithheld(); r.erases() != 2 {
				r.Errorf("the BMC got %q", simtest.Writes(r.sim))
			}
		}},
	})
}

func TestWipe_AnInterruptionAtAnyWriteOfTheAgentsBootLeavesTheServerIdle(t *testing.T) {
	cases := map[string]agentCase{}
	for _, write := range []string{"media inserted", "override set Cd", "reset On"} {
		cases[write] = agentCase{run: func(r *agentRig) {
			status := r.claim(r.wiping(store.Wipe{}))
			ctx, interrupt := context.WithCancel(r.Context())
			defer r.sim.Hold(bmcsim.BeforeReport).Release()
			r.sim.AfterWrite(func(w bmcsim.Write) {
				if w.String() == write {
					interrupt()
				}
			})
			if r.destroy(ctx, status) == nil {
				r.Fatal("the destroy succeeded")
			}
			r.wantIdle()
			r.wantDisks(bmcsim.OldData, bmcsim.OldData)
		}}
	}
	runAgentCases(t, cases)
}

func TestWipe_OnABMCThatKeepsItsOverrideWhileInSetUp(t *testing.T) {
	machine := erasable
	machine.Faults.RefusesBootInPOST = true
	runAgentCases(t, map[string]agentCase{
		"an erase that is lost can be repeated": {machine, func(r *agentRig) {
			status := r.claim(r.wiping(store.Wipe{}))
			r.requestTimeout = 5 * time.Second
			r.sim.SetEraseFaults(bmcsim.EraseFaults{NoTask: true})
			r.must(r.destroy(r.Context(), status))
			r.wantWarning("the result of its erase is unknown")
			r.sim.SetEraseFaults(bmcsim.EraseFaults{})
			r.must(r.wipeOnRequest(r.Context(), pool.WipeRequest{Force: true}))
			r.wantWiped(bmcsim.ByBMC)
		}},
		"a member whose wipe never began can be restarted": {machine, func(r *agentRig) {
			status := r.claim(r.wiping(store.Wipe{}))
			r.requestTimeout = 5 * time.Second
			ctx, interrupt := context.WithCancel(r.Context())
			r.sim.AfterWrite(func(w bmcsim.Write) {
				if w.String() == "reset On" && ctx.Err() == nil {
					r.sim.SetFaults(bmcsim.Faults{Dead: true})
					interrupt()
				}
			})
			if r.destroy(ctx, status) == nil {
				r.Fatal("the destroy succeeded")
			}
			r.sim.SetFaults(machine.Faults)
			status, err := r.update(r.Context(), status, status.Settings)
			r.must(err)
			r.wantWarning("baremetal_power_cycle")

			access := power.Access{Subject: power.Subject{ServerName: r.name}, ClaimID: status.Ref.ID}
			r.must(r.fleet().PowerCycle(r.Context(), access, status.Settings.PowerWaits, func(string) {}, &r.warnings))
			if boots := simtest.Boots(r.sim); !slices.Equal(boots, []string{bmcsim.Setup, bmcsim.Disk}) || r.sim.Override().Armed() {
				r.Errorf("it booted %q, and has the override %+v", boots, r.sim.Override())
			}
			status, err = r.update(r.Context(), status, status.Settings)
			r.must(err)
			if p := plan.Update(r.refresh(status), status.Settings); !p.Empty() {
				r.Errorf("the plan is %+v", p.Changes)
			}
		}},
	})
}
