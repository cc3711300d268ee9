package client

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

// CheckWrite judges the reply to a write by its status: some BMCs put an error object in a success.
// Nil means only that the write was accepted, so the caller must read the result back. Work that cannot be
// read back, such as an erase, goes through AcceptedTask.
func (c *Client) CheckWrite(ctx context.Context, req Request, got Reply) error {
	switch {
	case !got.ok():
		return c.StatusError(req, got)
	case got.webPage:
		return c.NewError(bmc.ReplyLost, req.Op, messageWebPage, bmc.AdviseLost)
	case got.Status == http.StatusAccepted:
		return c.followTask(ctx, req, got)
	}
	return nil
}

// followTask reports a task's failure. One that runs on, or cannot be read, counts as
// accepted: the caller goes on to look at the machine itself.
func (c *Client) followTask(ctx context.Context, req Request, accepted Reply) error {
	if over, err := c.checkTask(req, accepted); over {
		return err
	}
	link := cmp.Or(accepted.Header.Get("Location"), accepted.Doc.Raw("TaskMonitor"), accepted.Doc.Link())
	err := bmc.Poll(ctx, min(taskTimeout, c.transport.RequestTimeout), func() (bool, error) {
		got, err := c.Send(ctx, Request{Op: req.Op, Method: http.MethodGet, Link: link, NoRetry: true})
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
func (c *Client) checkTask(req Request, got Reply) (over bool, err error) {
	switch state := got.Doc.Text("TaskState"); {
	case state == "Exception", state == "Killed", state == "Cancelled",
		state == "Completed" && got.Doc.Text("TaskStatus") == "Critical":
		message := "its task failed: " + cmp.Or(c.Sanitize(messagesOf(got.Doc)), state)
		if MatchesOutsideURLs(temporaryWords, got.errorText()) {
			return true, c.TemporaryError(bmc.Refused, req.Op, message, bmc.AdviseWait)
		}
		return true, c.NewError(bmc.Refused, req.Op, message, bmc.AdviseLog)
	case state != "":
		return state == "Completed", nil
	case got.Status == http.StatusAccepted, isBusy(got.Status):
		return false, nil
	case got.ok(), got.NotFound(), got.deniesAccess():
		return true, nil
	}
	return true, c.StatusError(req, got)
}
