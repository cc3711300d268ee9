package agent

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/protocol"
)

// newClient accepts only the pinned certificate, whatever its names and dates: a server's clock may be years off.
// It uses no proxy and follows no redirect.
func newClient(settings protocol.Settings, host Host) *http.Client {
	return &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			DialContext:         host.Dial,
			DisableCompression:  true,
			TLSHandshakeTimeout: 30 * time.Second,
			TLSClientConfig: &tls.Config{
				InsecureSkipVerify: true, //nolint:gosec // VerifyConnection checks the pin.
				VerifyConnection: func(state tls.ConnectionState) error {
					if sum := sha256.Sum256(state.PeerCertificates[0].Raw); !strings.EqualFold(hex.EncodeToString(sum[:]), settings.CertificateSHA256) {
						return errors.New("the certificate does not belong to the provider that served this ISO")
					}
					return nil
				},
			},
		},
	}
}

// newRequest refuses plain HTTP, which would bypass the pin.
func newRequest(ctx context.Context, method, address string, body io.Reader) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, body)
	if err != nil || request.URL.Scheme != "https" {
		return nil, stopError{errors.New("the provider sent a URL that is not HTTPS")}
	}
	return request, nil
}

func checkStatus(response *http.Response, want int) error {
	switch response.StatusCode {
	case want:
		return nil
	case http.StatusNotFound:
		return errWithdrawn
	}
	return fmt.Errorf("the answer was %s", response.Status)
}

// withoutURL keeps the token off the console.
func withoutURL(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return wrapper.Err
	}
	return err
}
