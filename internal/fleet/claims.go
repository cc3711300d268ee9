package fleet

import (
	"context"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/pool"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// PlanClaim runs the checks of a change at plan time, and writes nothing. prior has only a name for a new claim.
// A nil Fleet checks what needs no store.
func (f *Fleet) PlanClaim(ctx context.Context, prior plan.ClaimStatus, settings store.Settings, warnings *problem.Warnings) error {
	if err := plan.CheckScale(prior, settings); err != nil {
		return err
	}
	if f == nil {
		return plan.Preflight(prior, settings, nil, warnings)
	}
	s := session{Env: f.env}
	var err error
	if k := settings.Kubernetes; k != nil && k.Cluster != "" {
		if s, err = f.read(ctx, ""); err != nil {
			return err
		}
	}
	cluster, err := pool.Manager(s).Cluster(ctx, prior, settings)
	if err != nil {
		return err
	}
	// Terraform plans once more during an apply. The operation refuses too, and can record that it did.
	if err := plan.Preflight(prior, settings, &cluster, warnings); !f.applying.Load() {
		return err
	}
	return nil
}

// Applying reports whether this run has written anything, and so is no mere plan.
func (f *Fleet) Applying() bool { return f != nil && f.applying.Load() }

// PlanRelease returns the warnings for releasing a whole claim, unless that is refused. next is the settings of the claim that replaces it, if any.
func (f *Fleet) PlanRelease(prior plan.ClaimStatus, next *store.Settings) ([]problem.Warning, error) {
	if err := plan.CheckDestroy(prior.Ref.Name, prior.Settings); err != nil && prior.Standing != plan.StandingSuperseded {
		return nil, err
	}
	if f != nil {
		f.freed.Store(prior.Ref.Name, true)
	}
	if f != nil && next == nil {
		f.released.Store(prior.Ref.Name, true)
	}
	return plan.Destroy(prior, next), nil
}

// NoteClaimBoot tells CheckPowerPlan what a claim of this plan boots.
func (f *Fleet) NoteClaimBoot(ref plan.ClaimRef, settings store.Settings) {
	if f != nil {
		f.boots.AddClaim(ref.Name, ref.ID, settings)
	}
}

// CreateClaim binds and brings up the servers of a new claim or pool. See pool.Manager.Create.
func (f *Fleet) CreateClaim(ctx context.Context, name string, isPool bool, settings store.Settings, warnings *problem.Warnings) (plan.ClaimStatus, error) {
	s, err := f.create(ctx)
	if err != nil {
		return plan.ClaimStatus{}, err
	}
	return pool.Manager(s).Create(ctx, name, isPool, settings, warnings)
}

// ObserveClaim refreshes a claim's status. See pool.Manager.Observe.
func (f *Fleet) ObserveClaim(ctx context.Context, prior plan.ClaimStatus, wait time.Duration, warnings *problem.Warnings) (plan.ClaimStatus, error) {
	s, err := f.read(ctx, prior.Ref.StoreID)
	if err != nil {
		return prior, err
	}
	return pool.Manager(s).Observe(ctx, prior, wait, warnings)
}

// UpdateClaim carries out plan.Update(prior, settings). See pool.Manager.Update.
func (f *Fleet) UpdateClaim(ctx context.Context, prior plan.ClaimStatus, settings store.Settings, warnings *problem.Warnings) (plan.ClaimStatus, error) {
	s, err := f.write(ctx, prior.Ref.StoreID)
	if err != nil {
		return prior, err
	}
	f.notePlanned(prior)
	return pool.Manager(s).Update(ctx, prior, settings, warnings)
}

// ReleaseClaim frees a claim's servers and deletes it. See pool.Manager.Release.
func (f *Fleet) ReleaseClaim(ctx context.Context, prior plan.ClaimStatus, warnings *problem.Warnings) error {
	s, err := f.write(ctx, prior.Ref.StoreID)
	if err != nil {
		return err
	}
	f.notePlanned(prior)
	return pool.Manager(s).Release(ctx, prior, warnings)
}

func (f *Fleet) notePlanned(prior plan.ClaimStatus) {
	for _, member := range prior.Members {
		f.env.NotePlanned(member.Name, member.Observed)
	}
}

// FindClaim looks a claim or a pool up for an import.
func (f *Fleet) FindClaim(ctx context.Context, name string, isPool bool) (pool.Importable, error) {
	s, err := f.read(ctx, "")
	if err != nil {
		return pool.Importable{}, err
	}
	return pool.Manager(s).FindImportable(ctx, name, isPool)
}

// ImportableClaims lists the finished pools, or claims. An empty workspace matches all.
func (f *Fleet) ImportableClaims(ctx context.Context, pools bool, workspace string) ([]pool.Importable, error) {
	s, err := f.read(ctx, "")
	if err != nil {
		return nil, err
	}
	return pool.Manager(s).Importables(ctx, pools, workspace)
}

// StoredMembers describes a listed claim's members from the store alone.
func (f *Fleet) StoredMembers(ctx context.Context, claim pool.Importable) ([]plan.Member, error) {
	s, err := f.read(ctx, claim.Ref.StoreID)
	if err != nil {
		return nil, err
	}
	return pool.Manager(s).StoredMembers(ctx, claim)
}
