package screenshot

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"time"
)

// relay serves a transport on loopback, for the Supermicro driver, which ignores the HTTP client that it is
// given. The URL has a random path, so other users of this computer cannot send requests through it.
func relay(ctx context.Context, transport http.RoundTripper) (url string, stop func(), err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, fmt.Errorf("a Supermicro screenshot needs a port on 127.0.0.1: %w", err)
	}
	prefix, quiet := "/"+rand.Text(), slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	server := &http.Server{
		Handler:           http.StripPrefix(prefix, &httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) {}, Transport: transport, ErrorLog: quiet}),
		ReadHeaderTimeout: 10 * time.Second,
		ErrorLog:          quiet,
	}
	go func() { _ = server.Serve(listener) }()
	return "http://" + listener.Addr().String() + prefix, func() { _ = server.Close() }, nil
}
