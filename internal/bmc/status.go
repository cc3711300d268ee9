// Package bmc is the protocol-independent interface to baseboard management controllers (BMCs).
//
// A Dialer opens a Conn to the machine at an Address. The Conn passes each call to the Driver for the address's protocol. A
// driver implements only the roles that its protocol has, and the Conn reports the others as Unsupported. Failures are
// returned as an *Error, whose Fault tells the caller whether a write may have taken effect.
//
// All connections to one BMC share its request limit and login state, so that parallel work neither overloads the BMC nor
// locks its account. Drivers connect only through a Transport, which enforces the TLS and address rules of the credentials.
// The drivers are in subpackages, and package drivers registers them.
package bmc

import "github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"

// Status is what one request reports about a machine.
type Status struct {
	Power hardware.PowerState
	// Halted is what the BMC reads, such as "Paused", if the machine has power and its operating system is not running.
	Halted   string
	Health   hardware.Health
	Identity hardware.Identity
	Summary  hardware.Summary
}

// Description is all that registering learns of a machine.
type Description struct {
	Status   Status
	Hardware hardware.Inventory
	Profile  hardware.Profile
	// BootDevices lists what the machine can be told to boot from once.
	BootDevices []hardware.BootDevice
	// TakesHTTPImage says that an HTTP boot can be given its image. Otherwise only DHCP can name it.
	TakesHTTPImage bool
	// SeedSlot is unknown if the machine has no boot target for a CD, since its virtual media is then
	// not read. Conn.SeedSlot tells.
	SeedSlot hardware.SeedSlot
	// SecureErase is unknown if the drives offer it, and the rest of the storage could not be read.
	SecureErase hardware.SecureErase
}
