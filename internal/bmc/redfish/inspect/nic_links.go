package inspect

import (
	"cmp"
	"context"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
)

// NICLinks reads the system's interfaces, and its adapters' ports only if those leave something open.
func NICLinks(ctx context.Context, r resource.Reader, system resource.Object) (map[string]bmc.NICLink, error) {
	ctx = resource.WithBudget(ctx)
	s, links := newInspector(r, system), map[string]bmc.NICLink{}
	interfaces, err := s.Collection(ctx, system, "EthernetInterfaces")
	if err != nil {
		return nil, err
	}
	addLinks(links, slices.DeleteFunc(withoutAbsent(interfaces), leadsToBMC))
	complete := len(links) > 0
	for _, link := range links {
		complete = complete && link.Up != nil && (!*link.Up || link.SpeedMbps != nil)
	}
	if complete {
		return links, nil
	}
	adapters, _, err := s.adapters(ctx)
	if err != nil {
		return links, ignoreDenied(err)
	}
	ports, err := resource.ParallelMap(ctx, adapters, func(ctx context.Context, adapter resource.Object) ([]resource.Object, error) {
		ports, err := s.Collection(ctx, adapter, "Ports")
		if err != nil || len(macsOf(ports)) > 0 {
			return ports, err
		}
		return s.Collection(ctx, adapter, "NetworkPorts")
	})
	addLinks(links, withoutAbsent(slices.Concat(ports...)))
	return links, ignoreDenied(err)
}

// addLinks fills in only what is not known yet.
func addLinks(links map[string]bmc.NICLink, ports []resource.Object) {
	for _, port := range ports {
		var up *bool
		switch port.Text("LinkStatus") {
		case "LinkUp", "Up":
			up = new(true)
		case "LinkDown", "NoLink", "Down":
			up = new(false)
		}
		mbps := cmp.Or(resource.Quantity(port, "SpeedMbps"), resource.Quantity(port, "CurrentLinkSpeedMbps"), 1000*resource.Quantity(port, "CurrentSpeedGbps"))
		for _, mac := range portMACs(port) {
			link := bmc.NICLink{Up: cmp.Or(links[mac].Up, up)}
			if link.Up == nil || *link.Up {
				link.SpeedMbps = cmp.Or(links[mac].SpeedMbps, roundedQuantity(mbps))
			}
			links[mac] = link
		}
	}
}
