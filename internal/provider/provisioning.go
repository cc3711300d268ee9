package provider

import "github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"

// provisioningModel is what a server's record says of its one-time boot.
type provisioningModel struct {
	Provisioned  *bool               `tfsdk:"provisioned"`
	BootRevision *string             `tfsdk:"boot_revision"`
	Progress     *lifecycle.Progress `tfsdk:"progress"`
}

var provisioningFields = []string{"provisioned", "boot_revision", "progress"}

func provisioningAttributes() attributes {
	return attributes{
		"provisioned":   computedBool("Whether the server has had its one-time boot under this claim, or was adopted. A boot with `boot.file`, a seed or `phone_home` counts only once it is confirmed."),
		"boot_revision": computedString("The `boot.revision` of its last one-time boot: empty if that had none, and null if there was no boot."),
		"progress": computedString("`settled`; `armed` if a one-time boot has been set up and has not started; `booting` if it has started and is not finished; " +
			"`failed` if it is known not to have worked, and will be repeated; `unconfirmed` if the apply that served its files ended before it was confirmed; " +
			"or `lost` if the store no longer gives the server to this claim."),
	}
}

func provisioningOf(p lifecycle.Provisioning) provisioningModel {
	return provisioningModel{Provisioned: new(p.Provisioned && !p.Unconfirmed), BootRevision: p.BootRevision, Progress: &p.Progress}
}

func (m provisioningModel) provisioning() lifecycle.Provisioning {
	provisioned, progress := orZero(m.Provisioned), orZero(m.Progress)
	return lifecycle.Provisioning{
		Provisioned: provisioned || progress.Started(), Unconfirmed: !provisioned && progress.Started(), BootRevision: m.BootRevision, Progress: progress,
	}
}
