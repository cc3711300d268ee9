package fleet

import (
	"context"
	"errors"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// Unregister removes a server's record and touches no BMC. It gives a held server a moment to be released.
func (f *Fleet) Unregister(ctx context.Context, ref ServerRef) error {
	db, _, err := f.open(ctx, ref.StoreID)
	if err != nil {
		return err
	}
	var last error
	err = bmc.Poll(ctx, f.opts.LeaseDuration, func() (bool, error) {
		last = f.unregister(ctx, db, ref.Name, ref.ID)
		return problem.Of(last) != problem.ServerHeld, nil
	})
	if err != nil && !errors.Is(err, bmc.ErrWaitOver) {
		return err
	}
	return last
}

func (f *Fleet) unregister(ctx context.Context, db *store.DB, name, id string) error {
	server, err := db.Servers.Change(ctx, name, func(s *store.Server) error {
		if s.ID != id {
			return problem.ErrGone
		}
		stray, err := isStray(ctx, db, s)
		if err != nil {
			return err
		}
		if s.Binding != nil && !stray {
			return problem.Errorf(problem.ServerHeld, "server %s is held by claim %s, so it stays registered. Destroy that claim first. "+
				"If it is in this configuration, give it `depends_on = [baremetal_server.NAME]`: a selector makes no edge in Terraform's graph.",
				name, s.Binding.ClaimName)
		}
		return store.ErrDeleteRecord
	})
	if errors.Is(err, problem.ErrGone) || errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	return dropUnusedLocks(ctx, db, name, lockKeys(server))
}
