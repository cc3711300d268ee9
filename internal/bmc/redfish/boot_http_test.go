package redfish_test

import (
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

func TestSetBoot_BootsOverHTTPOnlyWhatWasAskedFor(t *testing.T) {
	t.Parallel()
	for _, names := range []string{"", "boot-on-settings-only", "resets-omitted-mode", "gzip-etag requires-if-match"} {
		for _, image := range []string{signedImage, ""} {
			sim, target := simulate(t, bmcsim.Machine{Faults: switchedOn(t, names)})
			sim.SetHTTPBootURI(olderImage)
			sim.SetOverride(bmcsim.Override{Enabled: "Once", Target: "UefiHttp"})
			boot := bmc.Boot{Device: hardware.BootHTTP, Image: image}
			conn := open(target)
			wantFault(t, conn.SetBoot(t.Context(), boot), 0, "")
			sim.ResetRecord()
			wantFault(t, conn.SetBoot(t.Context(), boot), 0, "")
			wantWrites(t, sim)
			wantBootOf(t, sim, "UefiHttp", image)
		}
	}
}

func TestSetBoot_SaysWhyThereIsNoHTTPBoot(t *testing.T) {
	t.Parallel()
	type faults = bmcsim.Faults
	for name, test := range map[string]struct {
		machine bmcsim.Machine
		image   string
		fault   bmc.Fault
		mention string
	}{
		"no target":       {bmcsim.Machine{NoHTTPBoot: true}, "", bmc.Unsupported, "http"},
		"no URI":          {bmcsim.Machine{NoHTTPBootURI: true}, signedImage, bmc.Unsupported, "DHCP"},
		"refused":         {bmcsim.Machine{Faults: faults{RefusesImages: true}}, signedImage, bmc.ImageRefused, "os.iso"},
		"by a task":       {bmcsim.Machine{Faults: faults{RefusesImages: true, Tasks: true}}, signedImage, bmc.ImageRefused, "os.iso"},
		"in the settings": {bmcsim.Machine{Faults: faults{RefusesImages: true, BootOnSettingsOnly: true}}, signedImage, bmc.ImageRefused, "os.iso"},
		"not replaced":    {bmcsim.Machine{Faults: faults{DropsImages: true}}, signedImage, bmc.Refused, "stored a different"},
		"not cleared":     {bmcsim.Machine{Faults: faults{DropsImages: true}}, "", bmc.Refused, "stored a different"},
		"failing":         {bmcsim.Machine{Faults: faults{FailsWrites: true}}, signedImage, bmc.ReplyLost, "500"},
		"running":         {bmcsim.Machine{Power: bmcsim.On}, signedImage, bmc.Refused, "not off"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sim, target := simulate(t, test.machine)
			sim.SetHTTPBootURI(olderImage)
			conn := open(target)
			err := conn.SetBoot(t.Context(), bmc.Boot{Device: hardware.BootHTTP, Image: test.image})
			wantFault(t, err, test.fault, test.mention)
			wantNoImageSecret(t, err)
			if wantFault(t, conn.ClearBoot(t.Context()), 0, ""); sim.Override().Armed() {
				t.Errorf("the override is %v", sim.Override())
			}
		})
	}
}
