package control

import (
	"context"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/client"
)

const maxETagRetries = 7

// patchWithETag sends a PATCH with the ETag of current, and again while only the ETag is at fault.
// The last tries go without one, and with "*". Before each retry it calls refresh, which must update current.
func (c *Controller) patchWithETag(ctx context.Context, req client.Request, current *client.Reply, refresh func(context.Context) error) (client.Reply, error) {
	for retries := 0; !c.etagUseless && retries <= maxETagRetries; retries++ {
		if req.ETag = c.etagOf(*current); req.ETag == "" && retries > 0 {
			req.ETag = "*"
		}
		got, err := c.write(ctx, req)
		if err != nil || !got.NeedsFreshETag() {
			return got, err
		}
		if err := refresh(ctx); err != nil {
			return client.Reply{}, err
		}
		// A first ETag that has since changed was stale. Otherwise suspect its spelling.
		if retries > 0 || c.etagOf(*current) == req.ETag {
			c.etagSpelling++
		}
	}
	req.ETag = ""
	got, err := c.write(ctx, req)
	if err == nil && got.NeedsFreshETag() {
		if err := refresh(ctx); err != nil {
			return client.Reply{}, err
		}
		req.ETag = "*"
		got, err = c.write(ctx, req)
	}
	c.etagUseless = err == nil && !got.NeedsFreshETag()
	return got, err
}

// etagOf returns a resource's ETag, in the next spelling that this BMC has not refused.
func (c *Controller) etagOf(got client.Reply) string {
	var spellings []string
	for _, given := range []string{got.Header.Get("ETag"), got.Doc.Raw("@odata.etag")} {
		unzipped := strings.Replace(given, "-gzip", "", 1)
		strong := strings.TrimPrefix(unzipped, "W/")
		for _, spelling := range []string{given, unzipped, strong, strings.Trim(strong, `"`)} {
			if spelling != "" && spelling == bmc.CleanText(spelling) && !slices.Contains(spellings, spelling) {
				spellings = append(spellings, spelling)
			}
		}
	}
	if len(spellings) == 0 {
		return ""
	}
	return spellings[c.etagSpelling%len(spellings)]
}
