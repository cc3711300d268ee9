package host

import (
	"context"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func init() { steps[lifecycle.Free] = step{run: (*runner).free} }

// free ends a release, in quarantine if the machine could not be left as it should.
func (r *runner) free(ctx context.Context) error {
	if r.releaseFailure == nil {
		return r.unbind(ctx, nil, "")
	}
	if err := r.unbind(ctx, nil, r.releaseFailure.Error()); err != nil {
		return err
	}
	if r.server.NeedsWipe != "" {
		r.warnOfWipeNeed(r.releaseFailure.Error())
		return nil
	}
	left := ""
	if r.server.BootLeft || r.server.HasMedia() {
		left = "It may also have a boot override set or an image inserted, so starting it by hand may run an installer. The next claim clears both. "
	}
	r.writer.Warnings.Add("A server was quarantined", "%v\n\nIt may still be running, so it cannot be claimed. %sOnce you have checked it, "+
		"change the `revision` of its baremetal_server, or run `baremetalctl clear %s`.", r.releaseFailure, left, r.Name())
	return nil
}

func (h *Host) warnOfWipeNeed(why string) {
	h.writer.Warnings.Add("A server needs a wipe ("+h.Name()+")", "Server %s is quarantined: %s\n\nIts disks may still have data, "+
		"so it cannot be claimed until it has had a %s wipe. Run `baremetalctl wipe %[1]s`, or the baremetal_wipe action. If its disks are known to be clean, "+
		"run `baremetalctl clear %[1]s --assume-wiped`.",
		h.Name(), why, h.server.NeedsWipe)
}

// unbind also begins the release, if one is given, so that a server that was never written to is freed in one write.
func (h *Host) unbind(ctx context.Context, begin *store.Release, failure string) error {
	err := h.UpdateRecord(ctx, func(s *store.Server) error {
		if begin != nil {
			if err := lifecycle.BeginRelease(s, *begin, h.env.Actor()); err != nil {
				return err
			}
		}
		return lifecycle.Unbind(s, h.env.Actor(), failure)
	})
	if problem.Of(err) == problem.NotHolder {
		return nil
	}
	if err == nil {
		last := h.server.Events[len(h.server.Events)-1]
		h.env.Logf(ctx, "%s: %s: %s", h.Name(), last.Kind, last.Reason)
		if failure == "" && h.server.NeedsWipe != "" {
			h.warnOfWipeNeed(last.Reason)
		}
	}
	return err
}
