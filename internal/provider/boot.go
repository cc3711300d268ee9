package provider

import (
	"errors"
	"net/url"
	"strings"
	"unicode"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

type bootModel struct {
	Device   types.String `tfsdk:"device"`
	Image    types.String `tfsdk:"image"`
	Revision types.String `tfsdk:"revision"`
}

func bootAttribute() schema.SingleNestedAttribute {
	return schema.SingleNestedAttribute{
		MarkdownDescription: "Boots the server once from this device, when it is first powered on. " +
			"Adding it for a running server counts that as provisioned, and removing it reinstalls nothing.",
		Optional:   true,
		Validators: []validator.Object{objectRule(imageSuitsDevice)},
		Attributes: attributes{
			"device": schema.StringAttribute{
				MarkdownDescription: "`pxe`, `http` (UEFI HTTP boot) or `cd` (virtual media). A server that cannot boot that way is not taken.",
				Required:            true, Validators: oneOf(hardware.BootPXE, hardware.BootHTTP, hardware.BootCD),
			},
			"image": schema.StringAttribute{
				MarkdownDescription: "The URL to boot, in which `{name}` stands for the server's name. `cd` needs it; without it, `http` boots what DHCP names. " +
					"Changing it reinstalls nothing. It is kept in state and the store, with any token in it.",
				Optional: true, Validators: stringValidators("Invalid image", checkImage),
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
	image = fleet.ImageFor(image, "name")
	parsed, err := url.Parse(image)
	switch {
	case len(image) > 2048:
		return errors.New("the URL is longer than 2,048 characters")
	case strings.ContainsAny(image, "{}"):
		return errors.New("the only placeholder is {name}. Write other braces as %7B and %7D")
	case err != nil || parsed.Scheme == "" || parsed.Host == "" || strings.ContainsFunc(image, unicode.IsSpace):
		return errors.New("it is not a URL. Write it like https://images.example.com/os.iso, with %20 for a space. The BMC or the server fetches it, so a local file will not do")
	}
	return nil
}

func imageSuitsDevice(boot objectFields) (attribute, problem string) {
	image, _ := boot["image"].(types.String)
	scheme, _, _ := strings.Cut(strings.ToLower(image.ValueString()), ":")
	switch {
	case boot.is("device", string(hardware.BootCD)) && boot.missing("image"):
		return "image", "`device = \"cd\"` needs the URL of an ISO in `image`."
	case boot.is("device", string(hardware.BootPXE)) && boot.given("image"):
		return "image", "With `device = \"pxe\"`, your DHCP server says what boots. Remove `image`, or use `cd` or `http`."
	case boot.is("device", string(hardware.BootHTTP)) && boot.given("image") && scheme != "http" && scheme != "https":
		return "image", "`device = \"http\"` needs an http:// or https:// URL."
	}
	return "", ""
}

func bootOf(boot *store.Boot) *bootModel {
	if boot == nil {
		return nil
	}
	return &bootModel{Device: text(boot.Device), Image: optionalString(boot.Image), Revision: optionalString(boot.Revision)}
}

func (m *bootModel) boot() *store.Boot {
	if m == nil {
		return nil
	}
	return &store.Boot{Device: hardware.BootDevice(m.Device.ValueString()), Image: m.Image.ValueString(), Revision: m.Revision.ValueString()}
}
