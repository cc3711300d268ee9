package fleet

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/preflight"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// Change is a claim's way from one configuration to the next. Before is zero for a new claim.
type Change struct {
	Name          string
	Before, After store.Settings
	Held          ClaimStatus
}

// Preflight checks a change at plan time, and writes nothing. A nil Fleet checks what needs no store.
func (f *Fleet) Preflight(ctx context.Context, change Change, warnings *problem.Warnings) (err error) {
	var peers cluster
	if f != nil {
		if peers, err = f.readCluster(ctx, change.Name, change.After.Kubernetes); err != nil {
			return err
		}
	}
	v := change.judge(peers)
	v.unguarded = v.unguarded && f != nil
	err = change.gate(v, warnings)
	if f != nil && f.applying.Load() {
		// Terraform plans once more during an apply. The operation refuses too, and can record that it did.
		return nil
	}
	return err
}

func (c Change) judge(peers cluster) verdicts {
	return judge(c.Before.Kubernetes, c.After, peers, c.Held.Members[:min(len(c.Held.Members), c.After.Replicas)])
}

// gate refuses a change that a failed check forbids, and otherwise warns.
func (c Change) gate(v verdicts, warnings *problem.Warnings) error {
	k := c.After.Kubernetes
	if v.unguarded && c.movesVersion() {
		warnings.Add("The version of "+c.Name+" cannot be checked", "No control plane is known for it. Set `kubernetes.control_plane_versions`, "+
			"or a `cluster` that an applied claim or pool with role = \"control_plane\" has too.")
	}
	if len(v.firmware) > 0 {
		warnings.Add("Members of "+c.Name+" have old firmware", "%s", joinFailures(v.firmware, "\n\n"))
	}
	if len(v.skew) == 0 {
		return nil
	}
	failures := joinFailures(v.skew, "\n\n")
	if k.Mode == store.ModeWarn {
		warnings.Add(string(problem.VersionSkew)+" for "+c.Name, "%s\n\nIts `mode` is \"warn\", so nothing is held back.", failures)
		return nil
	}
	if c.movesVersion() || PlanUpdate(c.Before, c.After, c.Held).installs() {
		return problem.Errorf(problem.VersionSkew, "claim %s was stopped before any BMC was written to.\n\n%s\n\n"+
			"To go on regardless, name the check in `kubernetes.skip_checks`, or set `mode = \"warn\"`. "+
			"If this is a destroy, run it with -refresh=false.", c.Name, failures)
	}
	warnings.Add(string(problem.VersionSkew)+" for "+c.Name, "%s\n\nIts members are left as they are. It can shrink and be destroyed, "+
		"but no server is added, replaced or reinstalled until this passes.", failures)
	return nil
}

// movesVersion reports whether the claim is new or takes another version. A running one that first states its version does not.
func (c Change) movesVersion() bool {
	if c.Held.Ref.ID == "" {
		return true
	}
	if c.Before.Kubernetes == nil || c.After.Kubernetes == nil {
		return false
	}
	both := nodesAt("", c.Before.Kubernetes.Version, c.After.Kubernetes.Version)
	return len(both) == 2 && both[0].Version.Compare(both[1].Version) != 0
}

// skewed reports, from prior state and configuration alone, whether a check fails that holds automatic work back.
func skewed(before, after store.Settings, held ClaimStatus) bool {
	k := after.Kubernetes
	if k == nil || k.Mode == store.ModeWarn {
		return false
	}
	if !readsCluster(k) {
		return len(judge(before.Kubernetes, after, cluster{}, nil).skew) > 0
	}
	if (Change{Before: before, After: after, Held: held}).movesVersion() {
		// The condition is about the old version. The new one passes, or the whole change is refused.
		return false
	}
	seen, known := held.Conditions[ConditionPreflight]
	return known && !seen.OK && seen.Reason != string(preflight.FirmwareVersionSkew) && !skips(k, preflight.Check(seen.Reason))
}

// holdBack calls off the additions and boots that no change of the configuration asked for. Power is still repaired.
func (p Plan) holdBack(before, after store.Settings, members []Member) (held []string) {
	excluded, wasExcluded := setOf(after.Exclude), setOf(before.Exclude)
	bootChanged := !reflect.DeepEqual(before.Boot, after.Boot) || before.Power == store.PowerOff
	for i, member := range members {
		step := &p.Steps[i]
		planned := step.Action
		if step.Action == Add {
			step.Action = Vacant
		}
		if step.Action == Swap && (!excluded[step.Server] || wasExcluded[step.Server]) {
			step.Action, step.Unhealthy = memberAction(goalOf(before), goalOf(after), member.Observed, member.Provisioning), false
		}
		if step.Action.boots() && !bootChanged {
			step.Action = Stay
			if member.Provisioned && after.Power == store.PowerOn && member.Power != hardware.PowerOn {
				step.Action = PowerOn
			}
		}
		if step.Action != planned {
			held = append(held, step.Server)
		}
	}
	return held
}

// preflight runs the checks before anything is bound or written. The version is announced first,
// so that of two workspaces that move at the same moment, at least one sees the other.
func (op *operation) preflight(ctx context.Context, change Change) error {
	k, pending := op.settings.Kubernetes, op.claim.Pending
	announce := k != nil && k.Cluster != "" && op.settings.Replicas > 0 &&
		!slices.ContainsFunc(op.claim.Running(), func(r store.Kubernetes) bool {
			return r.Version == k.Version && r.Cluster == k.Cluster && r.Role == k.Role
		})
	if announce {
		if err := op.edit(ctx, func(c *store.Claim) error { c.Pending = append(slices.Clip(pending), *k); return nil }); err != nil {
			return err
		}
	}
	peers, err := op.fleet.readCluster(ctx, op.claim.Name, k)
	if err == nil {
		op.peers = peers
		v := change.judge(peers)
		// The plan has given the warnings.
		err = errors.Join(change.gate(v, &problem.Warnings{}), op.recordFailures(ctx, slices.Concat(v.skew, v.firmware)))
	}
	if err != nil && announce {
		err = errors.Join(err, op.edit(context.WithoutCancel(ctx), func(c *store.Claim) error { c.Pending = pending; return nil }))
	}
	return err
}

func (op *operation) recordFailures(ctx context.Context, failures []preflight.Failure) error {
	if len(failures) == 0 {
		return nil
	}
	name := op.claim.Name
	if err := op.db.Histories.Create(ctx, &store.History{Name: name}); err != nil && !errors.Is(err, store.ErrExists) {
		return err
	}
	event := op.fleet.event(eventCheckFailed, name, joinFailures(failures, " "))
	_, err := op.db.Histories.Change(ctx, name, func(h *store.History) error {
		if slices.Contains(h.Events, event) {
			return store.ErrSkipWrite
		}
		h.Events = store.AppendEvent(h.Events, event)
		return nil
	})
	return err
}
