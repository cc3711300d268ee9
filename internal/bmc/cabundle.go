package bmc

import (
	"crypto/x509"
	"errors"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/pemtext"
)

// ErrBadCA is returned for a CA bundle that holds no certificate.
var ErrBadCA = errors.New("ca_cert_pem holds no PEM certificate")

// ParseCABundle returns the certificates in PEM text, or ErrBadCA if there are none. It accepts
// what editors and heredocs leave behind: a UTF-8 or UTF-16 byte order mark, CRLF and indentation.
func ParseCABundle(pem string) (*x509.CertPool, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), []byte(pem))
	pool := x509.NewCertPool()
	if err != nil || !pool.AppendCertsFromPEM(pemtext.Unpad(text)) {
		return nil, ErrBadCA
	}
	return pool, nil
}
