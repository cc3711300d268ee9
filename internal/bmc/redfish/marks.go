package redfish

import (
	"errors"
	"fmt"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

// The marks that errors.Is finds on a failed read.
var (
	// errNotFound marks a link that leads nowhere, or to another origin.
	errNotFound = errors.New("the BMC has no such resource")
	// errForeignLink marks a link that was not followed. Unlike a dead one, it may stand for a real part.
	errForeignLink = fmt.Errorf("the link leads away from the BMC: %w", errNotFound)
	// errNotReady marks a resource that answers 503.
	errNotReady = errors.New("the resource is not ready")
	// errLimitExceeded marks a reply that asking in another way would not make smaller.
	errLimitExceeded = errors.New("this passes a limit")
)

// mark returns an error that reads as err, and that errors.Is also matches with kind.
func mark(err, kind error) error { return markedError{err, kind} }

type markedError struct {
	error
	kind error
}

func (e markedError) Unwrap() []error { return []error{e.error, e.kind} }

func ignoreNotFound(err error) error {
	if errors.Is(err, errNotFound) {
		return nil
	}
	return err
}

func limitError(link, message string) error {
	return mark(badReply(link, message), errLimitExceeded)
}

// badReply leaves Address empty: a reader does not tell it, so the driver adds it.
func badReply(link, message string) error {
	path, _, _ := strings.Cut(link, "?")
	return &bmc.Error{
		Fault:   bmc.BadReply,
		Op:      "read " + bmc.CleanText(path),
		Message: message,
		Advice:  bmc.AdviseFirmware,
	}
}
