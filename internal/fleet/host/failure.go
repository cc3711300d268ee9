package host

import (
	"context"
	"fmt"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// maxFailureText keeps a record small.
const maxFailureText = 1024

// noteFailure records an error that is this server's own, and returns it.
func (r *runner) noteFailure(ctx context.Context, err error) error {
	if problem.IsServerFailure(err) && problem.Of(err) != problem.InMaintenance {
		r.recordFailure(ctx, strings.TrimPrefix(err.Error(), "server "+r.Name()+": "))
	}
	return err
}

// recordFailure only logs its own failure: the caller has an error that matters more.
func (r *runner) recordFailure(ctx context.Context, message string) {
	failure := &store.Failure{Message: fmt.Sprintf("%.*s", maxFailureText, message), Step: r.current, Time: r.env.Actor().Time}
	if err := r.UpdateRecord(ctx, func(s *store.Server) error { s.LastFailure = failure; return nil }); err != nil {
		r.env.Logf(ctx, "%s: its failure was not recorded: %v", r.Name(), err)
	}
}

// StopWaiting leaves a server whose boot has started as it is, until it passes its ready check.
func (h *Host) StopWaiting(ctx context.Context) error {
	return h.UpdateRecord(ctx, editBoot(lifecycle.StopWaiting))
}
