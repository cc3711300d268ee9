package bmc

import "context"

// SecureBooter is a driver that reads and switches UEFI secure boot.
type SecureBooter interface {
	SecureBoot(context.Context) (SecureBoot, error)
	SetSecureBoot(ctx context.Context, enable bool) (Task, error)
}

// SecureBoot is the state of UEFI secure boot.
type SecureBoot struct {
	// Enabled is the setting for the next boot. Where a job applies it, it changes only during that boot.
	Enabled bool
	// Active says that it was on at the latest boot. It is nil if the BMC does not tell.
	Active *bool
	// Mode is Redfish's SecureBootMode, such as "UserMode", or empty.
	Mode string
}

// Enforces is false in the modes that have no platform key, where any image boots.
func (s SecureBoot) Enforces() bool { return s.Mode != "SetupMode" && s.Mode != "AuditMode" }

// SecureBoot reads the state, in one request after Status. It is Unsupported if the BMC shows none.
func (c *Conn) SecureBoot(ctx context.Context) (SecureBoot, error) {
	driver, ok := c.driver.(SecureBooter)
	if !ok {
		return SecureBoot{}, c.unsupported("read the secure boot state")
	}
	return driver.SecureBoot(ctx)
}

// SetSecureBoot sets it for the next boot, and restarts nothing. It writes nothing if Enabled has that value, and
// is Refused if secure boot would enforce nothing. The task has an ID only if the BMC made a job.
func (c *Conn) SetSecureBoot(ctx context.Context, enable bool) (Task, error) {
	driver, ok := c.driver.(SecureBooter)
	if !ok {
		return Task{}, c.unsupported("switch secure boot")
	}
	return driver.SetSecureBoot(ctx, enable)
}
