package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
)

const unknownConfiguration = "The provider's configuration is not known yet"

// fleetResource gives a resource the fleet, which is nil while the provider's configuration is unknown.
type fleetResource struct {
	fleet *fleet.Fleet
}

func (r *fleetResource) Configure(_ context.Context, req resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	r.fleet, _ = req.ProviderData.(*fleet.Fleet)
}

func (r *fleetResource) canRefresh(diags *diag.Diagnostics) bool {
	if r.fleet == nil {
		diags.AddWarning(unknownConfiguration, "This resource was not refreshed, so the plan is made from its last known state.")
	}
	return r.fleet != nil
}

// canDestroy is needed because a destroy creates nothing, so what was unknown in its plan can stay so.
func (r *fleetResource) canDestroy(diags *diag.Diagnostics) bool {
	if r.fleet == nil {
		diags.AddError(unknownConfiguration, "The provider block refers to something that does not exist, so this resource was left as it is. "+
			"Apply that first, with -target, or write its value in the provider block. Then destroy again.")
	}
	return r.fleet != nil
}

// warnOfUpgrade is for a plan that has been made: any change is a write, and the first write upgrades the store.
func (r *fleetResource) warnOfUpgrade(req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if warnings := r.fleet.UpgradeWarning(); warnings != nil && !resp.Plan.Raw.Equal(req.State.Raw) {
		warn(&resp.Diagnostics, warnings)
	}
}

// fleetDataSource is fleetResource for a data source.
type fleetDataSource struct {
	fleet *fleet.Fleet
}

func (d *fleetDataSource) Configure(_ context.Context, req datasource.ConfigureRequest, _ *datasource.ConfigureResponse) {
	d.fleet, _ = req.ProviderData.(*fleet.Fleet)
}

// begin reads the configuration into model, and reports whether the read can go on.
func (d *fleetDataSource) begin(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse, model any) bool {
	if d.fleet == nil {
		resp.Diagnostics.AddError(unknownConfiguration,
			"This data source cannot be read until the provider's configuration is known. Give it `depends_on` for the resources that the provider block refers to.")
		return false
	}
	resp.Diagnostics.Append(req.Config.Get(ctx, model)...)
	return !resp.Diagnostics.HasError()
}
