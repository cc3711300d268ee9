package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

type hardwareModel struct {
	Manufacturer *string      `tfsdk:"manufacturer"`
	Model        *string      `tfsdk:"model"`
	SerialNumber *string      `tfsdk:"serial_number"`
	SKU          *string      `tfsdk:"sku"`
	UUID         *string      `tfsdk:"uuid"`
	CPUSockets   *int64       `tfsdk:"cpu_sockets"`
	CPUCores     *int64       `tfsdk:"cpu_cores"`
	MemoryGiB    *int64       `tfsdk:"memory_gib"`
	MACs         []string     `tfsdk:"macs"`
	Drives       []driveModel `tfsdk:"drives"`
	GPUs         []gpuModel   `tfsdk:"gpus"`
	BIOSVersion  *string      `tfsdk:"bios_version"`
	BMCVersion   *string      `tfsdk:"bmc_version"`
}

type driveModel struct {
	Name         *string `tfsdk:"name"`
	SizeGiB      *int64  `tfsdk:"size_gib"`
	Media        *string `tfsdk:"media"`
	Model        *string `tfsdk:"model"`
	SerialNumber *string `tfsdk:"serial_number"`
}

type gpuModel struct {
	Model     *string `tfsdk:"model"`
	MemoryGiB *int64  `tfsdk:"memory_gib"`
}

func hardwareAttribute() schema.Attribute {
	return schema.SingleNestedAttribute{
		MarkdownDescription: "The server's hardware inventory. Anything that the BMC does not report is null, rather than zero or an empty list.",
		Computed:            true,
		Attributes: attributes{
			"manufacturer":  computedString("The server's manufacturer."),
			"model":         computedString("The server's model."),
			"serial_number": computedString("The server's serial number."),
			"sku":           computedString("The server's SKU. On Dell servers this is the service tag, which the operating system shows as the serial number."),
			"uuid":          computedString("The server's system UUID."),
			"cpu_sockets":   computedNumber("The number of installed CPUs."),
			"cpu_cores":     computedNumber("The total number of physical CPU cores."),
			"memory_gib":    computedNumber("The total memory, in GiB."),
			"macs":          computedStrings("The MAC addresses of the server's network interfaces, in lower case and sorted."),
			"bios_version":  computedString("The BIOS version, in the vendor's format."),
			"bmc_version":   computedString("The BMC's firmware version, in the vendor's format."),
			"drives": computedList("The server's physical drives.", attributes{
				"name":          computedString("The drive's name, as reported by the BMC."),
				"size_gib":      computedNumber("The drive's capacity in GiB, rounded down."),
				"media":         computedString("The type of drive: `ssd` or `hdd`."),
				"model":         computedString("The drive's model."),
				"serial_number": computedString("The drive's serial number."),
			}),
			"gpus": computedList("The server's GPUs.", attributes{
				"model":      computedString("The GPU's model."),
				"memory_gib": computedNumber("The GPU's memory, in GiB."),
			}),
		},
	}
}

func hardwareOf(hw hardware.Inventory) *hardwareModel {
	return &hardwareModel{
		Manufacturer: hw.Manufacturer, Model: hw.Model, SerialNumber: hw.SerialNumber, SKU: hw.SKU, UUID: hw.UUID,
		CPUSockets: hw.CPUSockets, CPUCores: hw.CPUCores, MemoryGiB: hw.MemoryGiB, MACs: hw.MACs,
		Drives:      mapEach(hw.Drives, func(d hardware.Drive) driveModel { return driveModel(d) }),
		GPUs:        mapEach(hw.GPUs, func(g hardware.GPU) gpuModel { return gpuModel(g) }),
		BIOSVersion: hw.BIOSVersion, BMCVersion: hw.BMCVersion,
	}
}

func (m *hardwareModel) hardware() hardware.Inventory {
	if m == nil {
		return hardware.Inventory{}
	}
	return hardware.Inventory{
		Manufacturer: m.Manufacturer, Model: m.Model, SerialNumber: m.SerialNumber, SKU: m.SKU, UUID: m.UUID,
		CPUSockets: m.CPUSockets, CPUCores: m.CPUCores, MemoryGiB: m.MemoryGiB, MACs: m.MACs,
		Drives:      mapEach(m.Drives, func(d driveModel) hardware.Drive { return hardware.Drive(d) }),
		GPUs:        mapEach(m.GPUs, func(g gpuModel) hardware.GPU { return hardware.GPU(g) }),
		BIOSVersion: m.BIOSVersion, BMCVersion: m.BMCVersion,
	}
}
