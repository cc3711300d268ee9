package wipe

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/program"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/progress"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/protocol"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/testdisk"
)

// size is not a whole number of blocks, and leaves most blocks without a marker.
const size = 3<<20 + 512

// drive is a file, with the answers that nvme, hdparm and blkdiscard would give for a drive.
type drive struct {
	t    *testing.T
	path string
	// erase is what its own erase does to its bytes, and discard what a discard does. Either fails if it is nil.
	erase, discard func([]byte)

	oacs, sanicap, fna, namespaces byte
	// busy counts the polls for which a sanitize still runs.
	busy           byte
	sanitizeStatus byte

	serial, password string
	frozen, stuck    bool

	commands []string
}

func zeros(data []byte)    { clear(data) }
func nothing([]byte)       {}
func scramble(data []byte) { copy(data, testdisk.Noise(9, len(data))) }

// except makes an erase miss one sector, between two markers.
func except(erase func([]byte)) func([]byte) {
	return func(data []byte) {
		erase(data)
		copy(data[5120:5632], strings.Repeat("old data", 64))
	}
}

func (d *drive) apply(change func([]byte)) error {
	if change == nil {
		return errors.New("not supported")
	}
	data := testdisk.Read(d.t, d.path)
	change(data)
	return os.WriteFile(d.path, data, 0o600)
}

func (d *drive) run(ctx context.Context, name program.Name, args ...string) ([]byte, error) {
	if !slices.Contains(args, d.path) {
		d.t.Errorf("%s %q is not for the disk", name, args)
	}
	command := strings.ReplaceAll(string(name)+" "+strings.Join(args, " "), " "+d.path, "")
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	d.commands = append(d.commands, command)
	has := func(text string) bool { return strings.Contains(command, text) }
	switch {
	case name == program.Blkdiscard:
		return nil, d.apply(d.discard)
	case has("id-ctrl"):
		id := make([]byte, 4096)
		id[256], id[328], id[524] = d.oacs, d.sanicap, d.fna
		return id, nil
	case has("list-ns") && !has("--all"):
		return []byte("[   0]:0x1\n"), nil
	case has("list-ns"):
		return bytes.Repeat([]byte("[   0]:0x1\n"), int(d.namespaces)), nil
	case has("sanitize-log") && d.busy > 0:
		d.busy--
		return []byte{0, 0, 2, 0}, nil
	case has("sanitize-log"):
		if d.sanitizeStatus == 2 {
			if d.sanitizeStatus = 1; d.apply(d.erase) != nil {
				d.sanitizeStatus = 3
			}
		}
		return []byte{0xff, 0xff, d.sanitizeStatus, 1}, nil
	case has("--sanact=1"):
	case has("sanitize"):
		d.busy, d.sanitizeStatus = 2, 2
	case has("format"):
		return nil, d.apply(d.erase)
	case has("hdparm -I"):
		not := map[bool]string{false: "not"}
		return fmt.Appendf(nil, identity, d.serial, not[d.password != ""], not[d.frozen]), nil
	case has("--security-set-pass"):
		d.password = args[3]
	case has("--security-erase"):
		if err := d.apply(d.erase); err != nil {
			return nil, err
		}
		d.password = ""
	case has("--security-disable") && args[3] == d.password && !d.stuck:
		d.password = ""
	}
	return nil, nil
}

const identity = "\n/dev/sda:\n\nATA device, with non-removable media\n\tModel Number:       INTEL SSDSC2KB480G8\n\tSerial Number:      %s  \n" +
	"Commands/features:\n\tEnabled\tSupported:\n\t    \tSecurity Mode feature set\n" +
	"Security: \n\tMaster password revision code = 65534\n\t\tsupported\n\t%s\tenabled\n\tnot\tlocked\n\t%s\tfrozen\n\tnot\texpired: security count\n" +
	"\t\tsupported: enhanced erase\n\t4min for SECURITY ERASE UNIT. 4min for ENHANCED SECURITY ERASE UNIT.\nChecksum: correct\n"

func newProgress() *progress.Progress { return &progress.Progress{Console: log.New(io.Discard, "", 0)} }

func (d *drive) create(t *testing.T, name string) []protocol.Disk {
	d.t, d.path = t, filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(d.path, bytes.Repeat([]byte("old data"), size/8), 0o600); err != nil {
		t.Fatal(err)
	}
	return []protocol.Disk{{Path: d.path, Serial: "S1", Bytes: size, SectorBytes: 512}}
}

func TestFull(t *testing.T) {
	const format, managed = 1 << 1, 1 << 3
	for name, c := range map[string]struct {
		drive
		// sent is part of a command that must be sent, and unsent of one that must not be.
		method, sent, unsent string
		lied                 bool
	}{
		"nvme: block erase":         {drive: drive{oacs: format, sanicap: 3, erase: zeros}, method: "nvme-sanitize", sent: "--sanact=2 --ause", unsent: "nvme format"},
		"nvme: cryptographic":       {drive: drive{sanicap: 1, erase: scramble}, method: "nvme-sanitize", sent: "--sanact=4"},
		"nvme: sanitize under way":  {drive: drive{sanicap: 2, busy: 3, erase: zeros}, method: "nvme-sanitize"},
		"nvme: sanitize fails":      {drive: drive{oacs: format, sanicap: 2, discard: zeros}, method: "discard", sent: "--sanact=1"},
		"nvme: format":              {drive: drive{oacs: format, erase: zeros}, method: "nvme-format", sent: "--ses=1"},
		"nvme: format with a key":   {drive: drive{oacs: format, fna: 7, erase: scramble}, method: "nvme-format", sent: "--ses=2"},
		"nvme: another namespace":   {drive: drive{oacs: format | managed, sanicap: 3, namespaces: 2, erase: zeros}, method: "nvme-format", unsent: "--sanact"},
		"nvme: format erases all":   {drive: drive{oacs: format | managed, fna: 2, namespaces: 2, erase: zeros}, method: "overwrite", unsent: "nvme format"},
		"nvme: erases nothing":      {drive: drive{oacs: format, erase: nothing, discard: zeros}, method: "overwrite", lied: true, unsent: "blkdiscard"},
		"nvme: misses a sector":     {drive: drive{oacs: format, erase: except(zeros)}, method: "overwrite", lied: true},
		"nvme: scrambles all but 1": {drive: drive{oacs: format, erase: except(scramble)}, method: "overwrite", lied: true},
		"nvme: scrambles a half":    {drive: drive{oacs: format, erase: func(b []byte) { scramble(b[:size/2]) }}, method: "overwrite", lied: true},
		"nvme: leaves ciphertext": {drive: drive{oacs: format, erase: func(b []byte) {
			clear(b)
			scramble(b[4096:8192])
		}}, method: "overwrite", lied: true},
		"sda: secure erase":         {drive: drive{serial: "S1", erase: zeros}, method: "ata-secure-erase", sent: "--security-erase-enhanced"},
		"sda: leaves a pattern":     {drive: drive{serial: "S1", erase: func(b []byte) { copy(b, bytes.Repeat([]byte{0x55, 0xaa}, size)) }}, method: "ata-secure-erase"},
		"sda: erase fails":          {drive: drive{serial: "S1"}, method: "overwrite", sent: "--security-disable"},
		"sda: was interrupted":      {drive: drive{serial: "S1", password: ataPassword, erase: zeros}, method: "ata-secure-erase", sent: "--security-unlock"},
		"sda: frozen":               {drive: drive{serial: "S1", frozen: true, discard: zeros}, method: "discard", unsent: "--security"},
		"sda: a member of a volume": {drive: drive{serial: "S2", erase: zeros}, method: "overwrite", unsent: "--security"},
		"sda: ignores discards":     {drive: drive{discard: nothing}, method: "overwrite", lied: true},
		"sda: discards to noise":    {drive: drive{discard: scramble}, method: "overwrite", lied: true},
		"sda: keeps its last bytes": {drive: drive{discard: func(b []byte) { clear(b[:size-1]) }}, method: "overwrite", lied: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			report := newProgress()
			outcomes, err := All(t.Context(), protocol.Wipe{}, c.create(t, strings.Split(name, ":")[0]), c.run, report)
			if err != nil || outcomes[0].Method != c.method || c.lied != (len(report.Warnings()) > 0) || report.Done.Load() != report.Total.Load() {
				t.Errorf("outcome %+v, warnings %q, %d of %d bytes", outcomes, report.Warnings(), report.Done.Load(), report.Total.Load())
			}
			data := testdisk.Read(t, c.path)
			if bytes.Contains(data, []byte("old data")) || bytes.Contains(data, []byte("marker")) || c.method == "overwrite" && !bytes.Equal(data, make([]byte, size)) {
				t.Error("the disk is not blank")
			}
			if sent := strings.Join(c.commands, "\n"); !strings.Contains(sent, c.sent) || c.unsent != "" && strings.Contains(sent, c.unsent) || c.password != "" {
				t.Errorf("the password is %q after:\n%s", c.password, sent)
			}
		})
	}
}

func TestFull_FailsIfAPasswordRemains(t *testing.T) {
	for _, d := range []drive{{serial: "S1", stuck: true}, {serial: "S1", password: "another"}} {
		if outcomes, err := All(t.Context(), protocol.Wipe{}, d.create(t, "sda"), d.run, newProgress()); err == nil || !strings.Contains(outcomes[0].Error, "ATA password") {
			t.Errorf("outcome %+v", outcomes)
		}
	}
}

func TestFull_LeavesNoPasswordWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	d := drive{serial: "S1", erase: zeros}
	_, err := All(ctx, protocol.Wipe{}, d.create(t, "sda"), func(ctx context.Context, name program.Name, args ...string) ([]byte, error) {
		if d.password != "" {
			cancel()
		}
		return d.run(ctx, name, args...)
	}, newProgress())
	if err == nil || d.password != "" {
		t.Errorf("error %v, password %q", err, d.password)
	}
}

type writerFunc func(string)

func (f writerFunc) Write(p []byte) (int, error) {
	f(string(p))
	return len(p), nil
}

func TestFull_FailsIfAnOverwriteIsLost(t *testing.T) {
	var d drive
	report := &progress.Progress{Console: log.New(writerFunc(func(line string) {
		if strings.Contains(line, "reading back") {
			_ = d.apply(except(nothing))
		}
	}), "", 0)}
	if outcomes, err := All(t.Context(), protocol.Wipe{}, d.create(t, "sda"), d.run, report); err == nil || outcomes[0].Method != "" || !strings.Contains(outcomes[0].Error, "old data at byte 4096") {
		t.Errorf("outcome %+v", outcomes)
	}
}

func TestAll_WipesDisksAtOnce(t *testing.T) {
	var started sync.WaitGroup
	started.Add(2)
	disks := append(new(drive).create(t, "sda"), new(drive).create(t, "sdb")...)
	if _, err := All(t.Context(), protocol.Wipe{}, disks, func(_ context.Context, name program.Name, _ ...string) ([]byte, error) {
		if name == program.Blkdiscard {
			started.Done()
			started.Wait()
		}
		return nil, errors.New("not supported")
	}, newProgress()); err != nil {
		t.Error(err)
	}
}

// A dual-ported drive is listed once for each path. Two wipes at once would each find the other's markers.
func TestAll_WipesThePathsOfOneDriveInTurn(t *testing.T) {
	var d drive
	disks := d.create(t, "sda")
	disks[0].WWN = "0x5"
	var (
		mutex sync.Mutex
		order []string
	)
	report := &progress.Progress{Console: log.New(writerFunc(func(line string) {
		mutex.Lock()
		defer mutex.Unlock()
		for _, step := range []string{"trying", "wiped by"} {
			if strings.Contains(line, step) {
				order = append(order, step)
			}
		}
	}), "", 0)}
	_, err := All(t.Context(), protocol.Wipe{}, append(disks, disks[0]), func(context.Context, program.Name, ...string) ([]byte, error) {
		return nil, errors.New("not supported")
	}, report)
	if got := strings.Join(order, ", "); err != nil || got != "trying, wiped by, trying, wiped by" || !bytes.Equal(testdisk.Read(t, d.path), make([]byte, size)) {
		t.Errorf("error %v after: %s", err, got)
	}
}

func TestQuick_RemovesTablesAndSignatures(t *testing.T) {
	for name, script := range map[string]string{
		"gpt":     "label: gpt\nstart=10M, size=20M\n",
		"logical": "label: dos\nstart=1M, type=5\nstart=10M, size=20M\n",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := testdisk.File(t, bytes.Repeat([]byte("old data"), 5<<20))
			testdisk.Partition(t, path, script)
			disks := []protocol.Disk{{Path: path, Bytes: 40 << 20}}
			// The second wipe finds no table.
			for range 2 {
				if outcomes, err := All(t.Context(), protocol.Wipe{Quick: true}, disks, program.Exec, newProgress()); err != nil || outcomes[0].Method != "signatures" {
					t.Fatalf("outcome %+v", outcomes)
				}
			}
			data := testdisk.Read(t, path)
			for mib, wantOld := range map[int]bool{0: false, 10: false, 14: false, 20: true, 29: false, 39: false} {
				if bytes.Contains(data[mib<<20:][:1<<20], []byte("old data")) != wantOld {
					t.Errorf("old data at %d MiB: %t", mib, !wantOld)
				}
			}
			if left := testdisk.Run(t, "", "wipefs", "--no-act", path); left != "" {
				t.Error(left)
			}
		})
	}
}
