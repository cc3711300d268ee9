package control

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
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/client"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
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
	client.Reply
	// readAt is zero once a write, or a failed read, has invalidated it.
	readAt time.Time
}

func knownSystemLink(target bmc.Target) string {
	path := cmp.Or(target.Address.SystemPath, target.Profile.SystemPath)
	if path != "" && path == target.Profile.SystemPath && target.Profile.TrailingSlash {
		return path + "/"
	}
	return path
}

// ReadSystem reads the host system, and finds it first if need be.
func (c *Controller) ReadSystem(ctx context.Context) (client.Reply, error) {
	c.invalidateCache()
	read := c.readKnownSystem
	if c.systemLink == "" {
		read = c.findHost
	}
	system, err := read(ctx)
	if err != nil {
		return client.Reply{}, err
	}
	if c.systemLink == "" || resource.LinkKey(c.systemLink) == resource.LinkKey(system.Link) {
		c.systemLink = system.Link
	}
	c.RecordSystem(system)
	c.cached = snapshot{Reply: system, readAt: time.Now()}
	return system, nil
}

// cachedSystem returns the latest read, unless there is none or it was invalidated.
func (c *Controller) cachedSystem(ctx context.Context) (client.Reply, error) {
	if c.cached.readAt.IsZero() {
		return c.ReadSystem(ctx)
	}
	return c.cached.Reply, nil
}

// LatestSystem is cachedSystem, for a reading that must cost few requests.
func (c *Controller) LatestSystem(ctx context.Context) (resource.Object, error) {
	system, err := c.cachedSystem(ctx)
	return system.Doc, err
}

func (c *Controller) invalidateCache() { c.cached.readAt = time.Time{} }

func (c *Controller) readKnownSystem(ctx context.Context) (client.Reply, error) {
	system, err := c.Read(ctx, opSystem, c.systemLink)
	if !errors.Is(err, resource.ErrNotFound) {
		return system, err
	}
	message := "it has no system at " + bmc.CleanText(c.systemLink)
	links, _ := resource.SystemLinks(ctx, c.Client) // They only improve the error.
	// A BMC that is starting may list nothing, only its GPU baseboard, or a system that does not answer yet.
	moved := slices.ContainsFunc(links, func(link string) bool { return !baseboardName.MatchString(link) }) &&
		!slices.ContainsFunc(links, func(link string) bool { return resource.LinkKey(link) == resource.LinkKey(c.systemLink) })
	err = c.NotFoundError(opSystem, message)
	if moved || len(links) > 0 && !bmc.IsTemporary(err) {
		err = c.NewError(bmc.BadAddress, opSystem, message, "Set the address to one of its systems: "+c.addressesOf(links)+".")
	}
	return client.Reply{}, resource.Mark(err, errNoSuchSystem)
}

// findHost returns the one system that is a host. Any that cannot be read might be a second
// host, so that is an error; but a GPU baseboard, which often cannot, is read only as a last resort.
func (c *Controller) findHost(ctx context.Context) (client.Reply, error) {
	ctx = resource.WithBudget(ctx)
	links, err := resource.SystemLinks(ctx, c.Client)
	if err != nil {
		return client.Reply{}, err
	}
	likely := slices.DeleteFunc(slices.Clone(links), baseboardName.MatchString)
	hosts, err := c.bestHosts(ctx, likely)
	if err == nil && len(likely) < len(links) && (len(hosts) == 0 || resource.HostScore(hosts[0].Doc) < resource.BootsAnOS) {
		hosts, err = c.bestHosts(ctx, links)
	}
	switch {
	case err != nil:
		return client.Reply{}, err
	case len(hosts) == 0:
		return client.Reply{}, c.NewError(bmc.BadAddress, opFindSystem, "it lists no system", "Use the address of the server's own BMC, not that of its enclosure.")
	case len(hosts) == 1:
		return hosts[0], nil
	}
	links = nil
	for _, host := range hosts {
		links = append(links, host.Link)
	}
	return client.Reply{}, c.NewError(bmc.BadAddress, opFindSystem, fmt.Sprintf("it manages %d systems", len(hosts)),
		"Set the address to one of them: "+c.addressesOf(links)+".")
}

func (c *Controller) bestHosts(ctx context.Context, links []string) ([]client.Reply, error) {
	systems, err := resource.ParallelMap(ctx, links, func(ctx context.Context, link string) (client.Reply, error) {
		system, err := c.Read(ctx, "read "+bmc.CleanText(link), link)
		if errors.Is(err, resource.ErrNotFound) && !errors.Is(err, resource.ErrForeignLink) {
			return client.Reply{}, nil
		}
		return system, err
	})
	best := resource.NotAHost
	for _, system := range systems {
		best = max(best, resource.HostScore(system.Doc))
	}
	return slices.DeleteFunc(systems, func(system client.Reply) bool { return system.Doc == nil || resource.HostScore(system.Doc) < best }), err
}

func (c *Controller) addressesOf(links []string) string {
	var addresses []string
	for _, link := range links[:min(len(links), maxListedSystems)] {
		if at, ok := c.ResolveLink(link); ok {
			addresses = append(addresses, c.Address().Endpoint()+bmc.CleanText(resource.LinkKey(at.EscapedPath())))
		}
	}
	if len(links) > maxListedSystems {
		addresses = append(addresses, fmt.Sprintf("and %d more", len(links)-maxListedSystems))
	}
	return strings.Join(addresses, ", ")
}

// Discover reads what every walk through the BMC's resources starts from.
func (c *Controller) Discover(ctx context.Context) (resource.Object, error) {
	if _, err := c.Root(ctx); err != nil {
		return nil, err
	}
	system, err := c.ReadSystem(ctx)
	if errors.Is(err, errNoSuchSystem) && c.Address().SystemPath == "" {
		// Some BMCs name the system after its serial number, so a repair moves it.
		c.systemLink = ""
		system, err = c.ReadSystem(ctx)
	}
	return system.Doc, err
}
