package bmc

import "context"

// DiskOverrider is a Booter that can make every boot start from the disk. Other tools leave such a standing
// override, and a one-time boot erases it.
type DiskOverrider interface {
	// DiskOverride returns the standing override in the driver's own notation, or "" if there is none.
	// Stores keep that text, so its meaning must not change.
	DiskOverride(context.Context) (string, error)
	// SetDiskOverride sets what DiskOverride returned, or the protocol's usual override for "". It works
	// in any power state, reads the change back, and writes nothing if that override is already set.
	SetDiskOverride(ctx context.Context, saved string) error
}

// DiskOverride returns the standing "boot from disk" override for SetDiskOverride, or "" if there is none.
func (c *Conn) DiskOverride(ctx context.Context) (string, error) {
	overrider, ok := c.driver.(DiskOverrider)
	if !ok {
		return "", nil
	}
	return overrider.DiskOverride(ctx)
}

// SetDiskOverride makes every later boot start from the disk. It replaces a one-time boot that
// is still pending, so the caller must know that the firmware has used that.
func (c *Conn) SetDiskOverride(ctx context.Context, saved string) error {
	overrider, ok := c.driver.(DiskOverrider)
	if !ok {
		return c.unsupported("set the boot override back to disk")
	}
	return overrider.SetDiskOverride(ctx, saved)
}
