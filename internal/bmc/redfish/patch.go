package redfish

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

// patch sends one change and reads it back, with a fresh look before each retry.
// A plain refusal is no error: it is left in notApplied.
func (e *bootEdit) patch(ctx context.Context, change object) error {
	pauseLeft := e.requestTimeout()
	for pauses, stale, etagNeeded := 0, 0, false; ; {
		req := request{op: e.op, method: http.MethodPatch, link: e.current.link, body: object{"Boot": change}, mutates: true, noRetry: true}
		if req.etag = e.etag(); req.etag == "" && etagNeeded {
			req.etag = "*"
		}
		got, err := e.write(ctx, req)
		if bmc.FaultOf(err) == bmc.ReplyLost {
			return e.readBack(ctx, change, err)
		}
		if err != nil {
			return err
		}
		pause := retryablehttp.DefaultBackoff(minBackoff, maxBackoff, pauses, &http.Response{StatusCode: got.status, Header: got.header})
		pause = max(pause, minBackoff)
		switch {
		case got.needsFreshETag() && stale < maxETagRetries:
			stale, etagNeeded, pause = stale+1, true, 0
		case got.isTemporary() && pause <= pauseLeft:
			pauses, pauseLeft = pauses+1, pauseLeft-pause
		case got.needsFreshETag(), got.isTemporary():
			return e.statusError(req, got)
		default:
			return e.readBack(ctx, change, e.checkWrite(ctx, req, got))
		}
		if err := bmc.Pause(ctx, pause); err != nil {
			return err
		}
		if err := e.refresh(ctx); err != nil {
			return err
		}
		// A first ETag that has since changed was stale. Otherwise suspect its spelling.
		if got.needsFreshETag() && (stale > 1 || e.etag() == req.etag) {
			e.etagSpelling++
		}
	}
}

// readBack looks at what became of a change that ended in the given error, or in none.
func (e *bootEdit) readBack(ctx context.Context, change object, writeErr error) error {
	refused := bmc.FaultOf(writeErr) == bmc.Refused
	if writeErr != nil && !refused && bmc.FaultOf(writeErr) != bmc.ReplyLost {
		return writeErr
	}
	err := e.refresh(ctx)
	var failure *bmc.Error
	if !refused && errors.As(err, &failure) && failure.Fault == bmc.Unreachable {
		return e.newError(bmc.ReplyLost, e.op, "reading it back failed: "+failure.Message, bmc.AdviseLost)
	}
	e.notApplied = nil
	if refused {
		e.notApplied = writeErr
		return err
	}
	for key, value := range change {
		if e.current.doc.value("Boot", key) != value {
			return cmp.Or(err, writeErr)
		}
	}
	return err
}

// etag returns the holder's ETag, in the spelling whose turn it is.
func (e *bootEdit) etag() string { return e.etagOf(e.current) }
