package fileserver

import (
	"context"
	"io"
	"net/http"
	"time"
)

var fileMethods = []string{http.MethodGet, http.MethodHead}

// send answers a request for a file. beforeSend, if set, hears how many bytes are about to go, and can stop them.
func (o *Offer) send(w http.ResponseWriter, r *http.Request, content io.ReadSeeker, beforeSend func(int64) error) {
	controller, cutOff := http.NewResponseController(w), make(chan struct{})
	stop := context.AfterFunc(o.ctx, func() { _ = controller.SetWriteDeadline(time.Now()); close(cutOff) })
	defer func() {
		if !stop() {
			<-cutOff
			// The deadline would also fail the next request on this connection.
			panic(http.ErrAbortHandler)
		}
	}()
	// UEFI firmware then goes by the extension.
	w.Header().Set("Content-Type", "application/octet-stream")
	http.ServeContent(&transfer{ResponseWriter: w, offer: o, beforeSend: beforeSend}, r, "", o.since, content)
}

// transfer counts a reply's body without copying it, so that sendfile still applies.
type transfer struct {
	http.ResponseWriter
	offer      *Offer
	beforeSend func(int64) error
}

// ReadFrom is how http.ServeContent sends every body, always through an io.LimitedReader.
func (t *transfer) ReadFrom(body io.Reader) (int64, error) {
	if t.beforeSend != nil {
		if err := t.beforeSend(body.(*io.LimitedReader).N); err != nil {
			return 0, err
		}
	}
	n, err := io.Copy(t.ResponseWriter, body)
	t.offer.sent.Add(n)
	return n, err
}
