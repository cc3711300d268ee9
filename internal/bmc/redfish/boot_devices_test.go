package redfish_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// bootsFrom formats a description as "[cd http pxe] true", the last for TakesHTTPImage.
func bootsFrom(found bmc.Description) string {
	return fmt.Sprint(found.BootDevices, found.TakesHTTPImage)
}

func TestDescribe_ListsOnlyDevicesThatCanWork(t *testing.T) {
	t.Parallel()
	const all, noCD, noHTTP = "[cd http pxe] true", "[http pxe] true", "[cd pxe] false"
	for name, test := range map[string]struct {
		machine bmcsim.Machine
		change  func(*bmcsim.BMC)
		want    string
	}{
		"all":           {want: all},
		"on the system": {machine: bmcsim.Machine{Faults: bmcsim.Faults{MediaOnSystem: true}}, want: all},
		"by PATCH":      {machine: bmcsim.Machine{Faults: bmcsim.Faults{MediaByPatch: true}}, want: all},
		"no media":      {machine: bmcsim.Machine{NoMedia: true}, want: noCD},
		"read-only":     {machine: bmcsim.Machine{Faults: bmcsim.Faults{MediaReadOnly: true}}, want: noCD},
		"no licence":    {machine: bmcsim.Machine{Faults: bmcsim.Faults{MediaUnlicensed: true}}, want: noCD},
		"no HTTP":       {machine: bmcsim.Machine{NoHTTPBoot: true}, want: noHTTP},
		"DHCP only":     {machine: bmcsim.Machine{NoHTTPBootURI: true}, want: "[cd http pxe] false"},
		"legacy mode":   {change: func(b *bmcsim.BMC) { b.SetOverride(bmcsim.Override{Mode: "Legacy"}) }, want: noHTTP},
		"dead link":     {change: func(b *bmcsim.BMC) { b.Remove(bmcsim.MediaPath) }, want: noCD},
		"floppy only":   {change: func(b *bmcsim.BMC) { b.Remove(firstCD); b.Remove(secondCD) }, want: noCD},
		"no target": {change: func(b *bmcsim.BMC) {
			b.Set(bmcsim.SystemPath, []any{"Pxe"}, "Boot", "BootSourceOverrideTarget@Redfish.AllowableValues")
		}, want: "[pxe] false"},
		"shared manager": {change: func(b *bmcsim.BMC) {
			systems := []any{map[string]any{"@odata.id": bmcsim.SystemPath}, map[string]any{"@odata.id": "/redfish/v1/Systems/2"}}
			b.Set(bmcsim.ManagerPath, systems, "Links", "ManagerForServers")
		}, want: noCD},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sim, target := simulate(t, test.machine)
			if test.change != nil {
				test.change(sim)
			}
			if got := bootsFrom(must(open(target).Describe(t.Context()))); got != test.want || sim.RequestCount() > 14 {
				t.Errorf("got %s in %d requests, want %s", got, sim.RequestCount(), test.want)
			}
		})
	}
}

func TestDescribe_DoesNotTakeBusyMediaForNone(t *testing.T) {
	t.Parallel()
	_, target := simulate(t, bmcsim.Machine{Faults: bmcsim.Faults{MediaBusy: true, RetryAfter: 600}})
	_, err := open(target).Describe(t.Context())
	wantFault(t, err, bmc.Unreachable, "virtual media")
	wantFault(t, open(target).EjectMedia(t.Context()), bmc.Unreachable, "virtual media")
}

func TestCaptures_BootTheImagesThatTheyOffer(t *testing.T) {
	t.Parallel()
	captures := map[string]struct{ devices, cdTarget, slot string }{
		"cray-ex425":               {devices: "[] false"},
		"dell-r750-idrac9":         {"[cd http pxe] false", "Cd", "Systems/System.Embedded.1/VirtualMedia/1"},
		"dmtf-bladed":              {devices: "[pxe] false"},
		"hpe-dl385-gen10plus-ilo5": {"[cd http pxe] false", "Cd", "Managers/1/VirtualMedia/2"},
		"intel":                    {devices: "[pxe] false"},
		"nvidia-dgx-h100-ami":      {devices: "[http pxe] true"},
		"nvidia-gb200-openbmc":     {"[cd pxe] false", "Cd", "Managers/BMC_0/VirtualMedia/USB1"},
		"openbmc-stock":            {devices: "[pxe] false"},
		"supermicro-sys-821ge":     {"[cd http pxe] false", "UsbCd", "Managers/1/VirtualMedia/VirtualMedia1"},
	}
	for _, name := range simtest.CaptureNames(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, want := t.Context(), captures[name]
			sim, target := simulate(t, bmcsim.Machine{Capture: simtest.Capture(t, name), Power: bmcsim.Off})
			target.Address = must(bmc.ParseAddress(sim.Address() + simtest.Expected(t, name).System))
			found := must(open(target).Describe(ctx))
			if got := bootsFrom(found); got != want.devices {
				t.Fatalf("got %s, want %s", got, want.devices)
			}
			for _, try := range []struct {
				boot   bmc.Boot
				works  bool
				target string
			}{
				{bmc.Boot{Device: hardware.BootCD, Image: olderImage}, want.slot != "", want.cdTarget},
				{fromCD, want.slot != "", want.cdTarget},
				{bmc.Boot{Device: hardware.BootHTTP, Image: signedImage}, found.TakesHTTPImage, "UefiHttp"},
				{bmc.Boot{Device: hardware.BootHTTP}, slices.Contains(found.BootDevices, hardware.BootHTTP), "UefiHttp"},
			} {
				sim.ResetRecord()
				if err := setUpBoot(ctx, open(target), try.boot); try.works {
					wantFault(t, err, 0, "")
					wantBootOf(t, sim, try.target, try.boot.Image)
					sim.SetPower(bmcsim.Off)
				} else {
					wantFault(t, err, bmc.Unsupported, "")
					wantWrites(t, sim)
				}
			}
			sim.ResetRecord()
			wantFault(t, open(target).EjectMedia(ctx), 0, "")
			if want.slot == "" {
				wantWrites(t, sim)
			} else if writes := sim.Writes(); len(writes) != 1 || writes[0].Path != "/redfish/v1/"+want.slot+"/Actions/VirtualMedia.EjectMedia" {
				t.Errorf("got %+v", writes)
			}
		})
	}
}
