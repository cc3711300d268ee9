package host

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// maxFailureText keeps a record small.
const maxFailureText = 1024

// noteFailure records an error that is this server's own, and returns it.
func (r *runner) noteFailure(ctx context.Context, err error) error {
	kind := problem.Of(err)
	if problem.IsServerFailure(err) && kind != problem.InMaintenance || (kind == problem.BadSetting || kind == problem.FlashFailed) && r.current != lifecycle.WaitTrial {
		r.recordFailure(ctx, strings.TrimPrefix(err.Error(), "server "+r.Name()+": "))
	}
	ofBaseline := []problem.Kind{problem.BadSetting, problem.BadFirmwareImage, problem.FlashFailed, problem.PendingSettings, problem.SettingsIgnored}
	if slices.Contains(ofBaseline, kind) && r.off() && r.Provisioning().Preparing.WasOn {
		return fmt.Errorf("%w\n\nServer %s was running. It stays off until you fix this error or revert the change.", err, r.Name()) //nolint:revive,staticcheck // It ends a text of sentences.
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

// StopWaiting leaves a server that has been started as it is, until it passes its ready check.
func (h *Host) StopWaiting(ctx context.Context) error {
	return h.UpdateRecord(ctx, func(s *store.Server) error {
		if !lifecycle.PowerOnSent(s) {
			s.Step = nil
		}
		if boot := lifecycle.UnfinishedBoot(s); boot != nil {
			lifecycle.StopWaiting(boot)
		}
		if p := s.Binding.Preparation; p != nil && p.BIOS == nil && p.SecureBoot == nil && !p.InSetup && !h.off() {
			return lifecycle.FinishPreparing(s, h.env.Actor())
		}
		return nil
	})
}
