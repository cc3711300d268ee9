package provider

import (
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// memberModel is one held server: a pool has a list of them, and a claim has one as its own attributes.
// Its fields are plain Go types, as protocol.Members requires.
type memberModel struct {
	ServerName *string           `tfsdk:"server_name"`
	Host       *string           `tfsdk:"host"`
	Labels     map[string]string `tfsdk:"labels"`
	Metadata   map[string]string `tfsdk:"metadata"`
	Hardware   *hardwareModel    `tfsdk:"hardware"`
	Ready      *bool             `tfsdk:"ready"`
	State      *store.State      `tfsdk:"state"`
	Drift      map[string]string `tfsdk:"drift"`
	observedModel
	provisioningModel
}

// The attributes of a member that change with its power, with a boot, and with another server.
var (
	poweredFields = slices.Concat(observedFields, []string{"ready"})
	bootedFields  = slices.Concat(poweredFields, provisioningFields, []string{"state"})
	memberFields  = slices.Concat(bootedFields, []string{"server_name", "host", "labels", "metadata", "hardware", "drift"})
)

func memberAttributes() attributes {
	return mergeAttributes(observedAttributes(), provisioningAttributes(), attributes{
		"server_name": computedString("The server's name."),
		"host":        computedString("The host name or IP address of the server's operating system, from the server's `host` argument."),
		"labels":      computedMap("The labels that the server was registered with."),
		"metadata":    computedMap("The metadata that the server was registered with."),
		"hardware":    hardwareAttribute(),
		"ready": computedBool("Whether the server was ready at the last refresh: its BMC was reachable, it was powered on, its health was not critical, and it passed " +
			"`ready_check`, if one is set."),
		"drift": computedMap("The items of `bios`, `secure_boot` and `firmware.updates` that differed from the configuration at the last refresh, with the values found on the " +
			"server. Null if none of these arguments is set, or if the values could not be read."),
		"state": computedString(stateDescription + " Null if `progress` is `lost`."),
	})
}

// memberOf keeps what was last known of a lost member, which the store no longer tells this claim.
func memberOf(member plan.Member, last memberModel) memberModel {
	if !member.Lost() || orZero(last.ServerName) != member.Name {
		last = memberModel{
			ServerName: &member.Name, Host: optionalString(member.Host).ValueStringPointer(),
			Labels: orEmpty(member.Labels), Metadata: orEmpty(member.Metadata), Hardware: hardwareOf(member.Hardware),
		}
	}
	last.Ready, last.observedModel, last.provisioningModel = &member.Ready, observedOf(member.Observed), provisioningOf(member.Provisioning)
	last.Drift = member.Drift
	if last.State = &member.State; member.Lost() {
		last.State = nil
	}
	return last
}

func (m memberModel) member() plan.Member {
	provisioning := m.provisioning()
	provisioning.State = orZero(m.State)
	return plan.Member{
		Name: orZero(m.ServerName), Host: orZero(m.Host), Labels: m.Labels, Metadata: m.Metadata, Hardware: m.Hardware.hardware(),
		Observed: m.observed(), Provisioning: provisioning, Ready: orZero(m.Ready), Drift: m.Drift,
	}
}

// changedBy names the attributes of a member that its due steps may change.
func changedBy(work lifecycle.Work) []string {
	switch {
	case work.Has(lifecycle.Provisions):
		return bootedFields
	case work.Empty():
		return nil
	}
	return poweredFields
}
