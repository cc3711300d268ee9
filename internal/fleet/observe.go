package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// Observe looks at a claim and its members, and changes nothing. It waits out
// power transitions for at most wait, and returns ErrGone if the claim was released.
func (f *Fleet) Observe(ctx context.Context, ref ClaimRef, settings store.Settings, wait time.Duration, warnings *problem.Warnings) (ClaimStatus, error) {
	return f.observe(ctx, ref, settings, warnings, func(m *machine) error { return m.refresh(ctx, wait, warnings) })
}

func (f *Fleet) observe(ctx context.Context, ref ClaimRef, settings store.Settings, warnings *problem.Warnings, look func(*machine) error) (ClaimStatus, error) {
	db, _, err := f.open(ctx, ref.StoreID)
	if err != nil {
		return ClaimStatus{}, err
	}
	claim, err := db.Claims.Get(ctx, ref.Name)
	if errors.Is(err, store.ErrNotFound) || err == nil && claim.ID != ref.ID {
		return ClaimStatus{}, problem.ErrGone
	}
	if err != nil {
		return ClaimStatus{}, err
	}
	held, err := loadRoster(ctx, db, claim, f.readOnly)
	if err != nil {
		return ClaimStatus{}, err
	}
	members, err := survey(ctx, held.members, claim.Members, settings.ReadyCheck, look)
	if err != nil {
		return ClaimStatus{}, err
	}
	peers, err := f.readCluster(ctx, claim.Name, settings.Kubernetes)
	if err != nil {
		return ClaimStatus{}, err
	}

	holding := newClaimStatus(ref, settings, peers, members)
	switch {
	case ref.superseded(claim):
		holding.Standing = StandingSuperseded
		warnings.Add(string(problem.Superseded), "%s", supersededDetail(claim))
	case claim.Operation != nil || len(held.joining)+len(held.leaving)+len(claim.Pending) > 0:
		holding.Standing = StandingInterrupted
		held.announceLeftovers(claim.Name, warnings)
	}
	for _, m := range held.present() {
		if why := withheld(m.server, settings.Tolerations); why != nil {
			warnings.Add(noLongerFits, "Server %s %s. It stays in claim %s: cordons and taints govern only the choice of new servers.", m.server.Name, why.one, claim.Name)
		}
	}
	return holding, nil
}

const noLongerFits = "A held server no longer fits"

func newClaimStatus(ref ClaimRef, settings store.Settings, peers cluster, members []Member) ClaimStatus {
	return ClaimStatus{
		Ref: ref, Standing: StandingSettled, Members: slices.Clip(members),
		Conditions: map[string]Condition{
			ConditionReady:     readyCondition(members, settings.Replicas),
			ConditionPreflight: judge(nil, settings, peers, members).condition(),
		},
	}
}

// member describes a machine as it was last read, and runs its ready check.
func (m *machine) member(ctx context.Context, check *store.ReadyCheck) Member {
	live, declared := m.live(), m.server.Declared
	return Member{
		Name: m.server.Name, Host: declared.Host, Labels: declared.Labels, Metadata: declared.Metadata, Hardware: m.server.Facts.Hardware,
		Observed: live, Provisioning: provisioningOf(m.server.Annotations),
		Ready: live.Power == hardware.PowerOn && live.Health != hardware.HealthCritical && (check == nil || m.fleet.probe(ctx, m.server, check) == nil),
	}
}

// survey describes members by index, after look has read each. names is for those that are nil.
func survey(ctx context.Context, machines []*machine, names []string, check *store.ReadyCheck, look func(*machine) error) ([]Member, error) {
	members := make([]Member, len(machines))
	return members, sideBySide(machines, func(i int, m *machine) error {
		if m == nil {
			members[i] = Member{Name: names[i], Observed: notSeen, Provisioning: Provisioning{Progress: ProgressLost}}
			return nil
		}
		err := look(m)
		members[i] = m.member(ctx, check)
		return err
	})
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
		message += ": " + someOf(waiting)
	}
	return Condition{Reason: "NotReady", Message: message}
}

func whyNotReady(member Member) string {
	switch {
	case member.Progress == ProgressLost:
		return "is no longer held"
	case !member.Reachable:
		return "is unreachable"
	case member.Power != hardware.PowerOn:
		return "is " + string(member.Power)
	case member.Health == hardware.HealthCritical:
		return "is in critical health"
	}
	return "fails its ready check"
}
