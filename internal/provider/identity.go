package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// namedResource is a resource whose identity is its name in the store.
type namedResource struct{ fleetResource }

func (*namedResource) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	resp.IdentitySchema = identityschema.Schema{Attributes: map[string]identityschema.Attribute{
		"name": identityschema.StringAttribute{Description: "The `name` of the server, claim or pool in the store.", RequiredForImport: true},
	}}
}

// setIdentity copies a resource's name to its identity. Read and Update do so first: their request has no identity under
// Terraform before 1.12, or from state that one wrote, and the framework fails a reply without it, even for what is gone.
func setIdentity(identity *tfsdk.ResourceIdentity, state tftypes.Value) {
	named := openObject(identity.Raw)
	named.keep(openObject(state), "name")
	identity.Raw = named.value()
}

// importedName is what an import asks for, by `identity` or by `id`.
func importedName(req resource.ImportStateRequest) string {
	name := req.ID
	if !req.Identity.Raw.IsFullyNull() {
		_ = openObject(req.Identity.Raw).fields["name"].As(&name) // Terraform sends a known string
	}
	return name
}
