package control

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/client"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
)

// patch sends one change and reads it back, with a fresh read before each retry.
// A plain refusal is no error: it is left in notApplied.
func (e *bootEdit) patch(ctx context.Context, change resource.Object) error {
	change, pauseLeft := maps.Clone(change), e.RequestTimeout()
	for pauses := 0; ; pauses++ {
		req := client.Request{Op: e.op, Method: http.MethodPatch, Link: e.current.Link, Body: resource.Object{"Boot": change}, Mutates: true, NoRetry: true}
		got, err := e.patchWithETag(ctx, req, &e.current, e.refresh)
		if bmc.FaultOf(err) == bmc.ReplyLost {
			return e.readBack(ctx, change, err)
		}
		if err != nil {
			return err
		}
		if addMissing(change, e.current.Doc.Child("Boot"), got) {
			if err := e.refresh(ctx); err != nil {
				return err
			}
			continue
		}
		pause := retryablehttp.DefaultBackoff(client.MinBackoff, client.MaxBackoff, pauses, &http.Response{StatusCode: got.Status, Header: got.Header})
		pause = max(pause, client.MinBackoff)
		if got.NeedsFreshETag() || got.IsTemporary() && pause > pauseLeft {
			return e.StatusError(req, got)
		}
		if !got.IsTemporary() {
			writeErr := e.CheckWrite(ctx, req, got)
			e.accepted = e.accepted || writeErr == nil
			if err = e.readBack(ctx, change, writeErr); e.harmlessIfLate && err != nil && errors.Is(err, writeErr) && got.Status == http.StatusInternalServerError {
				// Some BMCs refuse a value with 500.
				e.notApplied = err
				return nil
			}
			return err
		}
		pauseLeft -= pause
		if err := bmc.Pause(ctx, pause); err != nil {
			return err
		}
		if err := e.refresh(ctx); err != nil {
			return err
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
