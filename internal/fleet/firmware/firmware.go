// Package firmware finds the components that a user names in a server's firmware inventory. It does no I/O.
//
// The names "bios" and "bmc" work for every vendor. Any other component is found by its ID, or else by its name, which
// several components may share. An update is refused if it could downgrade any of them.
package firmware

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/phrase"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/preflight"
)

// The components that have the same name on every server. Case is ignored.
const (
	BIOS = "bios"
	BMC  = "bmc"
)

// The inventory's names for them, for a BMC whose system or manager shows no version.
var (
	biosID = regexp.MustCompile(`(?i)^(host)?(bios|uefi)(_0|_active)?$`)
	bmcID  = regexp.MustCompile(`(?i)^(host|fw_)?bmc(_0|_active)?$`)
)

// Query returns the least that must be read to find the components.
func Query(components ...string) bmc.FirmwareQuery {
	var query bmc.FirmwareQuery
	for _, component := range components {
		switch strings.ToLower(component) {
		case BIOS:
			query.BIOS = true
		case BMC:
			query.BMC = true
		default:
			query.Inventory = true
		}
	}
	return query
}

// Find returns at least one component, or an error. The BIOS and the BMC have the versions that min_bios_version and
// min_bmc_version go by, and then no Link. Any other is found by its ID, or else by its name, which several may share.
func Find(installed bmc.Firmware, component string) ([]bmc.FirmwareComponent, error) {
	switch strings.ToLower(component) {
	case BIOS:
		return findMain(installed, BIOS, installed.BIOSVersion, biosID)
	case BMC:
		return findMain(installed, BMC, installed.BMCVersion, bmcID)
	}
	found := filter(installed, func(c bmc.FirmwareComponent) bool { return strings.EqualFold(c.ID, component) })
	if len(found) == 0 {
		found = filter(installed, func(c bmc.FirmwareComponent) bool { return strings.EqualFold(c.Name, component) })
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("this server has no firmware component %q.%s The baremetal_firmware data source lists them all", component, suggest(installed, component))
	}
	return found, nil
}

func findMain(installed bmc.Firmware, component, version string, id *regexp.Regexp) ([]bmc.FirmwareComponent, error) {
	if version != "" {
		return []bmc.FirmwareComponent{{ID: component, Name: strings.ToUpper(component), Version: version}}, nil
	}
	if found := filter(installed, func(c bmc.FirmwareComponent) bool { return id.MatchString(c.ID) }); len(found) > 0 {
		return found, nil
	}
	return nil, fmt.Errorf("this server shows no version for %q, so an update could not be verified. Name a component that the baremetal_firmware data source lists", component)
}

func filter(installed bmc.Firmware, keep func(bmc.FirmwareComponent) bool) []bmc.FirmwareComponent {
	return slices.DeleteFunc(slices.Clone(installed.Components), func(c bmc.FirmwareComponent) bool { return !keep(c) })
}

func suggest(installed bmc.Firmware, component string) string {
	names := []string{BIOS, BMC}
	for _, c := range installed.Components {
		names = append(names, c.ID, c.Name)
	}
	near := phrase.Nearest(component, names)
	if len(near) == 0 {
		return ""
	}
	for i, name := range near {
		near[i] = strconv.Quote(name)
	}
	return " Did you mean " + strings.Join(near, " or ") + "?"
}

// Oldest returns the oldest version among the components of a name. It fails if an update to a version could be a
// downgrade: a version cannot be read, or the image would also reach a component that is newer.
func Oldest(installed bmc.Firmware, component, version string, hasTargets bool) (string, error) {
	found, err := Find(installed, component)
	if err != nil {
		return "", err
	}
	oldest, newer := found[0], ""
	for _, c := range found {
		if _, err := preflight.ParseFirmware(c.Version); err != nil {
			return "", fmt.Errorf("the firmware component %q has the version %q, which cannot be compared, so an update might be a downgrade. Name another component", c.ID, c.Version)
		}
		if !preflight.MeetsFirmware(c.Version, oldest.Version) {
			oldest = c
		}
		if !preflight.MeetsFirmware(version, c.Version) {
			newer = c.ID
		}
	}
	if newer != "" && !hasTargets && !preflight.MeetsFirmware(oldest.Version, version) {
		return "", fmt.Errorf("the firmware component %q is newer than %s, and the image for %q would downgrade it. Name the older component by its ID, and set `targets`", newer, version, oldest.ID)
	}
	return oldest.Version, nil
}
