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
		"manufacturer": schema.StringAttribute{MarkdownDescription: "Only servers whose manufacturer has these words, as in a selector.", Optional: true, Validators: notEmpty()},
		"model":        schema.StringAttribute{MarkdownDescription: "Only servers whose model has these words, as in a selector.", Optional: true, Validators: notEmpty()},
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
		"bios": entryList("The [BIOS settings](../guides/firmware.md) to hold. All entries that match a server apply, and a later one overrides an earlier one. "+
			"A running server that differs is **restarted**.", attributes{
			"attributes": schema.MapAttribute{
				MarkdownDescription: "Values by the names that `baremetal_bios` lists. Passwords are refused. Removing one leaves its value as it is.",
				Required:            true, ElementType: types.StringType,
				Validators: []validator.Map{
					mapvalidator.NoNullValues(), mapvalidator.SizeAtMost(maxBIOSAttributes), mapvalidator.KeysAre(notEmpty()...),
					mapvalidator.ValueStringsAre(stringvalidator.LengthAtMost(1024)), settableAttributes{},
				},
			},
		}),
		"secure_boot": schema.BoolAttribute{
			MarkdownDescription: "Whether UEFI secure boot is on. A running server that differs is **restarted**. If omitted, it is left as it is.", Optional: true,
		},
		// It has no default in the schema, which would show as a change in the plans of the first release's users.
		"prepare_timeout": schema.StringAttribute{
			MarkdownDescription: "How long one firmware image may take to write, and one boot to apply firmware or settings. Defaults to `1h`.",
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
