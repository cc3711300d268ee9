package provider_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

const emulated = `emulate_one_time_boot = true`

var (
	alwaysContinuous = bmcsim.Machine{Faults: bmcsim.Faults{AlwaysContinuous: true}}
	alwaysFromDisk   = bmcsim.Override{Enabled: "Continuous", Target: "Hdd", Mode: "UEFI"}
)

// configureWithOptions is configureWithServers, with bmc.options for some of the servers by name.
func (r *testRig) configureWithOptions(options map[string]string, resources ...string) *acctest.Workspace {
	r.t.Helper()
	parts := []string{r.Provider(r.settings...)}
	for _, b := range r.Sim.BMCs() {
		parts = append(parts, acctest.Resource("server", b.Name(), fmt.Sprintf("name = %q", b.Name()), fmt.Sprintf("host = %q", b.Host()),
			fmt.Sprintf("bmc = { address = %q, options = { %s } }", b.Address(), options[b.Name()])))
	}
	r.Sim.ResetRecord()
	return r.Config(append(parts, resources...)...)
}

func (r *testRig) wantOverride(b *bmcsim.BMC, want bmcsim.Override) {
	r.t.Helper()
	if got := b.Override(); got != want {
		r.t.Errorf("%s has the override %v, want %v", b.Name(), got, want)
	}
}

func TestBMCOptions_ReachTheStoreAndTheBMC(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{})
	dell, direct := r.Add("dell", bmcsim.Machine{Faults: bmcsim.Faults{CdNeverVirtual: true}}), r.Add("direct", bmcsim.Machine{})
	r.configureWithOptions(map[string]string{"dell": `cd_boot_target = "Hdd"`}).Plan().Fails("such as Cd or UsbCd")
	r.configureWithOptions(map[string]string{"direct": `keep_boot_timeout = false`}).Apply().Quiet()
	restore := backUpByCopy(r)

	// Only its target makes Usb an override that a start from the disk must clear.
	direct.SetOverride(bmcsim.Override{Enabled: "Continuous", Target: "Usb"})
	r.configureWithOptions(map[string]string{"dell": `cd_boot_target = "Cd", keep_boot_timeout = true`, "direct": `keep_boot_timeout = false`},
		r.claimByName("dell", `boot = { device = "cd", image = "https://images.example.com/os.iso" }`),
		acctest.Resource("power_state", "direct", `power = "on"`, fmt.Sprintf(`bmc = { address = %q, options = { cd_boot_target = "Usb" } }`, direct.Address())),
		acctest.Block(`data "baremetal_servers" "all"`, r.DependsOnServers(),
			`lifecycle {`, `postcondition {`, `condition = self.servers[0].bmc.options.cd_boot_target == "Cd" && self.servers[1].bmc.options == null`,
			`error_message = "The options are not listed."`, `}`, `}`),
	).Apply().OK()
	wantWrites(t, dell, "media inserted", "override set Cd", "reset On")
	wantBoots(t, direct, bmcsim.Disk)
	r.Plan().Empty()

	want := hardware.Options{CDBootTarget: "Cd", KeepBootTimeout: true}
	if got := r.Record("dell").Declared.Options; got != want {
		t.Errorf("the store has %+v", got)
	}
	restore()
	r.Baremetalctl("recover", filepath.Join(r.Dir, stateFile))
	if got := r.Record("dell").Declared.Options; got != want {
		t.Errorf("the recovered record has %+v", got)
	}
}

func TestClaim_LeavesTheOverrideOnDisk(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{OS: bmcsim.OSOwnPort})
	r.settings = []string{acctest.LongRequestTimeout}
	lab, standing, unchecked := r.Add("lab", alwaysContinuous), r.Add("standing", bmcsim.Machine{}), r.Add("unchecked", bmcsim.Machine{})
	standing.SetOverride(alwaysFromDisk)
	unchecked.SetOverride(alwaysFromDisk)
	configure := func(revision string) *acctest.Workspace {
		return r.configureWithOptions(map[string]string{"lab": emulated},
			r.claimByName("lab", bootRevision(revision), claimReadyCheck(lab.OSPort(), "")),
			r.claimByName("standing", bootPXE, claimReadyCheck(standing.OSPort(), "")),
			r.claimByName("unchecked", bootPXE))
	}
	configure("1").Apply().Quiet()
	for _, b := range r.Sim.BMCs() {
		wantBoots(t, b, "Pxe")
	}
	r.wantOverride(lab, alwaysFromDisk)
	r.wantOverride(standing, alwaysFromDisk)
	// Nothing shows that its firmware has read the one-time boot yet.
	wantWrites(t, unchecked, "override set Pxe", "reset On")

	// The shutdown, the override and the power-on.
	gate := r.Gate().Hold(lab, 3)
	apply := configure("2").StartApply()
	gate.Await()
	apply.Kill()
	gate.Open()
	r.Plan().Warns("A boot override is still set", "lab", "every restart")
	r.wantOverride(lab, bmcsim.Override{Enabled: "Continuous", Target: "Pxe", Mode: "UEFI"})
	r.Apply().OK()
	wantBoots(t, lab, "Pxe")
	r.wantOverride(lab, alwaysFromDisk)
	r.Plan().Empty().Quiet()

	r.Destroy().OK()
	for _, b := range r.Sim.BMCs() {
		r.wantOverride(b, alwaysFromDisk)
	}
}

func TestClaim_FailsWithNothingArmedIfABootCannotBeConfirmed(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{OS: bmcsim.OSOwnPort})
	unset, unchecked, held, silent := r.Add("unset", alwaysContinuous), r.Add("unchecked", alwaysContinuous), r.Add("held", alwaysContinuous), r.Add("silent", alwaysContinuous)
	options := map[string]string{"unchecked": emulated, "held": emulated, "silent": emulated}
	r.configureWithOptions(options,
		r.claimByName("held", bootRevision("1"), claimReadyCheck(held.OSPort(), "")),
		r.claimByName("silent", bootRevision("1"), claimReadyCheck(silent.OSPort(), "")),
	).Apply().Quiet()

	silent.SetFaults(bmcsim.Faults{AlwaysContinuous: true, OSNeverUp: true})
	result := r.configureWithOptions(options,
		r.claimByName("unset", bootPXE, claimNoWait), r.claimByName("unchecked", bootPXE, claimNoWait), r.claimByName("held", bootRevision("2")),
		r.claimByName("silent", bootRevision("2"), claimReadyCheck(silent.OSPort(), `timeout = "1s"`)),
	).Apply().Fails()
	result.WantError("Server unset", "Set emulate_one_time_boot")
	result.WantError("server unchecked", "ready_check")
	result.WantError("Server held", "ready_check")
	result.WantError("Server silent", "did not pass")
	wantBoots(t, unset)
	wantWrites(t, unchecked)
	wantWrites(t, held)
	for _, b := range r.Sim.BMCs() {
		r.wantOverride(b, alwaysFromDisk)
	}
}

func TestClaim_ThatCanNoLongerConfirmAKilledBootDisarmsIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{OS: bmcsim.OSOwnPort})
	r.settings = []string{acctest.LongRequestTimeout}
	b := r.Add("n1", alwaysContinuous)
	configure := func(lines ...string) *acctest.Workspace {
		return r.configureWithOptions(map[string]string{"n1": emulated}, r.claimByName("n1", lines...))
	}
	configure(bootRevision("1"), claimReadyCheck(b.OSPort(), "")).Apply().Quiet()
	gate := r.Gate().HoldOverride(b)
	apply := configure(bootRevision("2"), claimReadyCheck(b.OSPort(), "")).StartApply()
	gate.Await()
	apply.Kill()
	gate.Open()
	configure(bootRevision("2")).Apply().Fails("ready_check")
	wantBoots(t, b)
	r.wantOverride(b, alwaysFromDisk)
}

func TestClaim_HaltedServerIsNeitherReadyNorBooted(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{})
	later, again := r.Add("later", bmcsim.Machine{}), r.Add("again", bmcsim.Machine{})
	configure := func(revision string) *acctest.Workspace {
		return r.configureWithServers(r.claimByName("later", bootPXE), r.claimByName("again", bootRevision(revision), `power_timeout = "2s"`))
	}
	configure("1").Apply().Quiet()
	later.SetFaults(bmcsim.Faults{Halted: true})
	again.SetFaults(bmcsim.Faults{Halted: true})
	configure("2").Apply().Fails("Server again", "Paused (StandbyOffline)")
	r.wantState("baremetal_server_claim.later", map[string]any{"ready": false, "power_state": "on"})
	r.Apply().Fails("Server again", "Paused (StandbyOffline)")
	wantBoots(t, again, "Pxe")
	wantWrites(t, later)
}
