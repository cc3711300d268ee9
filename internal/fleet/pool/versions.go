package pool

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/host"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/parallel"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// readCluster returns the claims that have a role in the settings' cluster.
func (m Manager) readCluster(ctx context.Context, settings store.Settings) ([]*store.Claim, error) {
	k := settings.Kubernetes
	if k == nil || k.Cluster == "" {
		return nil, nil
	}
	claims, err := m.DB.Claims.List(ctx, store.InCluster(k.Cluster, store.RoleControlPlane))
	if err != nil || k.Role != store.RoleControlPlane {
		return claims, err
	}
	workers, err := m.DB.Claims.List(ctx, store.InCluster(k.Cluster, store.RoleWorker))
	return append(claims, workers...), err
}

// clusterOf takes the claim's own record from the last of claims that has its name.
func clusterOf(name string, settings store.Settings, claims []*store.Claim) plan.Cluster {
	if settings.Kubernetes == nil {
		return plan.Cluster{}
	}
	return plan.NewCluster(name, *settings.Kubernetes, claims)
}

// Cluster reads what the version checks of a plan need. prior has only a name for a new claim.
func (m Manager) Cluster(ctx context.Context, prior plan.ClaimStatus, settings store.Settings) (plan.Cluster, error) {
	claims, err := m.readCluster(ctx, settings)
	// A claim that is being replaced is not its successor's own.
	own := cmp.Or(prior.Ref.Checkpoint.Claim, &store.Claim{Name: prior.Ref.Name})
	return clusterOf(prior.Ref.Name, settings, append(claims, own)), err
}

// preflight runs the checks before anything is bound or written. The version is published first,
// so that of two workspaces that move at the same moment, at least one sees the other.
func (op *operation) preflight(ctx context.Context, prior plan.ClaimStatus) error {
	k, pending := op.settings.Kubernetes, op.claim().Pending
	publish := k != nil && k.Cluster != "" && op.settings.Replicas > 0 &&
		!slices.ContainsFunc(op.claim().Running(), func(r store.Kubernetes) bool {
			return r.Version == k.Version && r.Cluster == k.Cluster && r.Role == k.Role
		})
	if publish {
		if err := op.lease.Update(ctx, func(c *store.Claim) { c.Pending = append(slices.Clip(pending), *k) }); err != nil {
			return err
		}
	}
	var err error
	if op.cluster, err = op.readCluster(ctx, op.settings); err == nil {
		failed, refusal := plan.Enforce(prior, op.settings, clusterOf(op.claim().Name, op.settings, append(op.cluster, op.claim())))
		err = errors.Join(refusal, op.recordFailedChecks(ctx, failed))
	}
	if err != nil && publish {
		err = errors.Join(err, op.lease.Update(context.WithoutCancel(ctx), func(c *store.Claim) { c.Pending = pending }))
	}
	return err
}

func (op *operation) recordFailedChecks(ctx context.Context, failed string) error {
	if failed == "" {
		return nil
	}
	name, actor := op.claim().Name, op.Env.Actor()
	event := store.Event{Time: actor.Time, Kind: "check_failed", Reason: failed, Claim: name, Workspace: actor.Workspace}
	return op.DB.Histories.Upsert(ctx, name, func(h *store.History) error {
		if slices.Contains(h.Events, event) {
			return store.ErrSkipWrite
		}
		h.Name, h.Events = name, store.AppendEvent(h.Events, event)
		return nil
	})
}

// recordVersions settles which Kubernetes version each member counts at, and returns those that are not the claim's.
// A member whose reinstall is still due keeps the version that it has. Any other is taken to be upgraded in place.
func (op *operation) recordVersions(ctx context.Context, members []*host.Host) (lagging []store.Kubernetes, err error) {
	before, k := op.claim().Settings.Kubernetes, op.settings.Kubernetes
	if k == nil {
		return nil, nil
	}
	moved := before == nil || !plan.SameVersion(before.Version, k.Version)
	versions := make([]string, len(members))
	err = parallel.Each(members, func(i int, h *host.Host) error {
		install := h.Server().Binding.Install
		if install == nil {
			return nil
		}
		version := install.KubernetesVersion
		switch due := h.Provisioning().NeedsBoot(op.settings.Boot); {
		case moved && due && before != nil:
			version = cmp.Or(version, before.Version)
		case moved && !plan.SameVersion(version, k.Version):
			version = k.Version
		}
		if versions[i] = version; version == install.KubernetesVersion {
			return nil
		}
		return h.UpdateRecord(ctx, func(s *store.Server) error { s.Binding.Install.KubernetesVersion = version; return nil })
	})
	slices.Sort(versions)
	for _, version := range slices.Compact(versions) {
		if !plan.SameVersion(version, k.Version) {
			lagging = append(lagging, store.Kubernetes{Version: version, Role: k.Role, Cluster: k.Cluster, Mode: k.Mode})
		}
	}
	return lagging, err
}
