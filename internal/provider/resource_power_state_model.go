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

const claimIDDescription = "The `id` of the claim that holds the server. A held server needs it, and that claim must have `power = \"ignore\"`."

func powerStateSchema(ctx context.Context) schema.Schema {
	boot := bootAttribute()
	boot.MarkdownDescription += " It needs `claim_id`."
	boot.Validators = append(boot.Validators, objectvalidator.AlsoRequires(path.MatchRoot("claim_id")))
	check := readyCheckAttribute()
	check.MarkdownDescription += " It needs `server_name`."
	check.Validators = append(check.Validators, objectvalidator.AlsoRequires(path.MatchRoot("server_name")))
	return schema.Schema{
		MarkdownDescription: "Holds one machine's power state. With `claim_id` it can also boot a claimed server once, after other resources have prepared for it.",
		Attributes: mergeAttributes(subjectAttributes(true), powerWaitsAttributes(), observedAttributes(), provisioningAttributes(), attributes{
			"claim_id": schema.StringAttribute{
				MarkdownDescription: claimIDDescription,
				Optional:            true,
				Validators:          append(notEmpty(), stringvalidator.ConflictsWith(path.MatchRoot("bmc"))),
			},
			"power":       schema.StringAttribute{MarkdownDescription: "`on` or `off`.", Required: true, Validators: oneOf(store.PowerOn, store.PowerOff)},
			"boot":        boot,
			"ready_check": check,
			"on_destroy":  enumAttribute("`keep` or `power_off`.", destroyKeep, destroyPowerOff),
			"timeouts":    timeoutsAttribute(ctx),

			"id":          computedString("The server's name, or the BMC's address."),
			"store_id":    storeIDAttribute(),
			"claim_owner": computedString("Which of the claim's owners this resource acts for. Once the claim is imported elsewhere, it writes nothing more."),
			"revoked":     computedBool("Whether this resource has lost its right to the server, and so writes nothing more."),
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
