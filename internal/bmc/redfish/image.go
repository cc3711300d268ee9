package redfish

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

const (
	adviseImage = "Check that image is a URL that the BMC can reach, with a protocol and a file type that it takes."

	// minSecretLength keeps a value such as "1" from being hidden wherever it stands.
	minSecretLength = 4
)

var (
	anyURL      = regexp.MustCompile(`\S*(://|%3A%2F%2F)\S*`)
	urlUserInfo = regexp.MustCompile(`://[^\s/]*@`)
	urlQuery    = regexp.MustCompile(`(://[^\s?]*)\?\S+`)

	// cannotFetch matches the Base registry's messages about a remote resource, and their like.
	cannotFetch   = regexp.MustCompile(`(?i)establish ?(a )?connection|ResourceAtUri|SourceDoesNotSupport|(unable|failed) to (locate|mount|download)`)
	licenseWord   = regexp.MustCompile(`(?i)licen[sc]`)
	bmcErrorWords = regexp.MustCompile(`(?i)internal ?(service )?error|in ?use\b|already|temporarily|NotWritable|read-only`)
)

// classifyImageError turns the failure of a write that named an image into ImageRefused, unless the trouble is the BMC's own.
func (d *driver) classifyImageError(image string, got reply, err error) error {
	var failure *bmc.Error
	if !errors.As(err, &failure) || failure.Fault == bmc.Unsupported || failure.Fault == bmc.Unreachable {
		return err
	}
	aboutImage := cannotFetch.MatchString(failure.Message) || namesImage(failure.Message, image)
	plainRefusal := failure.Fault == bmc.Refused && !got.notFound() && !got.needsFreshETag() && got.status != http.StatusConflict
	if (aboutImage || plainRefusal) && !matchesOutsideURLs(bmcErrorWords, failure.Message) {
		return d.newError(bmc.ImageRefused, failure.Op, failure.Message, adviseImage)
	}
	return err
}

// matchesOutsideURLs keeps the words in an image's name from being taken for the BMC's.
func matchesOutsideURLs(words *regexp.Regexp, message string) bool {
	return words.MatchString(anyURL.ReplaceAllString(message, ""))
}

func namesImage(message, image string) bool {
	at, err := url.Parse(image)
	return err == nil && at.Host != "" && strings.Contains(message, at.Host+at.EscapedPath())
}

// secretsOf returns the user info and query of an image's URL, whole and in parts,
// in the spellings in which a BMC may repeat them, longest first.
func secretsOf(image string) []string {
	address, query, _ := strings.Cut(image, "?")
	userInfo := strings.TrimSuffix(strings.TrimPrefix(urlUserInfo.FindString(address), "://"), "@")
	user, password, _ := strings.Cut(userInfo, ":")
	parts := []string{userInfo, user, password, query}
	for pair := range strings.SplitSeq(query, "&") {
		_, value, _ := strings.Cut(pair, "=")
		parts = append(parts, pair, value)
	}
	var secrets []string
	for _, part := range parts {
		if len(part) >= minSecretLength || part == password {
			decoded, _ := url.PathUnescape(part)
			secrets = append(secrets, part, decoded, url.QueryEscape(part))
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return secrets
}

// withoutURLSecrets drops the user info and query of every URL in a BMC's text: it may name an earlier image.
func withoutURLSecrets(text string) string {
	return urlQuery.ReplaceAllString(urlUserInfo.ReplaceAllString(text, "://"), "$1")
}
