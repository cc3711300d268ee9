// Package lifecycle is the rules of one server's life, as pure functions.
//
// A server's record has a state, which changes only by the table in this file. Work on a server is an ordered list of
// steps (steps.go), each of which says from the server's status and its holder's goal whether it is due. The plan shows
// the due steps, and package host runs them, so the two cannot disagree.
package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// Trigger is something that happens to a server.
type Trigger string

// The triggers.
const (
	triggerBind            Trigger = "bind"
	triggerAdopt           Trigger = "adopt"
	triggerBeginPreparing  Trigger = "begin preparing"
	triggerFinishPreparing Trigger = "finish preparing"
	triggerPrepareBoot     Trigger = "prepare boot"
	triggerStartBoot       Trigger = "start boot"
	triggerFinishBoot      Trigger = "finish boot"
	triggerFailBoot        Trigger = "fail boot"
	triggerCancelBoot      Trigger = "cancel boot"
	triggerBeginRelease    Trigger = "begin release"
	triggerCancelRelease   Trigger = "cancel release"
	triggerBindForWipe     Trigger = "bind for wipe"
	triggerBeginWipe       Trigger = "begin wipe"
	triggerFinishWipe      Trigger = "finish wipe"
	triggerAssumeWiped     Trigger = "assume wiped"
	triggerUnbind          Trigger = "unbind"
	triggerQuarantine      Trigger = "quarantine"
	triggerClear           Trigger = "clear"
	// TriggerRecover overwrites a record from Terraform's state, so it leads from any state to any other.
	TriggerRecover Trigger = "recover"
)

// Transition is one row of the table.
type Transition struct {
	Trigger  Trigger
	From, To []store.State
	// Event is the kind of event that it records, if any.
	Event string
}

const (
	available      = store.StateAvailable
	reserved       = store.StateReserved
	preparing      = store.StatePreparing
	provisioning   = store.StateProvisioning
	provisioned    = store.StateProvisioned
	deprovisioning = store.StateDeprovisioning
	cleaning       = store.StateCleaning
	quarantined    = store.StateQuarantined
)

const eventWiped = "wiped"

type states = []store.State

// States lists every state.
var States = states{available, reserved, preparing, provisioning, provisioned, deprovisioning, cleaning, quarantined}

// Transitions is every change of state that is allowed.
var Transitions = []Transition{
	{triggerBind, states{available}, states{reserved}, "bound"},
	{triggerAdopt, states{reserved}, states{provisioned}, "adopted"},
	{triggerAdopt, states{provisioning}, states{provisioning}, "adopted"},
	{triggerAdopt, states{preparing}, states{preparing}, "adopted"},
	{triggerBeginPreparing, states{reserved, provisioned}, states{preparing}, ""},
	{triggerBeginPreparing, states{provisioning}, states{provisioning}, ""},
	{triggerFinishPreparing, states{preparing}, states{reserved, provisioned}, ""},
	{triggerFinishPreparing, states{provisioning}, states{provisioning}, ""},
	{triggerPrepareBoot, states{reserved, provisioned, provisioning}, states{provisioning}, ""},
	{triggerStartBoot, states{provisioning}, states{provisioning}, "booted"},
	{triggerStartBoot, states{deprovisioning}, states{deprovisioning}, "booted"},
	{triggerFinishBoot, states{provisioning}, states{preparing, provisioned}, ""},
	{triggerFailBoot, states{provisioning}, states{provisioning}, "boot_failed"},
	{triggerFailBoot, states{deprovisioning}, states{deprovisioning}, "boot_failed"},
	{triggerCancelBoot, states{provisioning}, states{reserved, preparing, provisioning, provisioned}, "boot_cancelled"},
	{triggerBeginRelease, states{reserved, preparing, provisioning, provisioned, deprovisioning}, states{deprovisioning}, ""},
	{triggerCancelRelease, states{deprovisioning}, states{reserved, preparing, provisioning, provisioned}, ""},
	{triggerBindForWipe, states{available, quarantined}, states{deprovisioning}, "bound"},
	{triggerBeginWipe, states{deprovisioning}, states{cleaning}, ""},
	{triggerFinishWipe, states{cleaning}, states{cleaning}, eventWiped},
	{triggerAssumeWiped, states{available}, states{available}, "assumed_wiped"},
	{triggerAssumeWiped, states{quarantined}, states{quarantined}, "assumed_wiped"},
	{triggerUnbind, states{deprovisioning, cleaning}, states{available}, "released"},
	{triggerQuarantine, states{deprovisioning, cleaning, available}, states{quarantined}, "quarantined"},
	{triggerClear, states{quarantined}, states{available}, "cleared"},
	{TriggerRecover, States, States, "recovered"},
}

// Actor is who changes a record, and when.
type Actor struct {
	Workspace string
	Time      time.Time
}

// transition is the only function that changes a server's state. If it fails, the record must not be written.
func transition(server *store.Server, trigger Trigger, actor Actor, reason string, change func()) error {
	from, holder := server.ImpliedState(), server.Binding
	change()
	to := server.ImpliedState()
	i := slices.IndexFunc(Transitions, func(t Transition) bool {
		return t.Trigger == trigger && slices.Contains(t.From, from) && slices.Contains(t.To, to)
	})
	if i < 0 {
		return fmt.Errorf("its state is %s, from which %q is not allowed. Another apply may have changed it: run `terraform plan` again", from, trigger)
	}
	server.State = to
	if kind := Transitions[i].Event; kind != "" {
		addEvent(server, cmp.Or(server.Binding, holder), kind, reason, actor)
	}
	return nil
}

func addEvent(server *store.Server, holder *store.Binding, kind, reason string, actor Actor) {
	event := store.Event{Time: actor.Time, Kind: kind, Reason: reason, Workspace: actor.Workspace}
	if holder != nil {
		event.Claim = holder.ClaimName
	}
	server.Events = store.AppendEvent(server.Events, event)
}
