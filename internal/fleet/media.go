package fleet

import (
	"context"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// ImageFor puts a server's name into an image's URL. A DNS-style name needs no escaping there.
func ImageFor(image, serverName string) string {
	return strings.ReplaceAll(image, "{name}", serverName)
}

// cannotBoot returns why a server cannot do what boot asks, or nil.
func cannotBoot(server *store.Server, boot *store.Boot) *reason {
	switch {
	case boot == nil:
		return nil
	case !slices.Contains(server.Facts.BootDevices, boot.Device):
		return being("unable to boot from " + string(boot.Device))
	case boot.Device == hardware.BootHTTP && boot.Image != "" && !server.Facts.TakesHTTPImage:
		return being("unable to take an image's URL for an http boot")
	}
	return nil
}

// eject empties the drive, but only if the provider may have put an image in it.
func (m *machine) eject(ctx context.Context) error {
	if !m.server.Annotations.Media {
		return nil
	}
	m.fleet.logf(ctx, "%s: ejecting the image", m.server.Declared.Address)
	if err := m.ask(func(conn BMC) error { return conn.EjectMedia(ctx) }); err != nil {
		return err
	}
	return m.note(ctx, func(s *store.Server) { s.Annotations.Media = false })
}
