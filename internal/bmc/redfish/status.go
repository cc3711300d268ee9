package redfish

import (
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

func statusOf(system object) bmc.Status {
	cpus, memory := countOf(system, "ProcessorSummary", "Count"), quantity(system, "MemorySummary", "TotalSystemMemoryGiB")
	return bmc.Status{
		Power:    powerOf(system),
		Health:   systemHealth(system),
		Identity: identityOf(system),
		Summary:  hardware.Summary{BIOSVersion: system.text("BiosVersion"), CPUs: cpus, MemoryGiB: memory},
	}
}
