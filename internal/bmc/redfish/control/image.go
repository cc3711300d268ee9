package control

import (
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/client"
)

const adviseImage = "Check that image is a URL that the BMC can reach, with a protocol and a file type that it takes."

var (
	// blamesImage matches the Base registry's messages about a remote resource or a bad value, and their like.
	blamesImage = regexp.MustCompile(`(?i)establish ?(a )?connection|ResourceAtUri|SourceDoesNotSupport|` +
		`(unable to|failed to|cannot|could not) (locate|mount|download|fetch)|failed (fetching|downloading)|` +
		`(parameter|property) \W?(Image|HttpBootUri)\b|\b(Format|Value)\w* \(.*\bImage\b|(invalid|bad|malformed) (image|url|uri|file|share)|\b(user|login)\b.* (denied|failed)`)
	bmcErrorWords = regexp.MustCompile(`(?i)internal ?(service )?error|in ?use\b|already|temporarily|NotWritable|read-only`)
)

// classifyImageError turns the failure of a write that named an image into ImageRefused, if the BMC blames the image.
func (c *Controller) classifyImageError(image string, err error) error {
	var failure *bmc.Error
	if !errors.As(err, &failure) || failure.Fault == bmc.Unsupported || failure.Fault == bmc.Unreachable || failure.Temporary {
		return err
	}
	aboutImage := namesImage(failure.Message, image) || failure.Fault != bmc.LoginRefused && client.MatchesOutsideURLs(blamesImage, failure.Message)
	if aboutImage && !client.MatchesOutsideURLs(bmcErrorWords, failure.Message) {
		if failure.Op == opInsertSeed {
			return c.NewError(bmc.ImageRefused, failure.Op, failure.Message, adviseSeed)
		}
		return c.NewError(bmc.ImageRefused, failure.Op, failure.Message, adviseImage)
	}
	return err
}

func namesImage(message, image string) bool {
	at, err := url.Parse(image)
	if err != nil || at.Host == "" {
		return false
	}
	host, path := at.Host+"/", strings.TrimPrefix(at.EscapedPath(), "/")
	// A seed's path has been hidden by now.
	return slices.ContainsFunc([]string{host + path, url.QueryEscape(host + path), host + client.Hidden, url.QueryEscape(host) + client.Hidden},
		func(address string) bool { return strings.Contains(message, address) })
}
