package bmc

import (
	"crypto/sha256"
	"crypto/x509"
	"fmt"
	"sync"
)

func fingerprint(certificate *x509.Certificate) string {
	return fmt.Sprintf("%x", sha256.Sum256(certificate.Raw))
}

// certPinner pins a Conn to the first certificate that it sees. A nil witness accepts any.
type certPinner struct {
	mu    sync.Mutex
	first string
}

func (p *certPinner) check(found string) error {
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.first != "" && p.first != found {
		return &changedCertificateError{expected: p.first, found: found}
	}
	p.first = found
	return nil
}

func (p *certPinner) pinned() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.first
}

type changedCertificateError struct {
	expected, found string
	pinned          bool
}

func (*changedCertificateError) Error() string { return "its certificate has changed" }

func (e *changedCertificateError) advice() string {
	if !e.pinned {
		return fmt.Sprintf("It presented SHA-256 %s, and a moment later %s. Check that only one BMC answers at the address, then try again.", e.expected, e.found)
	}
	return fmt.Sprintf("The pinned certificate has SHA-256 %s, and this one has %s, so no password was sent. If the BMC's certificate was replaced on purpose, "+
		"change the server's `revision` to pin the new one.", e.expected, e.found)
}
