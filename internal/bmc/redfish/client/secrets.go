package client

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redact"
)

// minSecretLength keeps a value such as "1" from being hidden wherever it stands.
const minSecretLength = 4

// Hidden stands for a secret in a BMC's text.
const Hidden = "***"

var (
	anyURL      = regexp.MustCompile(`\S*(://|%3A%2F%2F)\S*`)
	urlUserInfo = regexp.MustCompile(`://[^\s/]*@`)
	urlQuery    = regexp.MustCompile(`(://[^\s?]*)\?\S+`)
	seedPath    = regexp.MustCompile(`(?i)(://[^\s/]*/|%3A%2F%2F\S*?%2F)\S*` + regexp.QuoteMeta(bmc.SeedExtension) + `\b`)
)

// HideImageSecrets keeps the user info and query of an image's URL out of later errors.
func (c *Client) HideImageSecrets(image string) { c.imageSecrets = secretsOf(image) }

// HideSeedSecrets keeps the path of a seed's URL out of later errors, whole and in parts.
func (c *Client) HideSeedSecrets(seed string) {
	at, err := url.Parse(seed)
	if err != nil {
		return
	}
	path := strings.TrimPrefix(at.EscapedPath(), "/")
	parts := append(strings.Split(strings.TrimSuffix(path, bmc.SeedExtension), "/"), path)
	secrets := slices.Concat(c.seedSecrets, secretsOf(seed))
	for _, part := range parts {
		if len(part) >= minSecretLength {
			secrets = append(secrets, spellings(part)...)
		}
	}
	c.seedSecrets = longestFirst(secrets)
}

// Redaction returns what a capture of this BMC must not contain.
func (c *Client) Redaction() redact.Known {
	login := c.target.Credentials
	return redact.Known{Host: c.origin.Hostname(), Username: login.Username, Secrets: []string{login.Password, basicToken(login), c.currentSession().token}}
}

// Sanitize cleans a BMC's text and hides the secrets that it may echo. They are hidden
// first, since cleaning may cut one in two.
func (c *Client) Sanitize(text string) string {
	login := c.target.Credentials
	var pairs []string
	for _, secret := range slices.Concat(c.seedSecrets, c.imageSecrets, []string{basicToken(login), c.currentSession().token, login.Password, url.QueryEscape(login.Password), jsonEscape(login.Password)}) {
		if secret != "" {
			pairs = append(pairs, secret, Hidden)
		}
	}
	hide := strings.NewReplacer(pairs...).Replace
	return hide(bmc.CleanText(withoutURLSecrets(hide(text))))
}

// jsonEscape spells a text as a request's body does, which an error in plain text may repeat.
func jsonEscape(text string) string {
	quoted, _ := json.Marshal(text) // A string always has an encoding.
	return string(quoted[1 : len(quoted)-1])
}

func basicToken(login bmc.Credentials) string {
	return base64.StdEncoding.EncodeToString([]byte(login.Username + ":" + login.Password))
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
			secrets = append(secrets, spellings(part)...)
		}
	}
	return longestFirst(secrets)
}

func spellings(part string) []string {
	decoded, _ := url.PathUnescape(part)
	return []string{part, decoded, url.QueryEscape(part), jsonEscape(decoded)}
}

func longestFirst(secrets []string) []string {
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) })
	return slices.Compact(secrets)
}

// withoutURLSecrets drops the user info and query of every URL in a BMC's text, and the path of
// every seed's: it may name an earlier image.
func withoutURLSecrets(text string) string {
	text = urlQuery.ReplaceAllString(urlUserInfo.ReplaceAllString(text, "://"), "$1")
	return seedPath.ReplaceAllString(text, "${1}"+Hidden)
}

// MatchesOutsideURLs keeps the words in an image's name from being taken for the BMC's.
func MatchesOutsideURLs(words *regexp.Regexp, message string) bool {
	return words.MatchString(anyURL.ReplaceAllString(message, ""))
}
