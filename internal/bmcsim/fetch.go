package bmcsim

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"
)

const (
	rangeBytes   = 4 << 20
	bufferBytes  = 64 << 10
	replyTimeout = time.Minute
	// placeholderPort marks a loopback URL that is only there to be recorded.
	placeholderPort = "1"
)

var errNoRoute = errors.New("no route to the server")

// fetchable reports whether the simulator may connect to a URL. It takes any other on trust.
func fetchable(rawURL string) bool {
	u, err := url.Parse(rawURL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Port() == placeholderPort {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	return ip.IsLoopback() || strings.EqualFold(u.Hostname(), "localhost")
}

// fetcher is the HTTP client of a BMC, firmware or operating system. It is given
// only fetchable URLs, and stays on loopback by using no proxy, redirect or name lookup.
type fetcher struct{ *http.Client }

// newFetcher returns a client whose idle connections the caller closes.
func newFetcher(faults Faults) fetcher {
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		if faults.MediaUnreachable || faults.NeverFetches {
			return nil, errNoRoute
		}
		if host, port, _ := net.SplitHostPort(address); strings.EqualFold(host, "localhost") {
			address = net.JoinHostPort(loopback, port)
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	return fetcher{&http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			DialContext: dial, DisableCompression: true, TLSHandshakeTimeout: replyTimeout, ResponseHeaderTimeout: replyTimeout,
			TLSClientConfig: &tls.Config{RootCAs: x509.NewCertPool(), InsecureSkipVerify: !faults.VerifiesMediaTLS}, //nolint:gosec // Redfish's default.
		},
	}}
}

// send leaves the URL out of its errors, since a seed's path is a secret.
func (f fetcher) send(ctx context.Context, method, rawURL string, header http.Header, body io.Reader) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, rawURL, body)
	if err != nil {
		return nil, err
	}
	if header != nil {
		request.Header = header
	}
	response, err := f.Do(request)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return nil, withURL.Err
	}
	return response, err
}

// head sizes an image, as a BMC does before it mounts one.
func (f fetcher) head(ctx context.Context, image string) error {
	response, err := f.send(ctx, http.MethodHead, image, nil, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode != http.StatusOK:
		return fmt.Errorf("the server answered HEAD with %d", response.StatusCode)
	case response.ContentLength <= 0:
		return errors.New("the server answered HEAD with no size")
	}
	return nil
}

// download copies an image with one GET, as firmware does.
func (f fetcher) download(ctx context.Context, to io.Writer, image string) error {
	response, err := f.send(ctx, http.MethodGet, image, nil, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the server answered GET with %d", response.StatusCode)
	}
	_, err = io.CopyBuffer(to, response.Body, make([]byte, bufferBytes))
	return err
}

// stream copies an image a range at a time, as a BMC does, for as long as it is inserted.
func (f fetcher) stream(ctx context.Context, to io.Writer, image string, inserted func() bool) error {
	buffer := make([]byte, bufferBytes)
	for offset, size := int64(0), int64(0); offset == 0 || offset < size; offset += rangeBytes {
		if !inserted() {
			return errors.New("the image was ejected")
		}
		total, err := f.copyRange(ctx, to, image, offset, buffer)
		if err != nil {
			return err
		}
		if offset > 0 && total != size {
			return fmt.Errorf("the image's size changed from %d to %d bytes", size, total)
		}
		size = total
	}
	return nil
}

// copyRange copies the range that starts at offset, and returns the size of the whole image.
func (f fetcher) copyRange(ctx context.Context, to io.Writer, image string, offset int64, buffer []byte) (size int64, err error) {
	response, err := f.send(ctx, http.MethodGet, image, http.Header{"Range": {fmt.Sprintf("bytes=%d-%d", offset, offset+rangeBytes-1)}}, nil)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusPartialContent {
		return 0, fmt.Errorf("the server answered a range request with %d, not 206", response.StatusCode)
	}
	var first, last int64
	sent := response.Header.Get("Content-Range")
	if _, err := fmt.Sscanf(sent, "bytes %d-%d/%d", &first, &last, &size); err != nil || first != offset || last != min(offset+rangeBytes, size)-1 {
		return 0, fmt.Errorf("the server answered a request from byte %d with the range %q", offset, sent)
	}
	n, err := io.CopyBuffer(to, response.Body, buffer)
	if err == nil && n != last-first+1 {
		err = fmt.Errorf("the server sent %d bytes for the range %q", n, sent)
	}
	return size, err
}

// probe refuses an image that the BMC cannot size. The BMC's lock is released
// meanwhile, so that it answers other requests, even from the image's server.
func (s *slot) probe(r *request, image string) *reply {
	b := s.system.bmc
	if !fetchable(image) || b.faults.NeverFetches {
		return nil
	}
	client := newFetcher(b.faults)
	defer client.CloseIdleConnections()
	b.mu.Unlock()
	err := client.head(context.WithoutCancel(r.Context()), image)
	b.mu.Lock()
	switch {
	case err != nil:
		return imageErrorReply(image)
	case s.inserted:
		return s.inUse()
	}
	return nil
}
