package control

import (
	"context"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
)

const opSetDisk = "set the boot override back to disk"

func alwaysBootsDisk(doc resource.Object) bool {
	return doc.Text("Boot", enabledKey) == continuous && doc.Text("Boot", targetKey) == diskTarget
}

// DiskOverride implements bmc.DiskOverrider. Its notation is the target.
func (c *Controller) DiskOverride(ctx context.Context) (string, error) {
	if set, err := c.overrideIs(ctx, alwaysBootsDisk); !set {
		return "", err
	}
	return diskTarget, nil
}

// SetDiskOverride implements bmc.DiskOverrider. Redfish has only one such override, so what was saved adds nothing.
func (c *Controller) SetDiskOverride(ctx context.Context, _ string) error {
	system, err := c.cachedSystem(ctx)
	if err != nil {
		return c.PublicError(ctx, err)
	}
	c.prepared.armed = false
	return c.editOverride(ctx, system.Doc, bootEdit{op: opSetDisk}, func(e *bootEdit) error {
		return e.apply(ctx, alwaysBootsDisk, e.changesTo(continuous, diskTarget)...)
	})
}
