package control

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/client"
)

const maxETagRetries = 7

// resourceEdit writes to one resource, with the ETag that the BMC takes.
type resourceEdit struct {
	*Controller
	opRead  string
	link    string
	current client.Reply // as last read
}

func (e *resourceEdit) refresh(ctx context.Context) error {
	current, err := e.Read(ctx, e.opRead, e.link)
	if err != nil {
		return e.PublicError(ctx, err)
	}
	e.current = current
	return nil
}

// submit sends a write, and a PATCH again for as long as only its ETag is at fault.
func (e *resourceEdit) submit(ctx context.Context, req client.Request) (client.Reply, error) {
	for stale := 0; ; stale++ {
		if req.Method == http.MethodPatch {
			if req.ETag = e.etagOf(e.current); req.ETag == "" && stale > 0 {
				req.ETag = "*"
			}
		}
		got, err := e.write(ctx, req)
		if err != nil || req.Method != http.MethodPatch || !got.NeedsFreshETag() || stale == maxETagRetries {
			return got, err
		}
		if err := e.refresh(ctx); err != nil {
			return client.Reply{}, err
		}
		if stale > 0 {
			e.etagSpelling++
		}
	}
}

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

// write sends a request that changes the machine.
func (c *Controller) write(ctx context.Context, req client.Request) (client.Reply, error) {
	c.invalidateCache()
	return c.Send(ctx, req)
}
