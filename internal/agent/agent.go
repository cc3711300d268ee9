// Package agent is what runs on a server to install an image or to wipe its disks.
//
// It reports to the provider, and does the one job that a reply gives it. Until then it opens no disk for writing.
package agent

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"net"
	"slices"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/install"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/partition"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/program"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/progress"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/protocol"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/wipe"
)

// Host is the server that the agent runs on.
type Host interface {
	Machine() protocol.Machine
	// Disks lists the local disks.
	Disks(ctx context.Context) ([]protocol.Disk, error)
	Dial(ctx context.Context, network, address string) (net.Conn, error)
	// AddBootEntry tells the firmware to boot from a disk that has this table.
	AddBootEntry(ctx context.Context, disk string, table *partition.Table) error
	PowerOff(ctx context.Context) error
}

// Agent is one start of the agent.
type Agent struct {
	Settings protocol.Settings
	Host     Host
	Programs program.Runner
	Console  *log.Logger
	// Interval is the time between reports, and between the tries of a download.
	Interval time.Duration
}

// Run does one job, and powers the server off. After an error the server stays on.
func (a Agent) Run(ctx context.Context) error {
	r := &reporter{
		Agent: a, client: newClient(a.Settings, a.Host), progress: &progress.Progress{Console: a.Console},
		report: protocol.Report{Version: protocol.Version, BootID: rand.Text(), Machine: a.Host.Machine()},
	}
	defer r.client.CloseIdleConnections()
	job, err := r.awaitJob(ctx)
	if err != nil {
		return err
	}
	if job.Install != nil {
		err = r.install(ctx, *job.Install)
	} else {
		err = r.wipe(ctx, *job.Wipe)
	}
	if err != nil {
		return r.fail(ctx, err)
	}
	r.finish(ctx, job.Install != nil)
	if err := ctx.Err(); err != nil {
		return err
	}
	a.Console.Print("Powering off")
	return a.Host.PowerOff(ctx)
}

// awaitJob lists the disks anew for each report, since some are slow to appear. A job is for the disks in the report that it answers.
func (r *reporter) awaitJob(ctx context.Context) (protocol.Reply, error) {
	r.setStep(protocol.StepWaiting)
	for {
		disks, err := r.Host.Disks(ctx)
		if err != nil {
			return protocol.Reply{}, r.fail(ctx, fmt.Errorf("listing the disks: %w", err))
		}
		for _, d := range disks {
			if !hasDisk(r.report.Disks, d) {
				r.Console.Printf("Disk %s: %s, serial number %q, %d MiB", d.Path, d.Model, d.Serial, d.Bytes>>20)
			}
		}
		r.report.Disks = disks
		reply, _, err := r.send(ctx)
		if err != nil || reply.Install != nil || reply.Wipe != nil {
			return reply, err
		}
		if err := sleep(ctx, r.Interval); err != nil {
			return reply, err
		}
	}
}

func (r *reporter) install(ctx context.Context, job protocol.Install) error {
	i := slices.IndexFunc(r.report.Disks, func(d protocol.Disk) bool { return d.Path == job.Disk })
	if i < 0 {
		return fmt.Errorf("%s is not one of this server's local disks. Nothing was written", job.Disk)
	}
	target := r.report.Disks[i]
	r.Console.Printf("Installing an image of %d MiB on %s", job.ImageBytes>>20, target.Path)
	var pending *install.Pending
	err := r.during(ctx, protocol.StepWriting, func(ctx context.Context) (err error) {
		pending, err = install.Write(ctx, job, target, r.download(ctx, job), r.Programs, r.progress)
		return err
	})
	if pending == nil {
		return err
	}
	defer pending.Close()
	if err != nil {
		return err
	}
	r.setStep(protocol.StepWritten)
	if err := r.until(ctx, func(reply protocol.Reply) bool { return reply.Commit }); err != nil {
		return err
	}
	// The provider has recorded the commit, so nothing that it says now stops it.
	if err := pending.Commit(); err != nil {
		return err
	}
	pending.Close()
	_ = r.during(ctx, protocol.StepWritten, func(context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
		defer cancel()
		if err := r.Host.AddBootEntry(ctx, target.Path, pending.Table); err != nil {
			r.progress.Warn("the server may not boot from %s: %v", target.Path, err)
		}
		return nil
	})
	return nil
}

func (r *reporter) wipe(ctx context.Context, job protocol.Wipe) error {
	var wiped []protocol.WipedDisk
	listed := r.report.Disks
	err := r.during(ctx, protocol.StepWiping, func(ctx context.Context) (err error) {
		if wiped, err = wipe.All(ctx, job, listed, r.Programs, r.progress); err != nil {
			return err
		}
		now, err := r.Host.Disks(ctx)
		if i := slices.IndexFunc(now, func(d protocol.Disk) bool { return !hasDisk(listed, d) }); i >= 0 {
			return fmt.Errorf("%s appeared after the wipe had started, and is not wiped. Wipe the server again", now[i].Path)
		}
		return err
	})
	r.report.Wiped = wiped
	return err
}

func hasDisk(disks []protocol.Disk, disk protocol.Disk) bool {
	return slices.ContainsFunc(disks, func(d protocol.Disk) bool { return d.Path == disk.Path })
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
