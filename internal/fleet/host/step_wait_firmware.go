package host

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/bios"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/firmware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/preflight"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func init() { steps[lifecycle.WaitFirmware] = step{run: (*runner).awaitFirmwareToRelease} }

// trustedReplies is how often in a row a BMC must show its new version: it may restart again as it comes up.
const trustedReplies = 3

// awaitFirmware returns once the server's power may be cut: no image is being written, and no boot is applying changes.
// It records how each flash ended, and fails only if firmware may still be at work.
func (r *runner) awaitFirmware(ctx context.Context) error {
	if !r.Provisioning().Preparing.Outstanding() {
		return nil
	}
	for _, flash := range slices.Clone(r.server.Flashes) {
		if flash.Stage == store.FlashWriting {
			if err := r.followFlash(ctx, flash); err != nil {
				return err
			}
		}
	}
	if err := r.Poll(ctx); err != nil || r.off() {
		return err
	}
	for _, flash := range slices.Clone(r.server.Flashes) {
		if flash.Stage == store.FlashStaged {
			if err := r.followFlash(ctx, flash); err != nil {
				return err
			}
		}
	}
	if err := r.followSettings(ctx); err != nil {
		return err
	}
	return r.Poll(ctx)
}

// awaitFirmwareToRelease keeps a rollback short. A server that is still at work then is quarantined as it is.
func (r *runner) awaitFirmwareToRelease(ctx context.Context) error {
	if !r.server.Binding.Release.Rollback {
		return r.awaitFirmware(ctx)
	}
	short, cancel := context.WithTimeout(ctx, r.writer.Waits.PowerTimeout)
	defer cancel()
	err := r.awaitFirmware(short)
	if err != nil && short.Err() != nil && ctx.Err() == nil {
		return r.firmwareBusy("a firmware update or a settings change was still running when the apply ended")
	}
	return err
}

func (r *runner) firmwareBusy(why string) error {
	return r.named(problem.Errorf(problem.FirmwareBusy, "%s, so its power was left as it is. Do not power it off until the BMC shows that the job has finished.", why))
}

// follow polls until look is done, and reports whether it was within the limit. A BMC that restarts meanwhile is waited for.
func (r *runner) follow(ctx context.Context, limit time.Duration, look func() (bool, error)) (done bool, err error) {
	defer r.withoutRetries()()
	for began := time.Now(); ; {
		if err = r.Poll(ctx); err == nil {
			done, err = look()
		}
		if done && err == nil || err != nil && !r.mayPass(err) || time.Since(began) >= limit {
			return done, err
		}
		if err := bmc.Pause(ctx, min(r.taskPollInterval(began), limit-time.Since(began))); err != nil {
			return false, err
		}
	}
}

func (h *Host) taskPollInterval(began time.Time) time.Duration {
	return min(h.env.Timers.TaskPollInterval+time.Since(began)/12, maxTaskPollInterval)
}

func (r *runner) readTask(ctx context.Context, id string) (task bmc.Task, err error) {
	if id == "" {
		return bmc.Task{}, nil
	}
	err = r.callBMC(ctx, func(conn BMC) (err error) { task, err = conn.Task(ctx, id); return err })
	return task, err
}

// followFlash waits for the end of a flash's present stage. Only the version shows that it worked.
func (r *runner) followFlash(ctx context.Context, flash store.Flash) error {
	defer r.progress.setDetail(r.progress.setDetail(flash.Component + " " + flash.Version + ": " + string(flash.Stage)))
	var task bmc.Task
	next, shown, lastAtWork := flash.Stage, 0, time.Now()
	_, err := r.follow(ctx, flash.Timeout, func() (done bool, err error) {
		inARow := shown + 1
		shown = 0
		if task, err = r.readTask(ctx, flash.Task); err != nil || task.State == bmc.TaskRunning {
			lastAtWork = time.Now()
			return false, err
		}
		installed, err := r.readFirmware(ctx, flash.Component)
		if err != nil {
			return false, err
		}
		// With no task to go by, only time suggests that the writing is over.
		quiet := time.Since(lastAtWork) >= flash.Timeout/4
		// The inventory may lack a component while the machine starts.
		switch oldest, _ := firmware.Oldest(installed, flash.Component, flash.Version, true); {
		case preflight.MeetsFirmware(oldest, flash.Version):
			if shown = inARow; shown >= trustedReplies || !isBMC(flash.Component) {
				next = store.FlashDone
			}
		case task.State == bmc.TaskFailed, isBMC(flash.Component) && quiet:
			next = store.FlashFailed
		case flash.Stage == store.FlashWriting && !isBMC(flash.Component) && (task.State != bmc.TaskLost || quiet):
			next = store.FlashStaged
		}
		return next != flash.Stage, nil
	})
	switch {
	case err != nil:
		return err
	case next == flash.Stage && (task.State == bmc.TaskRunning || flash.Stage == store.FlashWriting):
		return r.firmwareBusy("the update of its " + flash.Component + " had not finished when `prepare_timeout` expired")
	case next == flash.Stage:
		next = store.FlashFailed
	}
	failure := ""
	if next == store.FlashFailed {
		if failure = "the version did not change"; task.State == bmc.TaskFailed {
			failure = explainTask(task)
		} else if flash.Task == "" {
			failure += ", and no BMC task was recorded, so the BMC may not have received the image"
		}
	}
	return r.UpdateRecord(ctx, func(s *store.Server) error {
		lifecycle.AdvanceFlash(s, flash.SHA256, next, failure, r.env.Actor())
		return nil
	})
}

// followSettings waits for a boot to apply the holder's pending settings, or to drop them.
func (r *runner) followSettings(ctx context.Context) error {
	if r.server.Binding == nil || r.server.Binding.Preparation == nil {
		return nil
	}
	p := *r.server.Binding.Preparation
	if p.BIOS == nil && p.SecureBoot == nil {
		return nil
	}
	defer r.progress.setDetail(r.progress.setDetail("waiting for the settings to be applied"))
	var state bmc.BIOS
	lastPending := time.Now()
	done, err := r.follow(ctx, p.Timeout, func() (done bool, err error) {
		applied, pending := true, false
		if p.BIOS != nil {
			if state, err = r.readBIOS(ctx); err != nil {
				return false, err
			}
			applied, pending = len(bios.Differing(p.BIOS, state.Current)) == 0, state.Job != nil || !state.UsesJobs && len(bios.Pending(state.Pending, p.BIOS)) > 0
		}
		if want := p.SecureBoot; want != nil {
			secure, err := r.readSecureBoot(ctx)
			if err != nil {
				return false, err
			}
			applied, pending = applied && secureBootIs(secure, *want), pending || secure.Enabled == *want && !secureBootIs(secure, *want)
		}
		if pending {
			lastPending = time.Now()
		}
		// Some BMCs empty the pending values well before they show the new ones.
		return !pending && (applied || time.Since(lastPending) >= r.writer.Waits.PowerTimeout), nil
	})
	if err == nil && !done && state.Job != nil && state.Job.State == bmc.TaskRunning {
		err = r.firmwareBusy("the job for its BIOS settings was still running when `prepare_timeout` expired")
	}
	if err != nil {
		return err
	}
	job, err := r.readTask(ctx, p.Job)
	if r.settingsFailure = state.LastFailure; job.State == bmc.TaskFailed {
		r.settingsFailure = cmp.Or(job.Message, "its job failed")
	}
	if len(bios.Pending(state.Pending, p.BIOS)) > 0 || !done {
		// They have had their boot. Left pending, they would surprise whoever restarts it next.
		return errors.Join(err, r.withdrawSettings(ctx))
	}
	return errors.Join(err, r.forgetPending(ctx))
}
