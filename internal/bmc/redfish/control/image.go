package control

import (
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/client"
)

const adviseImage = "Check that image is a URL that the BMC can reach, with a protocol and a file type that it takes."

var (

	// cannotFetch matches the Base registry's messages about a remote resource, and their like.
	cannotFetch   = regexp.MustCompile(`(?i)establish ?(a )?connection|ResourceAtUri|SourceDoesNotSupport|(unable|failed) to (locate|mount|download)`)
	bmcErrorWords = regexp.MustCompile(`(?i)internal ?(service )?error|in ?use\b|already|temporarily|NotWritable|read-only`)
)

// classifyImageError turns the failure of a write that named an image into ImageRefused, unless the trouble is the BMC's own.
func (c *Controller) classifyImageError(image string, got client.Reply, err error) error {
	var failure *bmc.Error
	if !errors.As(err, &failure) || failure.Fault == bmc.Unsupported || failure.Fault == bmc.Unreachable || failure.Temporary {
		return err
	}
	aboutImage := cannotFetch.MatchString(failure.Message) || namesImage(failure.Message, image)
	plainRefusal := failure.Fault == bmc.Refused && !got.NotFound() && !got.NeedsFreshETag() && got.Status != http.StatusConflict
	if (aboutImage || plainRefusal) && !client.MatchesOutsideURLs(bmcErrorWords, failure.Message) {
		return c.NewError(bmc.ImageRefused, failure.Op, failure.Message, adviseImage)
	}
	return err
}

func namesImage(message, image string) bool {
	at, err := url.Parse(image)
	return err == nil && at.Host != "" && strings.Contains(message, at.Host+at.EscapedPath())
}
