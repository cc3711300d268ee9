package main

import (
	"os"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// guideRows names each capture's row in the compatibility guide.
var guideRows = map[string]string{
	"dell-r750-idrac9": "Dell PowerEdge R750", "hpe-dl385-gen10plus-ilo5": "HPE DL385", "supermicro-sys-821ge": "Supermicro SYS-821GE",
	"nvidia-dgx-h100-ami": "NVIDIA DGX H100", "nvidia-gb200-openbmc": "NVIDIA GB200", "intel": "Intel server board",
	"openbmc-stock": "Stock OpenBMC", "cray-ex425": "Cray EX425", "dmtf-bladed": "DMTF's bladed",
}

// matchesGuide compares what check found on a capture with the guide's table.
func matchesGuide(t *testing.T, capture string, view checkView) {
	t.Helper()
	guide, err := os.ReadFile("../../docs/guides/compatibility.md")
	must(t, err)
	row := func(start string) []string {
		_, rest, found := strings.Cut(string(guide), "\n| "+start)
		if start == "" || !found {
			t.Fatalf("the guide has no row %q for %s", start, capture)
		}
		line, _, _ := strings.Cut(rest, "\n")
		return strings.Split(line, "|")
	}
	cells, values := map[string]string{}, row(guideRows[capture])
	for i, column := range row("Capture ") {
		cells[strings.Trim(column, " `")] = strings.TrimSpace(values[i])
	}
	for column, offered := range map[string]bool{
		"pxe": view.Boot[hardware.BootPXE] != "", "cd": view.Boot[hardware.BootCD] != "", "http": view.Boot[hardware.BootHTTP] != "",
		"Agent": view.BootsAgent, "BMC erase": view.SecureErase == hardware.SecureEraseAll,
		"BIOS": *view.BIOSSettings.Supported, "Secure boot": *view.SecureBoot.Supported, "Firmware": *view.FirmwareUpdates.Supported,
	} {
		if cells[column] == "" || strings.HasPrefix(cells[column], "no") == offered {
			t.Errorf("the guide has %q under %s, and check found %t", cells[column], column, offered)
		}
	}
	if methods := cells["Firmware"]; methods != "no" && strings.Split(view.FirmwareUpdates.Detail, ",")[0] != "by "+methods {
		t.Errorf("the guide has %q under Firmware, and check found %q", methods, view.FirmwareUpdates.Detail)
	}
}
