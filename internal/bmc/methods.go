package bmc

import (
	"context"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// Methods is how a driver would control one machine, in its protocol's terms.
type Methods struct {
	// Power holds, for each action that is possible, what would be sent.
	Power map[PowerAction]string
	// Boot holds the target or the slot of each device in the Description.
	Boot map[hardware.BootDevice]string
	// SeedSlot says whether a seed fits, and Seed in which slot. A driver with no virtual media leaves both empty.
	SeedSlot hardware.SeedSlot
	Seed     string
	// Expand is the query that fetches a collection whole, if the BMC offers one.
	Expand string
	// Exceptions are those that apply to this machine.
	Exceptions []Exception
}

// Exception is a way in which one vendor's or model's BMC is treated differently, since its replies do not reveal the need.
type Exception struct {
	Name   string `json:"name"`
	Effect string `json:"effect"`
	// Source is where the behaviour was reported.
	Source string `json:"source"`
}

// Explainer is a driver that reports its Methods, and writes nothing to find them.
type Explainer interface {
	Explain(context.Context) (Methods, error)
}

// Explain reports how the driver would power and boot the machine.
func (c *Conn) Explain(ctx context.Context) (Methods, error) {
	explainer, ok := c.driver.(Explainer)
	if !ok {
		return Methods{}, c.unsupported("tell how it is driven")
	}
	return explainer.Explain(ctx)
}
