package redfish_test

import (
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
)

var alwaysDisk = bmcsim.Override{Enabled: "Continuous", Target: "Hdd", Mode: "UEFI"}

func TestSetBoot_UndoesAnOverrideThatWouldLast(t *testing.T) {
	t.Parallel()
	for _, names := range []string{"always-continuous", "always-continuous plain-text-errors", "always-continuous boot-on-settings-only"} {
		for _, boot := range []bmc.Boot{pxe, fromCD} {
			sim, conn := connect(t, bmcsim.Machine{Faults: switchedOn(t, names)}, bmcsim.Override{})
			wantFault(t, conn.SetBoot(t.Context(), boot), bmc.Refused, "emulate_one_time_boot")
			wantBootOf(t, sim, bmcsim.Disk, "")
		}
	}
}

func TestSetBoot_EmulatesAOneTimeBoot(t *testing.T) {
	t.Parallel()
	sim, target := simulate(t, bmcsim.Machine{Faults: bmcsim.Faults{AlwaysContinuous: true}})
	target.Options.EmulateOneTimeBoot = true
	conn := open(target)
	wantFault(t, conn.SetBoot(t.Context(), pxe), 0, "")
	if !must(conn.BootPending(t.Context())) {
		t.Error("the boot is not pending")
	}
	wantBootOf(t, sim, "Pxe", "")
	if wantFault(t, open(target).SetDiskOverride(t.Context(), ""), 0, ""); sim.Override() != alwaysDisk {
		t.Errorf("the override is %v", sim.Override())
	}
}

func TestClearBoot_FallsBackToTheDisk(t *testing.T) {
	t.Parallel()
	sim, conn := connect(t, bmcsim.Machine{Faults: bmcsim.Faults{AlwaysContinuous: true, ModeWriteStartsJob: true}}, bmcsim.Override{Target: "Pxe"})
	wantFault(t, conn.ClearBoot(t.Context()), 0, "")
	wantBootOf(t, sim, bmcsim.Disk, "")
}

func TestDiskOverride_IsRestoredAfterAOneTimeBoot(t *testing.T) {
	t.Parallel()
	for _, names := range []string{"", "boot-on-settings-only", "resets-omitted-mode", "needs-boot-mode", "cd-needs-attributes"} {
		t.Run(names, func(t *testing.T) {
			t.Parallel()
			sim, conn := connect(t, bmcsim.Machine{Faults: switchedOn(t, names)}, alwaysDisk)
			saved := must(conn.DiskOverride(t.Context()))
			wantFault(t, setUpBoot(t.Context(), conn, fromCD), 0, "")
			wantBootOf(t, sim, "Cd", signedImage)
			must(conn.Status(t.Context()))
			if erased := must(conn.DiskOverride(t.Context())); saved == "" || erased != "" {
				t.Fatalf("it read %q before the boot, and %q after", saved, erased)
			}
			if wantFault(t, conn.SetDiskOverride(t.Context(), saved), 0, ""); sim.Override() != alwaysDisk {
				t.Errorf("the override is %v", sim.Override())
			}
			sim.ResetRecord()
			wantFault(t, conn.SetDiskOverride(t.Context(), saved), 0, "")
			wantWrites(t, sim)
		})
	}
}

func TestSetDiskOverride_SetsNothingButADisk(t *testing.T) {
	t.Parallel()
	sim, conn := connect(t, bmcsim.Machine{}, bmcsim.Override{})
	if wantFault(t, conn.SetDiskOverride(t.Context(), "Pxe"), 0, ""); sim.Override() != alwaysDisk {
		t.Errorf("the override is %v", sim.Override())
	}
}
