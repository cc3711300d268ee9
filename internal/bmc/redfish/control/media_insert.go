package control

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/client"
)

// insertPauses come between the tries of an insert that the BMC fails, as some do just after an eject.
var insertPauses = []time.Duration{500 * time.Millisecond, time.Second, 2 * time.Second}

// insert puts the image in an empty slot and reads it back.
func (e *slotEdit) insert(ctx context.Context, image string) error {
	link := actionLink(e.current.Doc, insertAction)
	parameters := newInsertParameters(image, link == "")
	req := e.request(e.opInsert, insertAction, parameters.body, parameters.body)
	for tries := 0; ; tries++ {
		got, err := e.sendInsert(ctx, req, parameters)
		if err != nil {
			return e.confirmInsert(ctx, err)
		}
		err = e.classifyImageError(image, e.checkSlotReply(ctx, req, got))
		switch fault := bmc.FaultOf(err); {
		case fault == bmc.Refused && !bmc.IsTemporary(err) && (got.Status == http.StatusBadRequest || got.NotFound()):
			return notAppliedError{err} // It may be a slot that only the BMC's console can fill.
		case got.Status != http.StatusInternalServerError || fault != bmc.ReplyLost && fault != bmc.Refused:
			return e.confirmInsert(ctx, err)
		}
		if tries < len(insertPauses) {
			if err := bmc.Pause(ctx, insertPauses[tries]); err != nil {
				return err
			}
		}
		if readErr := e.refresh(ctx); readErr != nil || holdsMedia(e.current.Doc) {
			return e.confirmInsert(ctx, err)
		}
		if tries == len(insertPauses) {
			return e.TemporaryError(bmc.Refused, e.opInsert, e.Message(got), bmc.AdviseWait)
		}
	}
}

// sendInsert sends the least that the schema asks for, and changes that only where the BMC objects.
func (e *slotEdit) sendInsert(ctx context.Context, req client.Request, parameters *insertParameters) (client.Reply, error) {
	for {
		if _, err := e.requireOff(ctx, e.opInsert); err != nil {
			return client.Reply{}, err
		}
		// A PATCH skips submit, which would fill in the last image's transfer settings.
		send := e.write
		if req.Method == http.MethodPatch {
			send = e.patch
		}
		got, err := send(ctx, req)
		if err != nil || !parameters.amend(got, e.current.Doc) {
			return got, err
		}
	}
}

func (e *slotEdit) confirmInsert(ctx context.Context, writeErr error) error {
	err := e.confirm(ctx, true, writeErr)
	e.noteSlot(e.link, err == nil)
	if errors.Is(err, bmc.ErrWaitOver) {
		message := fmt.Sprintf("it accepted the image, but had not mounted it after %s", e.RequestTimeout())
		return e.NewError(bmc.Refused, e.opInsert, message, bmc.AdviseLog+" If it is only slow, raise request_timeout.")
	}
	return err
}
