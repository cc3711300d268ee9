package inspect

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

const (
	mibPerGiB = 1 << 10
	// A larger memory summary is probably in MiB.
	maxSummaryGiB = 16<<10 - 1
	// maxInventoryKiB is room for over a thousand drives, and keeps a record within what every store takes.
	maxInventoryKiB = 256
)

// Hardware reads a system's inventory, and whether the BMC can erase its drives. A fault on the way is an error, never a smaller machine.
func Hardware(ctx context.Context, r resource.Reader, system resource.Object) (hardware.Inventory, hardware.SecureErase, error) {
	ctx = resource.WithBudget(ctx)
	s := newInspector(r, system)
	identity := resource.IdentityOf(system)
	hw := hardware.Inventory{
		Manufacturer: optionalString(system, "Manufacturer"),
		Model:        optionalString(system, "Model"),
		SerialNumber: nilIfZero(identity.Serial),
		SKU:          optionalString(system, "SKU"),
		UUID:         nilIfZero(identity.UUID),
		BIOSVersion:  optionalString(system, "BiosVersion"),
	}
	var listed controllerDrives
	err := parallel(ctx,
		func(ctx context.Context) error {
			processors, err := s.Collection(ctx, system, "Processors")
			if err != nil {
				return err
			}
			hw.CPUSockets, hw.CPUCores = countCPUs(system, processors)
			hw.GPUs, err = s.gpus(ctx, processors)
			return err
		},
		func(ctx context.Context) (err error) {
			if listed, err = s.controllerDrives(ctx); err == nil {
				hw.Drives, err = s.drives(ctx, listed)
			}
			return err
		},
		func(ctx context.Context) (err error) { hw.MACs, err = s.macs(ctx); return err },
		func(ctx context.Context) (err error) { hw.MemoryGiB, err = s.memoryGiB(ctx); return err },
		func(ctx context.Context) error {
			manager, err := s.Manager(ctx)
			hw.BMCVersion = optionalString(manager, "FirmwareVersion")
			return err
		},
	)
	if err != nil {
		return hardware.Inventory{}, "", err
	}
	if hw.CPUSockets == nil {
		// A BMC that knows of no CPU has not seen the host start, so its empty lists mean nothing.
		hw.Drives, hw.MACs, hw.GPUs = nilIfEmpty(hw.Drives), nilIfEmpty(hw.MACs), nilIfEmpty(hw.GPUs)
	}
	if stored, err := json.Marshal(hw); err != nil || len(stored) > maxInventoryKiB<<10 {
		return hardware.Inventory{}, "", resource.LimitError(system.Link(), fmt.Sprintf("its inventory is larger than %d KiB", maxInventoryKiB))
	}
	return hw, s.secureErase(ctx, listed), context.Cause(ctx)
}

// countCPUs prefers the list to the summary, which may count empty sockets and GPUs.
func countCPUs(system resource.Object, processors []resource.Object) (sockets, cores *int64) {
	summarySockets := countOf(system, "ProcessorSummary", "Count")
	summaryCores := countOf(system, "ProcessorSummary", "CoreCount")
	cpus := slices.DeleteFunc(withoutAbsent(processors), func(p resource.Object) bool { return !isCPU(p) })
	if len(cpus) == 0 || int64(len(processors)) < summarySockets {
		return nilIfZero(max(summarySockets, int64(len(cpus)))), nilIfZero(summaryCores)
	}
	var total int64
	for _, cpu := range cpus {
		count := countOf(cpu, "TotalCores")
		if count == 0 {
			total = summaryCores
			break
		}
		total += count
	}
	return new(int64(len(cpus))), nilIfZero(total)
}

func isCPU(processor resource.Object) bool {
	if processor.Has("TotalCores") && resource.Quantity(processor, "TotalCores") == 0 && optionalString(processor, "Model") == nil {
		return false // an empty socket that is not marked absent
	}
	kind := processor.Text("ProcessorType")
	return kind == "CPU" || kind == "" && !isGPU(processor)
}

// memoryGiB reads the modules only if the summary is missing or in the wrong unit.
func (s *inspector) memoryGiB(ctx context.Context) (*int64, error) {
	summary := resource.Quantity(s.System, "MemorySummary", "TotalSystemMemoryGiB")
	if summary > 0 && summary <= maxSummaryGiB && summary == math.Trunc(summary) {
		return roundedQuantity(summary), nil
	}
	modules, err := s.Collection(ctx, s.System, "Memory")
	if err != nil {
		return nil, err
	}
	var mib float64
	for _, module := range withoutAbsent(modules) {
		if isMainMemory(module) {
			mib += resource.Quantity(module, "CapacityMiB")
		}
	}
	if mib == 0 {
		return roundedQuantity(summary), nil
	}
	return roundedQuantity(mib / mibPerGiB), nil
}

// isMainMemory leaves out persistent memory and that of GPUs, as the summary does.
func isMainMemory(module resource.Object) bool {
	kind := module.Text("MemoryType")
	return kind != "NVDIMM_F" && kind != "IntelOptane" && !gpuWords.MatchString(descriptiveText(module))
}
