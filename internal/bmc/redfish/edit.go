package redfish

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

const maxETagRetries = 7

// resourceEdit writes to one resource, with the ETag that the BMC takes.
type resourceEdit struct {
	*controller
	opRead  string
	link    string
	current reply // as last read
}

func (e *resourceEdit) refresh(ctx context.Context) error {
	current, err := e.read(ctx, e.opRead, e.link)
	if err != nil {
		return e.publicError(ctx, err)
	}
	e.current = current
	return nil
}

// submit sends a write, and a PATCH again for as long as only its ETag is at fault.
func (e *resourceEdit) submit(ctx context.Context, req request) (reply, error) {
	for stale := 0; ; stale++ {
		if req.method == http.MethodPatch {
			if req.etag = e.etagOf(e.current); req.etag == "" && stale > 0 {
				req.etag = "*"
			}
		}
		got, err := e.write(ctx, req)
		if err != nil || req.method != http.MethodPatch || !got.needsFreshETag() || stale == maxETagRetries {
			return got, err
		}
		if err := e.refresh(ctx); err != nil {
			return reply{}, err
		}
		if stale > 0 {
			e.etagSpelling++
		}
	}
}

func (c *controller) etagOf(got reply) string {
	var spellings []string
	for _, given := range []string{got.header.Get("ETag"), got.doc.raw("@odata.etag")} {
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

// write sends a request that changes the machine.
func (c *controller) write(ctx context.Context, req request) (reply, error) {
	c.invalidateCache()
	return c.send(ctx, req)
}
