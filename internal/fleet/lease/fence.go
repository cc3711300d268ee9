package lease

import (
	"context"
	"errors"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// Authorize is the check before every write to a server's record or BMC. It stamps the binding,
// so that a record which this operation has written is closed to older ones.
func (l *Lease) Authorize(_ context.Context, server *store.Server) error {
	if server.Binding == nil || server.Binding.ClaimID != l.Claim.ID {
		return problem.Errorf(problem.NotHolder, "claim %s no longer holds it, so it was left alone. Run `terraform plan` to see the current state.", l.Claim.Name)
	}
	if server.Binding.Epoch > l.Claim.Epoch {
		return l.Fenced()
	}
	server.Binding.Epoch = l.Claim.Epoch
	return nil
}

// Fenced returns the error of an operation that has been taken over.
func (l *Lease) Fenced() error {
	return problem.Errorf(problem.Fenced, "this apply's lease on claim %s expired, and another apply took over. This one has stopped and rolled nothing back. "+
		"Run `terraform plan` to see the current state.", l.Claim.Name)
}

// Orphaned reports whether a server is bound to a claim that has no record, and so can have no lease. A process that
// was frozen can bind a server after its claim's release, and die before it finds out.
func Orphaned(ctx context.Context, db *store.DB, server *store.Server) (bool, error) {
	if server.Binding == nil {
		return false, nil
	}
	// A claim's record comes before its bindings, so one that is missing after them is missing for good.
	claim, err := db.Claims.Get(ctx, server.Binding.ClaimName)
	if errors.Is(err, store.ErrNotFound) {
		return true, nil
	}
	return err == nil && claim.ID != server.Binding.ClaimID, err
}

// Unused reports whether a server is bound, and its holder has neither written to it nor adopted it.
func Unused(server *store.Server) bool {
	return server.Binding != nil && !server.Binding.Written && server.Binding.Install == nil
}
