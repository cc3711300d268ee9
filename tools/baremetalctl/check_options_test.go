package main

import (
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
)

func TestCheck_NamesExceptionsAndTakesOptions(t *testing.T) {
	t.Parallel()
	b := lone(t, bmcsim.Machine{Faults: bmcsim.Faults{CdNeedsAttributes: true}})
	check := func(flags ...string) outcome {
		return runTool(t, simLogin, nil, append([]string{"check", b.Address()}, flags...)...)
	}
	check().ends(0, "boot cd ServerBoot.1.FirstBootDevice=VCD-DVD from", "exception dell-virtual-cd Cd means", "iDRAC-Redfish-Scripting#90", "exception dell-locator",
		", but not beside a CD")
	check("--cd-boot-target=Cd", "--emulate-one-time-boot").ends(0, "boot cd Cd from", "boot pxe Pxe, set back to disk")
	check("--cd-boot-target=UsbCd").ends(0, "boot cd not offered")
	check("--cd-boot-target=Hdd").ends(2, "such as Cd or UsbCd")
	view := decoded[checkView](check("--json", "--keep-boot-timeout"))
	equal(t, "the findings", []any{len(view.Exceptions), view.Options.KeepBootTimeout, string(view.SeedSlot)}, []any{4, true, "alone"})
	leftAlone(t, b)
}
