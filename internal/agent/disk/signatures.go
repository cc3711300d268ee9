package disk

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/partition"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/program"
)

// edgeBytes at both ends of a disk or a partition hold its tables, and the signatures of file systems, md, firmware RAID, LVM, ZFS
// and LUKS. The furthest in is the second header of LUKS2, at up to 4 MiB.
const edgeBytes = 8 << 20

// Partitions returns the places of the partitions that the disk has now.
func (d *Disk) Partitions(ctx context.Context, run program.Runner) ([]partition.Range, error) {
	output, err := run(ctx, program.Sfdisk, "--json", d.Name())
	if err != nil && strings.Contains(err.Error(), "does not contain a recognized partition table") {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var dump struct {
		PartitionTable struct {
			SectorSize int64
			Partitions []struct{ Start, Size uint64 }
		}
	}
	// Some versions print remarks first.
	if err := json.Unmarshal(output[max(0, bytes.IndexByte(output, '{')):], &dump); err != nil {
		return nil, fmt.Errorf("sfdisk's output: %w", err)
	}
	sector := max(512, dump.PartitionTable.SectorSize)
	clip := func(sectors uint64) int64 { return int64(min(sectors, uint64(d.Bytes/sector))) * sector } //nolint:gosec // Bounded by the disk's size.
	var places []partition.Range
	for _, p := range dump.PartitionTable.Partitions {
		places = append(places, partition.Range{Start: clip(p.Start), End: min(d.Bytes, clip(p.Start)+clip(p.Size))})
	}
	return places, nil
}

// ClearSignatures zeroes both ends of these partitions and of the disk, and returns what it zeroed.
// The disk's table goes last, so a run that follows an interrupted one still finds the partitions.
func (d *Disk) ClearSignatures(ctx context.Context, partitions []partition.Range) (cleared []partition.Range, err error) {
	for _, places := range [][]partition.Range{partitions, {{End: d.Bytes}}} {
		for _, p := range places {
			head := partition.Range{Start: p.Start, End: min(p.End, p.Start+edgeBytes)}
			for _, edge := range []partition.Range{head, {Start: max(head.End, p.End-edgeBytes), End: p.End}} {
				if err := d.WriteZeros(ctx, edge.Start, edge.End); err != nil {
					return nil, err
				}
				cleared = append(cleared, edge)
			}
		}
		if err := d.Sync(); err != nil {
			return nil, err
		}
	}
	return cleared, nil
}
