package main

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
)

const loginsHelp = `The BMC login of the credential set "default" comes from BAREMETAL_USERNAME and BAREMETAL_PASSWORD.
That of a set such as "lab-2" comes from BAREMETAL_USERNAME_LAB_2 and BAREMETAL_PASSWORD_LAB_2.`

// logins is how a command that contacts BMCs gets the provider's credential sets.
type logins struct {
	caFile      string
	insecure    bool
	insecureFor []string
	pinned      bool
	pinnedFor   []string
	legacy      bool
	requireTLS  bool
	allowed     bmc.AllowList
}

func (l *logins) declare(flags *flag.FlagSet) {
	flags.Func("ca-file", "trust the BMC certificates in this PEM `FILE` instead of the system's", notEmpty(&l.caFile))
	flags.BoolVar(&l.insecure, "insecure", false, "accept any BMC certificate")
	flags.Func("insecure-for", "accept any certificate for this credential `SET` only; may be repeated", func(name string) error {
		l.insecureFor = append(l.insecureFor, name)
		return nil
	})
	flags.BoolVar(&l.legacy, "legacy-tls", false, "allow old TLS versions and ciphers, as legacy_tls does")
	flags.BoolVar(&l.requireTLS, "require-tls", false, "refuse an address that has no TLS, as require_tls does")
	flags.Func("allowed-addresses", "log in only at this comma-separated `LIST` of CIDR ranges, hosts and *.domain patterns; may be repeated", l.allow)
}

func (l *logins) allow(list string) error {
	for text := range strings.SplitSeq(list, ",") {
		entry, err := bmc.ParseAllowedAddress(strings.TrimSpace(text))
		if err != nil {
			return err
		}
		l.allowed = append(l.allowed, entry)
	}
	return nil
}

// declarePins adds the flags of a command whose BMCs have records.
func (l *logins) declarePins(flags *flag.FlagSet) {
	flags.BoolVar(&l.pinned, "pinned", false, "accept only the certificate in each server's record, as trust_on_first_use does")
	flags.Func("pinned-for", "do so for this credential `SET` only; may be repeated", func(name string) error {
		l.pinnedFor = append(l.pinnedFor, name)
		return nil
	})
}

var notInVariableNames = regexp.MustCompile(`[^A-Z0-9]`)

// sets returns the named credential sets. None stands in for another: a wrong password can lock an account.
func (l *logins) sets(getenv func(string) string, names []string) (map[string]bmc.Credentials, error) {
	authorities, err := l.authorities()
	if err != nil {
		return nil, err
	}
	sets, spelled := map[string]bmc.Credentials{}, map[string]string{}
	for _, name := range names {
		var suffix string
		if name != fleet.DefaultCredentials {
			suffix = "_" + notInVariableNames.ReplaceAllString(strings.ToUpper(name), "_")
		}
		if other, taken := spelled[suffix]; taken && other != name {
			return nil, fmt.Errorf("the credential sets %q and %q would both be read from BAREMETAL_PASSWORD%s. Rename one where its servers are registered", other, name, suffix)
		}
		spelled[suffix] = name
		set := bmc.Credentials{Username: getenv("BAREMETAL_USERNAME" + suffix), Password: getenv("BAREMETAL_PASSWORD" + suffix)}
		if set.Username == "" || set.Password == "" {
			return nil, fmt.Errorf("the BMC credential set %q is needed, so nothing was changed. Set BAREMETAL_USERNAME%s and BAREMETAL_PASSWORD%[2]s", name, suffix)
		}
		set.InsecureSkipVerify = l.insecure || slices.Contains(l.insecureFor, name)
		set.TrustOnFirstUse, set.LegacyTLS = l.pinned || slices.Contains(l.pinnedFor, name), l.legacy
		set.RequireTLS, set.AllowedAddresses = l.requireTLS, l.allowed
		switch {
		case set.InsecureSkipVerify && set.TrustOnFirstUse:
			return nil, usageError(fmt.Sprintf("the credential set %q is both insecure and pinned. Keep one of them, or use --insecure-for and --pinned-for.", name))
		case !set.InsecureSkipVerify && !set.TrustOnFirstUse:
			set.CACertPEM = authorities
		}
		sets[name] = set
	}
	return sets, nil
}

func (l *logins) authorities() (string, error) {
	if l.caFile == "" {
		return "", nil
	}
	if l.insecure {
		return "", usageError("with --insecure, --ca-file would not be used. Keep one of them, or use --insecure-for.")
	}
	if l.pinned {
		return "", usageError("with --pinned, --ca-file would not be used. Keep one of them, or use --pinned-for.")
	}
	text, err := os.ReadFile(l.caFile)
	if err != nil {
		return "", fmt.Errorf("--ca-file: %w", err)
	}
	if _, err := bmc.ParseCABundle(string(text)); err != nil {
		return "", fmt.Errorf("--ca-file: %s holds no PEM certificate. Name the file that the provider's `ca_cert_pem` reads", l.caFile)
	}
	return string(text), nil
}
