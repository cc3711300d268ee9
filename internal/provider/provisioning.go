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
		"provisioned": computedBool("Whether the server has had its one-time boot or install under the current claim, or was adopted while running. " +
			"A boot that uses `boot.file`, a seed or `phone_home` counts only after it is confirmed."),
		"boot_revision": computedString("The `boot.revision` or `install.revision` that the server was last provisioned with. " +
			"Empty if no revision was set, and null if the server has had no one-time boot."),
		"progress": computedString("The status of the server's one-time boot: `settled` (none is in progress), `armed` (set up, but not started), `booting` (started, but not " +
			"finished), `failed` (known to have failed, and will be retried), `unconfirmed` (the apply that served its files ended before the boot was confirmed), or `lost` " +
			"(the store no longer assigns the server to this claim)."),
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
