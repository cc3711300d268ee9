package provider

import (
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timetypes/timetypes"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/seed"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// seedModel only carries its attributes from the plan to the state. The seed itself is read from the configuration, which
// alone has the write-only ones.
type seedModel struct {
	UserData   types.String `tfsdk:"user_data"`
	UserDataWO types.String `tfsdk:"user_data_wo"`
	Seed       types.Object `tfsdk:"seed"`
}

type phoneHomeModel struct {
	Timeout timetypes.GoDuration `tfsdk:"timeout"`
}

func seedAttributes() attributes {
	const writeOnly = ", but write-only, so it is not saved in plans or state. Requires Terraform or OpenTofu 1.11 or later."
	return attributes{
		"user_data": schema.StringAttribute{
			MarkdownDescription: "[User data](../guides/cloud-init.md) for cloud-init, or for any other software that reads the `user-data` file of a NoCloud volume. " +
				"It can contain placeholders such as `{{baremetal.name}}`. The provider also generates the files that set the server's hostname and static IP address. " +
				"Requires `boot` or `install`. Changing it does not reinstall the server. It is saved in Terraform's state, but not in the store.",
			Optional: true, Sensitive: true,
		},
		"user_data_wo": schema.StringAttribute{MarkdownDescription: "The same as `user_data`" + writeOnly, Optional: true, Sensitive: true, WriteOnly: true},
		"seed": schema.SingleNestedAttribute{
			MarkdownDescription: "The contents of the seed, a small volume from which an installer reads its configuration, such as `ks.cfg` on a volume labelled `OEMDRV`. " +
				"With `boot`, the seed is attached as virtual media. With `install`, it is added as a partition. " +
				"If `user_data` is also set, these files are added to the generated ones, and replace any with the same name. At most 64 files and 4 MiB. " +
				"Changing it does not reinstall the server.",
			Optional: true,
			Attributes: attributes{
				"label": schema.StringAttribute{MarkdownDescription: "The volume label: up to 11 letters, digits, spaces, `-` and `_`. " +
					"With `user_data`, it defaults to `cidata`, and only `cidata` and `CIDATA` are allowed. Otherwise it is required.", Optional: true},
				"files": schema.MapAttribute{
					MarkdownDescription: "A map from each file's path to its contents. The contents can contain placeholders such as `{{baremetal.name}}`.", ElementType: types.StringType, Optional: true, Sensitive: true,
				},
				"files_wo": schema.MapAttribute{
					MarkdownDescription: "The same as `files`" + writeOnly, ElementType: types.StringType, Optional: true, Sensitive: true, WriteOnly: true,
				},
			},
		},
		"phone_home": schema.SingleNestedAttribute{
			MarkdownDescription: "Makes the apply wait until the booted server calls a URL that is unique to it, with GET or POST. " +
				"The server does not count as provisioned until then. With `user_data`, cloud-init makes the call automatically. " +
				"Otherwise, have a file in `seed` call `{{baremetal.phone_home_url}}`. Requires `boot` or `install`.",
			Optional:   true,
			Attributes: attributes{"timeout": durationAttribute("How long to wait for the server to call.", 30*time.Minute, time.Millisecond)},
		},
	}
}

func (m *phoneHomeModel) phoneHome() *store.PhoneHome {
	if m == nil {
		return nil
	}
	return &store.PhoneHome{Timeout: duration(m.Timeout)}
}

func phoneHomeOf(phoneHome *store.PhoneHome) *phoneHomeModel {
	if phoneHome == nil {
		return nil
	}
	return &phoneHomeModel{Timeout: durationOf(phoneHome.Timeout)}
}

// seedOf reads a configuration's seed, or nil. What is not known yet reads as empty.
func seedOf(config object) (*store.Seed, error) {
	if !config.mayHave("user_data", "user_data_wo", "seed") {
		return nil, nil
	}
	volume := openObject(config.fields["seed"])
	s := &store.Seed{Label: volume.text("label"), Files: map[string]string{}}
	if config.mayHave("user_data", "user_data_wo") {
		s.UserData = new(config.text("user_data") + config.text("user_data_wo"))
	}
	for _, files := range []tftypes.Value{volume.fields["files"], volume.fields["files_wo"]} {
		contents := object{fields: entries(files)}
		for name, value := range contents.fields {
			if _, twice := s.Files[name]; twice {
				return nil, fmt.Errorf("the file %.80q is in both `seed.files` and `seed.files_wo`. Keep one", name)
			}
			if !value.IsNull() {
				s.Files[name] = contents.text(name)
			}
		}
	}
	return s, nil
}

// validateSeed names no attribute in its errors, since Terraform would print that line of the configuration, with any secret in it.
func validateSeed(config object, diags *diag.Diagnostics) {
	const heading = "Invalid user data or seed"
	s, err := seedOf(config)
	boot := openObject(config.fields["boot"])
	switch {
	case err != nil:
	case config.has("user_data") && config.has("user_data_wo"):
		diags.AddError(heading, "`user_data` and `user_data_wo` cannot both be set. Remove one of them.")
	case !config.mayHave("boot", "install") && (config.has("user_data") || config.has("user_data_wo") || config.has("seed") || config.has("phone_home")):
		diags.AddError(invalidCombination, "`user_data`, `seed` and `phone_home` apply to a one-time boot, so they need `boot` or `install`.")
	case config.known("user_data", "user_data_wo", "seed", "phone_home") && config.fields["boot"].IsKnown() && boot.known("image"):
		err = seed.Check(s, boot.text("image"), config.has("phone_home"))
		if line := seed.BadYAML(s); line != "" {
			diags.AddWarning("The user data is not valid YAML", "It has a syntax error at or near "+line+". cloud-init would ignore all of it, and still phone home.")
		}
	default:
		err = seed.CheckKnown(s)
	}
	if err != nil {
		diags.AddError(heading, sentence(err.Error()))
	}
}
