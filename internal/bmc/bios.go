package bmc

import (
	"context"
	"regexp"
)

// BIOSConfigurer is a driver that reads and changes BIOS settings. bmclib's interfaces for them do
// not fit: they carry only strings, and neither pending values nor a job.
type BIOSConfigurer interface {
	BIOSValues(context.Context) (BIOSValues, error)
	BIOS(context.Context) (BIOS, error)
	BIOSRegistry(context.Context) (BIOSRegistry, error)
	SetBIOS(context.Context, BIOSValues) (Task, error)
	WithdrawBIOS(context.Context, BIOSValues) error
}

// BIOSValues maps attributes to their values: a string, a bool, a float64, or nil for one that
// cannot be read. A few BMCs have objects. Names and strings are the BMC's own, and not yet safe to print.
type BIOSValues map[string]any

// BIOS is a machine's settings, and the changes that wait for its next start.
type BIOS struct {
	Current BIOSValues
	// Pending has the values in the settings object that differ from the current ones.
	Pending BIOSValues
	// Writable says that the BMC names a settings object to write changes to.
	Writable bool
	// UsesJobs says that a job applies the changes, as on a Dell. While there is one, further changes are refused.
	UsesJobs bool
	// Job is the job that has not ended, or nil. The new values may show before it ends.
	Job *Task
	// LastFailure is what the BMC says went wrong when it last applied changes, safe to print. It may be old.
	LastFailure string
}

// BIOSRegistry describes attributes by name. It is only advice: it may be out of date, or disagree with the current values.
type BIOSRegistry map[string]BIOSAttribute

// BIOSAttribute is what a registry says of one attribute.
type BIOSAttribute struct {
	Password, ReadOnly bool
	// LockedBy names the attributes whose values decide whether this one can be changed.
	LockedBy []string
	// Choices is empty unless it is an enumeration.
	Choices []BIOSChoice
	// Min and Max bound a number, or the length of a string. Each is nil if there is no such bound.
	Min, Max *float64
}

// BIOSChoice is one value of an enumeration. Most BMCs take its Name, and a Supermicro its DisplayName.
type BIOSChoice struct{ Name, DisplayName string }

var (
	secretAttribute = regexp.MustCompile(`(?i)passw|pwd|passphrase|secret|salt|token|credential|(private|shared|api|encryption)_?key`)
	passwordPolicy  = regexp.MustCompile(`(?i)^password_?(status|check)`)
)

// IsSecretAttribute reports whether a BIOS attribute holds a password, its hash or another secret. One
// that holds a number or a Boolean is a switch, whatever its name.
func IsSecretAttribute(name string, value any) bool {
	switch value.(type) {
	case bool, float64:
		return false
	}
	return secretAttribute.MatchString(name) && !passwordPolicy.MatchString(name)
}

const opReadBIOS = "read the BIOS settings"

// BIOSValues reads the current settings, in one request after Status. It is Unsupported if the BMC shows none.
func (c *Conn) BIOSValues(ctx context.Context) (BIOSValues, error) {
	driver, ok := c.driver.(BIOSConfigurer)
	if !ok {
		return nil, c.unsupported(opReadBIOS)
	}
	return driver.BIOSValues(ctx)
}

// BIOS reads the current settings, the pending ones and their job. It is Unsupported if the BMC shows no settings.
func (c *Conn) BIOS(ctx context.Context) (BIOS, error) {
	driver, ok := c.driver.(BIOSConfigurer)
	if !ok {
		return BIOS{}, c.unsupported(opReadBIOS)
	}
	return driver.BIOS(ctx)
}

// BIOSRegistry reads the registry, which may take up 600 KB. It is nil if the BMC serves none.
func (c *Conn) BIOSRegistry(ctx context.Context) (BIOSRegistry, error) {
	driver, ok := c.driver.(BIOSConfigurer)
	if !ok {
		return nil, c.unsupported(opReadBIOS)
	}
	return driver.BIOSRegistry(ctx)
}

// SetBIOS makes the values pending, in any power state, and restarts nothing. It writes nothing if they already
// wait for the next start, so it is safe to call again, after ReplyLost too. The task has an ID only if the BMC
// made a job. While a job for other values has not ended, it is Refused and Temporary.
func (c *Conn) SetBIOS(ctx context.Context, values BIOSValues) (Task, error) {
	driver, ok := c.driver.(BIOSConfigurer)
	if !ok {
		return Task{}, c.unsupported("change the BIOS settings")
	}
	return driver.SetBIOS(ctx, values)
}

// WithdrawBIOS takes back those of the values that are pending, with their job, and reads that back. It leaves other
// pending values alone, and is Refused if they share a job with these. While the job runs, that is Temporary.
func (c *Conn) WithdrawBIOS(ctx context.Context, values BIOSValues) error {
	driver, ok := c.driver.(BIOSConfigurer)
	if !ok {
		return c.unsupported("withdraw pending BIOS settings")
	}
	return driver.WithdrawBIOS(ctx, values)
}
