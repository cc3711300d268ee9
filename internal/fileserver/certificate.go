package fileserver

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"time"
)

// CertificateSHA256 returns the digest, in hex, for a client that Pins.
func (s *Server) CertificateSHA256() (string, error) {
	certificate, err := s.certificate()
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%x", sha256.Sum256(certificate.Certificate[0])), nil
}

// loadCertificate returns the user's certificate, or else one for this run. That is RSA, which the oldest BMCs take too.
func (c Config) loadCertificate() (tls.Certificate, error) {
	if c.CertPEM != "" {
		return parseCertificate(c.CertPEM, c.KeyPEM)
	}
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "terraform-provider-baremetal"},
		// A BMC whose clock was never set is in 1970.
		NotBefore: time.Unix(0, 0), NotAfter: time.Now().AddDate(1, 0, 0),
		KeyUsage: x509.KeyUsageDigitalSignature | x509.KeyUsageKeyEncipherment, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}
