package control

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/client"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
)

// slotEdit is one change to one virtual media slot. It fails with a notAppliedError
// if another slot may take what this one refused.
type slotEdit struct {
	resourceEdit
	opInsert, opEject string
}

func (c *Controller) editSlot(link string) *slotEdit {
	return &slotEdit{resourceEdit{Controller: c, opRead: opFindMedia, link: link}, opInsert, opEject}
}

// replace goes by the latest read of the slot.
func (e *slotEdit) replace(ctx context.Context, image string) error {
	if holdsMedia(e.current.Doc) {
		err := e.eject(ctx)
		if bmc.FaultOf(err) == bmc.Refused && heldByConsole(e.current.Doc) {
			return notAppliedError{err}
		}
		if err != nil {
			return err
		}
	}
	return e.insert(ctx, image)
}

func (e *slotEdit) eject(ctx context.Context) error {
	e.noteSlot(e.link, false)
	req := e.request(e.opEject, ejectAction, resource.Object{}, resource.Object{"Image": nil, "Inserted": false})
	got, err := e.submit(ctx, req)
	if err == nil && req.Method == http.MethodPatch && got.Rejects("Inserted") {
		delete(req.Body, "Inserted")
		got, err = e.submit(ctx, req)
	}
	for err == nil && req.Method == http.MethodPost && addMissing(req.Body, e.current.Doc, got) {
		got, err = e.submit(ctx, req)
	}
	if err == nil {
		err = e.checkSlotReply(ctx, req, got)
	}
	if err = e.confirm(ctx, false, err); errors.Is(err, bmc.ErrWaitOver) {
		return e.NewError(bmc.Refused, e.opEject, fmt.Sprintf("it accepted the eject, but the image was still inserted after %s", e.RequestTimeout()), bmc.AdviseLog)
	}
	return err
}

// request uses the action if the slot has it, and otherwise a PATCH.
func (e *slotEdit) request(op, action string, parameters, properties resource.Object) client.Request {
	if link := actionLink(e.current.Doc, action); link != "" {
		return client.Request{Op: op, Method: http.MethodPost, Link: link, Body: parameters, Mutates: true}
	}
	return client.Request{Op: op, Method: http.MethodPatch, Link: e.link, Body: properties, Mutates: true}
}

func (e *slotEdit) checkSlotReply(ctx context.Context, req client.Request, got client.Reply) error {
	switch {
	case got.NeedsLicense():
		return e.NewError(bmc.Unsupported, req.Op, e.Message(got), "License virtual media on this BMC, or boot from another device.")
	case got.Status == http.StatusMethodNotAllowed, got.Status == http.StatusNotImplemented,
		got.Rejects("PropertyNotWritable"), got.Rejects("read-only"), got.Rejects("ActionNotSupported"):
		return notAppliedError{e.NewError(bmc.Unsupported, req.Op, e.Message(got), adviseOtherServer)}
	}
	return e.CheckWrite(ctx, req, got)
}

// confirm reads back a write that ended in the given error, or in none. It waits only for
// one that was accepted, and then fails with bmc.ErrWaitOver.
func (e *slotEdit) confirm(ctx context.Context, inserted bool, writeErr error) error {
	done := func() (bool, error) {
		err := e.refresh(ctx)
		return err == nil && holdsMedia(e.current.Doc) == inserted, err
	}
	if writeErr == nil {
		return bmc.Poll(ctx, e.RequestTimeout(), done)
	}
	// An empty slot is empty whoever emptied it, but after a refusal a full one holds another's image.
	if fault := bmc.FaultOf(writeErr); fault == bmc.ReplyLost || fault == bmc.Refused && !inserted {
		if reached, _ := done(); reached {
			return nil
		}
	}
	return writeErr
}
