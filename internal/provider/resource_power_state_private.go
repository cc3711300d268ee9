package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/power"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

const (
	// loginKey keeps the kind of login that worked at a BMC that has no record. An apply runs the provider
	// twice, and with a wrong password each run would otherwise try both kinds, and lock the account.
	loginKey      = "login"
	lastHolderKey = "last_holder"
)

type knownLogin struct {
	Address string `json:"address"`
	Login   string `json:"login"`
}

// withPrivate returns the model's settings and status, with what its private state adds to them.
func (m *powerStateModel) withPrivate(ctx context.Context, private privateState) (power.Settings, power.Status) {
	settings, status := m.settings(), m.status()
	var known knownLogin
	if getPrivate(ctx, private, loginKey, &known); known.Address == settings.BMC.Address {
		settings.BMC.Login = known.Login
	}
	getPrivate(ctx, private, lastHolderKey, &status.Grant.LastHolder)
	getPrivate(ctx, private, store.CheckpointKey, &status.Grant.Checkpoint)
	settings.Grant = status.Grant
	return settings, status
}

func (m *powerStateModel) savePrivate(ctx context.Context, private privateState, status power.Status, diags *diag.Diagnostics) {
	if status.Login != "" {
		setPrivate(ctx, private, loginKey, knownLogin{Address: m.BMC.endpoint().Address, Login: status.Login}, diags)
	}
	if m.BMC == nil {
		setPrivate(ctx, private, lastHolderKey, status.Grant.LastHolder, diags)
		setPrivate(ctx, private, store.CheckpointKey, status.Grant.Checkpoint, diags)
	}
}
