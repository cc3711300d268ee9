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
		MarkdownDescription: "The Redfish boot target to use for booting from virtual media, such as `Cd` or `UsbCd`. By default, the provider chooses one.",
		Optional:            !computed, Computed: computed,
	}
	if !computed {
		target.Validators = stringValidators("Invalid boot target", bmc.CheckCDBootTarget)
	}
	option := func(description string) schema.BoolAttribute {
		return schema.BoolAttribute{MarkdownDescription: description, Optional: !computed, Computed: computed}
	}
	return schema.SingleNestedAttribute{
		MarkdownDescription: "Workarounds for BMC behaviour that the provider cannot detect. Most BMCs need none of them.",
		Optional:            !computed, Computed: computed,
		Attributes: attributes{
			"cd_boot_target": target,
			"keep_boot_timeout": option("Whether to keep IPMI's 60-second timeout for boot overrides, which the provider normally disables. " +
				"Set this for a BMC that aborts the boot when the timeout is disabled. Defaults to `false`."),
			"emulate_one_time_boot": option("Whether to emulate one-time boots, for a BMC that applies a boot override to every boot. " +
				"The provider sets the override back to disk once the boot is confirmed, so `boot` then requires `ready_check`, `phone_home` or `wait_for_power_off`. " +
				"Defaults to `false`."),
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
