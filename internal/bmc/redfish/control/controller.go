// Package control changes one Redfish system: its power, boot override, virtual media, locator light, drives,
// BIOS settings, secure boot and firmware.
//
// A Controller finds the host among the BMC's systems and caches its latest read, so that a change
// costs few requests. Every write invalidates that cache. Each change sends the least that the
// schema asks for and adapts where the BMC objects. BMCs accept writes that they do not apply, so each
// is read back. The caller watches those that take time: power changes, erases, settings and updates.
package control

import (
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/client"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// Controller changes one system, for one Conn. Only its client is safe for concurrent use.
type Controller struct {
	*client.Client
	options hardware.Options
	// systemLink is where the system answers, once that is known.
	systemLink string
	cached     snapshot
	// actionInfo lists the reset types, on a BMC that keeps them apart from the system.
	actionInfo resource.Object
	// overrideLocation is where this BMC was seen to take the boot override.
	overrideLocation overrideLocation
	// etagSpelling counts the ways to spell an ETag that this BMC has refused.
	etagSpelling int
	// etagUseless says that this BMC refused every spelling, and took a write without one.
	etagUseless bool
	// manager is the system's BMC, once an exception has needed it.
	manager resource.Object
	// httpImage is the image of the next HTTP boot, or empty if DHCP names it.
	httpImage string
	prepared  preparedBoot
}

// New returns a controller for the target's system. It does no I/O.
func New(c *client.Client, target bmc.Target) *Controller {
	return &Controller{Client: c, options: target.Options, systemLink: knownSystemLink(target)}
}

// Profile returns what a later connection needs to go straight to the system.
func (c *Controller) Profile() hardware.Profile {
	return hardware.Profile{SystemPath: resource.LinkKey(c.systemLink), TrailingSlash: strings.HasSuffix(c.systemLink, "/"), Login: c.Login()}
}
