package bmcsim

import (
	"path"
	"slices"
	"strings"
)

// withQuirks gives a reply the untidiness that the captures of real BMCs show.
func (b *BMC) withQuirks(r *request, body object) object {
	faults := &b.faults
	if faults.NoBootOverride && body["Boot"] != nil {
		body = with(body, object{"BootOrder": array("Boot0001")}, "Boot")
	}
	if extra := b.quirkMembers(r.path); body["Members"] != nil && len(extra) > 0 && !r.URL.Query().Has("$skip") {
		body = with(body, slices.Concat(list(body, "Members"), extra), "Members")
	}
	if faults.AbsentParts {
		body = withEmptyBay(body)
	}
	if faults.SlashedLinks {
		body = rewriteTexts(body, func(key, value string) string {
			if (key == odataID || key == "target") && !strings.ContainsAny(value, "#?") {
				return trimSlash(value) + "/"
			}
			return value
		})
	}
	return body
}

func (b *BMC) quirkMembers(collection string) (extra []any) {
	faults, kind := &b.faults, path.Base(collection)
	if faults.DeadLinks && slices.Contains([]string{"Systems", "Processors", "Memory", "Storage", "EthernetInterfaces"}, kind) {
		extra = append(extra, link(collection+"/Removed"))
	}
	if faults.AbsentParts && (kind == "Processors" || kind == "Memory") {
		extra = append(extra, absentPart(collection+"/Spare"))
	}
	if kind != "EthernetInterfaces" {
		return extra
	}
	if mac := text(b.stored(nicPath(0)), "MACAddress"); faults.RepeatsMAC && mac != "" {
		extra = append(extra, object{odataID: collection + "/Again", "MACAddress": strings.ToLower(mac)})
	}
	if faults.MACNotAvailable {
		extra = append(extra, object{odataID: collection + "/Unknown", "MACAddress": "Not Available"})
	}
	return extra
}

// absentPart still tells of what was last fitted, so that only its state gives it away.
func absentPart(at string) object {
	return object{
		odataID: at, "Name": "Spare", "Model": "Removed", "TotalCores": 8, "CapacityMiB": 16 << 10, "CapacityBytes": 1 << 40,
		"Status": object{"State": "Absent", "Health": string(Critical)},
	}
}

// withEmptyBay adds one to a storage controller, or to each that a collection has inline.
func withEmptyBay(body object) object {
	if drives := list(body, "Drives"); drives != nil {
		return with(body, append(slices.Clone(drives), absentPart(text(body, odataID)+"/Drives/Spare")), "Drives")
	}
	members := slices.Clone(list(body, "Members"))
	if members == nil {
		return body
	}
	for i, member := range members {
		if inline, ok := member.(object); ok {
			members[i] = withEmptyBay(inline)
		}
	}
	return with(body, members, "Members")
}
