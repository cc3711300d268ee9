package provider

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timetypes/timetypes"
	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// These keep a claim's record inside what every store takes.
const (
	maxBaselineEntries = 64
	maxBIOSAttributes  = 1024
)

// modelsModel limits an entry of a list to some servers.
type modelsModel struct {
	Manufacturer types.String `tfsdk:"manufacturer"`
	Model        types.String `tfsdk:"model"`
}

func modelsAttributes() attributes {
	return attributes{
		"manufacturer": schema.StringAttribute{MarkdownDescription: "Limits this entry to servers whose manufacturer contains these words, ignoring case, as in `selector`. " +
			"Defaults to any manufacturer.", Optional: true, Validators: notEmpty()},
		"model": schema.StringAttribute{MarkdownDescription: "Limits this entry to servers whose model contains these words, ignoring case, as in `selector`. " +
			"Defaults to any model.", Optional: true, Validators: notEmpty()},
	}
}

func (m modelsModel) models() store.Models {
	return store.Models{Manufacturer: m.Manufacturer.ValueString(), Model: m.Model.ValueString()}
}

func modelsOf(models store.Models) modelsModel {
	return modelsModel{Manufacturer: optionalString(models.Manufacturer), Model: optionalString(models.Model)}
}

type biosEntryModel struct {
	modelsModel
	Attributes map[string]string `tfsdk:"attributes"`
}

func entryList(description string, fields attributes, checks ...validator.Object) schema.Attribute {
	return schema.ListNestedAttribute{
		MarkdownDescription: description, Optional: true, Validators: []validator.List{listvalidator.SizeAtMost(maxBaselineEntries)},
		NestedObject: schema.NestedAttributeObject{Attributes: mergeAttributes(modelsAttributes(), fields), Validators: append(checks, notNull{})},
	}
}

func baselineAttributes() attributes {
	return attributes{
		"bios": entryList("The [BIOS settings](../guides/firmware.md) that each server must have, as a list of up to 64 entries. "+
			"Every entry that matches a server is applied, and later entries override earlier ones. A running server is **restarted** if its settings differ.", attributes{
			"attributes": schema.MapAttribute{
				MarkdownDescription: "A map from BIOS attribute name to value, with up to 1,024 entries. The `baremetal_bios` data source lists a server's attribute names. " +
					"Passwords are not allowed. Removing an attribute leaves its current value on the server.",
				Required: true, ElementType: types.StringType,
				Validators: []validator.Map{
					mapvalidator.NoNullValues(), mapvalidator.SizeAtMost(maxBIOSAttributes), mapvalidator.KeysAre(notEmpty()...),
					mapvalidator.ValueStringsAre(stringvalidator.LengthAtMost(1024)), settableAttributes{},
				},
			},
		}),
		"secure_boot": schema.BoolAttribute{
			MarkdownDescription: "Whether UEFI secure boot must be enabled (`true`) or disabled (`false`). A running server is **restarted** if its setting differs. " +
				"By default, the setting is not changed.", Optional: true,
		},
		// It has no default in the schema, which would show as a change in the plans of the first release's users.
		"prepare_timeout": schema.StringAttribute{
			MarkdownDescription: "The time limit for flashing one firmware image, and for each boot that applies firmware or BIOS settings. Defaults to `1h`.",
			CustomType:          timetypes.GoDurationType{}, Optional: true, Validators: durationOfAtLeast(time.Millisecond),
		},
	}
}

// switchValue tells a switch that is about passwords from a password.
var switchValue = regexp.MustCompile(`(?i)^(true|false|enabled?|disabled?|\d{1,2})$`)

// settableAttributes refuses a password before it can reach the store, and secure boot in two places.
type settableAttributes struct{ noDescription }

func (settableAttributes) ValidateMap(ctx context.Context, req validator.MapRequest, resp *validator.MapResponse) {
	var secureBoot types.Bool
	resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root("secure_boot"), &secureBoot)...)
	for name, element := range req.ConfigValue.Elements() {
		value := element.(types.String)
		switch {
		case !value.IsUnknown() && bmc.IsSecretAttribute(name, "") && !switchValue.MatchString(value.ValueString()):
			resp.Diagnostics.AddAttributeError(req.Path, "A BIOS password cannot be set",
				fmt.Sprintf("%q holds a password or another secret, which would end up in the store and in Terraform's state. Remove it, and set it with the vendor's tools.", name))
		case !secureBoot.IsNull() && (strings.EqualFold(name, "SecureBoot") || strings.EqualFold(name, "SecureBootEnable")):
			resp.Diagnostics.AddAttributeError(req.Path, invalidCombination, fmt.Sprintf("%q and `secure_boot` set the same thing. Remove the attribute.", name))
		}
	}
}

func biosEntries(entries []biosEntryModel) []store.BIOSEntry {
	return mapEach(entries, func(m biosEntryModel) store.BIOSEntry {
		return store.BIOSEntry{Models: m.models(), Attributes: m.Attributes}
	})
}

func biosEntriesOf(entries []store.BIOSEntry) []biosEntryModel {
	return mapEach(entries, func(e store.BIOSEntry) biosEntryModel {
		return biosEntryModel{modelsModel: modelsOf(e.Models), Attributes: orEmpty(e.Attributes)}
	})
}
