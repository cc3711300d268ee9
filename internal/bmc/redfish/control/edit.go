package control

import (
	"context"
	"net/http"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/client"
)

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

// write sends a request that changes the machine.
func (c *Controller) write(ctx context.Context, req client.Request) (client.Reply, error) {
	c.invalidateCache()
	return c.Send(ctx, req)
}

// submit sends a write to the resource. A PATCH is sent again with any property that the BMC misses in it.
func (e *resourceEdit) submit(ctx context.Context, req client.Request) (client.Reply, error) {
	if req.Method != http.MethodPatch {
		return e.write(ctx, req)
	}
	for {
		got, err := e.patch(ctx, req)
		if err != nil || !addMissing(req.Body, e.current.Doc, got) {
			return got, err
		}
	}
}

func (e *resourceEdit) patch(ctx context.Context, req client.Request) (client.Reply, error) {
	return e.patchWithETag(ctx, req, &e.current, e.refresh)
}
