package control

import (
	"context"
	"fmt"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/client"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
)

const advisePendingJobs = "Look for pending configuration jobs on the BMC, or update its firmware."

// bootEdit is one change to the override in one location.
type bootEdit struct {
	*Controller
	op           string
	location     overrideLocation
	onlyWhileOff bool
	// harmlessIfLate means that a change which seemed to fail does no harm if it takes effect after all.
	harmlessIfLate bool

	current client.Reply // the location, as last read
	// notApplied is why the BMC did not take the latest change.
	notApplied error
	// accepted says that the BMC took some change, though perhaps not as it was meant.
	accepted bool
}

// notAppliedError is a failure that another form of the request, or another resource, may not have.
type notAppliedError struct{ error }

func (e notAppliedError) Unwrap() error { return e.error }

// refresh brings current up to date, and stops the edit if the machine must be off and is not.
func (e *bootEdit) refresh(ctx context.Context) error {
	system, err := e.cachedSystem(ctx)
	if err != nil {
		return e.PublicError(ctx, err)
	}
	if e.onlyWhileOff {
		if _, err := e.requireOff(ctx, e.op); err != nil {
			return err
		}
	}
	e.current = system
	if e.location == onSettings {
		if e.current, err = e.readSettings(ctx, system.Doc); err != nil {
			return e.PublicError(ctx, err)
		}
	}
	return nil
}

// apply sends the changes in turn until a read-back shows that it is done.
func (e *bootEdit) apply(ctx context.Context, done func(resource.Object) bool, changes ...resource.Object) error {
	mode := e.current.Doc.Text("Boot", modeKey)
	for _, change := range changes {
		if done(e.current.Doc) {
			break
		}
		if err := e.patch(ctx, change); err != nil {
			return err
		}
	}
	// The mode is left out, since writing it starts a job on some BMCs. Others then reset it.
	if moved := e.current.Doc.Text("Boot", modeKey); mode != "" && moved != "" && moved != mode {
		if err := e.restoreMode(ctx, mode); err != nil {
			return err
		}
	}
	if done(e.current.Doc) {
		return nil
	}
	if e.notApplied == nil {
		message := fmt.Sprintf("it accepted the change, but the override then read %q, %q", e.current.Doc.Text("Boot", enabledKey), e.current.Doc.Text("Boot", targetKey))
		e.notApplied = e.NewError(bmc.Refused, e.op, message, advisePendingJobs)
	}
	return notAppliedError{e.notApplied}
}

func (e *bootEdit) restoreMode(ctx context.Context, mode string) error {
	if err := e.patch(ctx, resource.Object{modeKey: mode}); err != nil {
		return err
	}
	if now := e.current.Doc.Text("Boot", modeKey); now != mode {
		message := fmt.Sprintf("it changed the boot mode from %s to %s, and would not change it back", mode, now)
		return e.NewError(bmc.Refused, e.op, message, "Restore the boot mode on the BMC, and update its firmware.")
	}
	return nil
}
