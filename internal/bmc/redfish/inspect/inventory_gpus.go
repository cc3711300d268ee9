package inspect

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

var (
	gpuWords = regexp.MustCompile(`(?i)(^|[^a-z])gpu([^a-z]|$)`)
	// consoleWords finds the display chip of the BMC itself, which every server has.
	consoleWords = regexp.MustCompile(`(?i)aspeed|ast2\d00|matrox|g200e|(integrated|embedded|on-?board) (video|vga|graphics)`)
)

// errGPUsUnreadable means that a place which may hold GPUs cannot be read.
var errGPUsUnreadable = errors.New("a list that may hold GPUs cannot be read")

// gpus looks among the processors, then on a baseboard, then among the PCIe devices, then in the
// vendor's own list. The first place that has any is taken alone, as the later ones repeat it.
func (s *inspector) gpus(ctx context.Context, processors []resource.Object) ([]hardware.GPU, error) {
	found, complete := gpusAmong(processors), len(processors) > 0
	for _, find := range []func(context.Context) ([]resource.Object, error){s.baseboardGPUs, s.pcieGPUs, s.oemGPUs} {
		if len(found) > 0 {
			break
		}
		var err error
		switch found, err = find(ctx); {
		case errors.Is(err, errBaseboardOff):
			return nil, nil
		case errors.Is(err, errGPUsUnreadable):
			complete = false
		case err != nil:
			return nil, err
		}
	}
	if len(found) == 0 && !complete {
		return nil, nil
	}
	slices.SortStableFunc(found, func(a, b resource.Object) int { return compareNames(a.Link(), b.Link()) })
	return resource.ParallelMap(ctx, found, s.describeGPU)
}

func gpusAmong(processors []resource.Object) []resource.Object {
	return slices.DeleteFunc(withoutAbsent(processors), func(p resource.Object) bool { return !isGPU(p) })
}

func isGPU(processor resource.Object) bool {
	kind := processor.Text("ProcessorType")
	named := (kind == "" || kind == "Accelerator" || kind == "OEM") && gpuWords.MatchString(descriptiveText(processor))
	return (kind == "GPU" || named) && !consoleWords.MatchString(descriptiveText(processor))
}

func (s *inspector) describeGPU(ctx context.Context, gpu resource.Object) (hardware.GPU, error) {
	mib := resource.Quantity(gpu, "MemorySummary", "TotalMemorySizeMiB")
	if mib == 0 {
		mib = capacityMiB(gpu.List("ProcessorMemory"))
	}
	if mib == 0 {
		modules, err := resource.Resolve(ctx, s, gpu.List("Links", "Memory"))
		if err != nil {
			return hardware.GPU{}, err
		}
		mib = capacityMiB(modules)
	}
	return hardware.GPU{Model: optionalString(gpu, "Model"), MemoryGiB: roundedQuantity(mib / mibPerGiB)}, nil
}

func capacityMiB(modules []resource.Object) (total float64) {
	for _, module := range modules {
		if !strings.HasSuffix(module.Text("MemoryType"), "Cache") {
			total += resource.Quantity(module, "CapacityMiB")
		}
	}
	return total
}
