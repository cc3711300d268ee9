package bmcsim

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"math/big"
	"net"
	"sync"
	"time"
)

// authority holds a fleet's loopback certificates. Its key never leaves
// memory and signs nothing else, so that trusting it trusts nothing else.
type authority struct {
	standard tls.Certificate
	// withRSA is made on first use, as an RSA key is slow to make.
	withRSA func() (tls.Certificate, error)
}

var sharedRSAKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

func newCertificates() (caPEM string, certificates *authority, err error) {
	caKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return "", nil, err
	}
	ca := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "bmcsim CA"},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().AddDate(1, 0, 0),
		KeyUsage:              x509.KeyUsageCertSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	root, err := sign(ca, caKey, ca, caKey)
	if err != nil {
		return "", nil, err
	}
	issue := func(withRSA bool) (tls.Certificate, error) {
		key, err := newKey(withRSA)
		if err != nil {
			return tls.Certificate{}, err
		}
		return sign(loopbackTemplate(), key, ca, caKey)
	}
	certificates = &authority{withRSA: sync.OnceValues(func() (tls.Certificate, error) { return issue(true) })}
	certificates.standard, err = issue(false)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate[0]})), certificates, err
}

func newKey(withRSA bool) (crypto.Signer, error) {
	if withRSA {
		return sharedRSAKey()
	}
	return ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
}

func loopbackTemplate() *x509.Certificate {
	return &x509.Certificate{
		Subject:     pkix.Name{CommonName: "bmcsim"},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().AddDate(1, 0, 0),
		KeyUsage:    x509.KeyUsageDigitalSignature | x509.KeyUsageKeyEncipherment,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.ParseIP(loopback), net.IPv6loopback},
	}
}

func sign(template *x509.Certificate, key crypto.Signer, issuer *x509.Certificate, issuerKey crypto.Signer) (tls.Certificate, error) {
	der, err := x509.CreateCertificate(rand.Reader, template, issuer, key.Public(), issuerKey)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}

func selfSigned(withRSA bool) (tls.Certificate, error) {
	key, err := newKey(withRSA)
	if err != nil {
		return tls.Certificate{}, err
	}
	return sign(loopbackTemplate(), key, loopbackTemplate(), key)
}

// legacyCertificate has every flaw that old BMCs' factory certificates have.
func legacyCertificate() (tls.Certificate, error) {
	key, err := rsa.GenerateKey(rand.Reader, 1024) //nolint:gosec // The flaw that is simulated.
	if err != nil {
		return tls.Certificate{}, err
	}
	serial := []byte("ancient")
	template := &x509.Certificate{
		Subject:            pkix.Name{CommonName: "IPMI"},
		SerialNumber:       new(big.Int).SetBytes(serial),
		NotBefore:          time.Now().AddDate(-15, 0, 0),
		NotAfter:           time.Now().AddDate(-10, 0, 0),
		SignatureAlgorithm: x509.SHA1WithRSA,
	}
	certificate, err := sign(template, key, template, key)
	if err != nil {
		return tls.Certificate{}, err
	}
	// crypto/x509 writes no negative serial number. Setting the sign bit spoils the signature too.
	der := certificate.Certificate[0]
	der[bytes.Index(der, serial)] |= 0x80
	return certificate, nil
}
