package main

import (
	"errors"
	"flag"
	"fmt"
	"strings"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/wiring"
)

// bmcFlags is how a command reaches one BMC by its address, with no store.
type bmcFlags struct {
	logins
	set     string
	timeout time.Duration
	options hardware.Options
}

func (b *bmcFlags) declare(flags *flag.FlagSet) {
	b.logins.declare(flags)
	flags.BoolVar(&b.pinned, "trust-on-first-use", false, "accept the certificate that the BMC has now, as registering with trust_on_first_use would")
	b.set = fleet.DefaultCredentials
	flags.Func("credentials", "the credential `SET` to log in with (else default)", notEmpty(&b.set))
	declareRequestTimeout(flags, &b.timeout)
}

// declareOptions adds a flag for each of a server's bmc.options.
func (b *bmcFlags) declareOptions(flags *flag.FlagSet) {
	flags.Func("cd-boot-target", "the Redfish `TARGET` that boots virtual media, as with cd_boot_target", func(text string) error {
		b.options.CDBootTarget = text
		return bmc.CheckCDBootTarget(text)
	})
	flags.BoolVar(&b.options.KeepBootTimeout, "keep-boot-timeout", false, "leave IPMI's boot timeout on, as with keep_boot_timeout")
	flags.BoolVar(&b.options.EmulateOneTimeBoot, "emulate-one-time-boot", false, "accept an override that lasts, as with emulate_one_time_boot")
}

func declareRequestTimeout(flags *flag.FlagSet, timeout *time.Duration) {
	flags.Func("request-timeout", "the longest `DURATION` that one request may take (else 30s)", func(text string) (err error) {
		if *timeout, err = time.ParseDuration(text); err != nil || *timeout <= 0 {
			return errors.New("write it like 90s")
		}
		return nil
	})
}

func (b *bmcFlags) open(c *console, address string) (*fleet.Fleet, fleet.Endpoint, bmc.Credentials, error) {
	parsed, err := bmc.ParseAddress(address)
	if err != nil {
		return nil, fleet.Endpoint{}, bmc.Credentials{}, usageError("ADDRESS: " + err.Error())
	}
	if b.pinned && (b.insecure || b.caFile != "") {
		return nil, fleet.Endpoint{}, bmc.Credentials{}, usageError("keep one of --trust-on-first-use, --ca-file and --insecure.")
	}
	sets, err := b.sets(c.getenv, []string{b.set})
	if err != nil {
		return nil, fleet.Endpoint{}, bmc.Credentials{}, err
	}
	f := c.fleetWith(wiring.Config{Credentials: sets, RequestTimeout: b.timeout})
	return f, fleet.Endpoint{Address: parsed.String(), Credentials: b.set, Options: b.options}, sets[b.set], nil
}

// flagAdvice names the flag that stands for each of the provider's settings in an error. Commands differ in their flag for a pin.
func flagAdvice(err error, pinFlag string) (advice string) {
	for _, pair := range [][2]string{
		{"ca_cert_pem", "--ca-file FILE"},
		{"trust_on_first_use", pinFlag},
		{"insecure_skip_verify", "--insecure"},
		{"legacy_tls", "--legacy-tls"},
		{"require_tls", "--require-tls"},
		{"allowed_addresses", "--allowed-addresses LIST"},
		{"request_timeout", "--request-timeout DURATION"},
	} {
		if strings.Contains(err.Error(), pair[0]) {
			advice += fmt.Sprintf("\nFor %s, use %s here.", pair[0], pair[1])
		}
	}
	return advice
}

// withFlagAdvice adds the flags to an error that is worded for the provider.
func (b *bmcFlags) withFlagAdvice(err error) error {
	if err == nil {
		return nil
	}
	advice := flagAdvice(err, "--trust-on-first-use")
	if bmc.FaultOf(err) == bmc.LoginRefused {
		advice += "\n" + loginsHelp + " This was the set " + b.set + "; --credentials SET names another."
	}
	return fmt.Errorf("%w%s", err, advice)
}
