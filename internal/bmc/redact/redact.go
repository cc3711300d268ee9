// Package redact removes secrets and identifiers from captured Redfish responses, so that users can share a capture.
//
// The simulator must still be able to replay the result. Each identifier, such as a serial number or an address, is
// therefore replaced by a random one of the same form, and by the same one wherever it appears.
package redact

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

const redacted = "redacted"

// Known is what is private about a BMC, whether or not its replies label it.
type Known struct {
	Host, Username string
	Secrets        []string
}

// Screened is an object from which the caller has taken all secrets and free text, such as BIOS attributes. Every
// property is kept whatever its name, and only identifiers and addresses in its texts are replaced.
type Screened map[string]any

// role is what a property's name says of its value.
type role int

const (
	plain role = iota
	secret
	userName
	identifier
	hostName
	location // of an image or a share
	message
	version
	keyword // a value that a client decides on
	link
)

// roles is tried in order, on a property's name. Dell's SKU is its service tag.
var roles = []struct {
	role  role
	names *regexp.Regexp
}{
	{link, regexp.MustCompile(`^(@odata\.id|@Redfish\.ActionInfo|target|DataSourceUri)$`)},
	{userName, regexp.MustCompile(`(?i)(user_?(name|id)?|login_?name|owner|createdby|originator)$`)},
	{secret, regexp.MustCompile(`(?i)passw|passphrase|secret|token|credential|communit|snmp|cert|licen[sc]|entitlement|key(s|string|value|id)?$|ssh|chap|ldap|kerberos|` +
		`account|session|contact|postal|placement|latitude|longitude|e-?mail|phone|diagnosticdata|additionaldata|^cper$|^attributes$`)},
	{keyword, regexp.MustCompile(`(?i)@odata\.(type|context)|AllowableValues$|(type|state|health|rollup|severity|protocol|mask|units|format)$|^BootSourceOverride`)},
	{version, regexp.MustCompile(`(?i)version|revision|firmware$|^(model|manufacturer)$|partnumber$`)},
	{identifier, regexp.MustCompile(`(?i)(serial_?(number|num|no)?|[ug]uid|(asset|service)_?tag|servicecode|mac_?(address(es)?)?|ww[pn]?n|wwid|durablename|` +
		`eui\d*|[in]qn|initiatorname|targetname|sasaddress|networkaddresses|uniqueid(entifier)?|ppid|ppin|identificationnumber|nodeid|^sku|duid|(chassis|port)id)$|(?-i:SN)$`)},
	{hostName, regexp.MustCompile(`(?i)(host_?name|fqdn|domain(name)?s?|dnsname|servers?|server_?name|systemname)$`)},
	{location, regexp.MustCompile(`(?i)(image(name)?|ur[il](string)?|share(name)?|bootfile(name)?)$`)},
	{message, regexp.MustCompile(`^(Message|MessageArgs|Description|Resolution)$`)},
}

// aboutAccounts finds the log messages that may name any user, in any wording.
var aboutAccounts = regexp.MustCompile(`(?i)\blog(ged|ging)?[ -]?(in|out|on|off)\b|\buser|account|session|password|authenticat|communit|licen[sc]e|certificate|token`)

type redactor struct {
	Known
	roles      map[string]role
	pseudonyms *pseudonyms
	addresses  map[string]string
	// public holds versions and model names, which stay although they look like addresses or serve as asset tags.
	public, private map[string]bool
	users           map[string]bool
	replies         map[string]any
}

// Replies returns a redacted copy of a map from paths to bodies. Stand-ins are random, so they cannot be traced back.
func Replies(replies map[string]any, known Known) map[string]any {
	r := &redactor{
		Known: known, replies: replies, roles: map[string]role{}, pseudonyms: newPseudonyms(), addresses: map[string]string{},
		public: map[string]bool{}, private: map[string]bool{}, users: map[string]bool{known.Username: true},
	}
	for _, learn := range []func(role, string){r.learnPublic, r.learn} {
		for _, body := range replies {
			r.visit(plain, body, learn)
		}
	}
	r.learn(hostName, known.Host)
	clean := make(map[string]any, len(replies))
	for _, path := range slices.Sorted(maps.Keys(replies)) {
		clean[r.text(link, path)] = r.value(plain, replies[path])
	}
	return clean
}

func (r *redactor) roleOf(name string) role {
	found, seen := r.roles[name]
	if !seen {
		for _, candidate := range roles {
			if candidate.names.MatchString(name) {
				found = candidate.role
				break
			}
		}
		r.roles[name] = found
	}
	return found
}

func (r *redactor) visit(as role, value any, each func(role, string)) {
	switch value := value.(type) {
	case map[string]any:
		for name, inner := range value {
			r.visit(r.roleOf(name), inner, each)
		}
	case Screened:
		for _, inner := range value {
			r.visit(plain, inner, each)
		}
	case []any:
		for _, item := range value {
			r.visit(as, item, each)
		}
	case string:
		each(as, strings.TrimSpace(value))
	}
}

func (r *redactor) value(as role, value any) any {
	switch value := value.(type) {
	case map[string]any:
		return r.object(value)
	case Screened:
		clean := make(map[string]any, len(value))
		for name, inner := range value {
			// Only a number is judged by its name, as a serial number may be one.
			as := plain
			if _, isNumber := inner.(float64); isNumber {
				as = r.roleOf(name)
			}
			clean[r.text(plain, name)] = r.value(as, screenedWithin(inner))
		}
		return clean
	case []any:
		clean := make([]any, len(value))
		for i, item := range value {
			clean[i] = r.value(as, item)
		}
		return clean
	case string:
		return r.text(as, value)
	case float64:
		if as == identifier {
			return 0
		}
	}
	return value
}

// screenedWithin marks the objects in a value of a Screened.
func screenedWithin(value any) any {
	switch value := value.(type) {
	case map[string]any:
		return Screened(value)
	case []any:
		marked := make([]any, len(value))
		for i, item := range value {
			marked[i] = screenedWithin(item)
		}
		return marked
	}
	return value
}

func (r *redactor) object(fields map[string]any) map[string]any {
	if text, _ := fields["Message"].(string); aboutAccounts.MatchString(text) {
		fields = maps.Clone(fields)
		maps.DeleteFunc(fields, func(name string, _ any) bool { return r.roleOf(name) == message || name == "Oem" })
		fields["Message"] = "(" + redacted + ")"
	}
	clean := make(map[string]any, len(fields))
	for name, value := range fields {
		as := r.roleOf(name)
		// The link to the sessions tells only where to log in.
		reference, _ := value.(map[string]any)
		_, screened := value.(Screened)
		if as != secret && as != userName || screened || name == "Sessions" && len(reference) == 1 && reference["@odata.id"] != nil {
			clean[r.text(keyword, name)] = r.value(as, value)
		}
	}
	return clean
}
