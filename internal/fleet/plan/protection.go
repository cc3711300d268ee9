package plan

import (
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func protected(name, change string) error {
	return problem.Errorf(problem.Protected, "claim %s has deletion_protection, so it cannot be %s. Its servers were not touched. "+
		"If that is what you want, first apply `deletion_protection = false`, with no other change. If the resource is tainted, run `terraform untaint` before that.", name, change)
}

// CheckDestroy refuses to destroy or replace a claim that was last applied with these settings.
func CheckDestroy(name string, applied store.Settings) error {
	if applied.DeletionProtection {
		return protected(name, "destroyed or replaced")
	}
	return nil
}

// CheckScale refuses to empty a pool that has deletion protection, or is to get it.
func CheckScale(prior ClaimStatus, settings store.Settings) error {
	if settings.Replicas == 0 && len(prior.Members) > 0 && (prior.Settings.DeletionProtection || settings.DeletionProtection) {
		return protected(prior.Ref.Name, "scaled to zero")
	}
	return nil
}
