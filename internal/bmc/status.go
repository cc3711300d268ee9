// Package bmc reaches baseboard management controllers: their addresses, the
// connection to one, and the facts that it reports.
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
