package host

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/baseline"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/preflight"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func init() { steps[lifecycle.WaitTrial] = step{run: (*runner).waitTrial} }

// trials lets each firmware image go to one server first, and to the others only once it has worked there.
type trials struct {
	mu      sync.Mutex
	byImage map[string]*trial
}

type trial struct {
	server string
	// ended is closed once err is the outcome. A trial that never began is deleted instead.
	ended chan struct{}
	over  bool
	err   error
}

// waitTrial comes before the drain, so that no server waits while it is down.
func (r *runner) waitTrial(ctx context.Context) error {
	var images []string
	for _, update := range r.differences.updates {
		images = append(images, update.image.SHA256)
	}
	for {
		running, err := r.writer.Baseline.trials.begin(r.Name(), images)
		if running == nil {
			return err
		}
		r.progress.setDetail("waiting for the update of " + running.server)
		select {
		case <-running.ended:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// begin makes the server the first for all its untried images, or returns another's trial to wait for. Taking all or none avoids a deadlock.
func (t *trials) begin(server string, images []string) (*trial, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, image := range images {
		switch other := t.byImage[image]; {
		case other == nil:
		case other.err != nil:
			return nil, other.err
		case !other.over && other.server != server:
			return other, nil
		}
	}
	if t.byImage == nil {
		t.byImage = map[string]*trial{}
	}
	for _, image := range images {
		if t.byImage[image] == nil {
			t.byImage[image] = &trial{server: server, ended: make(chan struct{})}
		}
	}
	return nil, nil
}

// ResumeTrials keeps each server the first for the images that an earlier apply gave it, and that none of them runs yet.
// Converge or EndTrials must follow for each.
func ResumeTrials(hosts []*Host) {
	for _, h := range hosts {
		for _, flash := range h.server.Flashes {
			runsIt := func(other *Host) bool {
				same := lifecycle.FlashOf(other.server, flash.SHA256)
				return same != nil && same.Stage == store.FlashDone
			}
			if h.stillLacks(flash) && !slices.ContainsFunc(hosts, runsIt) {
				_, _ = h.writer.Baseline.trials.begin(h.Name(), []string{flash.SHA256}) // Another may be the first too.
			}
		}
	}
}

// stillLacks goes by the version that is wanted now, since a flash also fails for a mistake in that.
func (h *Host) stillLacks(flash store.Flash) bool {
	found := h.server.Binding.Firmware[baseline.FirmwareItem(flash.Component)]
	return slices.ContainsFunc(h.wanted().Updates, func(u store.FirmwareUpdate) bool {
		return strings.EqualFold(u.Component, flash.Component) && !preflight.MeetsFirmware(found, u.Version)
	})
}

// EndTrials tells the waiting servers how this one's work ended.
func (h *Host) EndTrials(failure error) {
	if h.writer.Baseline == nil {
		return
	}
	t := &h.writer.Baseline.trials
	t.mu.Lock()
	defer t.mu.Unlock()
	for image, trial := range t.byImage {
		if trial.server != h.Name() || trial.over {
			continue
		}
		switch flash := lifecycle.FlashOf(h.server, image); {
		case flash == nil:
			delete(t.byImage, image)
		case failure != nil:
			trial.err = problem.Errorf(problem.FlashFailed, "%v\n\nThis server was the first to get the firmware image, so the image was not sent to any other server.", failure)
		case flash.Stage != store.FlashDone:
			trial.err = problem.Errorf(problem.FlashFailed, "server %s was the first to get the image for its %s, and does not report the new version yet, "+
				"so the image was not sent to any other server. Repair that server and apply again, or replace it by adding it to `exclude`.", h.Name(), flash.Component)
		}
		trial.over = true
		close(trial.ended)
	}
}
