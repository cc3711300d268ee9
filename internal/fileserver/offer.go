package fileserver

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// maxCallBytes is how much of a call's body is read, and dropped.
const maxCallBytes = 1 << 20

// Offer is one URL for one server.
type Offer struct {
	Client Client

	server  *Server
	url     *url.URL
	since   time.Time
	methods []string
	handle  http.HandlerFunc

	ctx     context.Context
	end     context.CancelCauseFunc
	release func()

	requests, sent atomic.Int64
	used           chan struct{}
	useOnce        sync.Once
}

// URL is a secret: whoever has it can fetch the file.
func (o *Offer) URL() string { return o.url.String() }

// Origin is the URL without its secret part.
func (o *Offer) Origin() string { return o.url.Scheme + "://" + o.url.Host }

// Redact takes the secret part of the URL out of a text.
func (o *Offer) Redact(text string) string {
	return strings.ReplaceAll(text, strings.Split(o.url.Path, "/")[1], "***")
}

// Used is closed when a callback has been called, or when more of an image has been asked for than a BMC reads to mount it.
func (o *Offer) Used() <-chan struct{} { return o.used }

func (o *Offer) markUsed() { o.useOnce.Do(func() { close(o.used) }) }

// Ended is closed when the URL stops working. Err then says if that was a failure.
func (o *Offer) Ended() <-chan struct{} { return o.ctx.Done() }

// Err returns why the file can no longer be served, or nil.
func (o *Offer) Err() error {
	if err := context.Cause(o.ctx); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// Close makes the URL stop working, and cuts off the transfers that are under way. A nil Offer has nothing to close.
func (o *Offer) Close() {
	if o != nil {
		o.server.offers.Delete(o.url.Path)
		o.end(nil)
		o.release()
	}
}

// Progress is how far a client has come with a URL.
type Progress struct {
	Requests, Bytes int64
	// Refusal is a handshake that has failed since the offer was made, if nothing has asked for it. That comes before the URL is sent, so it may be another client's.
	Refusal *Refusal
}

// Progress returns what has been asked for so far.
func (o *Offer) Progress() Progress {
	p := Progress{Requests: o.requests.Load(), Bytes: o.sent.Load()}
	if p.Requests == 0 && o.url.Scheme == "https" {
		p.Refusal = o.server.handshakes.refusedSince(o.since)
	}
	return p
}

func (o *Offer) serveHTTP(w http.ResponseWriter, r *http.Request) {
	o.requests.Add(1)
	w.Header().Set("Cache-Control", "no-store")
	switch {
	case o.ctx.Err() != nil:
		http.NotFound(w, r)
	case !slices.Contains(o.methods, r.Method):
		w.Header().Set("Allow", strings.Join(o.methods, ", "))
		w.WriteHeader(http.StatusMethodNotAllowed)
	default:
		o.handle(w, r)
	}
}

// OfferCallback returns a URL that a booted server calls, by GET or POST.
func (s *Server) OfferCallback(ctx context.Context, client Client) (*Offer, error) {
	o := &Offer{methods: []string{http.MethodGet, http.MethodPost}}
	o.handle = func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.CopyN(io.Discard, r.Body, maxCallBytes)
		// The reply goes out first, since the port may close as soon as the call is noticed.
		w.Header().Set("Content-Length", "0")
		_ = http.NewResponseController(w).Flush()
		o.markUsed()
	}
	return s.add(ctx, client, "phone-home", o)
}

// OfferSeed returns the URL of a seed volume. Dell's removable disk needs the extension.
func (s *Server) OfferSeed(ctx context.Context, client Client, volume io.ReaderAt, size int64) (*Offer, error) {
	return s.OfferBytes(ctx, client, "seed.img", volume, size)
}

// OfferBytes returns the URL of some content, under a file name.
func (s *Server) OfferBytes(ctx context.Context, client Client, name string, content io.ReaderAt, size int64) (*Offer, error) {
	o := &Offer{methods: fileMethods}
	o.handle = func(w http.ResponseWriter, r *http.Request) { o.send(w, r, io.NewSectionReader(content, 0, size), nil) }
	return s.add(ctx, client, name, o)
}

// OfferExchange returns a URL that answers each POST of at most maxBytes with the JSON of what answer makes of it.
func (s *Server) OfferExchange(ctx context.Context, client Client, maxBytes int64, answer func(request []byte) any) (*Offer, error) {
	o := &Offer{methods: []string{http.MethodPost}}
	o.handle = func(w http.ResponseWriter, r *http.Request) {
		request, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBytes))
		if err != nil {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(answer(request)) // A client that misses the reply asks again.
	}
	return s.add(ctx, client, "agent", o)
}
