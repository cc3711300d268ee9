package redfish

import (
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// controller changes one system, for one Conn. Only its client is safe for concurrent use.
type controller struct {
	*client
	// systemLink is where the system answers, once that is known.
	systemLink string
	cached     snapshot
	// actionInfo lists the reset types, on a BMC that keeps them apart from the system.
	actionInfo object
	// overridePlace is where this BMC was seen to take the boot override.
	overridePlace overridePlace
	// etagSpelling counts the ways to spell an ETag that this BMC has refused.
	etagSpelling int
	// httpImage is the image of the next HTTP boot, or empty if DHCP names it.
	httpImage string
}

// newController returns a controller for the target's system. It does no I/O.
func newController(c *client, target bmc.Target) *controller {
	return &controller{client: c, systemLink: knownSystemLink(target)}
}

// profile returns what a later connection needs to go straight to the system.
func (c *controller) profile() hardware.Profile {
	return hardware.Profile{SystemPath: linkKey(c.systemLink), TrailingSlash: strings.HasSuffix(c.systemLink, "/"), Login: c.Login()}
}
