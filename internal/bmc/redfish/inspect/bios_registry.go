package inspect

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
)

var biosRegistryName = regexp.MustCompile(`(?i)^BiosAttributeRegistry`)

// BIOSRegistry reads the registry of a Bios resource. It is nil if the BMC serves none to this user.
func BIOSRegistry(ctx context.Context, r resource.Reader, bios resource.Object) (bmc.BIOSRegistry, error) {
	doc, err := readRegistry(resource.WithBudget(ctx), r, bios.Text("AttributeRegistry"))
	if errors.Is(err, resource.ErrNotFound) || isDenied(err) || bmc.FaultOf(err) == bmc.BadReply {
		return nil, nil
	}
	entries := doc.List("RegistryEntries", "Attributes")
	if len(entries) == 0 {
		return nil, err
	}
	registry := bmc.BIOSRegistry{}
	for _, entry := range entries {
		registry[entry.Raw("AttributeName")] = attributeOf(entry)
	}
	for _, dependency := range doc.List("RegistryEntries", "Dependencies") {
		rule := dependency.Child("Dependency")
		name := rule.Raw("MapToAttribute")
		attribute, listed := registry[name]
		if !listed || !slices.Contains([]string{"ReadOnly", "GrayOut", "Hidden"}, rule.Raw("MapToProperty")) {
			continue
		}
		for _, term := range rule.List("MapFrom") {
			if from := term.Raw("MapFromAttribute"); from != name && !slices.Contains(attribute.LockedBy, from) {
				attribute.LockedBy = append(attribute.LockedBy, from)
			}
		}
		registry[name] = attribute
	}
	return registry, nil
}

// readRegistry falls back on the only BIOS registry, since Bios may name another version of it, or none.
func readRegistry(ctx context.Context, r resource.Reader, name string) (resource.Object, error) {
	root, err := r.Root(ctx)
	if err != nil {
		return nil, err
	}
	links, err := resource.MemberLinks(ctx, r, root.Link("Registries"))
	if err != nil {
		return nil, err
	}
	found := slices.DeleteFunc(slices.Clone(links), func(link string) bool { return !strings.EqualFold(lastSegment(link), name) })
	if len(found) == 0 {
		found = slices.DeleteFunc(links, func(link string) bool { return !biosRegistryName.MatchString(lastSegment(link)) })
	}
	if len(found) != 1 {
		return nil, resource.ErrNotFound
	}
	file, err := r.Get(ctx, found[0])
	if err != nil {
		return nil, err
	}
	return r.Get(ctx, registryLocation(file))
}

// registryLocation prefers the English copy.
func registryLocation(file resource.Object) string {
	locations := file.List("Location")
	if len(locations) == 0 {
		return ""
	}
	english := slices.IndexFunc(locations, func(l resource.Object) bool { return strings.HasPrefix(l.Text("Language"), "en") })
	return locations[max(english, 0)].Raw("Uri")
}

func attributeOf(entry resource.Object) bmc.BIOSAttribute {
	attribute := bmc.BIOSAttribute{Password: entry.Text("Type") == "Password", ReadOnly: entry.Flag("ReadOnly") || entry.Flag("Immutable")}
	for _, choice := range entry.List("Value") {
		attribute.Choices = append(attribute.Choices, bmc.BIOSChoice{Name: choice.Raw("ValueName"), DisplayName: choice.Raw("ValueDisplayName")})
	}
	lower, upper := "LowerBound", "UpperBound"
	if entry.Text("Type") == "String" {
		lower, upper = "MinLength", "MaxLength"
	}
	if bound, ok := entry.Number(lower); ok {
		attribute.Min = &bound
	}
	// Some registries write zero for no bound.
	if bound, _ := entry.Number(upper); bound != 0 {
		attribute.Max = &bound
	}
	return attribute
}
