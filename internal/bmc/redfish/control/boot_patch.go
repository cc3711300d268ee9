package control

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/client"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
)

// patch sends one change and reads it back, with a fresh read before each retry.
// A plain refusal is no error: it is left in notApplied.
func (e *bootEdit) patch(ctx context.Context, change resource.Object) error {
	pauseLeft := e.RequestTimeout()
	for pauses, stale, etagNeeded := 0, 0, false; ; {
		req := client.Request{Op: e.op, Method: http.MethodPatch, Link: e.current.Link, Body: resource.Object{"Boot": change}, Mutates: true, NoRetry: true}
		if req.ETag = e.etag(); req.ETag == "" && etagNeeded {
			req.ETag = "*"
		}
		got, err := e.write(ctx, req)
		if bmc.FaultOf(err) == bmc.ReplyLost {
			return e.readBack(ctx, change, err)
		}
		if err != nil {
			return err
		}
		pause := retryablehttp.DefaultBackoff(client.MinBackoff, client.MaxBackoff, pauses, &http.Response{StatusCode: got.Status, Header: got.Header})
		pause = max(pause, client.MinBackoff)
		switch {
		case got.NeedsFreshETag() && stale < maxETagRetries:
			stale, etagNeeded, pause = stale+1, true, 0
		case got.IsTemporary() && pause <= pauseLeft:
			pauses, pauseLeft = pauses+1, pauseLeft-pause
		case got.NeedsFreshETag(), got.IsTemporary():
			return e.StatusError(req, got)
		default:
			return e.readBack(ctx, change, e.CheckWrite(ctx, req, got))
		}
		if err := bmc.Pause(ctx, pause); err != nil {
			return err
		}
		if err := e.refresh(ctx); err != nil {
			return err
		}
		// A first ETag that has since changed was stale. Otherwise suspect its spelling.
		if got.NeedsFreshETag() && (stale > 1 || e.etag() == req.ETag) {
			e.etagSpelling++
		}
	}
}

// readBack checks what became of a change that ended in the given error, or in none.
func (e *bootEdit) readBack(ctx context.Context, change resource.Object, writeErr error) error {
	refused := bmc.FaultOf(writeErr) == bmc.Refused
	if writeErr != nil && !refused && bmc.FaultOf(writeErr) != bmc.ReplyLost {
		return writeErr
	}
	err := e.refresh(ctx)
	var failure *bmc.Error
	if !refused && errors.As(err, &failure) && failure.Fault == bmc.Unreachable {
		return e.NewError(bmc.ReplyLost, e.op, "reading it back failed: "+failure.Message, bmc.AdviseLost)
	}
	e.notApplied = nil
	if refused {
		e.notApplied = writeErr
		return err
	}
	for key, value := range change {
		if e.current.Doc.Value("Boot", key) != value {
			return cmp.Or(err, writeErr)
		}
	}
	return err
}

// etag returns the holder's ETag, in the spelling whose turn it is.
func (e *bootEdit) etag() string { return e.etagOf(e.current) }
