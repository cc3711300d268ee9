package provider

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/diskimage"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/preflight"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

type firmwareModel struct {
	MinBIOSVersion types.String          `tfsdk:"min_bios_version"`
	MinBMCVersion  types.String          `tfsdk:"min_bmc_version"`
	Updates        []firmwareUpdateModel `tfsdk:"updates"`
}

type firmwareUpdateModel struct {
	modelsModel
	Component types.String `tfsdk:"component"`
	Version   types.String `tfsdk:"version"`
	Image     types.String `tfsdk:"image"`
	Checksum  types.String `tfsdk:"checksum"`
	Targets   []string     `tfsdk:"targets"`
	OEM       types.String `tfsdk:"oem"`
}

func firmwareAttribute() schema.Attribute {
	readable := append(stringValidators("Invalid firmware version", func(text string) error { _, err := preflight.ParseFirmware(text); return err }), stringvalidator.LengthAtMost(256))
	minimum := func(description string) schema.Attribute {
		return schema.StringAttribute{MarkdownDescription: description, Optional: true, Validators: readable}
	}
	return schema.SingleNestedAttribute{
		MarkdownDescription: "Minimum firmware versions for new servers, and firmware updates to install. " +
			"If a server that is already held is below a minimum, the provider warns and leaves it running.",
		Optional: true,
		Attributes: attributes{
			"min_bios_version": minimum("The minimum BIOS version, such as `\"2.10\"`. Servers with an older or unknown version are not chosen, unless `updates` raises it. " +
				"The provider takes the first dotted number in the vendor's version string, and compares it numerically."),
			"min_bmc_version": minimum("The minimum BMC firmware version. It works in the same way as `min_bios_version`."),
			"updates": entryList("Up to 64 [firmware updates](../guides/firmware.md) to install on servers that have an older version. "+
				"If several entries match the same component of a server, the last one is used. A running server is **restarted** for every update except that of its BMC.", attributes{
				"component": schema.StringAttribute{MarkdownDescription: "The component to update: `bios`, `bmc`, or an `id` or `name` from the `baremetal_firmware` data source.", Required: true, Validators: notEmpty()},
				"version": schema.StringAttribute{MarkdownDescription: "The version that the BMC reports once the update is active. " +
					"Servers that have this version or a newer one are skipped.", Required: true, Validators: readable},
				"image": schema.StringAttribute{MarkdownDescription: "The local path or URL of the firmware image. It is saved in Terraform's state, but not in the store.", Required: true, Validators: notEmpty()},
				"checksum": schema.StringAttribute{
					MarkdownDescription: "The image's checksum, as `sha256:…` or `sha512:…`. Required if `image` is a URL.", Optional: true, Validators: stringValidators("Invalid checksum", diskimage.CheckChecksum),
				},
				"targets": schema.ListAttribute{
					MarkdownDescription: "The Redfish paths of the components to apply the image to. By default, the BMC applies it to every component that it fits.", Optional: true, ElementType: types.StringType,
					Validators: append(eachOf(stringValidators("Invalid target", checkTarget)), listvalidator.SizeAtMost(maxBaselineEntries)),
				},
				"oem": schema.StringAttribute{
					MarkdownDescription: "A JSON object to send as the update's `Oem` parameter, such as a vendor's flags for preserving settings.",
					Optional:            true, Validators: append(stringValidators("Invalid JSON", checkObject), stringvalidator.LengthAtMost(4096)),
				},
			}, objectRule(imageIsUsable)),
		},
	}
}

func checkTarget(target string) error {
	if !strings.HasPrefix(target, "/redfish/") || len(target) > 1024 {
		return errors.New("a target must be a Redfish path, such as /redfish/v1/Systems/1/Bios")
	}
	return nil
}

func checkObject(text string) error {
	var object map[string]any
	if json.Unmarshal([]byte(text), &object) != nil || object == nil {
		return errors.New("it must be a JSON object. Write it with jsonencode({…})")
	}
	return nil
}

func (m *firmwareModel) firmware() *store.Firmware {
	if m == nil {
		return nil
	}
	return &store.Firmware{
		MinBIOSVersion: m.MinBIOSVersion.ValueString(), MinBMCVersion: m.MinBMCVersion.ValueString(),
		Updates: mapEach(m.Updates, func(u firmwareUpdateModel) store.FirmwareUpdate {
			return store.FirmwareUpdate{
				Models: u.models(), Component: u.Component.ValueString(), Version: u.Version.ValueString(), Image: u.Image.ValueString(),
				Checksum: u.Checksum.ValueString(), Targets: u.Targets, OEM: u.OEM.ValueString(),
			}
		}),
	}
}

// firmwareOf keeps the images of last, which the store does not have.
func firmwareOf(f *store.Firmware, last *firmwareModel) *firmwareModel {
	if f == nil {
		return nil
	}
	known := orZero(last).Updates
	return &firmwareModel{
		MinBIOSVersion: optionalString(f.MinBIOSVersion), MinBMCVersion: optionalString(f.MinBMCVersion),
		Updates: mapEach(f.Updates, func(u store.FirmwareUpdate) firmwareUpdateModel {
			m := firmwareUpdateModel{
				modelsModel: modelsOf(u.Models), Component: text(u.Component), Version: text(u.Version), Checksum: optionalString(u.Checksum), Targets: u.Targets, OEM: optionalString(u.OEM),
			}
			if i := slices.IndexFunc(known, func(k firmwareUpdateModel) bool {
				return k.modelsModel == m.modelsModel && k.Component == m.Component && k.Version == m.Version
			}); i >= 0 {
				m.Image = known[i].Image
			}
			return m
		}),
	}
}
