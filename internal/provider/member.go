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
		"host":        computedString("The server's `host`."),
		"labels":      computedMap("The server's `labels`."),
		"metadata":    computedMap("The server's `metadata`."),
		"hardware":    hardwareAttribute(),
		"ready":       computedBool("Whether it was reachable, on, not critical, and passing `ready_check` at the last refresh."),
		"drift": computedMap("The parts of `bios`, `secure_boot` and `firmware.updates` that had another value at the last refresh, with that value. " +
			"It is null if none is set, or if they could not be read."),
		"state": computedString(stateDescription + " It is null for a member that is `lost`."),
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
