package provider

import (
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
)

// memberModel is one held server: a pool has a list of them, and a claim has one as its own attributes.
// Its fields are plain Go types, so that encodeWire can take it.
type memberModel struct {
	ServerName *string           `tfsdk:"server_name"`
	Host       *string           `tfsdk:"host"`
	Labels     map[string]string `tfsdk:"labels"`
	Metadata   map[string]string `tfsdk:"metadata"`
	Hardware   *hardwareModel    `tfsdk:"hardware"`
	Ready      *bool             `tfsdk:"ready"`
	observedModel
	provisioningModel
}

// The attributes of a member that change with its power, with a boot, and with another server.
var (
	poweredFields = slices.Concat(observedFields, []string{"ready"})
	bootedFields  = slices.Concat(poweredFields, provisioningFields)
	memberFields  = slices.Concat(bootedFields, []string{"server_name", "host", "labels", "metadata", "hardware"})
)

func memberAttributes() attributes {
	return merged(observedAttributes(), provisioningAttributes(), attributes{
		"server_name": computedString("The server's name."),
		"host":        computedString("The server's `host`."),
		"labels":      computedMap("The server's `labels`."),
		"metadata":    computedMap("The server's `metadata`."),
		"hardware":    hardwareAttribute(),
		"ready":       computedBool("Whether a live look found it reachable, on, not critical, and passing `ready_check`."),
	})
}

// memberOf keeps what was last known of a lost member, which the store no longer tells this claim.
func memberOf(member fleet.Member, last memberModel) memberModel {
	if member.Progress != fleet.ProgressLost || orZero(last.ServerName) != member.Name {
		last = memberModel{
			ServerName: &member.Name, Host: optionalString(member.Host).ValueStringPointer(),
			Labels: orEmpty(member.Labels), Metadata: orEmpty(member.Metadata), Hardware: hardwareOf(member.Hardware),
		}
	}
	last.Ready, last.observedModel, last.provisioningModel = &member.Ready, observedOf(member.Observed), provisioningOf(member.Provisioning)
	return last
}

func (m memberModel) member() fleet.Member {
	return fleet.Member{
		Name: orZero(m.ServerName), Host: orZero(m.Host), Labels: m.Labels, Metadata: m.Metadata, Hardware: m.Hardware.hardware(),
		Observed: m.observed(), Provisioning: m.provisioning(), Ready: orZero(m.Ready),
	}
}

// changedBy names the attributes of a member that an action may change.
func changedBy(action fleet.Action, member fleet.Provisioning) []string {
	switch {
	case action.NewServer():
		return memberFields
	case action == fleet.Stay || action == fleet.Vacant:
		return nil
	case (action == fleet.PowerOn || action == fleet.PowerOff) && member.Progress == fleet.ProgressSettled:
		return poweredFields
	}
	return bootedFields
}
