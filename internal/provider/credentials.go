package provider

import (
	"errors"

	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
)

type credentialsModel struct {
	Username           types.String `tfsdk:"username"`
	Password           types.String `tfsdk:"password"`
	CACertPEM          types.String `tfsdk:"ca_cert_pem"`
	InsecureSkipVerify types.Bool   `tfsdk:"insecure_skip_verify"`
	TrustOnFirstUse    types.Bool   `tfsdk:"trust_on_first_use"`
	LegacyTLS          types.Bool   `tfsdk:"legacy_tls"`
	RequireTLS         types.Bool   `tfsdk:"require_tls"`
	AllowedAddresses   []string     `tfsdk:"allowed_addresses"`
}

func credentialsAttribute() schema.Attribute {
	return schema.MapNestedAttribute{
		MarkdownDescription: "Named sets of BMC credentials and TLS settings. A server uses the set called `default` unless its `bmc.credentials` names another. " +
			"Only the name of a set is saved in Terraform's state and in the store. Ephemeral values are supported.",
		Optional: true,
		NestedObject: schema.NestedAttributeObject{
			Validators: []validator.Object{notNull{}, objectRule(oneWayToTrust)},
			Attributes: map[string]schema.Attribute{
				"username": schema.StringAttribute{
					MarkdownDescription: "The user name of the BMC account. In the set `default`, it defaults to the `BAREMETAL_USERNAME` environment variable. " +
						"Other sets require it.",
					Optional: true,
				},
				"password": schema.StringAttribute{
					MarkdownDescription: "The password of the BMC account. In the set `default`, it defaults to the `BAREMETAL_PASSWORD` environment variable. " +
						"Other sets require it.",
					Optional:  true,
					Sensitive: true,
				},
				"ca_cert_pem": schema.StringAttribute{
					MarkdownDescription: "PEM-encoded certificates to verify BMCs against. Defaults to the system's certificate authorities. " +
						"Conflicts with `trust_on_first_use` and `insecure_skip_verify`.",
					Optional:   true,
					Validators: stringValidators("Invalid certificate", checkPEM),
				},
				"trust_on_first_use": schema.BoolAttribute{
					MarkdownDescription: "Whether to accept only the certificate that the BMC presented when its server was registered, or when the server's `revision` last " +
						"changed. Use this for self-signed certificates. Defaults to `false`.",
					Optional: true,
				},
				"legacy_tls": schema.BoolAttribute{
					MarkdownDescription: "Whether to also allow TLS 1.0 and 1.1, RSA key exchange, and CBC and 3DES ciphers, which old BMCs need. Defaults to `false`.",
					Optional:            true,
				},
				"require_tls": schema.BoolAttribute{
					MarkdownDescription: "Whether to refuse BMC addresses that do not use TLS: `redfish+http://`, `ipmi://`, `amt://` and `rpc+http://`. Defaults to `false`.",
					Optional:            true,
				},
				"allowed_addresses": schema.ListAttribute{
					MarkdownDescription: "The BMC addresses that these credentials may be sent to, as CIDR ranges, IP addresses, host names or `*.domain` patterns. " +
						"By default, any address is allowed.",
					Optional:    true,
					ElementType: types.StringType,
					Validators:  append(eachOf(stringValidators("Invalid allowed address", checkAllowedAddress)), listvalidator.SizeAtLeast(1)),
				},
				"insecure_skip_verify": schema.BoolAttribute{
					MarkdownDescription: "Whether to skip certificate verification. This is insecure, because anyone who can answer at the BMC's address receives the password. " +
						"Defaults to `false`.",
					Optional: true,
				},
			},
		},
	}
}

func checkPEM(text string) error {
	if _, err := bmc.ParseCABundle(text); err != nil {
		return errors.New(`it holds no PEM certificate. Give the file's text, as in file("bmc-ca.pem"), not its path`)
	}
	return nil
}

func checkAllowedAddress(text string) error {
	_, err := bmc.ParseAllowedAddress(text)
	return err
}

// allowList checks again what may have been unknown at validation: a list that came out empty would allow everything.
func allowList(entries []string, at path.Path, diags *diag.Diagnostics) (list bmc.AllowList) {
	if entries != nil && len(entries) == 0 {
		diags.AddAttributeError(at, "Invalid allowed address", "The list is empty. Add an entry, or leave it out to allow any address.")
	}
	for i, text := range entries {
		entry, err := bmc.ParseAllowedAddress(text)
		if err != nil {
			diags.AddAttributeError(at.AtListIndex(i), "Invalid allowed address", sentence(err.Error()))
		}
		list = append(list, entry)
	}
	return list
}

func oneWayToTrust(set objectFields) (attribute, problem string) {
	if set.given("ca_cert_pem") && set.isTrue("insecure_skip_verify") {
		return "insecure_skip_verify", "With `insecure_skip_verify`, `ca_cert_pem` would not be used. Keep one of them."
	}
	if set.isTrue("trust_on_first_use") && set.given("ca_cert_pem") {
		return "trust_on_first_use", "With `trust_on_first_use`, `ca_cert_pem` would not be used. Keep one of them."
	}
	if set.isTrue("trust_on_first_use") && set.isTrue("insecure_skip_verify") {
		return "insecure_skip_verify", "`insecure_skip_verify` accepts any certificate, and `trust_on_first_use` accepts only the pinned one. Keep one of them."
	}
	return "", ""
}

func credentialSets(models map[string]credentialsModel, diags *diag.Diagnostics) map[string]bmc.Credentials {
	sets := make(map[string]bmc.Credentials, len(models))
	for name, model := range models {
		set := bmc.Credentials{
			Username: model.Username.ValueString(), Password: model.Password.ValueString(),
			CACertPEM: model.CACertPEM.ValueString(), InsecureSkipVerify: model.InsecureSkipVerify.ValueBool(),
			TrustOnFirstUse: model.TrustOnFirstUse.ValueBool(), LegacyTLS: model.LegacyTLS.ValueBool(), RequireTLS: model.RequireTLS.ValueBool(),
			AllowedAddresses: allowList(model.AllowedAddresses, path.Root("credentials").AtMapKey(name).AtName("allowed_addresses"), diags),
		}
		if name != fleet.DefaultCredentials && (set.Username == "" || set.Password == "") {
			diags.AddAttributeError(path.Root("credentials").AtMapKey(name), "Incomplete BMC credentials",
				"The set "+name+" needs both `username` and `password`. Only the set `default` can take them from the environment.")
		}
		sets[name] = set
	}
	return sets
}
