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
		MarkdownDescription: "The machine's inventory. What the BMC does not tell is null, not zero or an empty list.",
		Computed:            true,
		Attributes: attributes{
			"manufacturer":  computedString("Who made the machine."),
			"model":         computedString("Its model."),
			"serial_number": computedString("Its serial number."),
			"sku":           computedString("Its SKU. On a Dell this is the service tag, which the operating system shows as the serial number."),
			"uuid":          computedString("Its UUID."),
			"cpu_sockets":   computedNumber("How many CPUs are fitted."),
			"cpu_cores":     computedNumber("Physical cores, over all CPUs."),
			"memory_gib":    computedNumber("Memory in GiB."),
			"macs":          computedStrings("The host's MAC addresses, in lower case and sorted."),
			"bios_version":  computedString("The BIOS version, as the vendor spells it."),
			"bmc_version":   computedString("The BMC's firmware version, as the vendor spells it."),
			"drives": computedList("The physical drives.", attributes{
				"name":          computedString("The BMC's name for it."),
				"size_gib":      computedNumber("Its size in GiB, rounded down."),
				"media":         computedString("`ssd` or `hdd`."),
				"model":         computedString("Its model."),
				"serial_number": computedString("Its serial number."),
			}),
			"gpus": computedList("The GPUs.", attributes{
				"model":      computedString("Its model."),
				"memory_gib": computedNumber("Its memory in GiB."),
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
