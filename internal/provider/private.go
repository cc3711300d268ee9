package provider

import (
	"context"
	"encoding/json"

	"github.com/hashicorp/terraform-plugin-framework/diag"
)

// privateState is the part of a resource's state that Terraform keeps for the provider, and shows to nobody.
type privateState interface {
	GetKey(ctx context.Context, key string) ([]byte, diag.Diagnostics)
	SetKey(ctx context.Context, key string, value []byte) diag.Diagnostics
}

// getPrivate leaves target as it is if the key is missing, as it is after an import and in an earlier release's state.
func getPrivate(ctx context.Context, private privateState, key string, target any) {
	value, _ := private.GetKey(ctx, key)
	_ = json.Unmarshal(value, target)
}

func setPrivate(ctx context.Context, private privateState, key string, value any, diags *diag.Diagnostics) {
	text, _ := json.Marshal(value) // plain data always encodes
	diags.Append(private.SetKey(ctx, key, text)...)
}
