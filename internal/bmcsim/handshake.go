package bmcsim

import (
	"crypto/sha256"
	"crypto/tls"
	"fmt"
)

// certificateKind is what the faults ask of a certificate.
type certificateKind struct {
	selfSigned, legacy, withRSA bool
	replacements                int
}

// handshake returns the TLS settings for one connection, by the present faults.
func (b *BMC) handshake(*tls.ClientHelloInfo) (*tls.Config, error) {
	b.mu.Lock()
	defer b.unlock()
	certificate, err := b.certificate()
	config := &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12, NextProtos: []string{"http/1.1"}}
	if b.faults.RSAKeyExchangeOnly {
		config.MaxVersion = tls.VersionTLS12
		config.CipherSuites = []uint16{tls.TLS_RSA_WITH_AES_128_GCM_SHA256, tls.TLS_RSA_WITH_3DES_EDE_CBC_SHA}
	}
	if b.faults.TLS10Only {
		config.MinVersion, config.MaxVersion = tls.VersionTLS10, tls.VersionTLS10
	}
	return config, err
}

func (b *BMC) certificate() (certificate tls.Certificate, err error) {
	kind := certificateKind{b.faults.SelfSigned || b.replacements > 0, b.faults.AncientCertificate, b.faults.RSAKeyExchangeOnly, b.replacements}
	if made, found := b.certificates[kind]; found {
		return made, nil
	}
	switch {
	case kind.legacy:
		certificate, err = legacyCertificate()
	case kind.selfSigned:
		certificate, err = selfSigned(kind.withRSA)
	case kind.withRSA:
		return b.fleet.tls.withRSA()
	default:
		return b.fleet.tls.standard, nil
	}
	if err == nil {
		b.certificates[kind] = certificate
	}
	return certificate, err
}

// ReplaceCertificate gives the BMC a new self-signed certificate and drops its connections, as a reset to factory settings does.
func (b *BMC) ReplaceCertificate() {
	b.mu.Lock()
	defer b.unlock()
	b.replacements++
	b.dropConnections()
}

// CertificateSHA256 returns the fingerprint of the certificate that the BMC presents now, in lower-case hex.
func (b *BMC) CertificateSHA256() (string, error) {
	b.mu.Lock()
	defer b.unlock()
	certificate, err := b.certificate()
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%x", sha256.Sum256(certificate.Certificate[0])), nil
}
