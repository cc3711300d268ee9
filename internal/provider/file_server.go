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
		MarkdownDescription: "The web server that an apply runs while it serves the agent, `boot.file` or a seed, or waits for `phone_home`. A plan opens no port.",
		Optional:            true,
		Validators:          []validator.Object{objectRule(certificateIsUsable)},
		Attributes: map[string]schema.Attribute{
			"listen": schema.StringAttribute{
				MarkdownDescription: "A port or a range of ports, with or without a host: `:8443`, `:8443-8450` or `10.20.0.5:8443`. " +
					"Defaults to a free port on each local address that is needed.",
				Optional: true, Validators: stringValidators("Invalid listen address", fileserver.CheckListen),
			},
			"bmc_address": address("How BMCs reach this machine: a host, or `host:port`. Defaults to the local address that reaches the BMC."),
			"host_address": address("How booted servers reach this machine: a host, or `host:port`. " +
				"Defaults to the local address that reaches the server's `host`, or its BMC if it has none."),
			"scheme": schema.StringAttribute{
				MarkdownDescription: "`https`, or `http` for BMCs that cannot use it. Defaults to `https`. " +
					"Without `cert_pem`, `phone_home` and an `http` boot use plain HTTP on the same port, since they could not verify the certificate.",
				Optional: true, Validators: oneOf("https", "http"),
			},
			"cert_pem": schema.StringAttribute{MarkdownDescription: "The certificate, followed by its chain. Defaults to one that is made for the run.", Optional: true},
			"key_pem":  schema.StringAttribute{MarkdownDescription: "The private key of `cert_pem`.", Optional: true, Sensitive: true},
		},
	}
}

func certificateIsUsable(f objectFields) (attribute, problem string) {
	switch {
	case f.given("cert_pem") && f.missing("key_pem"), f.missing("cert_pem") && f.given("key_pem"):
		return "cert_pem", "`cert_pem` and `key_pem` go together. Set both, or neither."
	case f.given("cert_pem") && f.is("scheme", "http"):
		return "cert_pem", "With `scheme = \"http\"` no certificate is used. Remove one or the other."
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
