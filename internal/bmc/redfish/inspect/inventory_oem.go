package inspect

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
)

// oemDeviceList is the name of the list of PCI devices that an iLO keeps beside the standard one, which may be empty.
const oemDeviceList = "PCIDevices"

// oemLink returns a link that the system has under Oem.MAKER.Links, where it may be an array of one.
func oemLink(system resource.Object, key string) string {
	for _, maker := range slices.Sorted(maps.Keys(system.Child("Oem"))) {
		links := system.Child("Oem", maker, "Links")
		if link := links.Link(key); link != "" {
			return link
		}
		if listed := links.Links(key); len(listed) > 0 {
			return listed[0]
		}
	}
	return ""
}

// oemGPUs goes by the PCI class alone, as the name of a baseboard's bridge may say GPU too.
func (s *inspector) oemGPUs(ctx context.Context) ([]resource.Object, error) {
	link := oemLink(s.System, oemDeviceList)
	if link == "" {
		return nil, nil
	}
	listed, err := s.Listing(ctx, resource.Object{oemDeviceList: resource.Object{"@odata.id": link}}, oemDeviceList)
	var devices []resource.Object
	if err == nil {
		devices, err = s.resolveDevices(ctx, listed)
	}
	if isDenied(err) {
		return nil, errGPUsUnreadable
	}
	var gpus []resource.Object
	for _, device := range withoutAbsent(devices) {
		function := resource.Object{
			"ClassCode": fmt.Sprintf("0x%02x", countOf(device, "ClassCode")),
			"VendorId":  fmt.Sprintf("0x%04x", countOf(device, "VendorID")),
		}
		if isGPUFunction(function) && !consoleWords.MatchString(descriptiveText(device)) {
			gpus = append(gpus, resource.Object{"@odata.id": device.Link(), "Model": device["Name"]})
		}
	}
	return gpus, err
}
