package host

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/protocol"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/disks"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// wipeByAgent returns a line for each disk that the agent has wiped and read back.
func (r *runner) wipeByAgent(ctx context.Context, mode store.WipeMode, deadline time.Time) (results []string, err error) {
	if err := r.activateStaged(ctx); err != nil {
		return nil, err
	}
	if err := r.offerAgent(ctx); err != nil {
		return nil, r.named(problem.Errorf(problem.CannotServe, "%s.", unpunctuated(err)))
	}
	if err := r.startServiceBoot(ctx, hardware.BootCD); err != nil {
		return nil, err
	}
	first, err := r.awaitContact(ctx)
	if err != nil {
		return nil, err
	}
	if len(first.Disks) == 0 {
		return nil, r.wipeFailed("the agent found no local disk. If it has none, run `baremetalctl clear %s --assume-wiped`.", r.Name())
	}
	err = r.UpdateRecord(ctx, func(s *store.Server) error {
		s.AgentDisks = disks.Distinct(first.Disks)
		return lifecycle.BeginWipe(s, r.env.Actor())
	})
	if err != nil {
		return nil, err
	}
	r.agent.order(first, func(reply *protocol.Reply) { reply.Wipe = &protocol.Wipe{Quick: mode == store.WipeQuick} })
	last, err := r.awaitJob(ctx, protocol.StepDone, deadline, problem.WipeFailed, "wipe.timeout")
	if err != nil {
		return nil, err
	}
	r.passOnWarnings(last, "was given a wipe")

	var failures []string
	for _, disk := range last.Disks {
		var outcome protocol.WipedDisk
		if i := slices.IndexFunc(last.Wiped, func(w protocol.WipedDisk) bool { return w.Path == disk.Path }); i >= 0 {
			outcome = last.Wiped[i]
		}
		if outcome.Method == "" || outcome.Error != "" {
			failures = append(failures, disks.Describe(disk)+": "+strings.TrimSuffix(cmp.Or(outcome.Error, "it was not wiped"), "."))
		}
		results = append(results, fmt.Sprintf("%s by %s", cmp.Or(disks.ID(disk), disk.Path), outcome.Method))
	}
	if failures != nil || last.Step == protocol.StepFailed || len(last.Disks) < len(first.Disks) {
		return nil, r.wipeFailed("the agent could not wipe every disk. %s.", cmp.Or(strings.Join(failures, ". "), strings.TrimSuffix(last.Error, "."), "A disk has disappeared"))
	}
	// Some BMCs list the drives only now that the machine is on.
	storage := r.wipePlan.storage
	if len(storage.Drives) == 0 {
		if storage, err = r.readStorage(ctx); err != nil {
			return nil, err
		}
	}
	return results, r.checkAccounted(disks.Unaccounted(r.server.Facts.Hardware.Drives, storage, last.Disks))
}
