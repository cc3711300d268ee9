package examples_test

import (
	"slices"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
)

func withFirmware(_ *testing.T, r *room) {
	r.workspace.File("fw/idrac.exe", string(bmcsim.FirmwareImage("bmc", "7.10.30.00")))
	r.workspace.File("fw/r750-bios.exe", string(bmcsim.FirmwareImage("bios", "2.15.2")))
}

func repairsDrift(t *testing.T, r *room) {
	members := r.heldBy("workers")
	for _, name := range members {
		b := r.machine(name)
		if boot := b.Boots()[1]; boot.BIOS["LogicalProc"] != "Disabled" || !boot.SecureBoot || b.FirmwareVersion("bios") != "2.15.2" || len(b.Flashes()) != 2 {
			t.Errorf("%s booted its installer with %+v, after %+v", name, boot, b.Flashes())
		}
	}
	changed := r.machine(members[1])
	changed.SetBIOS("LogicalProc", "Enabled")
	r.Sim.ResetRecord()
	r.workspace.Apply().OK().Warns("restarts servers", changed.Name(), `bios.LogicalProc was "Enabled"`)
	r.wantUntouched("while drift was repaired", changed.Name())
	if boots := simtest.Boots(changed); !slices.Equal(boots, []string{bmcsim.Disk}) || changed.BIOS()["LogicalProc"] != "Disabled" {
		t.Errorf("%s booted %q, and has %v", changed.Name(), boots, changed.BIOS())
	}
}
