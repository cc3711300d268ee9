package client

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
)

// Reply is the BMC's answer, of any status.
type Reply struct {
	Status int
	Header http.Header
	Link   string          // where it came from, after redirects
	Doc    resource.Object // nil unless the body is a JSON object
	// webPage says that the body is HTML.
	webPage bool
	// empty says that there is no body, and that none was lost.
	empty bool
	// plainText is the body of a failure that is neither JSON nor HTML.
	plainText string
	// conn is the connection that it came on, if that stayed open.
	conn bmc.ConnID
}

func (r Reply) ok() bool { return r.Status/100 == 2 }

// NotFound reports a status by which BMCs say that they have no such resource.
func (r Reply) NotFound() bool {
	switch r.Status {
	case http.StatusNotFound, http.StatusGone, http.StatusMethodNotAllowed, http.StatusNotImplemented:
		return true
	}
	return false
}

func (r Reply) deniesAccess() bool {
	return r.Status == http.StatusUnauthorized || r.Status == http.StatusForbidden
}

func (r Reply) offersBasic() bool {
	return strings.Contains(strings.ToLower(strings.Join(r.Header.Values("WWW-Authenticate"), " ")), "basic")
}

// errorText joins an error's IDs and texts, for matching.
func (r Reply) errorText() string {
	text := r.Doc.Raw("error", "code") + " " + r.explanation()
	for _, entry := range messageEntries(r.Doc) {
		text += " " + entry.Raw("MessageId") + " " + strings.Join(entry.Texts("RelatedProperties"), " ")
	}
	return text
}

func (r Reply) mentions(phrases ...string) bool {
	text := r.errorText()
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

// Rejects reports a bad request whose error names the given property or message.
func (r Reply) Rejects(name string) bool {
	return r.Status == http.StatusBadRequest && r.mentions(name)
}

// Missing returns the words of a refusal that says that the request lacks something. One of them may be its name.
func (r Reply) Missing() []string {
	text := anyURL.ReplaceAllString(r.errorText(), "")
	if r.Status != http.StatusBadRequest && r.Status != http.StatusUnprocessableEntity || !missingWords.MatchString(text) {
		return nil
	}
	return strings.FieldsFunc(text, func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) })
}

func (r Reply) needsNewPassword() bool {
	return r.Status == http.StatusForbidden && newPasswordWords.MatchString(r.errorText())
}

// NeedsLicense reports a refusal for lack of a license.
func (r Reply) NeedsLicense() bool {
	return !r.ok() && !isBusy(r.Status) && (r.mentions(".License") || MatchesOutsideURLs(licenseWord, r.explanation()))
}

// NeedsFreshETag reports that If-Match was missing or did not match.
func (r Reply) NeedsFreshETag() bool {
	return r.Status == http.StatusPreconditionFailed || r.Status == http.StatusPreconditionRequired
}

// IsTemporary reports a refusal that lasts only while the machine tests itself, or the BMC is busy.
func (r Reply) IsTemporary() bool {
	if isBusy(r.Status) || r.Status == http.StatusLocked {
		return true
	}
	// A gateway's 502 or 504 says nothing of what the BMC did.
	refusal := r.Status/100 == 4 && !r.deniesAccess() && !r.NeedsFreshETag() || r.Status == http.StatusInternalServerError
	return refusal && MatchesOutsideURLs(temporaryWords, r.errorText())
}

var (
	licenseWord      = regexp.MustCompile(`(?i)licen[sc]`)
	missingWords     = regexp.MustCompile(`(?i)missing|require|\bneed|mandatory|must be (included|specified|provided)`)
	newPasswordWords = regexp.MustCompile(`(?i)PasswordChangeRequired|password [a-z ]*must be changed`)
	temporaryWords   = regexp.MustCompile(`SystemPOST|(during|in) POST|ResourceInUse|ForSystemState|(?i:temporarily ?unavailable|\bbusy\b|not ready|(another|other|previous) [a-z ]*in progress)`)
)
