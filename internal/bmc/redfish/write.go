package redfish

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

// taskTimeout bounds the following of a task, as that of a shutdown may last as long as the shutdown.
const taskTimeout = 5 * time.Second

// checkWrite judges the reply to a write by its status: some BMCs put an error object in a success.
func (c *client) checkWrite(ctx context.Context, req request, got reply) error {
	switch {
	case !got.ok():
		return c.statusError(req, got)
	case got.webPage:
		return c.newError(bmc.ReplyLost, req.op, messageWebPage, bmc.AdviseLost)
	case got.status == http.StatusAccepted:
		return c.followTask(ctx, req, got)
	}
	return nil
}

// followTask reports a task's failure. One that runs on, or cannot be read, counts as
// accepted: the caller goes on to look at the machine itself.
func (c *client) followTask(ctx context.Context, req request, accepted reply) error {
	if over, err := c.checkTask(req, accepted); over {
		return err
	}
	link := cmp.Or(accepted.header.Get("Location"), accepted.doc.raw("TaskMonitor"), accepted.doc.link())
	err := bmc.Poll(ctx, min(taskTimeout, c.transport.RequestTimeout), func() (bool, error) {
		got, err := c.send(ctx, request{op: req.op, method: http.MethodGet, link: link, noRetry: true})
		if err != nil {
			return true, context.Cause(ctx)
		}
		return c.checkTask(req, got)
	})
	if errors.Is(err, bmc.ErrWaitOver) {
		return nil
	}
	return err
}

// checkTask reads a task, or the reply of a task monitor, which ends as the write's own would have.
func (c *client) checkTask(req request, got reply) (over bool, err error) {
	switch state := got.doc.text("TaskState"); {
	case state == "Exception", state == "Killed", state == "Cancelled",
		state == "Completed" && got.doc.text("TaskStatus") == "Critical":
		return true, c.newError(bmc.Refused, req.op, "its task failed: "+cmp.Or(c.sanitize(messagesOf(got.doc)), state), bmc.AdviseLog)
	case state != "":
		return state == "Completed", nil
	case got.status == http.StatusAccepted, isBusy(got.status):
		return false, nil
	case got.ok(), got.notFound(), got.deniesAccess():
		return true, nil
	}
	return true, c.statusError(req, got)
}
