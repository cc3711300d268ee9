package redfish

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// reply is the BMC's answer, of any status.
type reply struct {
	status int
	header http.Header
	link   string // where it came from, after redirects
	doc    object // nil unless the body is a JSON object
	// webPage says that the body is HTML.
	webPage bool
}

func (r reply) ok() bool { return r.status/100 == 2 }

func (r reply) notFound() bool {
	switch r.status {
	case http.StatusNotFound, http.StatusGone, http.StatusMethodNotAllowed, http.StatusNotImplemented:
		return true
	}
	return false
}

func (r reply) deniesAccess() bool {
	return r.status == http.StatusUnauthorized || r.status == http.StatusForbidden
}

func (r reply) offersBasic() bool {
	return strings.Contains(strings.ToLower(strings.Join(r.header.Values("WWW-Authenticate"), " ")), "basic")
}

// mentions reports whether an error's IDs or texts hold any of the phrases.
func (r reply) mentions(phrases ...string) bool {
	text := r.doc.raw("error", "code") + " " + messagesOf(r.doc)
	for _, entry := range messageEntries(r.doc) {
		text += " " + entry.raw("MessageId")
	}
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

func (r reply) rejects(name string) bool {
	return r.status == http.StatusBadRequest && r.mentions(name)
}

func (r reply) needsLicense() bool {
	return !r.ok() && !isBusy(r.status) && (r.mentions(".License") || matchesOutsideURLs(licenseWord, messagesOf(r.doc)))
}

func (r reply) needsFreshETag() bool {
	return r.status == http.StatusPreconditionFailed || r.status == http.StatusPreconditionRequired
}

// isTemporary reports a refusal that lasts only while the machine tests itself, or the BMC is busy.
func (r reply) isTemporary() bool {
	return isBusy(r.status) || r.status/100 == 4 && r.mentions("SystemPOST", "during POST", "in POST", "ResourceInUse", "TemporarilyUnavailable")
}

var licenseWord = regexp.MustCompile(`(?i)licen[sc]`)
