package bmcsim

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
)

// AttributesPath is where a machine that its faults make a Dell has its manager's attributes.
const AttributesPath = ManagerPath + "/Oem/Dell/DellAttributes/iDRAC.Embedded.1"

const (
	firstBootKey = "ServerBoot.1.FirstBootDevice"
	bootOnceKey  = "ServerBoot.1.BootOnce"
	virtualCD    = "VCD-DVD"
	normalBoot   = "Normal"
)

var writableAttributes = map[string][]string{firstBootKey: {normalBoot, "PXE", "HDD", virtualCD}, bootOnceKey: {"Enabled", "Disabled"}}

// serverBoot is the boot override in a Dell's attributes. The zero value is none.
type serverBoot struct {
	device     string
	continuous bool
}

func (f *Faults) oldDell() bool { return f.CdNeedsAttributes || f.CdNeverVirtual }

func (f *Faults) dell() bool { return f.oldDell() || f.MediaDetached }

func (f *Faults) hasAttributes() bool { return f.dell() && !f.CdNeverVirtual }

// withVendor shows the make, model and firmware that the faults imply.
func (b *BMC) withVendor(at string, body object) object {
	faults := &b.faults
	switch {
	case at == AttributesPath && faults.hasAttributes():
		return b.attributesView()
	case at == SystemPath && faults.dell():
		return with(with(body, "Dell Inc.", "Manufacturer"), "PowerEdge R640", "Model")
	case at == SystemPath && faults.UsbCdIsPhysical:
		return with(with(body, "Supermicro", "Manufacturer"), "ARS-111GL-NHR", "Model")
	case at != ManagerPath || !faults.dell():
		return body
	}
	body = with(body, "14G Monolithic", "Model")
	if faults.oldDell() {
		body["FirmwareVersion"] = "5.10.50.00"
	}
	if faults.hasAttributes() {
		body = with(body, []any{link(AttributesPath)}, "Links", "Oem", "Dell", "DellAttributes")
	}
	return body
}

func (s *System) attributesView() object {
	attributes := object{firstBootKey: cmp.Or(s.serverBoot.device, normalBoot), bootOnceKey: "Enabled", "VirtualMedia.1.Attached": "AutoAttach"}
	if s.serverBoot.continuous {
		attributes[bootOnceKey] = "Disabled"
	}
	if s.bmc.faults.MediaDetached {
		attributes["VirtualMedia.1.Attached"] = "Detached"
	}
	return resource(AttributesPath, "DellAttributes.v1_0_0", object{"Attributes": attributes, "@odata.etag": s.reportedETag(AttributesPath)})
}

// checkAttributes returns what a PATCH of the attributes would do, or the reason to refuse it.
func (s *System) checkAttributes(r *request) (effect, *reply) {
	if refusal := s.checkETag(r); refusal != nil {
		return nil, refusal
	}
	change, _ := r.json["Attributes"].(object)
	if len(change) == 0 {
		return nil, errorReply(http.StatusBadRequest, "EmptyJSON", "The request sets no attribute.")
	}
	for _, name := range slices.Sorted(maps.Keys(change)) {
		if value := text(change, name); !slices.Contains(writableAttributes[name], value) {
			return nil, errorReply(http.StatusBadRequest, "PropertyValueNotInList", "The value %q is not allowed for %q.", value, name)
		}
	}
	if s.bmc.faults.DropsOverride {
		return nil, nil
	}
	return func() {
		s.serverBoot.device = cmp.Or(text(change, firstBootKey), s.serverBoot.device)
		if once := text(change, bootOnceKey); once != "" {
			s.serverBoot.continuous = once == "Disabled"
		}
		s.version++
	}, nil
}

// nextOverride returns what the next boot will follow. Virtual media in the attributes counts only if no override is set.
func (s *System) nextOverride() (next Override, byAttributes bool) {
	switch {
	case s.override.Armed() || s.serverBoot.device != virtualCD:
		return s.override, false
	case s.serverBoot.continuous:
		return Override{overrideContinuous, "Cd", s.override.Mode}, true
	}
	return Override{overrideOnce, "Cd", s.override.Mode}, true
}

// reachesVirtualCD reports whether an override's target means virtual media, and not the physical drive.
func (s *System) reachesVirtualCD(overrideTarget string) bool {
	switch faults := &s.bmc.faults; {
	case faults.oldDell():
		return false
	case faults.UsbCdIsPhysical && !faults.dell():
		return overrideTarget == "Cd"
	}
	return overrideTarget == "UsbCd" || !slices.Contains(texts(s.view(), "Boot", targetKey+allowable), "UsbCd")
}
