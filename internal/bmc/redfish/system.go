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
	defaultSystemsPath = "/redfish/v1/Systems"
	opSystem           = "read the system"
	opFindSystem       = "find the host system"
	maxListedSystems   = 32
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
func (d *driver) readSystem(ctx context.Context) (reply, error) {
	d.invalidateCache()
	read := d.readKnownSystem
	if d.systemLink == "" {
		read = d.findHost
	}
	system, err := read(ctx)
	if err != nil {
		return reply{}, err
	}
	if d.systemLink == "" || linkKey(d.systemLink) == linkKey(system.link) {
		d.systemLink = system.link
	}
	d.cached = snapshot{reply: system, readAt: time.Now()}
	return system, nil
}

// cachedSystem returns the latest read, unless there is none or it is in doubt.
func (d *driver) cachedSystem(ctx context.Context) (reply, error) {
	if d.cached.readAt.IsZero() {
		return d.readSystem(ctx)
	}
	return d.cached.reply, nil
}

func (d *driver) invalidateCache() { d.cached.readAt = time.Time{} }

func (d *driver) readKnownSystem(ctx context.Context) (reply, error) {
	system, err := d.read(ctx, opSystem, d.systemLink)
	if !errors.Is(err, errNotFound) {
		return system, err
	}
	advice := adviseRedfish
	if links, err := d.systemLinks(ctx); err == nil && len(links) > 0 {
		advice = "Set the address to one of its systems: " + d.addressesOf(links) + "."
	}
	return reply{}, markedError{d.newError(bmc.BadAddress, opSystem, "it has no system at "+bmc.CleanText(d.systemLink), advice), errNoSuchSystem}
}

func (d *driver) systemLinks(ctx context.Context) ([]string, error) {
	root, err := d.root(ctx)
	if err != nil {
		return nil, err
	}
	links, err := memberLinks(ctx, d.client, cmp.Or(root.link("Systems"), defaultSystemsPath))
	if errors.Is(err, errNotFound) {
		return nil, nil
	}
	return links, err
}

// findHost returns the one system that is a host. Any that cannot be read might be a second
// host, so that is an error; but a GPU baseboard, which often cannot, is read only as a last resort.
func (d *driver) findHost(ctx context.Context) (reply, error) {
	ctx = withBudget(ctx)
	links, err := d.systemLinks(ctx)
	if err != nil {
		return reply{}, err
	}
	likely := slices.DeleteFunc(slices.Clone(links), baseboardName.MatchString)
	hosts, err := d.bestHosts(ctx, likely)
	if err == nil && len(likely) < len(links) && (len(hosts) == 0 || hostScore(hosts[0].doc) < bootsAnOS) {
		hosts, err = d.bestHosts(ctx, links)
	}
	switch {
	case err != nil:
		return reply{}, err
	case len(hosts) == 0:
		return reply{}, d.newError(bmc.BadAddress, opFindSystem, "it lists no system", "Use the address of the server's own BMC, not that of its enclosure.")
	case len(hosts) == 1:
		return hosts[0], nil
	}
	links = nil
	for _, host := range hosts {
		links = append(links, host.link)
	}
	return reply{}, d.newError(bmc.BadAddress, opFindSystem, fmt.Sprintf("it manages %d systems", len(hosts)),
		"Set the address to one of them: "+d.addressesOf(links)+".")
}

func (d *driver) bestHosts(ctx context.Context, links []string) ([]reply, error) {
	systems, err := parallelMap(ctx, links, func(ctx context.Context, link string) (reply, error) {
		system, err := d.read(ctx, "read "+bmc.CleanText(link), link)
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

// How much a system looks like a host.
const (
	notAHost = iota
	hasPower
	bootsAnOS
)

func hostScore(system object) int {
	switch {
	case slices.Contains([]string{"DPU", "OS"}, system.text("SystemType")), !system.has("Actions", resetAction):
		return notAHost
	case system.has("Bios"), system.has("Boot"):
		return bootsAnOS
	}
	return hasPower
}

func (d *driver) addressesOf(links []string) string {
	var addresses []string
	for _, link := range links[:min(len(links), maxListedSystems)] {
		if at, ok := d.resolveLink(link); ok {
			addresses = append(addresses, d.target.Address.Endpoint()+bmc.CleanText(linkKey(at.EscapedPath())))
		}
	}
	if len(links) > maxListedSystems {
		addresses = append(addresses, fmt.Sprintf("and %d more", len(links)-maxListedSystems))
	}
	return strings.Join(addresses, ", ")
}
