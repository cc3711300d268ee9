package bmc

import (
	"context"

	bmclib "github.com/bmc-toolbox/bmclib/v2/bmc"
)

// Factory makes the driver for one Conn, without I/O.
type Factory func(Target, *Transport) Driver

// Driver is the least that a protocol does. The other roles are found by type
// assertion, and a Conn reports a missing one as Unsupported.
type Driver interface {
	bmclib.Provider
	bmclib.PowerSetter
	bmclib.Closer
	Status(context.Context) (Status, error)
}

// Describer is a driver that reads the inventory.
type Describer interface {
	Describe(context.Context) (Description, error)
}

// HealthReader is a driver that reads health in detail.
type HealthReader interface {
	Health(context.Context) (Report, error)
}

// Booter is a driver that sets a one-time boot. It takes a BootDevice's name, or NoOverride.
type Booter interface {
	bmclib.BootDeviceSetter
	BootPending(context.Context) (bool, error)
}

// ImageBooter is a Booter that also boots from an image. An empty URL ejects the media.
type ImageBooter interface {
	bmclib.VirtualMediaSetter
	// UseHTTPImage names the image of the next HTTP boot that is set, without I/O.
	// bmclib's call for the boot device has no room for it.
	UseHTTPImage(image string)
}

// Locator is a driver that switches the locator light.
type Locator interface {
	SetLocator(ctx context.Context, on bool) (evidence string, err error)
}

// MediaCD is bmclib's name for the kind of virtual media that boot images are.
const MediaCD = "CD"

// NoOverride is bmclib's name for the boot device that clears an override.
const NoOverride = string(bmclib.BootDeviceTypeNone)
