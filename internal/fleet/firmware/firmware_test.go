package firmware_test

import (
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/firmware"
)

func TestFind_GoesByRoleThenIDThenName(t *testing.T) {
	installed := bmc.Firmware{BIOSVersion: "1.4", Components: []bmc.FirmwareComponent{
		{ID: "BIOS", Version: "BIOS Date: 08/04/2023 Ver 1.4"}, {ID: "HGX_FW_BMC_0", Version: "9"},
		{ID: "16", Name: "ConnectX-6", Version: "20.1"}, {ID: "18", Name: "ConnectX-6", Version: "20.2"}, {ID: "19", Name: "16", Version: "3"},
	}}
	for component, want := range map[string]string{
		"BIOS": "1.4;", "16": "20.1;", "connectx-6": "20.1;20.2;",
		"bmc":       `this server shows no version for "bmc"`,
		"ConnectX6": `this server has no firmware component "ConnectX6". Did you mean "ConnectX-6"?`,
	} {
		found, err := firmware.Find(installed, component)
		var got strings.Builder
		for _, c := range found {
			got.WriteString(c.Version + ";")
		}
		if err == nil && got.String() != want || err != nil && !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %q, %v; want %q", component, got.String(), err, want)
		}
	}
}
