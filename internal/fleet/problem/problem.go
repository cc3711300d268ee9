// Package problem is how the fleet's rules tell users that something is wrong: an error of a known kind, which stops
// the work, or a warning, which does not. A kind is also the heading under which the manual explains it.
package problem

import (
	"errors"
	"fmt"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

// Kind is a class of errors, worded as its heading.
type Kind string

// The kinds.
const (
	NoCredentials     Kind = "BMC credentials are missing"
	NoSuchServer      Kind = "No such server"
	NoSuchClaim       Kind = "No such claim"
	NoSuchSet         Kind = "No such server set"
	NotImportable     Kind = "The claim cannot be imported"
	NameTaken         Kind = "The name is taken"
	AlreadyRegistered Kind = "The machine is already registered"
	OtherMachine      Kind = "Another machine answers at the address"
	ServerHeld        Kind = "The server is held"
	ServerQuarantined Kind = "The server is quarantined"
	NotHolder         Kind = "The claim does not hold the server"
	PowerNotIgnored   Kind = "The claim manages the power state"
	NoCapacity        Kind = "Not enough servers fit"
	ClaimBusy         Kind = "Another apply is working on the claim"
	Fenced            Kind = "Another apply has taken over"
	Superseded        Kind = "Another workspace owns the claim"
	PowerTimedOut     Kind = "The power state did not change"
	CannotBoot        Kind = "The server cannot boot that way"
	StartedRunning    Kind = "The server has started running"
	NotReady          Kind = "The server did not become ready"
	VersionSkew       Kind = "A version check failed"
	StalePlan         Kind = "The plan is out of date"
	StoreBehind       Kind = "The store is older than the state"
	RecoveryConflict  Kind = "The state and the store disagree"
	TwoBoots          Kind = "Two resources boot the same server"
	RolloutBlocked    Kind = "Too many members are down"

	TooFewReady    Kind = "Too few members came up"
	RolloutStopped Kind = "The rollout has stopped"
	NotRolledBack  Kind = "New servers were not rolled back"
	HookFailed     Kind = "A hook failed"
	Protected      Kind = "The claim has deletion protection"
	InMaintenance  Kind = "The server is in maintenance"

	CannotServe     Kind = "The boot's files cannot be served"
	FileNotRead     Kind = "A served file was not read"
	NoCall          Kind = "The server did not phone home"
	NoPowerOff      Kind = "The installer did not power off"
	BootUnconfirmed Kind = "A boot is not confirmed"

	BadImage      Kind = "The disk image cannot be used"
	NoAgentImage  Kind = "The agent's image cannot be used"
	AgentSilent   Kind = "The agent did not make contact"
	NoDisk        Kind = "No install disk could be chosen"
	InstallFailed Kind = "The install failed"
	WipeFailed    Kind = "The wipe was not confirmed"
	ServerRunning Kind = "The server is running"

	BadSetting       Kind = "The setting or firmware cannot be applied"
	PendingSettings  Kind = "Someone else's BIOS settings are pending"
	SettingsIgnored  Kind = "The settings did not take effect"
	BadFirmwareImage Kind = "The firmware image cannot be used"
	FlashFailed      Kind = "The firmware update failed"
	FirmwareBusy     Kind = "A firmware or BIOS job may still be running"

	BootUnfinished     Kind = "The server's boot is not finished"
	RestartInterrupted Kind = "The restart was interrupted"
)

// Error is a failure of a known kind.
type Error struct {
	Kind   Kind
	Detail string
}

func (e *Error) Error() string { return e.Detail }

// Errorf returns an error of this kind.
func Errorf(kind Kind, format string, args ...any) error {
	return &Error{Kind: kind, Detail: fmt.Sprintf(format, args...)}
}

// Of returns the kind of err, or "".
func Of(err error) Kind {
	var known *Error
	if errors.As(err, &known) {
		return known.Kind
	}
	return ""
}

// Split takes errors.Join apart, but not a message that wraps several errors in words of its own. It drops repeats.
func Split(err error) []error {
	var leaves []error
	seen := map[string]bool{}
	var walk func(error)
	walk = func(err error) {
		if joined, ok := err.(interface{ Unwrap() []error }); ok && errors.Join(joined.Unwrap()...).Error() == err.Error() {
			for _, part := range joined.Unwrap() {
				walk(part)
			}
		} else if err != nil && !seen[err.Error()] {
			seen[err.Error()] = true
			leaves = append(leaves, err)
		}
	}
	walk(err)
	return leaves
}

// ErrGone means that the record which a resource stands for no longer exists.
var ErrGone = errors.New("the record no longer exists")

// IsLogin reports whether err is about credentials or trust, which waiting or swapping does not fix.
func IsLogin(err error) bool {
	fault := bmc.FaultOf(err)
	return fault == bmc.LoginRefused || fault == bmc.Untrusted || Of(err) == NoCredentials
}

// IsUnreachable reports whether err is a BMC that gives no usable answer.
func IsUnreachable(err error) bool {
	fault := bmc.FaultOf(err)
	return fault == bmc.Unreachable || fault == bmc.BadReply
}

// IsMachineFault reports whether err is one machine's doing, rather than the store's or an interruption.
func IsMachineFault(err error) bool {
	return bmc.FaultOf(err) != 0 || slices.Contains([]Kind{NoCredentials, OtherMachine, PowerTimedOut, StartedRunning, InMaintenance, PendingSettings, FirmwareBusy}, Of(err))
}

// IsBootFailure reports whether err is a server that was powered on and did not come up. The cause may be the server or the configuration.
func IsBootFailure(err error) bool {
	return slices.Contains([]Kind{NotReady, NoCall, NoPowerOff, FileNotRead, AgentSilent, NoDisk, InstallFailed, SettingsIgnored}, Of(err))
}

// IsServerFailure reports whether another server might not have failed with err.
func IsServerFailure(err error) bool {
	return IsBootFailure(err) || IsMachineFault(err) && !IsLogin(err) && bmc.FaultOf(err) != bmc.ImageRefused
}
