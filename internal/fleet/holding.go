package fleet

import (
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// ClaimStatus is a claim as it was last seen: all that a plan decides on.
type ClaimStatus struct {
	Ref        ClaimRef
	Standing   Standing
	Members    []Member
	Conditions map[string]Condition
}

// Standing is how a claim's record stands to the workspace that looks at it.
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
	Observed
	Provisioning
	Ready bool
}

// Provisioning is what a server's annotations say of its one-time boot.
type Provisioning struct {
	Provisioned bool
	// BootRevision is nil if it was never booted, or was adopted with no boot.
	BootRevision *string
	Progress     Progress
}

// Progress is whether a member has work outstanding.
type Progress string

// The values of Progress.
const (
	ProgressSettled Progress = "settled"
	ProgressBooting Progress = "booting" // a one-time boot was started and not seen through
	ProgressLost    Progress = "lost"    // the store no longer gives it to this claim
)

// Condition is one judgement of a claim.
type Condition struct {
	OK      bool
	Reason  string
	Message string
}

// ConditionReady is true when every replica is ready.
const ConditionReady = "Ready"

// ReadyReplicas counts the members that a live look found ready.
func (h ClaimStatus) ReadyReplicas() (n int) {
	for _, member := range h.Members {
		if member.Ready {
			n++
		}
	}
	return n
}

func provisioningOf(a store.Annotations) Provisioning {
	p := Provisioning{Provisioned: a.Provisioned, BootRevision: a.Revision, Progress: ProgressSettled}
	if a.Stage == store.StageResetSent || a.AwaitingReady {
		p.Progress = ProgressBooting
	}
	return p
}
