// Package install writes a disk image to a disk, so that an interrupted install never leaves a disk that boots.
//
// It works in two phases. Write copies everything except the partition table, and returns a Pending. Commit then writes the
// table. Between the two, the provider records that the disk is about to become bootable, so a missing record proves that
// the install did not finish.
package install

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/disk"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/partition"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/program"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/progress"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/protocol"
)

const (
	// zeroBytes bounds one command to zero, so that progress shows and a withdrawn job stops.
	zeroBytes = 256 << 20
	// syncBytes is how much is written before the disk is set to work on it.
	syncBytes = 8 << 20
)

// Pending is a disk that has all but its partition table, and so does not boot.
type Pending struct {
	// Table is the image's.
	Table *partition.Table

	target   protocol.Disk
	disk     *disk.Disk
	layout   partition.Layout
	progress *progress.Progress
	// All before written has its data or its zeros, and all before syncing is on its way to the disk.
	written, syncing int64
}

// Write does the first part. It opens the disk only once it has the image's table and knows that the image fits.
// A read of the stream may still be under way when it returns.
func Write(ctx context.Context, job protocol.Install, target protocol.Disk, stream io.Reader, run program.Runner, report *progress.Progress) (*Pending, error) {
	if needed := protocol.BytesNeeded(job.ImageBytes, int64(len(job.Seed))); needed > target.Bytes {
		return nil, fmt.Errorf("the image needs %d bytes, and %s has %d. Choose a larger disk. Nothing was written", needed, target.Path, target.Bytes)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	report.Total.Store(job.ImageBytes)
	p, extents := &Pending{target: target, progress: report}, readAhead(ctx, stream, job.ImageBytes)
	head, err := extents.head(ctx)
	if err == nil {
		err = p.plan(job, head)
	}
	if err == nil {
		p.disk, err = disk.Open(target)
	}
	if err != nil {
		return nil, fmt.Errorf("%w. Nothing was written", err)
	}
	if err := p.write(ctx, job, head, extents, run); err != nil {
		p.Close()
		return nil, fmt.Errorf("writing to %s: %w", target.Path, err)
	}
	return p, nil
}

func (p *Pending) plan(job protocol.Install, head []byte) (err error) {
	if p.Table, err = partition.Read(head); err != nil {
		return fmt.Errorf("cannot use the image: %w", err)
	}
	if p.Table.SectorBytes != p.target.SectorBytes {
		return fmt.Errorf("the image is made for sectors of %d bytes, and %s has sectors of %d. Choose another disk or image", p.Table.SectorBytes, p.target.Path, p.target.SectorBytes)
	}
	if p.layout, err = p.Table.Fit(job.ImageBytes, p.target.Bytes, int64(len(job.Seed))); err != nil {
		return fmt.Errorf("cannot use the image: %w", err)
	}
	return nil
}

func (p *Pending) write(ctx context.Context, job protocol.Install, head []byte, extents *extents, run program.Runner) error {
	old, err := p.disk.Partitions(ctx, run)
	if err != nil && ctx.Err() == nil {
		p.progress.Warn("the old partitions of %s could not be listed, so their signatures may remain beyond the image: %v", p.target.Path, err)
	}
	if _, err := p.disk.ClearSignatures(ctx, old); err != nil {
		return err
	}
	for next := (piece{data: head[:min(int64(len(head)), job.ImageBytes)]}); !errors.Is(next.err, io.EOF); next = extents.next(ctx) {
		if next.err != nil {
			return next.err
		}
		if err := p.writeExtent(ctx, next.offset, next.data); err != nil {
			return err
		}
	}
	if err := p.zeroUpTo(ctx, job.ImageBytes); err != nil {
		return err
	}
	if _, err := p.disk.WriteAt(job.Seed, p.layout.Seed.Start); err != nil {
		return err
	}
	return p.disk.Sync()
}

// writeExtent writes zeros in place of the image's table. Firmware would boot from its backup too.
func (p *Pending) writeExtent(ctx context.Context, offset int64, data []byte) error {
	end := offset + int64(len(data))
	for _, table := range p.Table.Ranges() {
		if table.Start < end && offset < table.End {
			clear(data[max(table.Start, offset)-offset : min(table.End, end)-offset])
		}
	}
	if err := p.zeroUpTo(ctx, offset); err != nil {
		return err
	}
	if _, err := p.disk.WriteAt(data, offset); err != nil {
		return err
	}
	p.advance(end)
	return nil
}

func (p *Pending) zeroUpTo(ctx context.Context, end int64) error {
	for p.written < end && ctx.Err() == nil {
		next := min(end, p.written+zeroBytes)
		if err := p.disk.Zero(ctx, p.written, next); err != nil {
			return err
		}
		p.advance(next)
	}
	return ctx.Err()
}

func (p *Pending) advance(to int64) {
	p.written = to
	p.progress.Done.Store(to)
	if end := to / syncBytes * syncBytes; end > p.syncing {
		p.disk.StartSync(p.syncing, end)
		p.syncing = end
	}
}

// Commit writes the partition table, which makes the disk bootable.
func (p *Pending) Commit() error {
	for _, write := range p.layout.Writes {
		_, err := p.disk.WriteAt(write.Data, write.Offset)
		if err == nil {
			err = p.disk.Sync() // The order matters if power is lost.
		}
		if err != nil {
			return fmt.Errorf("writing the partition table: %w", err)
		}
	}
	return nil
}

// Close releases the disk. All that was written has been synced.
func (p *Pending) Close() { _ = p.disk.Close() }
