package fleet_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/drivers"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/power"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// interruptAfter ends an apply at a BMC's first write of a kind.
func (r *poolRig) interruptAfter(b *bmcsim.BMC, kind bmcsim.WriteKind) {
	r.Helper()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	b.AfterWrite(func(w bmcsim.Write) {
		if w.Kind == kind {
			cancel()
		}
	})
	r.fails(r.applyUntil(ctx), "canceled")
}

func TestFirmware_AWipeWaitsForTheImageThatItsBootActivates(t *testing.T) {
	machine := erasable
	machine.ApplyTime = 1500 * time.Millisecond
	r := newPoolRig(t, 1, 1, machine)
	r.settings.OnRelease, r.settings.Wipe = store.ReleaseWipe, store.Wipe{Method: store.WipeByBMC, Mode: store.WipeFull, Timeout: time.Minute}
	r.must(r.apply())
	r.addUpdate("bios", "3.0")
	r.interruptAfter(r.sims[0], bmcsim.FirmwareUpdate)
	r.keepsRecords = true
	r.must(r.destroy())
	r.wantFlashes(r.sims[0], 1)
	r.wantOn("")
	r.wantQuarantined("")
	if flashes := r.record("n0").Flashes; lifecycle.PreparingOf(nil, r.record("n0").Activity).Outstanding() {
		t.Errorf("its record has %+v", flashes)
	}
}

func TestFirmware_ThatRestartsTheMachineDoesNotTakeAWipeToTheDisk(t *testing.T) {
	t.Parallel()
	for method, boots := range map[store.WipeMethod]string{store.WipeByBMC: "BiosSetup BiosSetup", store.WipeByAgent: "BiosSetup BiosSetup Cd"} {
		t.Run(string(method), func(t *testing.T) {
			machine := erasable
			machine.SettingsFaults.RestartsAfterApply = true
			r := newPoolRig(t, 1, 1, machine)
			r.options.AgentImage, r.options.AgentTimeout = simtest.File(t, "agent.iso", simtest.AgentISO(simtest.AgentVersion)), 10*time.Second
			r.settings.OnRelease, r.settings.Wipe = store.ReleaseWipe, store.Wipe{Method: method, Mode: store.WipeFull, Timeout: time.Minute}
			r.must(r.apply())
			r.addUpdate("bios", "3.0")
			r.interruptAfter(r.sims[0], bmcsim.FirmwareUpdate)
			r.must(r.destroy())
			r.wantBoots(r.sims[0], boots)
			r.wantNothingPending(r.sims[0])
			r.wantOn("")
			r.wantQuarantined("")
		})
	}
}

func TestBaseline_KeepRunningOffersNoServerThatIsInSetUpForAdoption(t *testing.T) {
	r := newPoolRig(t, 1, 1)
	r.settings.OnRelease = store.ReleaseKeepRunning
	r.must(r.apply())
	r.sims[0].SetPower(bmcsim.Off)
	r.setBIOS("LogicalProc", "Disabled")
	r.revise("2")
	r.interruptAfter(r.sims[0], bmcsim.Reset)
	r.wantBoots(r.sims[0], "BiosSetup")
	r.must(r.destroy())
	r.warned("set-up")
	r.wantOn("n0")
	r.wantQuarantined("n0")
	r.wantNothingPending(r.sims[0])
}

func TestFirmware_StaysWithTheFirstServerUntilThatRunsIt(t *testing.T) {
	t.Parallel()
	for name, setAside := range map[string]func(*poolRig){
		"in maintenance": func(r *poolRig) { r.declare("n0", func(d *store.Declared) { d.Maintenance = "its update failed" }) },
		"unreachable":    func(r *poolRig) { r.sims[0].Restart(time.Hour) },
		"being started":  func(r *poolRig) { r.settings.Replicas = 3 },
	} {
		t.Run(name, func(t *testing.T) {
			r := newPoolRig(t, 3, 2, slowFirmware(bmcsim.SettingsFaults{UpdatesChangeNothing: true}))
			r.settings.PowerTimeout, r.settings.PrepareTimeout = 2*time.Second, 2*time.Second
			r.must(r.apply())
			r.addUpdate("bios", "3.0")
			r.interruptAfter(r.sims[0], bmcsim.FirmwareUpdate)
			setAside(r)
			r.settings.MaxUnavailable = 2
			r.fails(r.apply(), "not sent to any other server")
			r.want("flashed", "", func(b *bmcsim.BMC) bool { return len(b.Flashes()) > 0 })
		})
	}
}

func TestFirmware_GoesOnOnceAWrongVersionIsCorrected(t *testing.T) {
	r := newPoolRig(t, 2, 2)
	r.settings.PrepareTimeout = time.Second
	r.must(r.apply())
	r.addUpdate("bios", "2.12.0")
	r.settings.Firmware.Updates[0].Version = "21.2.0"
	r.fails(r.apply(), `has version "2.12.0" and not "21.2.0"`)
	r.settings.Firmware.Updates[0].Version = "2.12.0"
	r.must(r.apply())
	r.want("flashed", "n1", func(b *bmcsim.BMC) bool { return len(b.Flashes()) > 0 })
	r.wantSettled()
}

func TestBaseline_DoesNotWithdrawASecureBootSettingOfSomeoneElse(t *testing.T) {
	r := newPoolRig(t, 1, 1)
	r.must(r.apply())
	address, err := bmc.ParseAddress(r.sims[0].Address())
	r.must(err)
	conn := drivers.NewDialer(time.Minute, 0).Open(bmc.Target{Address: address, Credentials: r.options.Credentials[fleet.DefaultCredentials]})
	r.must(errorOf(conn.SetSecureBoot(t.Context(), true)))

	r.setBIOS("LogicalProc", "Disabled")
	r.settings.SecureBoot = new(true)
	r.interruptAfter(r.sims[0], bmcsim.BIOSSet)
	r.must(r.destroy())
	if slices.ContainsFunc(r.sims[0].Writes(), func(w bmcsim.Write) bool { return w.Kind == bmcsim.SecureBootSet }) {
		t.Error("secure boot was switched off")
	}
}

func TestBaseline_ThePlanSaysWhyAServerThatIsOffStarts(t *testing.T) {
	r := newPoolRig(t, 1, 1)
	r.must(r.apply())
	r.addUpdate("bios", "3.0")
	r.interruptAfter(r.sims[0], bmcsim.FirmwareUpdate)
	r.settings.Firmware = nil
	r.plan()
	r.warned("cannot be withdrawn")
	r.warned("Each is off, and this change would start it from its disk")
	r.must(r.apply())

	r.sims[0].SetPower(bmcsim.Off)
	r.settings.Power = store.PowerIgnore
	r.setBIOS("LogicalProc", "Disabled")
	r.plan()
	r.warned("Each is off, so it is started into its firmware's set-up")
}

func TestBaseline_WaitsForTheInstallerOfAPowerState(t *testing.T) {
	r := newPoolRig(t, 1, 1)
	boot, check := r.settings.Boot, r.settings.ReadyCheck
	r.settings.Power, r.settings.Boot, r.settings.ReadyCheck = store.PowerIgnore, nil, nil
	r.must(r.apply())
	r.set(r.broken, "n0")
	r.fails(errorOf(r.fleet().CreatePowerState(t.Context(), power.Settings{
		Access: power.Access{Subject: power.Subject{ServerName: "n0"}, ClaimID: r.status.Ref.ID},
		Power:  store.PowerOn, PowerWaits: r.settings.PowerWaits, Boot: boot, ReadyCheck: check,
	}, r.warnings)), "connection refused")

	r.setBIOS("LogicalProc", "Disabled")
	r.must(r.apply())
	r.wantWritten("")
	r.warned("is still installing")
}

func TestBaseline_ComesBeforeAnInstallOfACloudImage(t *testing.T) {
	t.Parallel()
	for want, machine := range map[string]bmcsim.Machine{"BiosSetup Cd disk": {}, "Cd Cd disk": {NoSetup: true}} {
		t.Run(want, func(t *testing.T) {
			r := newPoolRig(t, 1, 1, machine)
			r.options.AgentImage = simtest.File(t, "agent.iso", simtest.AgentISO(simtest.AgentVersion))
			image := &store.DiskImage{Location: simtest.File(t, "os.img", simtest.DiskImage("os"))}
			for revision, value := range []string{"Disabled", "Enabled"} {
				r.settings.Boot = &store.Boot{Device: hardware.BootCD, Revision: fmt.Sprint(revision), Install: image, Timeout: time.Minute}
				r.setBIOS("LogicalProc", value)
				r.must(r.apply())
				r.wantBoots(r.sims[0], want)
				if jobs := r.sims[0].AgentJobs(); len(jobs) != 1 || r.sims[0].BIOS()["LogicalProc"] != value {
					t.Errorf("the agent got %+v, and LogicalProc is %v", jobs, r.sims[0].BIOS()["LogicalProc"])
				}
				r.wantSettled()
			}
		})
	}
}
