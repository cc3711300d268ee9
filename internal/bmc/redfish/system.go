package redfish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

const (
	opSystem         = "read the system"
	opFindSystem     = "find the host system"
	maxListedSystems = 32
)

var (
	errNoSuchSystem = errors.New("the BMC has no such system")
	baseboardName   = regexp.MustCompile(`(?i)baseboard|hgx|gpu`)
)

// snapshot is a resource as it was last read.
type snapshot struct {
	reply
	// readAt is zero once a write, or a failed read, has put it in doubt.
	readAt time.Time
}

func knownSystemLink(target bmc.Target) string {
	path := cmp.Or(target.Address.SystemPath, target.Profile.SystemPath)
	if path != "" && path == target.Profile.SystemPath && target.Profile.TrailingSlash {
		return path + "/"
	}
	return path
}

// readSystem reads the host system, and finds it first if need be.
func (c *controller) readSystem(ctx context.Context) (reply, error) {
	c.invalidateCache()
	read := c.readKnownSystem
	if c.systemLink == "" {
		read = c.findHost
	}
	system, err := read(ctx)
	if err != nil {
		return reply{}, err
	}
	if c.systemLink == "" || linkKey(c.systemLink) == linkKey(system.link) {
		c.systemLink = system.link
	}
	c.cached = snapshot{reply: system, readAt: time.Now()}
	return system, nil
}

// cachedSystem returns the latest read, unless there is none or it is in doubt.
func (c *controller) cachedSystem(ctx context.Context) (reply, error) {
	if c.cached.readAt.IsZero() {
		return c.readSystem(ctx)
	}
	return c.cached.reply, nil
}

func (c *controller) invalidateCache() { c.cached.readAt = time.Time{} }

func (c *controller) readKnownSystem(ctx context.Context) (reply, error) {
	system, err := c.read(ctx, opSystem, c.systemLink)
	if !errors.Is(err, errNotFound) {
		return system, err
	}
	advice := adviseRedfish
	if links, err := systemLinks(ctx, c.client); err == nil && len(links) > 0 {
		advice = "Set the address to one of its systems: " + c.addressesOf(links) + "."
	}
	return reply{}, mark(c.newError(bmc.BadAddress, opSystem, "it has no system at "+bmc.CleanText(c.systemLink), advice), errNoSuchSystem)
}

// findHost returns the one system that is a host. Any that cannot be read might be a second
// host, so that is an error; but a GPU baseboard, which often cannot, is read only as a last resort.
func (c *controller) findHost(ctx context.Context) (reply, error) {
	ctx = withBudget(ctx)
	links, err := systemLinks(ctx, c.client)
	if err != nil {
		return reply{}, err
	}
	likely := slices.DeleteFunc(slices.Clone(links), baseboardName.MatchString)
	hosts, err := c.bestHosts(ctx, likely)
	if err == nil && len(likely) < len(links) && (len(hosts) == 0 || hostScore(hosts[0].doc) < bootsAnOS) {
		hosts, err = c.bestHosts(ctx, links)
	}
	switch {
	case err != nil:
		return reply{}, err
	case len(hosts) == 0:
		return reply{}, c.newError(bmc.BadAddress, opFindSystem, "it lists no system", "Use the address of the server's own BMC, not that of its enclosure.")
	case len(hosts) == 1:
		return hosts[0], nil
	}
	links = nil
	for _, host := range hosts {
		links = append(links, host.link)
	}
	return reply{}, c.newError(bmc.BadAddress, opFindSystem, fmt.Sprintf("it manages %d systems", len(hosts)),
		"Set the address to one of them: "+c.addressesOf(links)+".")
}

func (c *controller) bestHosts(ctx context.Context, links []string) ([]reply, error) {
	systems, err := parallelMap(ctx, links, func(ctx context.Context, link string) (reply, error) {
		system, err := c.read(ctx, "read "+bmc.CleanText(link), link)
		if errors.Is(err, errNotFound) && !errors.Is(err, errForeignLink) {
			return reply{}, nil
		}
		return system, err
	})
	best := notAHost
	for _, system := range systems {
		best = max(best, hostScore(system.doc))
	}
	return slices.DeleteFunc(systems, func(system reply) bool { return system.doc == nil || hostScore(system.doc) < best }), err
}

func (c *controller) addressesOf(links []string) string {
	var addresses []string
	for _, link := range links[:min(len(links), maxListedSystems)] {
		if at, ok := c.resolveLink(link); ok {
			addresses = append(addresses, c.address().Endpoint()+bmc.CleanText(linkKey(at.EscapedPath())))
		}
	}
	if len(links) > maxListedSystems {
		addresses = append(addresses, fmt.Sprintf("and %d more", len(links)-maxListedSystems))
	}
	return strings.Join(addresses, ", ")
}

// discover reads what every walk through the BMC's resources starts from.
func (c *controller) discover(ctx context.Context) (object, error) {
	if _, err := c.root(ctx); err != nil {
		return nil, err
	}
	system, err := c.readSystem(ctx)
	if errors.Is(err, errNoSuchSystem) && c.address().SystemPath == "" {
		// Some BMCs name the system after its serial number, so a repair moves it.
		c.systemLink = ""
		system, err = c.readSystem(ctx)
	}
	return system.doc, err
}
