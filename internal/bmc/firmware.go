package bmc

import (
	"context"
	"io"
)

// FirmwareUpdater is a driver that lists firmware and updates it. bmclib's interfaces for that do
// not fit: they have no room for targets, OEM parameters or a URL.
type FirmwareUpdater interface {
	Firmware(context.Context, FirmwareQuery) (Firmware, error)
	UpdateMethods(context.Context) (UpdateMethods, error)
	UpdateFirmware(context.Context, FirmwareUpdate) (Task, error)
}

// FirmwareQuery says which versions to read. The requests are counted after a Status.
type FirmwareQuery struct {
	// BIOS costs no request, unless the system shows no version: then it implies Inventory.
	BIOS bool
	// BMC costs one request, and implies Inventory in the same way.
	BMC bool
	// Inventory costs three requests, and one more for each component where the BMC cannot expand a collection.
	Inventory bool
	// Links narrows the inventory to components that an earlier reading found, at one request each.
	// If one is gone, as on a Dell whose version changed, the whole inventory is read.
	Links []string
}

// Firmware is the versions that a query asked for. All its text is safe to print.
type Firmware struct {
	// BIOSVersion is the system's, and BMCVersion the manager's. Each is empty if the BMC does not tell.
	BIOSVersion, BMCVersion string
	// Components has what is installed, sorted by ID, without backup, staged or earlier copies.
	Components []FirmwareComponent
}

// FirmwareComponent is an entry of the firmware inventory.
type FirmwareComponent struct {
	// ID stays the same over updates: the version that a Dell puts in it is left out. Several components may share a Name.
	ID, Name, Version string
	// Link is its path, for a FirmwareQuery or as a target.
	Link string
}

// UpdateMethods is how a BMC takes firmware. The zero value is one that takes none.
type UpdateMethods struct {
	// Push says that it takes a multipart upload, and Pull that it fetches a URL with SimpleUpdate.
	Push, Pull bool
	// Protocols lists those that it pulls with, such as "HTTP". It is empty if the BMC does not tell.
	Protocols []string
	// MaxBytes is the size of the largest image, or zero if the BMC does not tell.
	MaxBytes int64
}

// FirmwareUpdate is one image to flash. It is pushed if it has a File, and otherwise pulled from the URL.
type FirmwareUpdate struct {
	// File is streamed, and FileName is its base name: some BMCs go by the extension.
	File     *io.SectionReader
	FileName string
	URL      string
	// Targets are Redfish paths. With none, the BMC applies the image wherever it fits.
	Targets []string
	// OEM is sent as the parameter Oem.
	OEM map[string]any
	// OnReset asks that the image wait for the machine's next start, if the BMC offers that. Set it for
	// all but the BMC's own firmware: without it, a Dell restarts the machine.
	OnReset bool
}

// Firmware reads versions. Asked for the inventory, it is Unsupported if the BMC has none.
func (c *Conn) Firmware(ctx context.Context, query FirmwareQuery) (Firmware, error) {
	driver, ok := c.driver.(FirmwareUpdater)
	if !ok {
		return Firmware{}, c.unsupported("read the firmware inventory")
	}
	return driver.Firmware(ctx, query)
}

// UpdateMethods reads how the BMC takes firmware.
func (c *Conn) UpdateMethods(ctx context.Context) (UpdateMethods, error) {
	driver, ok := c.driver.(FirmwareUpdater)
	if !ok {
		return UpdateMethods{}, c.unsupported("update firmware")
	}
	return driver.UpdateMethods(ctx)
}

// UpdateFirmware hands an image to the BMC, and does not wait for the flash. Only the version shows
// whether it worked: a task may vanish, or succeed and change nothing. After ReplyLost the flash may be
// under way, and the image was not sent again. After any other *Error it has not begun. ImageRefused
// means that the image is too large, or that the BMC cannot fetch it.
func (c *Conn) UpdateFirmware(ctx context.Context, update FirmwareUpdate) (Task, error) {
	driver, ok := c.driver.(FirmwareUpdater)
	if !ok {
		return Task{}, c.unsupported("update firmware")
	}
	return driver.UpdateFirmware(ctx, update)
}
