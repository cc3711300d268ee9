package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/disks"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/phrase"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// maxTaskPollInterval keeps a long erase from being noticed late.
const maxTaskPollInterval = 30 * time.Second

// eraser follows the erases of one server's drives. The record has each one from before it is asked for, so a later run goes on from there.
type eraser struct {
	*runner
	drives []hardware.StorageDrive
	// tasks has the latest state of each erase that this run has asked for or found, by drive.
	tasks map[string]bmc.Task
	// restarted means that the machine has been restarted for the tasks that wait now.
	restarted bool
}

// wipeByBMC returns a line for each drive, once every drive's task has succeeded.
func (r *runner) wipeByBMC(ctx context.Context, deadline time.Time) (results []string, err error) {
	e := &eraser{runner: r, drives: r.wipePlan.storage.Drives, tasks: map[string]bmc.Task{}}
	unnamed := slices.ContainsFunc(r.server.Erases, func(erase store.Erase) bool { return !erase.Done && erase.Task == "" })
	if err := e.resume(ctx); err != nil {
		return nil, err
	}
	if !e.any(bmc.TaskRunning) && (!unnamed || !r.server.Binding.Cleaning || r.off()) {
		// This gives the drives power. Where the BMC has no such target, they are erased with the machine off.
		if err := e.bootToSetup(ctx); err != nil {
			return nil, err
		}
	}
	if len(e.drives) == 0 {
		if err := e.awaitDrives(ctx); err != nil {
			return nil, err
		}
	}
	if err := e.follow(ctx, deadline, e.sendDue); err != nil {
		return nil, err
	}
	var failures []string
	for _, drive := range e.drives {
		results = append(results, cmp.Or(drive.Serial, drive.Name)+" by bmc-secure-erase")
		if task := e.tasks[drive.ID]; task.State != bmc.TaskSucceeded {
			failures = append(failures, disks.DescribeDrive(drive)+": "+explainTask(task))
		}
	}
	if failures != nil {
		return nil, r.wipeFailed("its BMC did not erase every drive. %s. The agent may succeed, with the method \"agent\".", strings.Join(failures, ". "))
	}
	if found := r.server.AgentDisks; found > len(e.drives) {
		return nil, r.wipeFailed("its BMC lists %s, and the agent has found %d. Wipe it with the method \"agent\".", phrase.Count(len(e.drives), "drive"), found)
	}
	return results, r.checkAccounted(disks.NotListed(r.server.Facts.Hardware.Drives, hardware.Storage{Drives: e.drives}))
}

// awaitEarlierErases lets the BMC finish what an earlier wipe asked for. Left waiting, such a task could erase the next holder's data.
func (r *runner) awaitEarlierErases(ctx context.Context, deadline time.Time) error {
	if !lifecycle.Erasing(r.server) {
		return nil
	}
	e := &eraser{runner: r, tasks: map[string]bmc.Task{}}
	if err := e.resume(ctx); err != nil {
		return err
	}
	return e.follow(ctx, deadline, func(context.Context) (bool, error) { return false, nil })
}

// resume takes up the erases in the record. One that failed, or of which nothing is known, will be asked for again: an erase can be repeated.
func (e *eraser) resume(ctx context.Context) error {
	for _, erase := range e.server.Erases {
		switch {
		case erase.Done:
			e.tasks[erase.Drive] = bmc.Task{State: bmc.TaskSucceeded}
		case erase.Task != "":
			e.tasks[erase.Drive] = bmc.Task{ID: erase.Task, State: bmc.TaskRunning}
		}
	}
	// The server may have run since another release's task ended, so only this release's count.
	ours := e.server.Binding.Cleaning
	if err := e.poll(ctx); err != nil {
		return err
	}
	for _, erase := range e.server.Erases {
		task := e.tasks[erase.Drive]
		sameDrive := slices.ContainsFunc(e.drives, func(d hardware.StorageDrive) bool { return d.ID == erase.Drive && d.Serial == erase.Serial })
		if !unfinished(task) && (task.State != bmc.TaskSucceeded || !ours || !sameDrive) {
			delete(e.tasks, erase.Drive)
		}
	}
	return e.record(ctx)
}

func unfinished(task bmc.Task) bool {
	return task.State == bmc.TaskRunning || task.State == bmc.TaskAwaitsRestart
}

func (e *eraser) any(state bmc.TaskState) bool {
	for _, task := range e.tasks {
		if task.State == state {
			return true
		}
	}
	return false
}

// awaitDrives is for a BMC that lists the drives only some time after the machine has started.
func (e *eraser) awaitDrives(ctx context.Context) error {
	err := bmc.Poll(ctx, e.writer.Waits.PowerTimeout, func() (bool, error) {
		storage, err := e.readStorage(ctx)
		e.drives = storage.Drives
		return storage.SecureErase() == hardware.SecureEraseAll, err
	})
	if errors.Is(err, bmc.ErrWaitOver) {
		return e.wipeFailed("its BMC no longer lists drives that it can erase. The agent may succeed, with the method \"agent\".")
	}
	return err
}

// follow polls until no task is unfinished, and send has no more to ask for.
func (e *eraser) follow(ctx context.Context, deadline time.Time, send func(context.Context) (more bool, err error)) error {
	for began := time.Now(); ; {
		more, err := send(ctx)
		if err != nil {
			return err
		}
		running, waits := e.any(bmc.TaskRunning), e.any(bmc.TaskAwaitsRestart)
		switch {
		case !running && !waits && !more:
			return nil
		case !time.Now().Before(deadline):
			return e.wipeFailed("its BMC had not finished erasing the drives when `wipe.timeout` expired, and may still be erasing them. Wipe it again with a longer timeout.")
		case waits && !running && !e.restarted:
			e.restarted = true
			if err := e.bootToSetup(ctx); err != nil {
				return err
			}
		}
		if err := bmc.Pause(ctx, min(e.taskPollInterval(began), time.Until(deadline))); err != nil {
			return err
		}
		if err := e.poll(ctx); err != nil {
			return err
		}
	}
}

// poll reads each unfinished task, and records those that have ended.
func (e *eraser) poll(ctx context.Context) error {
	for drive, task := range e.tasks {
		if !unfinished(task) {
			continue
		}
		var now bmc.Task
		if err := e.callBMC(ctx, func(conn BMC) (err error) { now, err = conn.Task(ctx, task.ID); return err }); err != nil {
			return err
		}
		now.ID = task.ID
		e.tasks[drive] = now
	}
	return e.record(ctx)
}

// sendDue asks for each erase that has not been asked for. It reports whether the BMC has put one off until another is over.
func (e *eraser) sendDue(ctx context.Context) (more bool, err error) {
	for _, drive := range e.drives {
		if _, asked := e.tasks[drive.ID]; asked {
			continue
		}
		task, err := e.send(ctx, drive)
		busy := e.any(bmc.TaskRunning) || e.any(bmc.TaskAwaitsRestart)
		switch fault := bmc.FaultOf(err); {
		case err == nil:
		case fault == bmc.Refused && busy, bmc.IsTemporary(err):
			return true, e.record(ctx)
		case fault == bmc.ReplyLost:
			task = bmc.Task{State: bmc.TaskLost, Message: err.Error()}
		case refused(err) && !problem.IsLogin(err):
			task = bmc.Task{State: bmc.TaskFailed, Message: err.Error()}
		default:
			return false, err
		}
		e.tasks[drive.ID], e.restarted = task, e.restarted && task.State != bmc.TaskAwaitsRestart
		if err := e.record(ctx); err != nil {
			return false, err
		}
	}
	return false, nil
}

func (e *eraser) send(ctx context.Context, drive hardware.StorageDrive) (task bmc.Task, err error) {
	e.env.Logf(ctx, "%s: erasing %s", e.Name(), disks.DescribeDrive(drive))
	erases := append(e.erases(), store.Erase{Drive: drive.ID, Serial: drive.Serial})
	e.intend(func(s *store.Server) error {
		s.Erases = erases
		return lifecycle.BeginWipe(s, e.env.Actor())
	})
	// Nothing is sent before the intent is recorded.
	defer func() { e.mayBeErasing, e.intent = e.mayBeErasing || e.intent == nil, nil }()
	err = e.retry(ctx, func(err error) bool { return bmc.FaultOf(err) == bmc.Unreachable }, func() error {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		// An interruption waits for the reply, which names the task.
		return e.WithBMC(func(conn BMC) (err error) {
			task, err = conn.EraseDrive(context.WithoutCancel(ctx), drive.ID)
			return err
		})
	})
	return task, err
}

// erases returns what the record should have: all that succeeded, or may yet run.
func (e *eraser) erases() (erases []store.Erase) {
	for drive, task := range e.tasks {
		if task.State == bmc.TaskFailed {
			continue
		}
		erase := store.Erase{Drive: drive, Task: task.ID, Done: task.State == bmc.TaskSucceeded}
		if i := slices.IndexFunc(e.server.Erases, func(known store.Erase) bool { return known.Drive == drive }); i >= 0 {
			erase.Serial = e.server.Erases[i].Serial
		}
		erases = append(erases, erase)
	}
	slices.SortFunc(erases, func(a, b store.Erase) int { return cmp.Compare(a.Drive, b.Drive) })
	return erases
}

func (e *eraser) record(ctx context.Context) error {
	e.mayBeErasing = e.any(bmc.TaskRunning) || e.any(bmc.TaskLost)
	erases := e.erases()
	e.showProgress(erases)
	if slices.Equal(erases, e.server.Erases) {
		return nil
	}
	// Even an interrupted run must not lose the name of a task.
	return e.UpdateRecord(context.WithoutCancel(ctx), func(s *store.Server) error { s.Erases = erases; return nil })
}

func (e *eraser) showProgress(erases []store.Erase) {
	if len(erases) == 0 {
		return
	}
	done := 0
	for _, erase := range erases {
		if erase.Done {
			done++
		}
	}
	e.progress.setDetail(fmt.Sprintf("%d of %s erased", done, phrase.Count(max(len(e.drives), len(erases)), "drive")))
}

func explainTask(task bmc.Task) string {
	message := strings.TrimSuffix(task.Message, ".")
	if task.State == bmc.TaskFailed {
		return cmp.Or(message, "its task failed")
	}
	return strings.TrimSuffix(fmt.Sprintf("the result of its erase is unknown. %s", message), ". ")
}
