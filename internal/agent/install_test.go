package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/protocol"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/testdisk"
)

const installed = "waiting writing written done"

type table struct {
	Label, ID  string
	Partitions []entry
}

type entry struct {
	Node, Type, UUID, Name, Attrs string
	Start, Size                   int
	Bootable                      bool
}

// readTable leaves only the number in each entry's Node.
func readTable(t *testing.T, path string) table {
	var dump struct{ PartitionTable table }
	if err := json.Unmarshal([]byte(testdisk.Run(t, "", "sfdisk", "--json", path)), &dump); err != nil {
		t.Fatal(err)
	}
	for i, p := range dump.PartitionTable.Partitions {
		dump.PartitionTable.Partitions[i].Node = strings.TrimPrefix(p.Node, path)
	}
	return dump.PartitionTable
}

func makeSeed(t *testing.T) []byte {
	path := testdisk.File(t, nil)
	testdisk.Run(t, "", "mtools", "-c", "mformat", "-i", path, "-C", "-f", "1440", "-v", "cidata", "::")
	testdisk.Run(t, "", "mtools", "-c", "mcopy", "-i", path, testdisk.File(t, []byte("#cloud-config")), "::user-data")
	return testdisk.Read(t, path)
}

// wantImage compares all but the tables, with the image's zeros.
func wantImage(t *testing.T, disk, image string) {
	t.Helper()
	got, want := testdisk.Read(t, disk), testdisk.Read(t, image)
	if bytes.HasPrefix(want[512:], []byte("EFI PART")) {
		// sgdisk has a warning for every table that sfdisk made, so only new ones count.
		verdict, before := testdisk.Run(t, "", "sgdisk", "--verify", disk), testdisk.Run(t, "", "sgdisk", "--verify", image)
		if !strings.Contains(verdict, "No problems found") || strings.Count(verdict, "Warning") > strings.Count(before, "Warning") {
			t.Error(verdict)
		}
		if n := bytes.Count(got, []byte("EFI PART")); n != 2 || !bytes.HasPrefix(got[len(got)-512:], []byte("EFI PART")) {
			t.Errorf("the disk has %d GPT headers, want one at each end", n)
		}
		want = want[:len(want)-33*512]
		copy(want[512:], got[512:34*512])
	}
	copy(want[446:], got[446:510])
	if !bytes.HasPrefix(got, want) {
		t.Error("the disk differs from the image")
	}
}

func TestInstall_WritesTheImageAndTheSeed(t *testing.T) {
	for name, c := range map[string]struct{ script, root, seed string }{"gpt": {testdisk.GPT, "1", "16"}, "mbr": {testdisk.MBR, "2", "3"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, image := newRig(t), testdisk.Image(t, c.script)
			other, disk := r.addDisk(1), r.addDisk(24)
			testdisk.Partition(t, disk, "label: gpt\n,\n")
			r.offerInstall(image, disk, makeSeed(t))
			held := 0
			r.onReport = func(w http.ResponseWriter, report protocol.Report) bool {
				if report.Step != protocol.StepWritten || held == 2 {
					return false
				}
				held++
				r.wantUnbootable(disk)
				fmt.Fprintf(w, `{"version": %d}`, protocol.Version)
				return true
			}
			last := r.run(installed, "")
			if last.DoneBytes != 8<<20 || last.TotalBytes != 8<<20 || len(last.Warnings) > 0 || last.Machine.UUID != "uuid" || r.bootEntry != disk || held != 2 {
				t.Errorf("last report %+v, boot entry %q", last, r.bootEntry)
			}
			wantImage(t, disk, image)
			r.wantUntouched(other)

			got, want := readTable(t, disk), readTable(t, image)
			seed := got.Partitions[len(got.Partitions)-1]
			if want.Partitions = append(want.Partitions, seed); !reflect.DeepEqual(got, want) || seed.Node != c.seed || seed.Start != 21*2048 || seed.Size != 2880 {
				t.Errorf("table %+v, want %+v with the seed at the end", got, want)
			}
			testdisk.Run(t, "", "growpart", disk, c.root)
			grown := readTable(t, disk).Partitions
			if root := grown[slices.IndexFunc(grown, func(e entry) bool { return e.Node == c.root })]; root.Start+root.Size != seed.Start {
				t.Errorf("growpart made the root %+v", root)
			}
			if text := testdisk.Run(t, "", "mtools", "-c", "mtype", "-i", fmt.Sprint(disk, "@@", seed.Start*512), "::user-data"); text != "#cloud-config" {
				t.Errorf("the seed has %q", text)
			}
		})
	}
}

func TestInstall_FitsTheSmallestDisk(t *testing.T) {
	t.Parallel()
	image := testdisk.Image(t, testdisk.GPT)
	for _, seed := range [][]byte{nil, makeSeed(t)} {
		r := newRig(t)
		disk := r.addDisk(1)
		r.disks[0].Bytes = protocol.BytesNeeded(8<<20, int64(len(seed)))
		if err := os.Truncate(disk, r.disks[0].Bytes); err != nil {
			t.Fatal(err)
		}
		r.offerInstall(image, disk, seed)
		r.run(installed, "")
		wantImage(t, disk, image)
		if seed == nil && !bytes.Equal(testdisk.Read(t, disk), testdisk.Read(t, image)) {
			t.Error("a disk of the image's size differs from it")
		}
	}
}

func TestInstall_RemovesOldSignaturesBeyondTheImage(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	disk := r.addDisk(24)
	testdisk.Partition(t, disk, "label: dos\nstart=10M, size=2M\n")
	r.offerInstall(testdisk.Image(t, testdisk.MBR), disk, nil)
	r.run(installed, "")
	if data := testdisk.Read(t, disk); bytes.Contains(data[10<<20:12<<20], []byte("old")) || bytes.Contains(data[23<<20:], []byte("old")) {
		t.Error("the old partition, or the end of the disk, has old data")
	}
}

func TestInstall_RefusesBeforeWriting(t *testing.T) {
	t.Parallel()
	image := testdisk.Image(t, testdisk.GPT)
	for want, spoil := range map[string]func(*rig){
		"Choose a larger disk":     func(r *rig) { r.job.Install.Seed = make([]byte, 512) },
		"has sectors of 4096":      func(r *rig) { r.disks[0].SectorBytes = 4096 },
		"not one of this server's": func(r *rig) { r.disks = nil },
		"when it was listed":       func(r *rig) { r.disks[0].Bytes *= 2 },
		"fails its checksum":       func(r *rig) { r.stream[100]++ },
		"outside the image":        func(r *rig) { r.stream[1] = 1 },
		"unexpected EOF":           func(r *rig) { r.job.Install.StreamBytes, r.stream = 16, r.stream[:16] },
		"not HTTPS":                func(r *rig) { r.job.Install.ImageURL = strings.Replace(r.job.Install.ImageURL, "https", "http", 1) },
		"failed 60 times": func(r *rig) {
			r.onImage = func(w http.ResponseWriter, _ *http.Request) bool {
				w.WriteHeader(http.StatusBadGateway)
				return true
			}
		},
	} {
		r := newRig(t)
		disk := r.addDisk(8)
		r.offerInstall(image, disk, nil)
		spoil(r)
		steps := "waiting writing failed"
		if r.disks == nil {
			steps = "waiting failed"
		}
		if last := r.run(steps, want); !strings.HasSuffix(last.Error, "Nothing was written") {
			t.Error(last.Error)
		}
		r.wantUntouched(disk)
	}
}

func TestInstall_LeavesNoBootableDiskUnlessCommitted(t *testing.T) {
	t.Parallel()
	image := testdisk.Image(t, testdisk.GPT)
	for _, c := range []struct {
		steps, error string
		spoil        func(*rig)
	}{
		{"waiting writing failed", "fails its checksum", func(r *rig) { r.stream[len(r.stream)-20]++ }},
		{"waiting writing failed", "unexpected EOF", func(r *rig) {
			r.job.Install.StreamBytes -= 16
			r.stream = r.stream[:len(r.stream)-16]
		}},
		{"waiting writing written", "withdrawn", func(r *rig) {
			r.job.Commit = true // It counts only in the answer to StepWritten.
			r.onReport = func(w http.ResponseWriter, report protocol.Report) bool {
				if report.Step == protocol.StepWritten {
					w.WriteHeader(http.StatusNotFound)
				}
				return report.Step == protocol.StepWritten
			}
		}},
	} {
		r := newRig(t)
		disk := r.addDisk(10)
		testdisk.Partition(t, disk, "label: gpt\n,\n")
		r.offerInstall(image, disk, nil)
		c.spoil(r)
		r.run(c.steps, c.error)
		r.wantUnbootable(disk)
	}
}

func TestInstall_ResumesABrokenDownload(t *testing.T) {
	t.Parallel()
	r, image := newRig(t), testdisk.Image(t, testdisk.GPT)
	disk := r.addDisk(10)
	r.offerInstall(image, disk, nil)
	var requests, sent atomic.Int64
	r.onImage = func(w http.ResponseWriter, request *http.Request) bool {
		var from int64
		if requests.Add(1)%3 == 0 {
			request.Header.Del("Range") // The whole stream, where a part was asked for, must not be used.
			return false
		}
		w.Header().Set("Content-Length", fmt.Sprint(len(r.stream)))
		if _, err := fmt.Sscanf(request.Header.Get("Range"), "bytes=%d-", &from); err == nil {
			w.Header().Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", from, len(r.stream)-1, len(r.stream)))
			w.WriteHeader(http.StatusPartialContent)
		}
		n, _ := w.Write(r.stream[from:min(from+300_001, int64(len(r.stream)))])
		sent.Add(int64(n))
		return true
	}
	r.run(installed, "")
	wantImage(t, disk, image)
	if sent.Load() != int64(len(r.stream)) {
		t.Errorf("%d bytes were sent, of a stream of %d", sent.Load(), len(r.stream))
	}
}

func TestInstall_FinishesOnceCommitted(t *testing.T) {
	t.Parallel()
	image := testdisk.Image(t, testdisk.MBR)
	for _, status := range []int{http.StatusNotFound, http.StatusBadGateway} {
		r, committed := newRig(t), false
		disk := r.addDisk(10)
		r.offerInstall(image, disk, nil)
		r.bootEntryErr = errors.New("no space left")
		r.onReport = func(w http.ResponseWriter, report protocol.Report) bool {
			if !committed {
				committed = report.Step == protocol.StepWritten
				return false
			}
			w.WriteHeader(status)
			return true
		}
		if last := r.run(installed, ""); len(last.Warnings) != 1 || !strings.Contains(last.Warnings[0], "no space left") {
			t.Errorf("warnings %q", last.Warnings)
		}
		wantImage(t, disk, image)
	}
}
