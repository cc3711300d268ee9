package inspect

import (
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// Status returns what a system's own document says of it.
func Status(system resource.Object) bmc.Status {
	cpus, memory := countOf(system, "ProcessorSummary", "Count"), resource.Quantity(system, "MemorySummary", "TotalSystemMemoryGiB")
	return bmc.Status{
		Power:    resource.PowerOf(system),
		Halted:   resource.HaltedReading(system),
		Health:   systemHealth(system),
		Identity: resource.IdentityOf(system),
		Summary:  hardware.Summary{BIOSVersion: system.Text("BiosVersion"), CPUs: cpus, MemoryGiB: memory},
	}
}
