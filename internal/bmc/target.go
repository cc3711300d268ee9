package bmc

import (
	"context"
	"fmt"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// Credentials is a login and the rules for trusting the BMC that receives it.
type Credentials struct {
	Username           string
	Password           string
	CACertPEM          string
	InsecureSkipVerify bool
	// TrustOnFirstUse accepts only the certificate that the Profile names, or else the first that the Conn sees.
	TrustOnFirstUse bool
	// LegacyTLS allows TLS 1.0 and 1.1, RSA key exchange, and CBC and 3DES ciphers.
	LegacyTLS bool
	// RequireTLS refuses an address that has no TLS.
	RequireTLS bool
	// AllowedAddresses, unless empty, refuses every host that it does not cover.
	AllowedAddresses AllowList
}

// User names the user for an error, unless that would give the password away, as with ADMIN and ADMIN.
func (c Credentials) User() string {
	if c.Password != "" && strings.Contains(strings.ToLower(c.Username), strings.ToLower(c.Password)) {
		return "the configured user"
	}
	return fmt.Sprintf("%q", c.Username)
}

// Target is one machine and how to reach it.
type Target struct {
	Address     Address
	Credentials Credentials
	Profile     hardware.Profile
	Options     hardware.Options
	// LoginWorkedInPlan means that the plan cost no failed login, so that the apply can afford a second try.
	LoginWorkedInPlan bool
	// LastUse means that this process is unlikely to need the BMC again, so Close keeps no connection to it open.
	LastUse bool
	// BeforeWrite, if set, runs before every request that changes the machine,
	// retries too. Its error stops the write and is returned as it is.
	BeforeWrite func(context.Context) error
	// CheckIdentity, if set, is given the identity of the machine that a write is about
	// to reach, before every try and before BeforeWrite. That identity was read on the write's own
	// connection or IPMI session, or just before it if the BMC keeps no connection open. Its error
	// stops the write and is returned as it is. AMT and webhooks read no identity, and never call it.
	CheckIdentity func(hardware.Identity) error
}

// PowerAction is a request to change power.
type PowerAction string

// The power actions, spelled as bmclib spells them.
const (
	TurnOn   PowerAction = "on"
	ShutDown PowerAction = "soft" // asks the operating system
	CutPower PowerAction = "off"
)

// Boot is a one-time boot.
type Boot struct {
	Device hardware.BootDevice
	// Image is for an HTTP boot.
	Image string
}
