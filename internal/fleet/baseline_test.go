package fleet_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func (r *poolRig) setBIOS(pairs ...string) {
	attributes := map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		attributes[pair[0]] = pair[1]
	}
	r.settings.BIOS = []store.BIOSEntry{{Attributes: attributes}}
}

func (r *poolRig) addUpdate(component, version string) {
	firmware := store.Firmware{}
	if r.settings.Firmware != nil {
		firmware = *r.settings.Firmware
	}
	image := simtest.File(r.T, "image.bin", bmcsim.FirmwareImage(component, version))
	firmware.Updates = append(slices.Clone(firmware.Updates), store.FirmwareUpdate{Component: component, Version: version, Image: image})
	r.settings.Firmware = &firmware
}

// setAll asks for one change of each kind.
func (r *poolRig) setAll() {
	r.setBIOS("SriovGlobalEnable", "Enabled", "PowerOnDelay", "5", "QuietBoot", "false", "SerialBaudRate", "9600")
	r.settings.SecureBoot = new(true)
	r.addUpdate("bios", "2.12.0")
	r.addUpdate("Simulated NIC", "22.40.1")
	r.addUpdate("bmc", "7.1.0")
}

func (r *poolRig) wantAll(b *bmcsim.BMC) {
	r.Helper()
	last := b.Boots()[len(b.Boots())-1]
	got := fmt.Sprintf("%#v %#v %#v %#v %t %s %s %s", last.BIOS["SriovGlobalEnable"], last.BIOS["PowerOnDelay"], last.BIOS["QuietBoot"], last.BIOS["SerialBaudRate"], last.SecureBoot,
		b.FirmwareVersion("bios"), b.FirmwareVersion("NIC2"), b.FirmwareVersion("bmc"))
	if want := `"Enabled" 5 false "9600" true 2.12.0 22.40.1 7.1.0`; got != want {
		r.Errorf("%s runs with %s, want %s", b.Name(), got, want)
	}
	r.wantFlashes(b, 3)
}

// wantFlashes also checks that no image was sent twice, and that firmware never lost its power.
func (r *poolRig) wantFlashes(b *bmcsim.BMC, want int) {
	r.Helper()
	images := map[string]bool{}
	for _, flash := range b.Flashes() {
		if images[flash.SHA256] || flash.PowerCut {
			r.Errorf("%s was sent twice, or lost its power: %+v", b.Name(), b.Flashes())
		}
		images[flash.SHA256] = true
	}
	if len(images) != want || b.InterruptedApplies() > 0 {
		r.Errorf("%s got %d images, want %d, and lost its power in %d boots that applied settings", b.Name(), len(images), want, b.InterruptedApplies())
	}
}

func (r *poolRig) wantBoots(b *bmcsim.BMC, want string) {
	r.Helper()
	if got := strings.Join(simtest.Boots(b), " "); got != want {
		r.Errorf("%s booted %q, want %q", b.Name(), got, want)
	}
}

func (r *poolRig) wantNothingPending(b *bmcsim.BMC) {
	r.Helper()
	if enabled, active := b.SecureBoot(); len(b.PendingBIOS()) > 0 || enabled != active || b.Override().Armed() {
		r.Errorf("%s has %v pending, secure boot %t and then %t, and the override %+v", b.Name(), b.PendingBIOS(), active, enabled, b.Override())
	}
}

func slowFirmware(faults bmcsim.SettingsFaults) bmcsim.Machine {
	return bmcsim.Machine{SettingsFaults: faults, ApplyTime: 200 * time.Millisecond}
}

func TestBaseline_ReachesNewAndRunningServersOnEveryKindOfBMC(t *testing.T) {
	t.Parallel()
	for name, faults := range map[string]bmcsim.SettingsFaults{
		"plain": {}, "full copy": {FullCopy: true}, "jobs": {DellJobs: true}, "a job that lingers": {DellJobs: true, JobLingers: 3}, "no registry": {NoRegistry: true},
		"no upload": {NoPush: true}, "restarts": {RestartsInUpdate: true}, "tasks vanish": {TasksVanish: true}, "replies are lost": {LoseSettingsReplies: 1, LoseUpdateReplies: 2},
	} {
		t.Run(name, func(t *testing.T) {
			r := newPoolRig(t, 2, 1, slowFirmware(faults)).withHooks()
			r.settings.PrepareTimeout = 8 * time.Second
			r.must(r.apply())
			r.setAll()
			r.settings.Replicas = 2
			r.must(r.apply())
			r.warned("restarts servers for firmware or BIOS settings")
			r.wantBoots(r.sims[0], "disk")
			r.wantBoots(r.sims[1], "BiosSetup Pxe")
			r.wantCalls("after n1 join", "before n0 restart", "after n0 restart")
			for _, b := range r.sims {
				r.wantAll(b)
				r.wantNothingPending(b)
			}
			r.wantSettled()
			if condition := r.status.Conditions[plan.ConditionBaseline]; !condition.OK || r.record("n0").State != store.StateProvisioned {
				t.Errorf("the condition is %+v, and the state %s", condition, r.record("n0").State)
			}
		})
	}
}

func TestBaseline_OnTheCaptures(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		attribute, text string
		value           any
		refusal         string
	}{
		"dell-r750-idrac9":         {"FailSafeBaud", "57600", "57600", ""},
		"hpe-dl385-gen10plus-ilo5": {"NetworkBootRetryCount", "7", 7.0, ""},
		"supermicro-sys-821ge":     {"Hyper_Threading_ALL__F27F", "Disable", "Disable", ""},
		"nvidia-dgx-h100-ami":      {"ARIEnable", "Disable", "Disable", ""},
		"nvidia-gb200-openbmc":     {"EGM", "true", true, ""},
		"cray-ex425":               {"Continue On Error", "Enabled", nil, "objects or lists as values"},
		"openbmc-stock":            {"Any", "x", nil, "shows no BIOS attributes"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newPoolRig(t, 1, 1, bmcsim.Machine{Capture: simtest.Capture(t, name), Power: bmcsim.Off, Health: bmcsim.OK})
			r.settings.Boot = nil
			r.must(r.apply())
			r.setBIOS(c.attribute, c.text)
			if c.refusal != "" {
				r.fails(r.apply(), c.refusal)
				r.wantWritten("")
				return
			}
			r.must(r.apply())
			if boots := r.sims[0].Boots(); len(boots) != 1 || boots[0].BIOS[c.attribute] != c.value {
				t.Errorf("it booted %q, with the writes %q", simtest.Boots(r.sims[0]), simtest.Writes(r.sims[0]))
			}
			r.wantSettled()
		})
	}
}

func TestBaseline_ThatMatchesCausesNoWriteAndNoRestart(t *testing.T) {
	r := newPoolRig(t, 3, 2).withHooks()
	r.must(r.apply())
	r.setBIOS("LogicalProc", "Enabled", "PowerOnDelay", "60")
	r.settings.SecureBoot, r.settings.Replicas = new(false), 3
	r.addUpdate("bios", "2.9")
	r.must(r.apply())
	r.wantWritten("n2")
	r.wantInstalled("n2")
	r.wantCalls("after n2 join")
	r.wantFlashes(r.sims[2], 0)
}

func TestBaseline_TakesASecondRoundForWhatAnotherSettingUnlocks(t *testing.T) {
	r := newPoolRig(t, 2, 1, slowFirmware(bmcsim.SettingsFaults{DellJobs: true}))
	r.must(r.apply())
	r.setBIOS("SysProfile", "Custom", "ProcCStates", "Enabled")
	r.settings.Replicas = 2
	r.must(r.apply())
	r.wantBoots(r.sims[0], "BiosSetup disk")
	r.wantBoots(r.sims[1], "BiosSetup BiosSetup Pxe")
	r.want("with C-states", "n0 n1", func(b *bmcsim.BMC) bool { return b.Boots()[len(b.Boots())-1].BIOS["ProcCStates"] == "Enabled" })
}

func TestBaseline_KeepsTheOldDiskFromFirmwareThatRestartsByItself(t *testing.T) {
	t.Parallel()
	for name, machine := range map[string]bmcsim.Machine{
		"plain": {}, "jobs": {SettingsFaults: bmcsim.SettingsFaults{DellJobs: true}},
		"the override is on the settings object": {Faults: bmcsim.Faults{BootOnSettingsOnly: true}},
		"no override is taken during POST":       {Faults: bmcsim.Faults{RefusesBootInPOST: true}},
	} {
		t.Run(name, func(t *testing.T) {
			machine.SettingsFaults.RestartsAfterApply = true
			r := newPoolRig(t, 1, 1, machine)
			r.setAll()
			r.must(r.apply())
			r.wantBoots(r.sims[0], "BiosSetup BiosSetup Pxe")
			r.wantAll(r.sims[0])
			r.wantNothingPending(r.sims[0])
		})
	}
}

func TestBaseline_BootsSetUpOnceWhereTheBMCAllowsNoMore(t *testing.T) {
	r := newPoolRig(t, 1, 1, bmcsim.Machine{SettingsFaults: bmcsim.SettingsFaults{SetupOnlyOnce: true}})
	r.setBIOS("LogicalProc", "Disabled")
	r.must(r.apply())
	r.wantBoots(r.sims[0], "BiosSetup Pxe")
	r.wantNothingPending(r.sims[0])
}

func TestBaseline_UsesTheIdleAgentWhereThereIsNoBootToSetUp(t *testing.T) {
	r := newPoolRig(t, 1, 1, bmcsim.Machine{NoSetup: true})
	r.setBIOS("LogicalProc", "Disabled")
	r.fails(r.apply(), "agent's ISO could be booted instead", "agent_image")
	r.wantBoots(r.sims[0], "")
	r.wantNothingPending(r.sims[0])

	r.options.AgentImage = simtest.File(t, "agent.iso", simtest.AgentISO(simtest.AgentVersion))
	r.must(r.apply())
	r.wantBoots(r.sims[0], "Cd Pxe")
	if jobs := r.sims[0].AgentJobs(); len(jobs) > 0 {
		t.Errorf("the agent got %+v", jobs)
	}
}

func TestBaseline_RefusesMistakesBeforeAnyMemberGoesDown(t *testing.T) {
	r := newPoolRig(t, 2, 2).withHooks()
	r.must(r.apply())
	clean := r.settings
	for want, spoil := range map[string]func(){
		`Did you mean "SriovGlobalEnable"`: func() { r.setBIOS("SriovGlobalEnabled", "Enabled") },
		`"Enabled", "Disabled"`:            func() { r.setBIOS("LogicalProc", "On") },
		"read-only":                        func() { r.setBIOS("SystemMemoryType", "DDR4") },
		"password":                         func() { r.setBIOS("SetupPassword", "1") },
		"no firmware component":            func() { r.addUpdate("CPLD9", "2") },
		"no such file":                     func() { r.addUpdate("bios", "3"); r.settings.Firmware.Updates[0].Image += ".missing" },
		"was expected": func() {
			r.addUpdate("bios", "3")
			r.settings.Firmware.Updates[0].Checksum = "sha256:" + strings.Repeat("0", 64)
		},
		"would downgrade": func() { r.sims[1].SetFirmwareVersion("NIC2", "30"); r.addUpdate("Simulated NIC", "25") },
		"secure boot is not enforced": func() {
			r.sims[1].SetSettingsFaults(bmcsim.SettingsFaults{SetupMode: true})
			r.settings.SecureBoot = new(true)
		},
		"would apply: AssetTag": func() {
			r.sims[1].SetSettingsFaults(bmcsim.SettingsFaults{ForeignPending: true})
			r.setBIOS("LogicalProc", "Disabled")
		},
	} {
		r.settings = clean
		spoil()
		r.fails(r.apply(), want)
		r.wantWritten("")
		r.wantCalls()
	}
}

func TestBaseline_DriftShowsAndIsRepairedWithinMaxUnavailable(t *testing.T) {
	r := newPoolRig(t, 4, 4).withHooks()
	r.setAll()
	r.must(r.apply())
	r.begin()
	requests := r.sims[0].RequestCount()
	r.sims[1].SetBIOS("SriovGlobalEnable", "Disabled")
	r.sims[2].SetSecureBoot(false)
	r.plan()
	r.warned(`In web: n1. At the last refresh, bios.SriovGlobalEnable was "Disabled"`)
	if condition := r.status.Conditions[plan.ConditionBaseline]; condition.OK || !strings.Contains(condition.Message, `n2 (secure_boot was "false")`) {
		t.Errorf("the condition is %+v", condition)
	}
	r.must(r.apply())
	r.wantWritten("n1 n2")
	r.wantBoots(r.sims[1], "disk")
	r.wantCalls("before n1 restart", "after n1 restart", "before n2 restart", "after n2 restart")
	r.wantSettled()

	r.settings.BIOS, r.settings.SecureBoot, r.settings.Firmware = nil, nil, nil
	r.must(r.apply())
	r.begin()
	if plain := r.sims[0].RequestCount(); plain != 1 || requests > plain+3 {
		t.Errorf("a refresh takes %d requests, and %d with a baseline", plain, requests)
	}
}

func TestBaseline_FollowsThePartitionAndSharesAReinstall(t *testing.T) {
	r := newPoolRig(t, 3, 3)
	r.must(r.apply())
	r.setBIOS("LogicalProc", "Disabled")
	r.settings.Partition = 2
	r.must(r.apply())
	r.wantWritten("n2")
	r.wantSettled()

	r.settings.Partition = 1
	r.revise("2")
	r.must(r.apply())
	r.wantWritten("n1 n2")
	r.wantBoots(r.sims[1], "BiosSetup Pxe")
	r.wantBoots(r.sims[2], "Pxe")
}

func TestBaseline_LeavesPowerAsItIsWhereItIsIgnored(t *testing.T) {
	r := newPoolRig(t, 2, 2)
	r.settings.Power, r.settings.MaxUnavailable = store.PowerIgnore, 2
	r.must(r.apply())
	r.sims[1].SetPower(bmcsim.Off)
	r.setBIOS("LogicalProc", "Disabled")
	r.must(r.apply())
	r.wantBoots(r.sims[0], "disk")
	r.wantBoots(r.sims[1], "BiosSetup")
	r.wantOn("n0")
	r.wantSettled()
}

func TestBaseline_RestartsAnAdoptedServerOnlyOnceAPlanHasNamedIt(t *testing.T) {
	r := newPoolRig(t, 1, 1, bmcsim.Machine{Power: bmcsim.On})
	r.settings.IfRunning = store.IfRunningAdopt
	r.setBIOS("LogicalProc", "Disabled")
	r.must(r.apply())
	r.wantWritten("")
	r.warned("do not have their firmware and settings yet")
	r.must(r.apply())
	r.wantBoots(r.sims[0], "disk")
}

func TestBaseline_ThatIsIgnoredFailsAndBootsNoInstaller(t *testing.T) {
	t.Parallel()
	for want, faults := range map[string]bmcsim.SettingsFaults{"gave no reason": {IgnoresValues: true}, "The BMC says": {DellJobs: true, JobFails: true}} {
		t.Run(want, func(t *testing.T) {
			r := newPoolRig(t, 1, 1, slowFirmware(faults))
			r.settings.PowerTimeout = 2 * time.Second
			r.setBIOS("LogicalProc", "Disabled")
			r.fails(r.apply(), "still differ: LogicalProc", want)
			r.wantBoots(r.sims[0], "BiosSetup")
			r.wantOn("")
			r.wantNothingPending(r.sims[0])
		})
	}
}

func TestFirmware_OfTheBMCNeedsNoRestart(t *testing.T) {
	r := newPoolRig(t, 2, 2).withHooks()
	r.must(r.apply())
	r.addUpdate("bmc", "7.1.0")
	r.must(r.apply())
	r.warned("its server keeps running")
	r.want("updated", "n0 n1", func(b *bmcsim.BMC) bool { return b.FirmwareVersion("bmc") == "7.1.0" && len(b.PowerHistory()) == 0 })
	r.wantCalls()
	r.wantSettled()
}

func TestFirmware_ThatFailsReachesOneServerOnce(t *testing.T) {
	t.Parallel()
	for name, faults := range map[string]bmcsim.SettingsFaults{"fails": {UpdatesFail: true}, "changes nothing": {UpdatesChangeNothing: true}} {
		for _, running := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " on running servers: ", running), func(t *testing.T) {
				r := newPoolRig(t, 3, 3, slowFirmware(faults))
				if r.settings.MaxUnavailable, r.settings.PrepareTimeout = 3, 2*time.Second; running {
					r.must(r.apply())
				}
				r.addUpdate("bios", "3.0")
				for _, want := range []int{1, 0} {
					r.fails(r.apply(), `has version "2.10.1" and not "3.0"`)
					flashed := slices.DeleteFunc(slices.Clone(r.sims), func(b *bmcsim.BMC) bool { return len(b.Flashes()) == 0 })
					// Among new servers, another may be the first in the second apply.
					if len(flashed) != want && (running || len(flashed) > 1) {
						t.Errorf("%d servers were flashed, want %d", len(flashed), want)
					}
					r.want("installed", "", func(b *bmcsim.BMC) bool { return slices.Contains(simtest.Boots(b), "Pxe") })
					r.wantOn(map[bool]string{true: "n0 n1 n2"}[running])
				}
			})
		}
	}
}

func TestFirmware_RaisesAServerToTheMinimum(t *testing.T) {
	r := newPoolRig(t, 1, 1)
	r.settings.Firmware = &store.Firmware{MinBIOSVersion: "2.11"}
	r.fails(r.apply(), "lacks BIOS 2.11")
	r.addUpdate("bios", "2.12.0")
	r.must(r.apply())
	if condition := r.status.Conditions[plan.ConditionPreflight]; !condition.OK || *r.record("n0").Facts.Hardware.BIOSVersion != "2.12.0" {
		t.Errorf("the condition is %+v", condition)
	}
}

// interruptAt ends an apply when a machine comes to a point. The machine stays there.
func (r *poolRig) interruptAt(b *bmcsim.BMC, point bmcsim.HoldPoint) *bmcsim.Hold {
	ctx, cancel := context.WithCancel(r.Context())
	hold := b.Hold(point)
	go func() {
		defer cancel()
		select {
		case <-hold.Reached():
		case <-ctx.Done():
		}
	}()
	r.fails(r.applyUntil(ctx), "canceled")
	return hold
}

func TestFirmware_AnInterruptedCreateQuarantinesTheServerAsItIs(t *testing.T) {
	r := newPoolRig(t, 1, 1)
	r.settings.PowerTimeout = time.Second
	r.addUpdate("bios", "3.0")
	hold := r.interruptAt(r.sims[0], bmcsim.WhileApplying)
	r.wantOn("n0")
	r.wantQuarantined("n0")
	hold.Release()
	r.wantFlashes(r.sims[0], 1)
}

func TestFirmware_ADestroyWaitsForTheFlash(t *testing.T) {
	r := newPoolRig(t, 1, 1)
	r.must(r.apply())
	r.addUpdate("bios", "3.0")
	hold := r.interruptAt(r.sims[0], bmcsim.WhileApplying)
	time.AfterFunc(500*time.Millisecond, hold.Release)
	r.must(r.destroy())
	r.wantOn("")
	if version := r.sims[0].FirmwareVersion("bios"); version != "3.0" {
		t.Errorf("its BIOS is %s", version)
	}
}

func TestBaseline_RevertingWithdrawsWhatIsPending(t *testing.T) {
	t.Parallel()
	for name, faults := range map[string]bmcsim.SettingsFaults{"plain": {}, "full copy": {FullCopy: true}, "jobs": {DellJobs: true}} {
		t.Run(name, func(t *testing.T) {
			r := newPoolRig(t, 1, 1, slowFirmware(faults)).withHooks()
			r.must(r.apply())
			b, before, values := r.sims[0], r.settings, maps.Clone(r.sims[0].Boots()[0].BIOS)
			r.setBIOS("LogicalProc", "Disabled")
			r.settings.SecureBoot = new(true)
			ctx, cancel := context.WithCancel(t.Context())
			b.AfterWrite(func(w bmcsim.Write) {
				if w.Kind == bmcsim.SecureBootSet || w.Kind == bmcsim.BIOSSet && faults.DellJobs {
					cancel()
				}
			})
			r.fails(r.applyUntil(ctx), "canceled")
			if len(b.PendingBIOS()) == 0 || r.record("n0").State != store.StatePreparing {
				t.Fatalf("it is %s, with %v pending", r.record("n0").State, b.PendingBIOS())
			}

			r.settings = before
			r.must(r.apply())
			r.warned("left pending are withdrawn")
			r.wantNothingPending(b)
			if boots := b.Boots(); len(boots) != 1 || !maps.Equal(boots[0].BIOS, values) || boots[0].SecureBoot {
				t.Errorf("it booted %+v", boots)
			}
			r.wantCalls("after n0 restart")
			r.wantSettled()
		})
	}
}
