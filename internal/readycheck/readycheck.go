// Package readycheck tests whether a server's operating system is up, with a TCP connection or an HTTP request.
//
// It implements one attempt of a claim's ready_check, and the caller decides how long to keep trying. It follows no
// redirects and uses no proxy, so that the response comes from the server itself.
package readycheck

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

const attemptTimeout = 5 * time.Second

// transport follows no redirect and uses no proxy, so the answer is the server's own.
var transport = &http.Transport{
	DisableKeepAlives: true,
	// A newly installed system has a certificate that nobody knows yet, and nothing secret is sent.
	TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, //nolint:gosec
}

// Probe tries once. A TCP check passes if the port accepts; an HTTP one on a status from 200 to 399.
func Probe(ctx context.Context, host string, check store.ReadyCheck) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	address := net.JoinHostPort(host, strconv.Itoa(check.Port))
	if check.Scheme == "tcp" {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	}

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, check.Scheme+"://"+address+check.Path, nil)
	if err != nil {
		return err
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return fmt.Errorf("GET %s: %w", request.URL, err)
	}
	_ = response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("GET %s answered %d", request.URL, response.StatusCode)
	}
	return nil
}
