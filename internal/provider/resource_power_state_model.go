package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework-validators/objectvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/power"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

type powerStateModel struct {
	subjectModel
	ClaimID    types.String     `tfsdk:"claim_id"`
	Power      types.String     `tfsdk:"power"`
	Boot       *bootModel       `tfsdk:"boot"`
	ReadyCheck *readyCheckModel `tfsdk:"ready_check"`
	OnDestroy  types.String     `tfsdk:"on_destroy"`
	Timeouts   timeouts.Value   `tfsdk:"timeouts"`
	powerWaitsModel

	ID         types.String `tfsdk:"id"`
	StoreID    types.String `tfsdk:"store_id"`
	ClaimOwner types.String `tfsdk:"claim_owner"`
	Revoked    types.Bool   `tfsdk:"revoked"`
	observedModel
	provisioningModel
}

const (
	destroyKeep     = "keep"
	destroyPowerOff = "power_off"
)

const claimIDDescription = "The `id` of the claim that holds the server. Required if the server is held, and that claim must have `power = \"ignore\"`. Conflicts with `bmc`."

func powerStateSchema(ctx context.Context) schema.Schema {
	boot := bootAttribute()
	boot.MarkdownDescription += " Requires `claim_id`."
	boot.Validators = append(boot.Validators, objectvalidator.AlsoRequires(path.MatchRoot("claim_id")))
	check := readyCheckAttribute()
	check.MarkdownDescription += " Requires `server_name`."
	check.Validators = append(check.Validators, objectvalidator.AlsoRequires(path.MatchRoot("server_name")))
	return schema.Schema{
		MarkdownDescription: "Keeps one server powered on or off. With `claim_id`, it can also perform the one-time boot of a claimed server, so that the boot can depend on other " +
			"resources, such as a DHCP entry.",
		Attributes: mergeAttributes(subjectAttributes(true), powerWaitsAttributes(), observedAttributes(), provisioningAttributes(), attributes{
			"claim_id": schema.StringAttribute{
				MarkdownDescription: claimIDDescription,
				Optional:            true,
				Validators:          append(notEmpty(), stringvalidator.ConflictsWith(path.MatchRoot("bmc"))),
			},
			"power":       schema.StringAttribute{MarkdownDescription: "The power state to maintain: `on` or `off`.", Required: true, Validators: oneOf(store.PowerOn, store.PowerOff)},
			"boot":        boot,
			"ready_check": check,
			"on_destroy":  enumAttribute("What to do with the server when this resource is destroyed: `keep` (leave its power as it is) or `power_off`.", destroyKeep, destroyPowerOff),
			"timeouts":    timeoutsAttribute(ctx),

			"id":       computedString("The value of `server_name`, or of `bmc.address` if `bmc` is set."),
			"store_id": storeIDAttribute(),
			"claim_owner": computedString("Identifies the owner of the claim that this resource acts for. " +
				"If another workspace imports the claim, this resource stops changing the server."),
			"revoked": computedBool("Whether this resource has lost access to the server, because the server or its claim has a new owner. " +
				"It then makes no further changes to the server."),
		}),
	}
}

func (m *powerStateModel) settings() power.Settings {
	return power.Settings{
		Access: power.Access{Subject: m.subject(), ClaimID: m.ClaimID.ValueString(), Grant: m.status().Grant},
		Power:  store.Power(m.Power.ValueString()), PowerWaits: m.waits(), Boot: m.Boot.boot(), ReadyCheck: m.ReadyCheck.readyCheck(),
	}
}

func (m *powerStateModel) powersOffOnDestroy() bool {
	return m.OnDestroy.ValueString() == destroyPowerOff
}

func (m *powerStateModel) status() power.Status {
	return power.Status{
		Grant:    power.Grant{StoreID: m.StoreID.ValueString(), Owner: m.ClaimOwner.ValueString()},
		Observed: m.observed(), Provisioning: m.provisioning(), Revoked: m.Revoked.ValueBool(),
	}
}

func (m *powerStateModel) fromAPI(status power.Status) {
	m.ID = m.ServerName
	if m.BMC != nil {
		m.ID = m.BMC.Address
	}
	m.StoreID, m.ClaimOwner, m.Revoked = optionalString(status.Grant.StoreID), optionalString(status.Grant.Owner), types.BoolValue(status.Revoked)
	if m.Power.IsNull() {
		m.Power = optionalString(power.SettingFor(status.Power))
	}
	m.observedModel, m.provisioningModel = observedOf(status.Observed), provisioningOf(status.Provisioning)
}
