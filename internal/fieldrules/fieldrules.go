// Package fieldrules says what a server's name, host, labels and metadata may be.
//
// Its errors are sentences without a subject, so that the caller decides whether the value is safe to show.
package fieldrules

import (
	"errors"
	"net/netip"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// The limits keep a server's record well inside what every store takes.
const (
	MaxEntries          = 256
	MaxMetadataKeyBytes = 253
	MaxMetadataBytes    = 2048
)

// Name checks the name of a server or a claim.
func Name(name string) error {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return errors.New("is not a DNS-style name. Use up to 253 lower-case letters, digits, - and ., with a letter or digit at each end of each part")
	}
	return nil
}

// Host checks the place where an operating system answers.
func Host(host string) error {
	name := strings.ToLower(strings.ReplaceAll(strings.TrimSuffix(host, "."), "_", "-"))
	if _, err := netip.ParseAddr(host); err != nil && Name(name) != nil {
		return errors.New("is not a host name or an IP address. Leave out any scheme, port, brackets or prefix length")
	}
	return nil
}

// LabelKey checks the key of a label or a taint.
func LabelKey(key string) error {
	if len(validation.IsQualifiedName(key)) > 0 {
		return errors.New("cannot be a key. Use up to 63 letters, digits, -, _ and ., with a letter or digit at each end, " +
			"after an optional prefix such as example.com/")
	}
	return nil
}

// LabelValue checks the value of a label.
func LabelValue(value string) error {
	if len(validation.IsValidLabelValue(value)) > 0 {
		return errors.New("cannot be a label's value. Use up to 63 letters, digits, -, _ and ., with a letter or digit at each end. " +
			"Free text belongs in `metadata`")
	}
	return nil
}
