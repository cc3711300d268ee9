package redact

import (
	"net/netip"
	"regexp"
	"strings"
)

const hiddenHost = redacted + ".invalid"

var (
	urls   = regexp.MustCompile(`(?i)\b([a-z][a-z0-9+]*)://[^\s"'<>]+`)
	logins = regexp.MustCompile(`/(Accounts|Sessions)/[^/\s]+`)
	emails = regexp.MustCompile(`[\w.+-]+@[\w-]+(\.[\w-]+)*\.[a-z]{2,}\b`)
	ipv4   = regexp.MustCompile(`(?i)(version:? )?\d+(\.\d+){3,}`)
	ipv6   = regexp.MustCompile(`(?i)\b[0-9a-f]{1,4}(::?[0-9a-f]{1,4}){1,7}(::)?`)
	// hexIDs finds UUIDs, MACs and WWNs by their form.
	hexIDs = regexp.MustCompile(`(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b[0-9a-f]{2}((:[0-9a-f]{2}){5,}|(-[0-9a-f]{2}){5,})\b|` +
		`\b[0-9a-f]{4}((\.[0-9a-f]{4}){2}|(:[0-9a-f]{4}){3})\b|\b[0-9a-f]{12,}\b`)
	wwn          = regexp.MustCompile(`(?i)^[0-9a-f]{2}(:[0-9a-f]{2}){7}$`)
	namedSerials = regexp.MustCompile(`(?i)\b(?:serial(?: ?number| no\.?)?|s/?n|(?:service|asset) tag)[ :=#'"]+([\w-]*\d[\w-]*)`)
	domainNames  = regexp.MustCompile(`\b[a-z0-9-]+(\.[a-z0-9-]+)+\.[a-z]{2,}\b`)
	words        = regexp.MustCompile(`[\pL\pN]+([._-][\pL\pN]+)*`)
)

func (r *redactor) learnPublic(as role, text string) {
	if as == version {
		r.public[text] = true
	}
}

// learn notes the identifiers in a value, so that they are found wherever else they occur.
func (r *redactor) learn(as role, text string) {
	if _, err := netip.ParseAddr(text); err == nil && !wwn.MatchString(text) {
		r.private[text] = r.private[text] || as != version && as != message
		return
	}
	switch {
	case as == version, as == keyword, r.public[text]:
		return
	case as == userName:
		r.users[words.FindString(text)] = true
	case as == identifier:
		r.pseudonyms.learn(text)
	case as == hostName:
		r.pseudonyms.learnHost(text)
	case as == message:
		for _, found := range namedSerials.FindAllStringSubmatch(text, -1) {
			r.pseudonyms.learn(found[1])
		}
		for _, name := range domainNames.FindAllString(urls.ReplaceAllString(text, ""), -1) {
			r.pseudonyms.learnHost(name)
		}
	}
	if len(text) >= 12 {
		for _, id := range hexIDs.FindAllString(text, -1) {
			r.pseudonyms.learn(id)
		}
	}
}

func (r *redactor) text(as role, text string) string {
	if strings.Contains(text, "-----BEGIN ") {
		return redacted
	}
	if as == location && text != "" && !strings.HasPrefix(text, "/redfish/") && r.replies[text] == nil {
		if scheme := urls.FindStringSubmatch(text); scheme != nil {
			return scheme[1] + "://" + hiddenHost + "/"
		}
		return redacted
	}
	if as == keyword || as == version {
		return r.pseudonyms.replace(text, false)
	}
	if strings.Contains(text, "://") {
		text = urls.ReplaceAllString(text, "$1://"+hiddenHost+"/")
	}
	text = logins.ReplaceAllString(text, "/$1/"+redacted)
	if as != link {
		text = r.withoutLogins(as, text)
	}
	if strings.Count(text, ".") >= 3 {
		text = ipv4.ReplaceAllStringFunc(text, r.address)
	}
	if strings.Count(text, ":") >= 2 {
		text = ipv6.ReplaceAllStringFunc(text, r.address)
	}
	if as == identifier || as == hostName {
		if whole, ok := r.pseudonyms.replaceWhole(text); ok {
			return whole
		}
	}
	return r.pseudonyms.replace(text, true)
}

func (r *redactor) withoutLogins(as role, text string) string {
	for _, secret := range r.Secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, redacted)
		}
	}
	if strings.Contains(text, "@") {
		text = emails.ReplaceAllString(text, redacted+"@"+hiddenHost)
	}
	if as != message {
		return text // "root" is a PCIe port too.
	}
	return words.ReplaceAllStringFunc(text, func(word string) string {
		if r.users[word] {
			return redacted
		}
		return word
	})
}

// address returns a pseudonym from the ranges that are set aside for tests and documentation.
func (r *redactor) address(text string) string {
	address, err := netip.ParseAddr(text)
	if err != nil || wwn.MatchString(text) || r.public[text] && !r.private[text] ||
		address.IsUnspecified() || address.IsLoopback() || strings.HasPrefix(text, "255.") {
		return text
	}
	if r.addresses[address.String()] == "" {
		n := len(r.addresses) + 1
		high, middle, low := byte(n>>16), byte(n>>8), byte(n) //nolint:gosec // its bytes
		pseudonym := netip.AddrFrom4([4]byte{198, 18 + high, middle, low})
		if address.Is6() {
			pseudonym = netip.AddrFrom16([16]byte{0x20, 0x01, 0x0d, 0xb8, 13: high, middle, low})
		}
		r.addresses[address.String()] = pseudonym.String()
	}
	return r.addresses[address.String()]
}
