package bmc

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// tlsPolicy is all that decides whether a connection is good enough. Conns share connections only if theirs is equal.
type tlsPolicy struct {
	endpoint   string
	caCertPEM  string
	skipVerify bool
	legacy     bool
	// pinning replaces the usual checks, of issuer, name and age, with a comparison to pin.
	pinning    bool
	pin        string
	requireTLS bool
	allowed    string
}

func tlsPolicyOf(target Target) tlsPolicy {
	set := target.Credentials
	p := tlsPolicy{
		endpoint: target.Address.Endpoint(), caCertPEM: set.CACertPEM,
		skipVerify: set.InsecureSkipVerify, legacy: set.LegacyTLS, pinning: set.TrustOnFirstUse,
		requireTLS: set.RequireTLS, allowed: set.AllowedAddresses.String(),
	}
	if p.pinning {
		p.pin = target.Profile.CertificateSHA256
	}
	return p
}

// config returns the TLS settings. The pinner may be nil.
func (p tlsPolicy) config(roots *x509.CertPool, pinner *certPinner) *tls.Config {
	config := &tls.Config{
		RootCAs:            roots,
		InsecureSkipVerify: p.skipVerify || p.pinning, //nolint:gosec // The user asked for it, or the pin is checked below.
		VerifyConnection: func(state tls.ConnectionState) error {
			found := fingerprint(state.PeerCertificates[0])
			if p.pin != "" && found != p.pin {
				return &changedCertificateError{expected: p.pin, found: found, pinned: true}
			}
			return pinner.check(found)
		},
	}
	if p.legacy {
		config.MinVersion = tls.VersionTLS10
		// A post-quantum key share makes a greeting too long for some old servers.
		config.CurvePreferences = []tls.CurveID{tls.X25519, tls.CurveP256, tls.CurveP384, tls.CurveP521}
		for _, suite := range slices.Concat(tls.CipherSuites(), tls.InsecureCipherSuites()) {
			if !strings.Contains(suite.Name, "RC4") {
				config.CipherSuites = append(config.CipherSuites, suite.ID)
			}
		}
	}
	return config
}

// crypto/tls has no exported type for these.
var noSharedCipher = regexp.MustCompile(`tls: (handshake failure|insufficient security|server chose an unconfigured cipher|.*protocol version)`)

// TLSAdvice returns the advice for a failure to set up TLS, or for an address that the credentials
// do not allow. Both are Untrusted. It returns nothing for other errors.
func TLSAdvice(err error) string {
	if advice := notAllowedAdvice(err); advice != "" {
		return advice
	}
	advice := bmcTLSAdvice(err)
	if advice != "" && isProxyError(err) {
		return adviseProxy
	}
	return advice
}

func bmcTLSAdvice(err error) string {
	var (
		changed     *changedCertificateError
		certificate *tls.CertificateVerificationError
		notTLS      tls.RecordHeaderError
	)
	switch {
	case errors.As(err, &changed):
		return changed.advice()
	case errors.Is(err, ErrBadCA):
		return `Set ca_cert_pem to the certificate's text, as file("ca.pem") gives it.`
	case errors.As(err, &certificate):
		return "In the credentials, set ca_cert_pem to the BMC's certificate or its issuer's, and use a host name that the certificate lists. " +
			"For a self-signed or expired one, set trust_on_first_use instead, which pins it when the server is registered."
	case errors.As(err, &notTLS), errors.Is(err, http.ErrSchemeMismatch):
		return "That port does not speak HTTPS: check it, or use redfish+http://, amt:// or rpc+http:// for a BMC that has no TLS."
	case noSharedCipher.MatchString(err.Error()):
		return "The BMC offers only old TLS, such as RSA key exchange or TLS 1.0. Set legacy_tls = true in the credentials to allow that. " +
			"If it is set already, update the BMC's firmware or enable TLS 1.2 with ECDHE on it."
	}
	return ""
}
