package diskimage

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"
)

type downloader struct {
	// stall is how long a server may send nothing, and pause the wait after the first failed try. It grows with each one.
	stall, pause time.Duration
	// tries counts the tries in a row that get no further.
	tries int
}

var defaultDownloader = downloader{stall: time.Minute, pause: time.Second, tries: 4}

// quoted matches what net/http's errors quote, such as the target of a redirect.
var quoted = regexp.MustCompile(`"(\\.|[^"\\])*"`)

// finalError is a failure that another try would not change.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// download resumes where the server allows it. If the file changes between tries, its checksum fails.
func (d downloader) download(ctx context.Context, location string, file *tempFile) error {
	// The checksum is that of the bytes as they are stored, so nothing may be decompressed on the way.
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableCompression: true}
	defer transport.CloseIdleConnections()
	client := &http.Client{Transport: transport, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		next.Header.Del("Referer") // It would carry the query to another host.
		if len(via) >= 10 {
			return errors.New("it was redirected more than 10 times")
		}
		return nil
	}}
	for failures, furthest := 0, int64(0); ; {
		err := d.try(ctx, client, location, file)
		if err == nil || errors.As(err, new(finalError)) || errors.As(err, new(tempError)) || errors.Is(err, errTooLarge) {
			return err
		}
		if file.size > furthest {
			failures, furthest = 0, file.size
		}
		if failures++; failures == d.tries {
			return fmt.Errorf("its download failed %d times: %w. Check the URL and any proxy, or download the file and give its path", failures, err)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(d.pause * time.Duration(failures*failures)):
		}
	}
}

func (d downloader) try(ctx context.Context, client *http.Client, location string, file *tempFile) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(d.stall, func() { cancel(fmt.Errorf("the server sent nothing for %s", d.stall)) })
	defer stall.Stop()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, location, nil)
	if err != nil {
		return withoutURL(err)
	}
	if file.size > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", file.size))
	}
	response, err := client.Do(request)
	if err != nil {
		if errors.As(err, new(*tls.CertificateVerificationError)) {
			return finalError{fmt.Errorf("%w. Add the server's CA to this machine's trusted certificates, or download the file and give its path", withoutURL(err))}
		}
		return withoutURL(err)
	}
	defer response.Body.Close()

	status := response.StatusCode
	answer := fmt.Errorf("the server answered %d %s", status, http.StatusText(status))
	switch {
	case status == http.StatusOK:
		file.size = 0
	case status == http.StatusPartialContent && strings.HasPrefix(response.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", file.size)):
	case status == http.StatusPartialContent || status == http.StatusRequestedRangeNotSatisfiable:
		file.size = 0
		return answer
	case status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout:
		return answer
	default:
		return finalError{fmt.Errorf("%w. Check the URL, and that it has not expired", answer)}
	}
	if response.ContentLength > MaxBytes {
		return errTooLarge
	}
	body := response.Body
	_, err = io.Copy(file, readerFunc(func(p []byte) (int, error) {
		stall.Reset(d.stall)
		defer stall.Stop()
		return body.Read(p)
	}))
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("it was truncated after %d bytes", file.size)
	}
	return err
}

// withoutURL keeps user info and queries, which often hold secrets, out of an error.
func withoutURL(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	return errors.New(quoted.ReplaceAllString(err.Error(), `"..."`))
}
