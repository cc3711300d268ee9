package bmcsim

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	baseboardPath = systemsPath + "/GPU_Baseboard_0"
	escapedSuffix = "%231"
)

var (
	partPath    = regexp.MustCompile(`/(Processors|Memory|Drives|EthernetInterfaces)/[^/#]+$`)
	notANumbers = []string{"ReadingCelsius", "MaxSpeedMHz", "OperatingSpeedMhz", "SpeedMbps", "CapacityBytes"}
)

func (b *BMC) read(r *request) *reply {
	if t := b.tasks[r.path]; t != nil {
		return t.poll(r.path)
	}
	if r.path == baseboardPath && b.faults.BaseboardBusy {
		return b.unavailable()
	}
	path := r.path
	if b.faults.EscapedLinks && partPath.MatchString(path) {
		var escaped bool
		if path, escaped = strings.CutSuffix(path, escapedSuffix); !escaped {
			return notFound(r.path)
		}
	}
	body := b.view(path)
	if body == nil {
		if op := b.operationAt(path); op != nil {
			return notAllowed(r, op.method)
		}
		return notFound(r.path)
	}
	query := r.URL.Query()
	body, refusal := b.page(body, r.path, query)
	if refusal != nil {
		return refusal
	}
	if query.Has("$expand") && !b.faults.IgnoresExpand {
		if body, refusal = b.expand(body, query.Get("$expand")); refusal != nil {
			return refusal
		}
	}
	answer := &reply{status: http.StatusOK, body: b.applyValueFaults(body)}
	if etag := text(body, "@odata.etag"); etag != "" {
		answer.set("ETag", etag)
	}
	if s := b.slotAt(path); s != nil {
		answer.set("Allow", s.allow())
	}
	return answer
}

// view returns a resource with its live state, or nil if there is none.
func (b *BMC) view(path string) object { return b.withInventoryFaults(path, b.liveView(path)) }

func (b *BMC) liveView(path string) object {
	body, baseboard := b.stored(path), b.faults.BaseboardFirst || b.faults.BaseboardBusy
	switch {
	case path == "":
		return nil
	case path == "/redfish":
		return object{"v1": rootPath + "/"}
	case path == UpdateServicePath:
		return b.styled(path)
	case b.settingsFaults.NoRegistry && body["RegistryEntries"] != nil:
		return nil
	case isSessionPath(path):
		return b.sessionView(path)
	case path == rootPath && body != nil:
		if b.faults.NoExpand {
			body = without(body, "ProtocolFeaturesSupported", "ExpandQuery")
		} else if b.faults.IgnoresExpand {
			body = with(body, fullExpand(), "ProtocolFeaturesSupported", "ExpandQuery")
		}
		return with(body, link(b.sessionsPath()), "Links", "Sessions")
	case path == sessionServicePath && body != nil:
		return with(body, link(b.sessionsPath()), "Sessions")
	case path == systemsPath && baseboard:
		return withMembers(body, append([]any{link(baseboardPath)}, list(body, "Members")...))
	case path == baseboardPath && baseboard && !b.faults.BaseboardBusy:
		return resource(path, "ComputerSystem.v1_20_0", object{"SystemType": "Physical", "Model": "GPU Baseboard", "PowerState": string(On), "Status": healthy()})
	}
	for _, s := range b.systems {
		if b.stored(s.path) == nil {
			continue
		}
		switch path {
		case s.path:
			return b.withVendor(path, b.withMedia(path, s.view()))
		case s.settingsPath():
			return s.settingsView()
		case s.actionInfoPath():
			return s.actionInfoView()
		}
		if settings := s.biosView(path); settings != nil {
			return settings
		}
	}
	return b.withVendor(path, b.withMedia(path, body))
}

// page cuts a collection down to what $skip, $top and the page size leave.
func (b *BMC) page(body object, path string, query url.Values) (object, *reply) {
	members := list(body, "Members")
	size, nextLink := b.faults.PageSize, "Members@odata.nextLink"
	if b.faults.RepeatsLogLink && strings.HasSuffix(path, "/Entries") {
		return with(body, path+"?$skip=50", nextLink), nil
	}
	if b.faults.BareNextLink {
		size, nextLink = max(size, 1), "@odata.nextLink"
	}
	if members == nil || size <= 0 && !query.Has("$skip") && !query.Has("$top") {
		return body, nil
	}
	skip, skipErr := strconv.Atoi(cmp.Or(query.Get("$skip"), "0"))
	top, topErr := strconv.Atoi(cmp.Or(query.Get("$top"), strconv.Itoa(len(members))))
	if skipErr != nil || topErr != nil || skip < 0 || top < 0 {
		return nil, errorReply(http.StatusBadRequest, "QueryParameterValueTypeError", "$skip and $top must be whole numbers.")
	}
	members = members[min(skip, len(members)):]
	members = members[:min(top, len(members))]
	if size > 0 && len(members) > size {
		members = members[:size]
		next := fmt.Sprintf("%s?$skip=%d", path, skip+size)
		if query.Has("$top") {
			next += fmt.Sprintf("&$top=%d", top-size)
		}
		if query.Has("$expand") {
			next += "&$expand=" + url.QueryEscape(query.Get("$expand"))
		}
		body = with(body, next, nextLink)
	}
	return with(body, members, "Members"), nil
}

// applyValueFaults applies the faults that change values anywhere in a reply.
func (b *BMC) applyValueFaults(body object) object {
	if !b.faults.NotANumber && !b.faults.EscapedLinks {
		return body
	}
	return rewrite(body, "", func(key string, value any) any {
		switch {
		case b.faults.NotANumber && slices.Contains(notANumbers, key):
			return "N/A"
		case b.faults.EscapedLinks && key == odataID && partPath.MatchString(trimSlash(text(value))):
			return trimSlash(text(value)) + escapedSuffix
		}
		return value
	}).(object)
}
