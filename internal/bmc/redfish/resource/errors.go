package resource

import (
	"errors"
	"fmt"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

// The marks that errors.Is finds on a failed read.
var (
	// ErrNotFound marks a link that leads nowhere, or to another origin.
	ErrNotFound = errors.New("the BMC has no such resource")
	// ErrForeignLink marks a link that was not followed. Unlike a dead one, it may stand for a real part.
	ErrForeignLink = fmt.Errorf("the link leads away from the BMC: %w", ErrNotFound)
	// ErrNotReady marks a resource that answers 503.
	ErrNotReady = errors.New("the resource is not ready")
	// ErrPageLoop marks a collection that links to a page already read, before all its members have come.
	ErrPageLoop = errors.New("the next page was read before")
	// ErrLimitExceeded marks a reply that asking in another way would not make smaller.
	ErrLimitExceeded = errors.New("a limit was exceeded")
)

// Mark returns an error that reads as err, and that errors.Is also matches with kind.
func Mark(err, kind error) error { return markedError{err, kind} }

type markedError struct {
	error
	kind error
}

func (e markedError) Unwrap() []error { return []error{e.error, e.kind} }

func ignoreNotFound(err error) error {
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// LimitError says that the resource at the link passes a limit.
func LimitError(link, message string) error {
	return Mark(badReply(link, message), ErrLimitExceeded)
}

// badReply leaves Address empty: a Reader does not know it, so the driver adds it.
func badReply(link, message string) error {
	path, _, _ := strings.Cut(link, "?")
	return &bmc.Error{
		Fault:   bmc.BadReply,
		Op:      "read " + bmc.CleanText(path),
		Message: message,
		Advice:  bmc.AdviseFirmware,
	}
}
