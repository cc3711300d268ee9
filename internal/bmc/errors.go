package bmc

import (
	"errors"
	"strings"
)

// Fault is the kind of a failure: what a caller decides on.
type Fault int

// The faults.
const (
	// Unreachable: no usable answer, after the retries that were safe. A write was not carried out.
	Unreachable Fault = iota + 1
	// ReplyLost: a write was sent and may or may not have been carried out.
	ReplyLost
	// LoginRefused: the credentials are wrong or lack the rights.
	LoginRefused
	// Untrusted: the certificate, the TLS set-up or the address is not one that the credentials accept.
	Untrusted
	// Refused: the BMC said no, or did not keep what it accepted.
	Refused
	// Unsupported: the machine has no way to do this.
	Unsupported
	// BadReply: the answer cannot be understood or passes a limit.
	BadReply
	// BadAddress: the address names no system, or several.
	BadAddress
	// ImageRefused: the BMC would not take the boot image, and blames the image or its URL.
	ImageRefused
)

// The advice that is the same for every protocol.
const (
	AdviseFirmware = "Restart the BMC or update its firmware, then try again."
	AdviseLost     = "The request may have been carried out. Check the machine's state before you try again."
	AdviseWait     = "This may be temporary. Try again later, and restart the BMC if it continues."
	AdviseLog      = "Look in the BMC's log for the cause, then try again."
	AdviseRights   = "Give this user the required privileges on the BMC, or use other credentials."
	AdviseAddress  = "Check which BMC has this address."
	AdviseLogin    = "Check the user name and password in the provider's credentials. No more logins were tried, to avoid locking the account."
)

// Error is a failed exchange with a BMC.
type Error struct {
	Fault   Fault
	Address string
	Op      string // a verb phrase: "read the system"
	Message string // the BMC's or the network's answer, safe to print
	Advice  string // what to do next, as a sentence
	// Temporary says that the BMC declined for now: it is busy, say, or the machine is in POST.
	// The request was not carried out, so it is safe to send again.
	Temporary bool
}

func (e *Error) Error() string {
	return strings.TrimSpace("could not " + e.Op + " at " + e.Address + ": " + strings.TrimSuffix(e.Message, ".") + ". " + e.Advice)
}

// FaultOf returns the fault behind err, or zero if no BMC caused it.
func FaultOf(err error) Fault {
	var failure *Error
	if errors.As(err, &failure) {
		return failure.Fault
	}
	return 0
}

// IsTemporary reports whether err is a request that was not carried out, and that the BMC may take later.
func IsTemporary(err error) bool {
	var failure *Error
	return errors.As(err, &failure) && failure.Temporary
}
