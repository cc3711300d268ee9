package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

type bmcOptionsModel struct {
	CDBootTarget       types.String `tfsdk:"cd_boot_target"`
	KeepBootTimeout    types.Bool   `tfsdk:"keep_boot_timeout"`
	EmulateOneTimeBoot types.Bool   `tfsdk:"emulate_one_time_boot"`
}

// bmcOptionsAttribute is an argument, or else computed throughout.
func bmcOptionsAttribute(computed bool) schema.SingleNestedAttribute {
	target := schema.StringAttribute{
		MarkdownDescription: "The Redfish boot target that starts virtual media, such as `Cd` or `UsbCd`, in place of the provider's choice.",
		Optional:            !computed, Computed: computed,
	}
	if !computed {
		target.Validators = stringValidators("Invalid boot target", bmc.CheckCDBootTarget)
	}
	option := func(description string) schema.BoolAttribute {
		return schema.BoolAttribute{MarkdownDescription: description, Optional: !computed, Computed: computed}
	}
	return schema.SingleNestedAttribute{
		MarkdownDescription: "Settings for what the BMC's replies cannot reveal. Most BMCs need none.",
		Optional:            !computed, Computed: computed,
		Attributes: attributes{
			"cd_boot_target":    target,
			"keep_boot_timeout": option("Leaves IPMI's 60-second timeout on boot overrides on, for a BMC that aborts the boot when it is switched off."),
			"emulate_one_time_boot": option("For a BMC that keeps every override for all boots. The provider sets it back to disk once the boot is confirmed, " +
				"so a `boot` needs `ready_check`, `phone_home` or `wait_for_power_off`."),
		},
	}
}

func (m *bmcOptionsModel) options() hardware.Options {
	if m == nil {
		return hardware.Options{}
	}
	return hardware.Options{
		CDBootTarget: m.CDBootTarget.ValueString(), KeepBootTimeout: m.KeepBootTimeout.ValueBool(), EmulateOneTimeBoot: m.EmulateOneTimeBoot.ValueBool(),
	}
}

// bmcOptionsOf leaves null what is not set, as a configuration would.
func bmcOptionsOf(options hardware.Options) *bmcOptionsModel {
	if options == (hardware.Options{}) {
		return nil
	}
	return &bmcOptionsModel{
		CDBootTarget: optionalString(options.CDBootTarget), KeepBootTimeout: optionalBool(options.KeepBootTimeout), EmulateOneTimeBoot: optionalBool(options.EmulateOneTimeBoot),
	}
}

func optionalBool(set bool) types.Bool {
	if !set {
		return types.BoolNull()
	}
	return types.BoolValue(true)
}
