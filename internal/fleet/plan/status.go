package plan

import (
	"fmt"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/baseline"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/phrase"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// ClaimRef is how a workspace knows its claim. The name alone never gives a right to it.
type ClaimRef struct {
	StoreID string
	Name    string
	// ID is the claim's public ID, as it is or will be for this owner.
	ID string
	// Token is empty after an import, until the first update takes a new one.
	Token string
	// Checkpoint is what the workspace last saw of the store.
	Checkpoint store.Checkpoint
}

// Superseded reports whether another workspace has imported the claim, also ahead of an import that was not applied yet.
func (ref ClaimRef) Superseded(claim *store.Claim) bool {
	if ref.Token != "" {
		return ref.Token != claim.Token
	}
	// The first release's imports have the claim's own ID, which does not say whom they found as its owner.
	return ref.ID != claim.ImportID() && ref.ID != claim.ID
}

// ClaimStatus is a claim as it was last seen: with the new configuration, all that a plan decides on.
type ClaimStatus struct {
	Ref ClaimRef
	// Settings is what was last applied.
	Settings store.Settings
	// SeedChanged means that the configuration's user data or seed differs from the last applied, which Settings does not have.
	SeedChanged bool
	Standing    Standing
	Members     []Member
	Conditions  map[string]Condition
}

// Standing is how a claim's record relates to the workspace that reads it.
type Standing string

// The standings.
const (
	StandingSettled     Standing = "settled"
	StandingInterrupted Standing = "interrupted" // an operation left work undone
	StandingSuperseded  Standing = "superseded"  // another workspace has imported it
)

// Member is one server of a claim.
type Member struct {
	Name     string
	Host     string
	Labels   map[string]string
	Metadata map[string]string
	Hardware hardware.Inventory
	lifecycle.Observed
	lifecycle.Provisioning
	Ready bool
	// Drift has the parts of its baseline that differ, with their values. It is nil if they were not read.
	Drift map[string]string
}

// Lost reports whether the store no longer gives the server to this claim.
func (m Member) Lost() bool { return m.Progress == lifecycle.ProgressLost }

// Condition is the result of one check of a claim.
type Condition struct {
	OK      bool
	Reason  string
	Message string
}

// The names of the conditions.
const (
	// ConditionReady is true when every replica is ready.
	ConditionReady = "Ready"
	// ConditionPreflight is true when no version check fails.
	ConditionPreflight = "PreflightChecksSucceeded"
)

// NewClaimStatus returns the status of a settled claim, with its conditions.
func NewClaimStatus(ref ClaimRef, settings store.Settings, cluster Cluster, members []Member) ClaimStatus {
	status := ClaimStatus{
		Ref: ref, Settings: settings, Standing: StandingSettled, Members: slices.Clip(members),
		Conditions: map[string]Condition{
			ConditionReady:     readyCondition(members, settings.Replicas),
			ConditionPreflight: check(nil, settings, cluster, members).condition(),
		},
	}
	if baseline.Used(settings) {
		status.Conditions[ConditionBaseline] = baselineCondition(members)
	}
	return status
}

// ReadyReplicas counts the members that were ready when they were last polled.
func (s ClaimStatus) ReadyReplicas() (n int) {
	for _, member := range s.Members {
		if member.Ready {
			n++
		}
	}
	return n
}

// UpdatedReplicas counts the members that have the configured revision.
func (s ClaimStatus) UpdatedReplicas() (n int) {
	for _, member := range s.Members {
		if !member.Lost() && !member.Unconfirmed && !member.NeedsBoot(s.Settings.Boot) {
			n++
		}
	}
	return n
}

// completeMembers returns the members with what only the checkpoint has of them.
func (s ClaimStatus) completeMembers() []Member {
	records, maintenance := map[string]store.HeldServer{}, map[string]bool{}
	for _, held := range s.Ref.Checkpoint.Held {
		records[held.Name] = held
	}
	for _, name := range s.Ref.Checkpoint.Maintenance {
		maintenance[name] = true
	}
	members := slices.Clone(s.Members)
	for i := range members {
		m, held := &members[i], records[members[i].Name]
		m.BootLeft, m.OutOfService, m.Maintenance = held.BootLeft, lifecycle.OutOfService(held.Binding), maintenance[m.Name]
		m.Preparing = lifecycle.PreparingOf(&held.Binding, held.Activity)
	}
	return members
}

func readyCondition(members []Member, replicas int) Condition {
	var waiting []string
	for _, member := range members {
		if !member.Ready {
			waiting = append(waiting, member.Name+" "+whyNotReady(member))
		}
	}
	ready := len(members) - len(waiting)
	message := fmt.Sprintf("%d of %d ready", ready, replicas)
	if ready >= replicas {
		return Condition{OK: true, Reason: "AllReady", Message: message}
	}
	if waiting != nil {
		message += ": " + phrase.Some(waiting)
	}
	return Condition{Reason: "NotReady", Message: message}
}

func whyNotReady(member Member) string {
	switch {
	case member.Lost():
		return "is no longer held"
	case !member.Reachable:
		return "is unreachable"
	case member.Halted != "":
		return "is " + member.Halted
	case member.Power != hardware.PowerOn:
		return "is " + string(member.Power)
	case member.Health == hardware.HealthCritical:
		return "is in critical health"
	case member.Progress == lifecycle.ProgressFailed:
		return "did not boot its image"
	case member.Unconfirmed:
		return "has a boot that is not confirmed"
	}
	return "fails its ready check"
}
