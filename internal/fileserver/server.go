// Package fileserver serves boot images and seeds to the servers that an apply boots, and receives their calls.
//
// Each file is an Offer at an unguessable URL, for one server. Ports are open only while there is an offer or a Hold.
package fileserver

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"
)

const (
	maxHeaderBytes = 16 << 10
	// portLinger is how long a closed port may stay taken: a hook has a copy of each socket until its program has started.
	portLinger = 2 * time.Second
)

// Server is shared by all the resources of one provider. Its methods are safe for concurrent use.
type Server struct {
	config      Config
	certificate func() (tls.Certificate, error)
	// offers has each *Offer by its path.
	offers     sync.Map
	handshakes handshakes

	mu        sync.Mutex
	holds     int
	http      *http.Server
	listeners map[portRange]*listener
	closedAt  time.Time
}

// New does no I/O.
func New(config Config) *Server {
	return &Server{config: config, certificate: sync.OnceValues(config.loadCertificate)}
}

// Hold binds the configured port, if there is one, and keeps every port open until release is called.
func (s *Server) Hold(ctx context.Context) (release func(), err error) {
	s.mu.Lock()
	s.holds++
	s.mu.Unlock()
	release = sync.OnceFunc(s.release)
	if s.config.Listen == "" {
		return release, nil
	}
	bind, err := parseListen(s.config.Listen)
	if err == nil {
		_, err = s.listener(ctx, bind)
	}
	if err != nil {
		release()
	}
	return release, err
}

func (s *Server) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.holds--; s.holds > 0 || s.http == nil {
		return
	}
	_ = s.http.Close()
	for _, l := range s.listeners {
		_ = l.Close() // The HTTP server knows only those that it has begun to serve.
	}
	s.http, s.listeners, s.closedAt = nil, nil, time.Now()
}

func (s *Server) listener(ctx context.Context, bind portRange) (*listener, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l := s.listeners[bind]; l != nil {
		return l, nil
	}
	// Even with PlainHTTP, the agent uses HTTPS.
	certificate, err := s.certificate()
	if err != nil {
		return nil, err
	}
	config := &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	tcp, err := bind.listen(ctx)
	for err != nil && time.Since(s.closedAt) < portLinger {
		time.Sleep(time.Millisecond)
		tcp, err = bind.listen(ctx)
	}
	if err != nil {
		return nil, err
	}
	if s.http == nil {
		// There is no idle or write timeout: a BMC keeps one connection for a whole installation, and reads as the server asks.
		s.http = &http.Server{
			Handler: http.HandlerFunc(s.serveHTTP), ReadHeaderTimeout: greetingTimeout, MaxHeaderBytes: maxHeaderBytes,
			ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
		}
		s.listeners = map[portRange]*listener{}
	}
	l := newListener(tcp, config, &s.handshakes)
	s.listeners[bind] = l
	go func(server *http.Server) { _ = server.Serve(l) }(s.http)
	return l, nil
}

func (s *Server) serveHTTP(w http.ResponseWriter, r *http.Request) {
	found, _ := s.offers.Load(r.URL.Path)
	offer, ok := found.(*Offer)
	if !ok || offer.url.Scheme == "https" && r.TLS == nil {
		http.NotFound(w, r)
		return
	}
	offer.serveHTTP(w, r)
}

// add publishes an offer under a file name. The token is a folder, since some BMCs need one in the path.
func (s *Server) add(ctx context.Context, client Client, name string, offer *Offer) (*Offer, error) {
	release, err := s.Hold(ctx)
	if err != nil {
		return nil, err
	}
	if offer.url, err = s.origin(ctx, client); err != nil {
		release()
		return nil, err
	}
	offer.url.Path = "/" + strings.ToLower(rand.Text()) + "/" + name
	offer.server, offer.Client, offer.since, offer.used = s, client, time.Now(), make(chan struct{})
	offer.ctx, offer.end = context.WithCancelCause(context.WithoutCancel(ctx))
	offer.release = release
	s.offers.Store(offer.url.Path, offer)
	return offer, nil
}
