package power

import (
	"context"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/host"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
)

// Identify switches a machine's locator light on or off. It changes neither the power nor the store.
func (c Controller) Identify(ctx context.Context, access Access, on bool, progress Reporter) error {
	h, _, err := c.open(ctx, &access, host.Writer{InMaintenanceToo: true, Warnings: &problem.Warnings{}})
	if err != nil {
		return err
	}
	defer h.Close(ctx)
	state := "off"
	if on {
		state = "on"
	}
	progress.report(h, "switching the locator light %s", state)
	// The light of another machine would send someone to pull the wrong one.
	if err := h.Poll(ctx); err != nil {
		return err
	}
	return h.WithBMC(func(conn host.BMC) error {
		evidence, err := conn.SetLocator(ctx, on)
		if err == nil {
			progress.report(h, "the locator light is %s (%s)", state, evidence)
		}
		return err
	})
}
