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
		MarkdownDescription: "Boots the server once from this device, when it is first powered on. " +
			"Adding it for a running server counts that as provisioned, and removing it reinstalls nothing.",
		Optional:   true,
		Validators: []validator.Object{objectRule(imageSuitsDevice), objectRule(timeoutHasWait)},
		Attributes: attributes{
			"device": schema.StringAttribute{
				MarkdownDescription: "`pxe`, `http` (UEFI HTTP boot) or `cd` (virtual media). A server that cannot boot that way is not taken.",
				Required:            true, Validators: oneOf(hardware.BootPXE, hardware.BootHTTP, hardware.BootCD),
			},
			"image": schema.StringAttribute{
				MarkdownDescription: "The URL to boot. It may have placeholders such as `{{baremetal.name}}`, or `{name}` for short. " +
					"`cd` needs it or `file`; without either, `http` boots what DHCP names. " +
					"Changing it reinstalls nothing. It is kept in state and the store, with any token in it.",
				Optional: true, Validators: stringValidators("Invalid image", checkImage),
			},
			"file": schema.StringAttribute{
				MarkdownDescription: "The path of a local image for `cd` or `http`, instead of `image`. The apply serves it until the boot is confirmed, " +
					"so it needs `ready_check`, `phone_home` or `wait_for_power_off`. Changing it reinstalls nothing.",
				Optional: true, Validators: append(notEmpty(), stringValidators("Invalid file", checkFile)...),
			},
			// These two have no default in the schema, which would show as a change in the plans of the first release's users.
			"wait_for_power_off": schema.BoolAttribute{
				MarkdownDescription: "For an installer that powers the server off when it is done: waits for that, ejects the image, and starts the server from its disk.",
				Optional:            true,
			},
			"timeout": schema.StringAttribute{
				MarkdownDescription: "How long `wait_for_power_off` waits. Defaults to `1h`.",
				CustomType:          timetypes.GoDurationType{}, Optional: true, Validators: durationOfAtLeast(time.Millisecond),
			},
			"revision": schema.StringAttribute{
				MarkdownDescription: "Any text. A server whose last one-time boot was for another revision is **reinstalled**: powered off and booted once more.",
				Optional:            true,
				Validators:          notEmpty(),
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
		return "file", "`image` and `file` both say what boots. Keep one."
	case boot.is("device", string(hardware.BootCD)) && boot.missing("image") && boot.missing("file"):
		return "image", "`device = \"cd\"` needs the URL of an ISO in `image`, or its local path in `file`."
	case boot.is("device", string(hardware.BootPXE)) && boot.given("file"):
		return "file", "With `device = \"pxe\"`, your DHCP server says what boots. Remove `file`, or use `cd` or `http`."
	case boot.is("device", string(hardware.BootPXE)) && boot.given("image"):
		return "image", "With `device = \"pxe\"`, your DHCP server says what boots. Remove `image`, or use `cd` or `http`."
	case boot.is("device", string(hardware.BootHTTP)) && boot.given("image") && scheme != "http" && scheme != "https":
		return "image", "`device = \"http\"` needs an http:// or https:// URL."
	}
	return "", ""
}

func timeoutHasWait(boot objectFields) (attribute, problem string) {
	if boot.given("timeout") && !boot["wait_for_power_off"].IsUnknown() && !boot.isTrue("wait_for_power_off") {
		return "timeout", "`timeout` limits only `wait_for_power_off = true`. `ready_check` and `phone_home` have their own."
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
