package host

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/protocol"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/disks"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func init() { steps[lifecycle.Install] = step{run: (*runner).install} }

// offerInstall prepares the agent's job, all but its disk.
func (r *runner) offerInstall(ctx context.Context) (err error) {
	if err := r.offerAgent(ctx); err != nil {
		return err
	}
	image := r.writer.Boot.disk
	stream := image.Stream()
	if r.offers.disk, err = r.env.Files.OfferBytes(ctx, r.offers.agent.Client, "disk", stream, stream.Size()); err != nil {
		return err
	}
	r.job = protocol.Install{ImageURL: r.offers.disk.URL(), ImageBytes: image.Bytes(), StreamBytes: stream.Size()}
	if r.goal.Seed == nil {
		return nil
	}
	r.jobSeed, err = r.writer.Boot.needs.Template.Build(r.values())
	return err
}

// checkDisk refuses, while the server still runs, a reinstall that the agent is sure to find ambiguous.
func (h *Host) checkDisk(ctx context.Context) error {
	boot := h.writer.Boot.goal.Boot
	if !boot.Installs() || !disks.RequestFor(h.server, boot.Install.Disk).NeedsOnlyDisk() {
		return nil
	}
	storage, err := h.readStorage(ctx)
	if count := disks.Count(storage); err == nil && count > 1 {
		return h.named(disks.Ambiguous(count))
	}
	return err
}

func (h *Host) readStorage(ctx context.Context) (storage hardware.Storage, err error) {
	err = h.callBMC(ctx, func(conn BMC) (err error) { storage, err = conn.Storage(ctx); return err })
	return storage, err
}

// install has the agent write the image. It ends with the server off.
func (r *runner) install(ctx context.Context) error {
	state, err := r.awaitContact(ctx)
	if err != nil {
		return err
	}
	deadline := time.Now().Add(installTimeout(r.goal.Boot))
	if err := r.startInstall(ctx, state); err != nil {
		return err
	}
	if state, err = r.awaitInstall(ctx, protocol.StepWritten, deadline); err != nil {
		return err
	}
	if err := r.UpdateRecord(ctx, lifecycle.CommitInstall); err != nil {
		return err
	}
	r.agent.order(state, func(reply *protocol.Reply) { reply.Commit = true })
	if state, err = r.awaitInstall(ctx, protocol.StepDone, deadline); err != nil {
		return err
	}
	r.passOnWarnings(state, "was installed")
	if err := r.UpdateRecord(ctx, editBoot(func(boot *store.PendingBoot) { boot.AwaitsPowerOff, boot.Confirmed = false, r.goal.PhoneHome == nil })); err != nil {
		return err
	}
	r.installerDone = true
	if off, err := r.awaitAgentOff(ctx); off || err != nil {
		return err
	}
	return r.cutPower(ctx)
}

func (r *runner) startInstall(ctx context.Context, state agentState) (err error) {
	job := r.job
	if r.jobSeed != nil {
		if job.Seed, err = io.ReadAll(io.NewSectionReader(r.jobSeed, 0, r.jobSeed.Size())); err != nil {
			return err
		}
	}
	image := disks.Image{Bytes: protocol.BytesNeeded(job.ImageBytes, int64(len(job.Seed))), SectorBytes: r.writer.Boot.disk.SectorBytes()}
	disk, record, err := disks.RequestFor(r.server, r.goal.Boot.Install.Disk).Choose(state.Disks, image)
	if err != nil {
		return r.named(err)
	}
	last := r.server.Binding.Disk.Serial
	err = r.UpdateRecord(ctx, func(s *store.Server) error {
		s.AgentDisks = disks.Distinct(state.Disks)
		return lifecycle.BeginInstall(s, record, r.env.Actor())
	})
	if err != nil {
		return err
	}
	if last != "" && last != record.Serial && slices.ContainsFunc(state.Disks, func(d protocol.Disk) bool { return disks.ID(d) == last }) {
		r.writer.Warnings.Add("A server's old system stays on another disk ("+r.Name()+")", "The image for server %s goes to %s. "+
			"The disk with serial number %q still has the previous install. Linux and cloud-init find partitions by their IDs and labels, "+
			"so they may use the old system or the old seed. Erase that disk.",
			r.Name(), disks.Describe(disk), last)
	}
	r.env.Logf(ctx, "%s: installing to %s", r.Name(), disks.Describe(disk))
	job.Disk = disk.Path
	r.agent.order(state, func(reply *protocol.Reply) { reply.Install = &job })
	return nil
}

func (r *runner) awaitInstall(ctx context.Context, step protocol.Step, deadline time.Time) (agentState, error) {
	state, err := r.awaitJob(ctx, step, deadline, problem.InstallFailed, "install.timeout")
	if err == nil && state.Step == protocol.StepFailed {
		err = r.named(problem.Errorf(problem.InstallFailed, "the agent could not install it: %s", r.offers.disk.Redact(state.Error)))
	}
	return state, err
}

// stopInstall ends an install that has failed or was interrupted. Unless the new system may be complete, it powers
// the server off: what runs is the agent, or something that was not meant to boot.
func (r *runner) stopInstall(ctx context.Context) error {
	heard := r.agent.heard()
	boot := lifecycle.UnfinishedBoot(r.server)
	if boot == nil || boot.Committed && heard.Step != protocol.StepFailed {
		return nil
	}
	why := "the agent was given no job"
	if boot.ImageRead {
		why = installUnfinished
	}
	if err := r.recordFailed(ctx, why); err != nil {
		return err
	}
	if heard.heardAt.IsZero() {
		return r.powerOffNow(ctx)
	}
	return r.cutPower(ctx)
}

const installUnfinished = "the image was not written to its end"

// powerOffNow is powerOff for a server that has not been polled for a while.
func (r *runner) powerOffNow(ctx context.Context) error {
	if err := r.Poll(ctx); err != nil {
		return err
	}
	return r.powerOff(ctx)
}
