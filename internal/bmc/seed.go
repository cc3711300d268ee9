package bmc

import (
	"context"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// SeedExtension ends the URL of every seed. In a slot that also takes CDs, only that tells a seed from a CD.
const SeedExtension = ".img"

// Seeder is a driver that puts a seed in a second virtual media slot.
type Seeder interface {
	SeedSlot(context.Context) (hardware.SeedSlot, error)
	InsertSeed(ctx context.Context, url string) error
	EjectSeed(context.Context) error
}

// SeedSlot reads whether the BMC can hold a seed. It is never SeedSlotUnknown, unless it fails.
func (c *Conn) SeedSlot(ctx context.Context) (hardware.SeedSlot, error) {
	seeder, ok := c.driver.(Seeder)
	if !ok {
		return hardware.SeedSlotNone, nil
	}
	return seeder.SeedSlot(ctx)
}

// InsertSeed replaces whatever is in the seed slot, and reads back both it and the CD, so it comes after
// InsertMedia. It is Refused unless the machine is off, and Unsupported if the BMC cannot hold both.
// No error has the URL's path.
func (c *Conn) InsertSeed(ctx context.Context, url string) error {
	const op = "insert the seed"
	seeder, ok := c.driver.(Seeder)
	if !ok {
		return c.unsupported(op)
	}
	if !strings.HasSuffix(url, SeedExtension) {
		return &Error{
			Fault: ImageRefused, Address: c.address.String(), Op: op,
			Message: "its URL does not end in " + SeedExtension, Advice: "Report this as a bug in the provider.",
		}
	}
	return seeder.InsertSeed(ctx, url)
}

// EjectSeed empties the seed slot in any power state, unless a CD is in it. It writes nothing if there is no seed.
func (c *Conn) EjectSeed(ctx context.Context) error {
	seeder, ok := c.driver.(Seeder)
	if !ok {
		return nil
	}
	return seeder.EjectSeed(ctx)
}
