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
// A plain refusal is no error: it is left in notTaken.
func (e *bootEdit) patch(ctx context.Context, change object) error {
	pauseLeft := e.line.RequestTimeout
	for pauses, stale, etagNeeded := 0, 0, false; ; {
		req := request{tried: e.tried, method: http.MethodPatch, link: e.holder.link, body: object{"Boot": change}, changes: true, once: true}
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
		pause := retryablehttp.DefaultBackoff(firstPause, longestPause, pauses, &http.Response{StatusCode: got.status, Header: got.header})
		pause = max(pause, firstPause)
		switch {
		case got.wantsFreshETag() && stale < maxETagRetries:
			stale, etagNeeded, pause = stale+1, true, 0
		case got.asksToWait() && pause <= pauseLeft:
			pauses, pauseLeft = pauses+1, pauseLeft-pause
		case got.wantsFreshETag(), got.asksToWait():
			return e.refusal(req, got)
		default:
			return e.readBack(ctx, change, e.outcome(ctx, req, got))
		}
		if err := bmc.Pause(ctx, pause); err != nil {
			return err
		}
		if err := e.look(ctx); err != nil {
			return err
		}
		// A first ETag that has since changed was stale. Otherwise suspect its spelling.
		if got.wantsFreshETag() && (stale > 1 || e.etag() == req.etag) {
			e.etagSpelling++
		}
	}
}

// readBack looks at what became of a change that ended in the given error, or in none.
func (e *bootEdit) readBack(ctx context.Context, change object, sent error) error {
	refused := bmc.FaultOf(sent) == bmc.Refused
	if sent != nil && !refused && bmc.FaultOf(sent) != bmc.ReplyLost {
		return sent
	}
	err := e.look(ctx)
	var failure *bmc.Error
	if !refused && errors.As(err, &failure) && failure.Fault == bmc.Unreachable {
		return e.fail(bmc.ReplyLost, e.tried, "reading it back failed: "+failure.Message, bmc.AdviseLost)
	}
	e.notTaken = nil
	if refused {
		e.notTaken = sent
		return err
	}
	for key, value := range change {
		if e.holder.doc.value("Boot", key) != value {
			return cmp.Or(err, sent)
		}
	}
	return err
}

// etag returns the holder's ETag, in the spelling whose turn it is.
func (e *bootEdit) etag() string { return e.etagOf(e.holder) }

// asksToWait reports a refusal that lasts only while the machine tests itself, or the BMC is busy.
func (r reply) asksToWait() bool {
	return isBusy(r.status) || r.status/100 == 4 && r.mentions("SystemPOST", "during POST", "in POST", "ResourceInUse", "TemporarilyUnavailable")
}
