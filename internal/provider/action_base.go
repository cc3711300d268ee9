package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/action"
	actionschema "github.com/hashicorp/terraform-plugin-framework/action/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/power"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// machineAction is what the actions on one machine share.
type machineAction struct {
	fleet *fleet.Fleet
}

func (a *machineAction) Configure(_ context.Context, req action.ConfigureRequest, _ *action.ConfigureResponse) {
	a.fleet, _ = req.ProviderData.(*fleet.Fleet)
}

// begin reads the configuration into model, and reports whether the action can go on.
func (a *machineAction) begin(ctx context.Context, req action.InvokeRequest, resp *action.InvokeResponse, model any) bool {
	if a.fleet == nil {
		resp.Diagnostics.AddError(unknownConfiguration, "This action cannot run until the provider's configuration is known. "+
			"Apply the resources that the provider block refers to first.")
		return false
	}
	resp.Diagnostics.Append(req.Config.Get(ctx, model)...)
	return !resp.Diagnostics.HasError()
}

func progressTo(resp *action.InvokeResponse) power.Reporter {
	return func(message string) { resp.SendProgress(action.InvokeProgressEvent{Message: message}) }
}

type accessModel struct {
	subjectModel
	ClaimID types.String `tfsdk:"claim_id"`
}

func (m accessModel) access() power.Access {
	return power.Access{Subject: m.subject(), ClaimID: m.ClaimID.ValueString()}
}

// machineActionSchema has accessModel's attributes and these.
func machineActionSchema(description string, own attributes) actionschema.Schema {
	claimID := schema.StringAttribute{
		MarkdownDescription: "The `id` of the claim or pool that holds the server. Required if the server is held. Conflicts with `bmc`.",
		Optional:            true,
		Validators:          append(notEmpty(), stringvalidator.ConflictsWith(path.MatchRoot("bmc"))),
	}
	return actionSchema(description, mergeAttributes(subjectAttributes(false), own, attributes{"claim_id": claimID}))
}

// actionSchema drops the attributes' defaults, which an action has no plan to hold.
func actionSchema(description string, all attributes) actionschema.Schema {
	s := actionschema.Schema{MarkdownDescription: description, Attributes: map[string]actionschema.Attribute{}}
	for name, attribute := range all {
		if text, ok := attribute.(schema.StringAttribute); ok {
			text.Computed, text.Default = false, nil
			attribute = text
		}
		s.Attributes[name] = attribute
	}
	return s
}

func (m powerWaitsModel) waitsOrDefaults() store.PowerWaits {
	if m.PowerTimeout.IsNull() {
		m.PowerTimeout = durationOf(fleet.DefaultWaits.PowerTimeout)
	}
	if m.GracefulShutdownTimeout.IsNull() {
		m.GracefulShutdownTimeout = durationOf(fleet.DefaultWaits.GracefulShutdownTimeout)
	}
	return m.waits()
}
