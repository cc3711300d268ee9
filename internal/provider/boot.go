package provider

import (
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/hashicorp/terraform-plugin-framework-timetypes/timetypes"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/seed"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

type bootModel struct {
	Device          types.String         `tfsdk:"device"`
	Image           types.String         `tfsdk:"image"`
	File            types.String         `tfsdk:"file"`
	Revision        types.String         `tfsdk:"revision"`
	WaitForPowerOff types.Bool           `tfsdk:"wait_for_power_off"`
	Timeout         timetypes.GoDuration `tfsdk:"timeout"`
}

func bootAttribute() schema.SingleNestedAttribute {
	return schema.SingleNestedAttribute{
		MarkdownDescription: "Boots the server once from the network or from an ISO, typically to run an installer. " +
			"This happens the first time that the provider powers the server on, and again when `revision` changes. " +
			"If you add `boot` for a server that is already running, the server is marked as provisioned and is not rebooted. Removing `boot` does not reinstall the server.",
		Optional:   true,
		Validators: []validator.Object{objectRule(imageSuitsDevice), objectRule(timeoutHasWait)},
		Attributes: attributes{
			"device": schema.StringAttribute{
				MarkdownDescription: "The device to boot from: `pxe`, `http` (UEFI HTTP boot) or `cd` (virtual media). Servers that do not support the device are not chosen.",
				Required:            true, Validators: oneOf(hardware.BootPXE, hardware.BootHTTP, hardware.BootCD),
			},
			"image": schema.StringAttribute{
				MarkdownDescription: "The URL of the image to boot, for the devices `cd` and `http`. `cd` requires either `image` or `file`. " +
					"With neither, `http` boots the URL that your DHCP server provides. " +
					"The URL can contain placeholders such as `{{baremetal.name}}`, or `{name}` for short. Changing it does not reinstall the server. " +
					"The URL is saved in Terraform's state and in the store, including any token in it.",
				Optional: true, Validators: stringValidators("Invalid image", checkImage),
			},
			"file": schema.StringAttribute{
				MarkdownDescription: "The path of a local image to boot, for the devices `cd` and `http`. Conflicts with `image`. " +
					"The provider serves the file until the boot is confirmed, so this requires `ready_check`, `phone_home` or `wait_for_power_off`. " +
					"Changing it does not reinstall the server.",
				Optional: true, Validators: append(notEmpty(), stringValidators("Invalid file", checkFile)...),
			},
			// These two have no default in the schema, which would show as a change in the plans of the first release's users.
			"wait_for_power_off": schema.BoolAttribute{
				MarkdownDescription: "Whether to wait for the server to power itself off, as some installers do when they finish. " +
					"The provider then ejects the image and boots the server from its disk. Defaults to `false`.",
				Optional: true,
			},
			"timeout": schema.StringAttribute{
				MarkdownDescription: "How long to wait for the server to power itself off. Requires `wait_for_power_off = true`. Defaults to `1h`.",
				CustomType:          timetypes.GoDurationType{}, Optional: true, Validators: durationOfAtLeast(time.Millisecond),
			},
			"revision": schema.StringAttribute{
				MarkdownDescription: "An arbitrary string that identifies the installation. " +
					"Changing it **reinstalls** the server: if the server's last one-time boot was for a different revision, it is powered off and booted from `device` " +
					"again.",
				Optional:   true,
				Validators: notEmpty(),
			},
		},
	}
}

func checkImage(image string) error {
	if err := seed.CheckPlaceholders(image); err != nil {
		return err
	}
	image = seed.SampleURL(image)
	parsed, err := url.Parse(image)
	switch {
	case len(image) > 2048:
		return errors.New("the URL is longer than 2,048 characters")
	case strings.ContainsAny(image, "{}"):
		return errors.New("placeholders look like {{baremetal.name}} or {name}. Write other braces as %7B and %7D")
	case err != nil || parsed.Scheme == "" || parsed.Host == "" || strings.ContainsFunc(image, unicode.IsSpace):
		return errors.New("it is not a URL. Write it like https://images.example.com/os.iso, with %20 for a space. The BMC or the server fetches it, so a local path belongs in `file`")
	}
	return nil
}

func checkFile(file string) error {
	if strings.Contains(file, "://") {
		return errors.New("it is a URL, and `file` takes a local path. Put it in `image`")
	}
	return nil
}

func imageSuitsDevice(boot objectFields) (attribute, problem string) {
	scheme, _, _ := strings.Cut(strings.ToLower(boot.text("image")), ":")
	switch {
	case boot.given("image") && boot.given("file"):
		return "file", "`image` and `file` cannot both be set. Remove one of them."
	case boot.is("device", string(hardware.BootCD)) && boot.missing("image") && boot.missing("file"):
		return "image", "`device = \"cd\"` needs the URL of an ISO in `image`, or its local path in `file`."
	case boot.is("device", string(hardware.BootPXE)) && boot.given("file"):
		return "file", "With `device = \"pxe\"`, your DHCP server decides what boots. Remove `file`, or use `cd` or `http`."
	case boot.is("device", string(hardware.BootPXE)) && boot.given("image"):
		return "image", "With `device = \"pxe\"`, your DHCP server decides what boots. Remove `image`, or use `cd` or `http`."
	case boot.is("device", string(hardware.BootHTTP)) && boot.given("image") && scheme != "http" && scheme != "https":
		return "image", "`device = \"http\"` needs an http:// or https:// URL."
	}
	return "", ""
}

func timeoutHasWait(boot objectFields) (attribute, problem string) {
	if boot.given("timeout") && !boot["wait_for_power_off"].IsUnknown() && !boot.isTrue("wait_for_power_off") {
		return "timeout", "`timeout` only applies with `wait_for_power_off = true`. `ready_check` and `phone_home` have their own timeouts."
	}
	return "", ""
}

// validateServedBoot makes sure that something will show when served files are no longer needed.
func validateServedBoot(config object, diags *diag.Diagnostics) {
	boot := openObject(config.fields["boot"])
	served := boot.has("file") || config.has("boot") && slices.ContainsFunc([]string{"user_data", "user_data_wo", "seed"}, config.has)
	mayWait := boot.mayHave("wait_for_power_off") && !boot.fields["wait_for_power_off"].Equal(tftypes.NewValue(tftypes.Bool, false))
	if !served || mayWait || config.mayHave("ready_check", "phone_home") {
		return
	}
	ways := "`ready_check`"
	if _, isClaim := config.fields["phone_home"]; isClaim {
		ways += ", `phone_home`"
	}
	diags.AddError(invalidCombination, "The apply serves `boot.file` and seeds itself, so it must know when the server is done with them. "+
		"Add "+ways+" or `boot.wait_for_power_off`. A live system that keeps running from its ISO needs a URL in `boot.image`.")
}

// bootOf keeps the file of last, which the store does not have.
func bootOf(boot *store.Boot, last *bootModel) *bootModel {
	if boot == nil || boot.Installs() {
		return nil
	}
	m := &bootModel{Device: text(boot.Device), Image: optionalString(boot.Image), Revision: optionalString(boot.Revision)}
	if last != nil && boot.Image == "" && boot.Device != hardware.BootPXE {
		m.File = last.File
	}
	if boot.WaitForPowerOff {
		m.WaitForPowerOff = types.BoolValue(true)
	}
	if boot.Timeout != 0 {
		m.Timeout = durationOf(boot.Timeout)
	}
	return m
}

func (m *bootModel) boot() *store.Boot {
	if m == nil {
		return nil
	}
	return &store.Boot{
		Device: hardware.BootDevice(m.Device.ValueString()), Image: m.Image.ValueString(), File: m.File.ValueString(), Revision: m.Revision.ValueString(),
		WaitForPowerOff: m.WaitForPowerOff.ValueBool(), Timeout: duration(m.Timeout),
	}
}
