package inspect

import (
	"maps"
	"regexp"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redact"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
)

// settingsPart is a kind of resource for BIOS settings, secure boot or firmware. A capture takes
// these from among much that is private, so it follows only the links that the driver does.
type settingsPart int

const (
	otherPart settingsPart = iota
	biosPart
	registriesPart
	registryFilePart
	registryPart
	updateServicePart
	inventoryPart
	leafPart
)

var (
	// registryFields leaves out help texts, and the current values that some registries repeat.
	registryFields = []string{"AttributeName", "Type", "ReadOnly", "Immutable", "WriteOnly", "Value", "LowerBound", "UpperBound", "MinLength", "MaxLength"}
	// switchValue is kept even where no registry says that it is one of an enumeration.
	switchValue = regexp.MustCompile(`(?i)^(|(en|dis)abled?|on|off|yes|no|auto|none)$`)
)

func (r *recorder) enqueueSettings(link string, doc resource.Object) {
	switch r.parts[resource.LinkKey(link)] {
	case otherPart:
		r.enqueuePart(biosPart, doc.Link("Bios"))
		r.enqueuePart(leafPart, doc.Link("SecureBoot"))
		r.enqueuePart(updateServicePart, doc.Link("UpdateService"))
		r.enqueuePart(registriesPart, doc.Link("Registries"))
	case biosPart:
		r.enqueuePart(biosPart, doc.Link("@Redfish.Settings", "SettingsObject"))
	case registriesPart:
		r.enqueuePart(registryFilePart, slices.DeleteFunc(doc.Links("Members"), func(link string) bool { return !biosRegistryName.MatchString(lastSegment(link)) })...)
	case registryFilePart:
		r.enqueuePart(registryPart, registryLocation(doc))
	case updateServicePart:
		r.enqueuePart(inventoryPart, doc.Link(inventoryKey(doc)))
		r.enqueuePart(leafPart, doc.Raw("Actions", "#UpdateService.SimpleUpdate", "@Redfish.ActionInfo"))
	case inventoryPart:
		r.enqueuePart(leafPart, doc.Links("Members")...)
	case registryPart, leafPart:
	}
}

func (r *recorder) enqueuePart(part settingsPart, links ...string) {
	for _, link := range links {
		if at, ok := r.ResolveLink(link); ok && !r.queued[resource.LinkKey(at.EscapedPath())] {
			path := resource.LinkKey(at.EscapedPath())
			r.queued[path], r.parts[path] = true, part
			r.queue = append(r.queue, at.EscapedPath())
		}
	}
}

// screenSettings keeps the names and types of BIOS attributes, but no free text: that may be anything.
func (r *recorder) screenSettings() {
	enumerated := map[string]bool{}
	for _, doc := range r.repliesOf(registryPart) {
		var entries []any
		for _, entry := range doc.List("RegistryEntries", "Attributes") {
			enumerated[entry.Raw("AttributeName")] = len(entry.List("Value")) > 0
			maps.DeleteFunc(entry, func(field string, _ any) bool { return !slices.Contains(registryFields, field) })
			entries = append(entries, map[string]any(entry))
		}
		doc["RegistryEntries"] = redact.Screened{"Attributes": entries, "Dependencies": doc.Value("RegistryEntries", "Dependencies")}
	}
	for _, doc := range r.repliesOf(biosPart) {
		if attributes := doc.Child("Attributes"); attributes != nil {
			screened := redact.Screened{}
			for name, value := range attributes {
				screened[name] = screenValue(name, value, enumerated[name])
			}
			doc["Attributes"] = screened
		}
	}
}

func screenValue(name string, value any, enumerated bool) any {
	switch value := value.(type) {
	case nil, bool, float64:
		return value
	case string:
		if value == "" || !bmc.IsSecretAttribute(name, value) && (enumerated || switchValue.MatchString(value)) {
			return value
		}
		return "redacted"
	}
	return map[string]any{}
}

func (r *recorder) repliesOf(part settingsPart) []resource.Object {
	var docs []resource.Object
	for path, found := range r.parts {
		if doc := resource.AsObject(r.replies[path]); found == part && doc != nil {
			docs = append(docs, doc)
		}
	}
	return docs
}
