package redfish_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

func TestSetBoot_UsesTheAttributesOfAnOlderDell(t *testing.T) {
	t.Parallel()
	sim, target := simulate(t, bmcsim.Machine{Faults: bmcsim.Faults{CdNeedsAttributes: true}})
	pending := func() bool { return must(open(target).BootPending(t.Context())) }
	sim.SetOverride(oncePXE)
	if wantFault(t, setUpBoot(t.Context(), open(target), fromCD), 0, ""); !pending() {
		t.Error("the boot is not pending")
	}
	if wantBootOf(t, sim, "Cd", signedImage); pending() || sim.Override().Armed() {
		t.Errorf("the override is %v", sim.Override())
	}

	sim.SetPower(bmcsim.Off)
	wantFault(t, setUpBoot(t.Context(), open(target), fromCD), 0, "")
	wantFault(t, open(target).ClearBoot(t.Context()), 0, "")
	wantBootOf(t, sim, bmcsim.Disk, "")

	sim.SetPower(bmcsim.Off)
	wantFault(t, setUpBoot(t.Context(), open(target), fromCD), 0, "")
	sim.ResetRecord()
	wantFault(t, open(target).SetBoot(t.Context(), pxe), 0, "")
	wantWrites(t, sim, "override cleared", "override set")
	wantBootOf(t, sim, "Pxe", "")
}

func TestSetBoot_RefusesACDThatWouldBootTheDisk(t *testing.T) {
	t.Parallel()
	for names, test := range map[string]struct {
		fault   bmc.Fault
		mention string
	}{
		"cd-never-virtual":                   {bmc.Unsupported, "ServerBoot.1.FirstBootDevice"},
		"cd-needs-attributes drops-override": {bmc.Refused, "ServerBoot.1.FirstBootDevice"},
		"media-detached":                     {bmc.Refused, "VirtualMedia.1.Attached"},
	} {
		t.Run(names, func(t *testing.T) {
			t.Parallel()
			sim, conn := connect(t, bmcsim.Machine{Faults: switchedOn(t, names)}, bmcsim.Override{})
			wantFault(t, setUpBoot(t.Context(), conn, fromCD), test.fault, test.mention)
			offered := slices.Contains(must(conn.Describe(t.Context())).BootDevices, hardware.BootCD)
			if sim.Override().Armed() || offered == (test.fault == bmc.Unsupported) {
				t.Errorf("the override is %v, and cd is offered: %t", sim.Override(), offered)
			}
		})
	}
}

func TestSetBoot_GoesByTheDellsGeneration(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		model, firmware string
		standard        bool
	}{
		{"13G Monolithic", "2.86.86.86", false}, {"14G Monolithic", "5.10.50.00", false}, {"17G Monolithic", "1.20.50.50", false},
		{"17G Monolithic", "7.00", false}, {"", "", false}, {"15G Monolithic", "6.00.30.00", true}, {"16G Modular", "7.10.30.00", true},
	} {
		sim, target := simulate(t, bmcsim.Machine{Manufacturer: "Dell Inc.", BMCVersion: test.firmware + " "})
		sim.Set(bmcsim.ManagerPath, test.model, "Model")
		if err := setUpBoot(t.Context(), open(target), fromCD); (err == nil) != test.standard || sim.Override().Armed() != test.standard {
			t.Errorf("%+v: got %v, with the override %v", test, err, sim.Override())
		}
	}
}

func TestSetBoot_TakesTheCDTargetFromTheOptions(t *testing.T) {
	t.Parallel()
	for names, want := range map[string]string{"cd-is-physical": "Cd", "usb-cd-is-physical": "UsbCd", "cd-never-virtual": "Cd", "": "Usb"} {
		sim, target := simulate(t, bmcsim.Machine{Faults: switchedOn(t, names)})
		target.Options.CDBootTarget = want
		wantFault(t, setUpBoot(t.Context(), open(target), fromCD), 0, "")
		wantWrites(t, sim, inserted, "override set "+want)
		if wantFault(t, open(target).ClearBoot(t.Context()), 0, ""); sim.Override().Armed() {
			t.Errorf("%s is still set", want)
		}
	}
	sim, target := simulate(t, bmcsim.Machine{})
	target.Options.CDBootTarget = "UsbCd"
	wantFault(t, setUpBoot(t.Context(), open(target), fromCD), bmc.Unsupported, "cd_boot_target")
	wantWrites(t, sim)
}

func TestExplain_NamesTheExceptionsThatApply(t *testing.T) {
	t.Parallel()
	for names, want := range map[string][]string{
		"":                    nil,
		"media-detached":      {"dell-locator", "dell-attributes", "dell-one-image"},
		"cd-needs-attributes": {"dell-locator", "dell-attributes", "dell-virtual-cd", "dell-one-image"},
		"usb-cd-is-physical":  {"supermicro-cd"},
	} {
		_, target := simulate(t, bmcsim.Machine{Faults: switchedOn(t, names)})
		var got []string
		for _, exception := range must(open(target).Explain(t.Context())).Exceptions {
			if got = append(got, exception.Name); exception.Effect == "" || exception.Source == "" {
				t.Errorf("got %+v", exception)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %s", names, strings.Join(got, ", "))
		}
	}
}
