package inspect

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
)

// maxPCIeFunctions is the most that PCIe allows a device.
const maxPCIeFunctions = 256

var (
	// notGPUWords spares the requests for the class of a PCIe device that says what else it is.
	notGPUWords = regexp.MustCompile(`(?i)(^|[^a-z])(nic|ethernet|network|infiniband|nvme\w*|ssd|raid|s?sata|sas|hba|storage|usb|smbus|lpc|` +
		`bridge|root port|\w*switch|retimer|riser|chipset|fpga)([^a-z]|$)`)

	consoleMakers = []string{"0x102b", "0x1a03", "0x19e5"} // PCI IDs of Matrox, ASPEED and Huawei's iBMC
	gpuMakers     = []string{"0x10de", "0x1002"}           // NVIDIA and AMD
)

func (s *inspector) pcieGPUs(ctx context.Context) ([]resource.Object, error) {
	references, err := s.pcieReferences(ctx)
	if err != nil {
		return nil, err
	}
	references = slices.DeleteFunc(references, func(reference resource.Object) bool {
		return notGPUWords.MatchString(lastSegment(reference.Link()))
	})
	devices, err := s.resolveDevices(ctx, references)
	if err != nil {
		return nil, err
	}
	gpus, err := resource.ParallelMap(ctx, withoutAbsent(devices), func(ctx context.Context, device resource.Object) (resource.Object, error) {
		if is, err := s.isPCIeGPU(ctx, device); !is {
			return nil, err
		}
		return device, nil
	})
	return slices.DeleteFunc(gpus, func(gpu resource.Object) bool { return gpu == nil }), err
}

// resolveDevices tells a list whose links are all dead from an empty one.
func (s *inspector) resolveDevices(ctx context.Context, references []resource.Object) ([]resource.Object, error) {
	devices, err := resource.Resolve(ctx, s, references)
	if err == nil && len(devices) == 0 && len(references) > 0 {
		return nil, errGPUsUnreadable
	}
	return devices, err
}

// pcieReferences prefers a chassis' collection, which one request can expand, unless
// the chassis holds other systems too.
func (s *inspector) pcieReferences(ctx context.Context) ([]resource.Object, error) {
	allChassis, err := resource.Resolve(ctx, s, s.System.List("Links", "Chassis"))
	if err != nil {
		return nil, err
	}
	var references []resource.Object
	for _, chassis := range allChassis {
		if isShared(chassis) {
			continue
		}
		listed, err := s.Listing(ctx, chassis, "PCIeDevices")
		if err != nil {
			return nil, err
		}
		if len(listed) == 0 {
			listed = chassis.List("Links", "PCIeDevices")
		}
		references = append(references, listed...)
	}
	if len(references) == 0 {
		return s.System.List("PCIeDevices"), nil
	}
	return references, nil
}

func (s *inspector) isPCIeGPU(ctx context.Context, device resource.Object) (bool, error) {
	words := descriptiveText(device)
	switch lanes := resource.Quantity(device, "PCIeInterface", "MaxLanes"); {
	case consoleWords.MatchString(words), notGPUWords.MatchString(words):
		return false, nil
	case gpuWords.MatchString(words):
		return true, nil
	case lanes > 0 && lanes < 8:
		return false, nil
	}
	functions, err := s.Listing(ctx, device, "PCIeFunctions")
	if len(functions) == 0 {
		functions = device.List("Links", "PCIeFunctions")
	}
	if err != nil || len(functions) == 0 {
		return false, err
	}
	functions = functions[:min(len(functions), maxPCIeFunctions)]
	// The first function says what a card is; the others are its audio and USB.
	first, err := resource.Follow(ctx, s, slices.MinFunc(functions, func(a, b resource.Object) int { return compareNames(a.Link(), b.Link()) }))
	return isGPUFunction(first), err
}

func isGPUFunction(function resource.Object) bool {
	maker := strings.ToLower(function.Text("VendorId"))
	class := cmp.Or(function.Text("DeviceClass"), function.Text("ClassCode"))
	if class == "DisplayController" || strings.HasPrefix(class, "0x03") {
		return !slices.Contains(consoleMakers, maker)
	}
	return (class == "ProcessingAccelerators" || strings.HasPrefix(class, "0x12")) && slices.Contains(gpuMakers, maker)
}

func lastSegment(link string) string {
	key := resource.LinkKey(link)
	return key[strings.LastIndex(key, "/")+1:]
}
