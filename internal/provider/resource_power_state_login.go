package provider

import (
	"context"
	"encoding/json"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
)

// loginKey keeps, in private state, the kind of login that worked at a BMC that has no record. An apply runs the
// provider twice, and with a wrong password each run would otherwise try both kinds, and lock the account.
const loginKey = "login"

type privateState interface {
	GetKey(ctx context.Context, key string) ([]byte, diag.Diagnostics)
	SetKey(ctx context.Context, key string, value []byte) diag.Diagnostics
}

type knownLogin struct {
	Address string `json:"address"`
	Login   string `json:"login"`
}

func rememberLogin(ctx context.Context, private privateState, endpoint fleet.Endpoint, login string) diag.Diagnostics {
	if login == "" {
		return nil
	}
	value, _ := json.Marshal(knownLogin{Address: endpoint.Address, Login: login}) // two strings always encode
	return private.SetKey(ctx, loginKey, value)
}

// withLogin adds what is remembered, if that is of the same address.
func withLogin(ctx context.Context, private privateState, settings fleet.PowerSettings) fleet.PowerSettings {
	var known knownLogin
	if value, _ := private.GetKey(ctx, loginKey); json.Unmarshal(value, &known) == nil && known.Address == settings.BMC.Address {
		settings.BMC.Login = known.Login
	}
	return settings
}
