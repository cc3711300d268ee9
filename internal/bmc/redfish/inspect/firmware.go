package inspect

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
)

var (
	// notInUse finds Dell's other copies by their ID, and other vendors' by their ID or name.
	notInUse    = regexp.MustCompile(`^(Current|Previous|Available)-|(?i:(^|[_ ])(backup|golden|staging|redundant|recovery)($|[_ ]))`)
	noVersion   = regexp.MustCompile(`(?i)^(|not present|undefined|n/?a|unknown)$`)
	dellVersion = regexp.MustCompile(`^Installed-.*?__`)
)

// FirmwareInventory lists what an update service has installed. It is nil if it has no inventory.
func FirmwareInventory(ctx context.Context, r resource.Reader, service resource.Object) ([]bmc.FirmwareComponent, error) {
	entries, err := resource.NewWalker(r, service).Collection(resource.WithBudget(ctx), service, inventoryKey(service))
	if entries == nil {
		return nil, err
	}
	return componentsOf(entries), err
}

func inventoryKey(service resource.Object) string {
	if service.Has("FirmwareInventory") {
		return "FirmwareInventory"
	}
	return "SoftwareInventory"
}

// FirmwareAt reads the components at the links. It is nil if one is gone.
func FirmwareAt(ctx context.Context, r resource.Reader, links []string) ([]bmc.FirmwareComponent, error) {
	var references []resource.Object
	for _, link := range links {
		references = append(references, resource.Object{"@odata.id": link})
	}
	entries, err := resource.Resolve(ctx, r, references)
	if components := componentsOf(entries); err == nil && len(components) == len(resource.Distinct(references)) {
		return components, nil
	}
	return nil, err
}

func componentsOf(entries []resource.Object) []bmc.FirmwareComponent {
	components := []bmc.FirmwareComponent{}
	for _, entry := range entries {
		id, name, version := cmp.Or(entry.Text("Id"), bmc.CleanText(lastSegment(entry.Link()))), entry.Text("Name"), entry.Text("Version")
		if !notInUse.MatchString(id) && !notInUse.MatchString(name) && !noVersion.MatchString(version) && !isAbsent(entry) {
			components = append(components, bmc.FirmwareComponent{ID: dellVersion.ReplaceAllString(id, ""), Name: name, Version: version, Link: entry.Text("@odata.id")})
		}
	}
	slices.SortStableFunc(components, func(a, b bmc.FirmwareComponent) int { return strings.Compare(a.ID, b.ID) })
	return components
}
