// Package wipe erases a server's disks in parallel, and verifies the result.
//
// A full wipe prefers a drive's own erase command, and falls back to overwriting the disk with zeros. Some drives report
// success without erasing anything, so the package writes markers first and reads the disk back afterwards. If a method
// fails that check, the next one is tried. A quick wipe clears only partition tables and signatures.
package wipe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"sync"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/disk"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/partition"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/program"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/progress"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/protocol"
)

// The methods, as they are reported.
const (
	methodSanitize  = "nvme-sanitize"
	methodFormat    = "nvme-format"
	methodATA       = "ata-secure-erase"
	methodDiscard   = "discard"
	methodOverwrite = "overwrite"
	methodQuick     = "signatures"
)

// erase is a way for a drive to erase itself.
type erase struct {
	method string
	run    func(context.Context) error
}

// wiper wipes one disk.
type wiper struct {
	protocol.Disk
	run      program.Runner
	progress *progress.Progress
}

// All wipes disks in parallel. It returns each one's outcome, and an error unless all are wiped.
func All(ctx context.Context, job protocol.Wipe, disks []protocol.Disk, run program.Runner, report *progress.Progress) ([]protocol.WipedDisk, error) {
	if len(disks) == 0 {
		return nil, errors.New("there is no local disk to wipe. The agent may lack a driver for this server's storage controller")
	}
	outcomes := make([]protocol.WipedDisk, len(disks))
	var group sync.WaitGroup
	// The paths of a dual-ported drive take turns. Each is wiped, since two drives may also share a WWN by mistake.
	turns := map[string]*sync.Mutex{}
	for i, info := range disks {
		name := cmp.Or(info.WWN, info.Path)
		turn := cmp.Or(turns[name], new(sync.Mutex))
		turns[name] = turn
		group.Go(func() {
			turn.Lock()
			defer turn.Unlock()
			w := wiper{info, run, report}
			wipe := w.full
			if job.Quick {
				wipe = w.quick
			}
			if method, err := wipe(ctx); err != nil {
				outcomes[i] = protocol.WipedDisk{Path: w.Path, Error: err.Error()}
				w.say("not wiped: %v", err)
			} else {
				outcomes[i] = protocol.WipedDisk{Path: w.Path, Method: method}
				w.say("wiped by %s, and read back", method)
			}
		})
	}
	group.Wait()
	var failed []string
	for _, outcome := range outcomes {
		if outcome.Error != "" {
			failed = append(failed, outcome.Path+": "+outcome.Error)
		}
	}
	if len(failed) > 0 {
		return outcomes, fmt.Errorf("%d of %d disks could not be wiped. %s", len(failed), len(disks), strings.Join(failed[:min(3, len(failed))], "; "))
	}
	return outcomes, nil
}

func (w wiper) quick(ctx context.Context) (string, error) {
	return methodQuick, w.with(func(d *disk.Disk) error {
		partitions, err := d.Partitions(ctx, w.run)
		if err != nil {
			return err
		}
		cleared, err := d.ClearSignatures(ctx, partitions)
		for i := 0; err == nil && i < len(cleared); i++ {
			err = scan(ctx, d, cleared[i], isZero, func(int64) {})
		}
		return err
	})
}

func (w wiper) full(ctx context.Context) (string, error) {
	w.progress.Total.Add(w.Bytes)
	method, err := w.eraseByDrive(ctx)
	if method != "" || err != nil {
		return method, err
	}
	w.say("overwriting with zeros")
	w.progress.Total.Add(w.Bytes)
	return methodOverwrite, w.with(func(d *disk.Disk) error {
		for start := int64(0); start < w.Bytes; start += disk.ChunkBytes {
			end := min(w.Bytes, start+disk.ChunkBytes)
			if err := d.WriteZeros(ctx, start, end); err != nil {
				return err
			}
			w.progress.Done.Add(end - start)
		}
		if err := d.Sync(); err != nil {
			return err
		}
		return w.scanAll(ctx, d, isZero)
	})
}

// eraseByDrive returns the method that passed the read-back, if any did. After an error, overwriting would not help.
func (w wiper) eraseByDrive(ctx context.Context) (string, error) {
	find := w.ataErases
	if strings.HasPrefix(path.Base(w.Path), "nvme") {
		find = w.nvmeErases
	}
	erases, err := find(ctx)
	if errors.Is(err, errPasswordSet) {
		return "", err
	} else if err != nil {
		w.say("no secure erase: %v", err)
	}
	for _, e := range append(erases, erase{methodDiscard, w.discard}) {
		if err := ctx.Err(); err != nil {
			return "", err
		}
		var planted markers
		if err := w.with(planted.plant); err != nil {
			w.say("an erase could not be checked: %v", err)
			break
		}
		w.say("trying %s", e.method)
		if err := e.run(ctx); errors.Is(err, errPasswordSet) {
			return "", err
		} else if err != nil {
			w.say("%s failed: %v", e.method, err)
			continue
		}
		err := w.with(func(d *disk.Disk) error {
			erased, err := planted.expect(d, e.method != methodDiscard)
			if err != nil {
				return err
			}
			return w.scanAll(ctx, d, erased)
		})
		if err == nil {
			return e.method, nil
		}
		// A drive that has claimed one erase falsely is not trusted with another.
		if ctx.Err() == nil {
			w.progress.Warn("%s (serial number %q) reported success for %s, but %v. Overwriting it instead", w.Path, w.Serial, e.method, err)
		}
		break
	}
	return "", ctx.Err()
}

func (w wiper) discard(ctx context.Context) error {
	_, err := w.run(ctx, program.Blkdiscard, "--force", w.Path)
	return err
}

// scanAll reads the whole disk. A read that fails leaves as much to do as there was before.
func (w wiper) scanAll(ctx context.Context, d *disk.Disk, erased func([]byte) bool) error {
	w.say("reading back")
	var read int64
	err := scan(ctx, d, partition.Range{End: w.Bytes}, erased, func(n int64) {
		read += n
		w.progress.Done.Add(n)
	})
	if err != nil {
		w.progress.Total.Add(read)
	}
	return err
}

// with keeps the disk open for one use only, since the programs that erase it want it to themselves.
func (w wiper) with(use func(*disk.Disk) error) error {
	d, err := disk.OpenDirect(w.Disk)
	if err != nil {
		return err
	}
	defer d.Close()
	return use(d)
}

func (w wiper) say(format string, args ...any) {
	w.progress.Console.Printf("%s: %s", w.Path, fmt.Sprintf(format, args...))
}
