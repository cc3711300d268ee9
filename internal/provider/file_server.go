package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fileserver"
)

type fileServerModel struct {
	Listen      types.String `tfsdk:"listen"`
	BMCAddress  types.String `tfsdk:"bmc_address"`
	HostAddress types.String `tfsdk:"host_address"`
	Scheme      types.String `tfsdk:"scheme"`
	CertPEM     types.String `tfsdk:"cert_pem"`
	KeyPEM      types.String `tfsdk:"key_pem"`
}

func fileServerAttribute() schema.Attribute {
	address := func(description string) schema.Attribute {
		return schema.StringAttribute{MarkdownDescription: description, Optional: true, Validators: stringValidators("Invalid address", fileserver.CheckAddress)}
	}
	return schema.SingleNestedAttribute{
		MarkdownDescription: "Settings for the provider's built-in web server. It runs only during an apply, to serve the agent, a `boot.file` or a seed volume, and to receive " +
			"`phone_home` calls. A plan never opens a port. See [Serving images and seeds](guides/serving-files.md).",
		Optional:   true,
		Validators: []validator.Object{objectRule(certificateIsUsable)},
		Attributes: map[string]schema.Attribute{
			"listen": schema.StringAttribute{
				MarkdownDescription: "The port or port range to listen on, with an optional host: for example `:8443`, `:8443-8450` or `10.20.0.5:8443`. " +
					"Defaults to a free port on each local address that is needed.",
				Optional: true, Validators: stringValidators("Invalid listen address", fileserver.CheckListen),
			},
			"bmc_address": address("The address that BMCs use to reach the web server, as `host` or `host:port`. Defaults to the local address that has a route to the BMC."),
			"host_address": address("The address that booted servers use to reach the web server, as `host` or `host:port`. " +
				"Defaults to the local address that has a route to the server's `host`, or to its BMC if `host` is not set."),
			"scheme": schema.StringAttribute{
				MarkdownDescription: "The protocol to serve files with: `https`, or `http` for BMCs that do not support HTTPS. Defaults to `https`. " +
					"Unless you set `cert_pem`, `phone_home` and UEFI HTTP boot use plain HTTP on the same port, because they cannot verify a generated certificate.",
				Optional: true, Validators: oneOf("https", "http"),
			},
			"cert_pem": schema.StringAttribute{MarkdownDescription: "The web server's PEM-encoded certificate, followed by its chain. Requires `key_pem`. " +
				"By default, the provider generates a certificate for each run.", Optional: true},
			"key_pem": schema.StringAttribute{MarkdownDescription: "The PEM-encoded private key for `cert_pem`.", Optional: true, Sensitive: true},
		},
	}
}

func certificateIsUsable(f objectFields) (attribute, problem string) {
	switch {
	case f.given("cert_pem") && f.missing("key_pem"), f.missing("cert_pem") && f.given("key_pem"):
		return "cert_pem", "`cert_pem` and `key_pem` must be used together. Set both, or neither."
	case f.given("cert_pem") && f.is("scheme", "http"):
		return "cert_pem", "With `scheme = \"http\"` no certificate is used. Remove the certificate or `scheme`."
	case f.given("cert_pem") && f.given("key_pem"):
		if err := fileserver.CheckCertificate(f.text("cert_pem"), f.text("key_pem")); err != nil {
			return "cert_pem", "The certificate and its key cannot be used: " + err.Error() + ". Give the contents of the PEM files, as file() returns them."
		}
	}
	return "", ""
}

func (m *fileServerModel) config() fileserver.Config {
	if m == nil {
		return fileserver.Config{}
	}
	return fileserver.Config{
		Listen: m.Listen.ValueString(), BMCAddress: m.BMCAddress.ValueString(), HostAddress: m.HostAddress.ValueString(),
		PlainHTTP: m.Scheme.ValueString() == "http", CertPEM: m.CertPEM.ValueString(), KeyPEM: m.KeyPEM.ValueString(),
	}
}
