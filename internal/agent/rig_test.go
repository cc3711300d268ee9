package agent

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/partition"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/program"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/protocol"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/diskimage"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/programs"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/testdisk"
)

// rig is a server whose disks are files, and a provider with one job for it.
type rig struct {
	t      *testing.T
	server *httptest.Server
	agent  Agent
	job    protocol.Reply
	stream []byte
	// onReport and onImage may answer in the provider's place, and then return true.
	onReport func(http.ResponseWriter, protocol.Report) bool
	onImage  func(http.ResponseWriter, *http.Request) bool
	// listDisks replaces disks, if it is set.
	listDisks    func() []protocol.Disk
	disks        []protocol.Disk
	bootEntryErr error

	mutex      sync.Mutex
	reports    []protocol.Report
	bootEntry  string
	poweredOff bool
}

func newRig(t *testing.T) *rig {
	programs.Find(t, "sfdisk")
	r := &rig{t: t}
	r.server = httptest.NewUnstartedServer(r)
	r.server.Config.ErrorLog = log.New(io.Discard, "", 0)
	r.server.StartTLS()
	t.Cleanup(r.server.Close)
	r.agent = Agent{
		Settings: protocol.Settings{URL: r.server.URL + "/token", CertificateSHA256: fmt.Sprintf("%x", sha256.Sum256(r.server.Certificate().Raw))},
		Host:     r, Console: log.New(io.Discard, "", 0), Interval: 2 * time.Millisecond,
		Programs: func(ctx context.Context, name program.Name, args ...string) ([]byte, error) {
			if name != program.Sfdisk {
				return nil, errors.New("not supported")
			}
			return program.Exec(ctx, name, args...)
		},
	}
	return r
}

// addDisk adds a disk that is full of old data, and returns its path.
func (r *rig) addDisk(mib int) string {
	path := testdisk.File(r.t, bytes.Repeat([]byte("old data"), mib<<17))
	r.disks = append(r.disks, protocol.Disk{Path: path, Bytes: int64(mib) << 20, SectorBytes: 512})
	return path
}

func (r *rig) offerInstall(imagePath, disk string, seed []byte) {
	image, err := diskimage.Prepare(r.t.Context(), imagePath, "")
	if err != nil {
		r.t.Fatal(err)
	}
	defer image.Close()
	r.stream, _ = io.ReadAll(image.Stream())
	r.job.Install = &protocol.Install{Disk: disk, ImageURL: r.server.URL + "/image", ImageBytes: image.Bytes(), StreamBytes: int64(len(r.stream)), Seed: seed}
}

func (r *rig) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if request.URL.Path == "/image" {
		if r.onImage == nil || !r.onImage(w, request) {
			http.ServeContent(w, request, "", time.Time{}, bytes.NewReader(r.stream))
		}
		return
	}
	var report protocol.Report
	if json.NewDecoder(request.Body).Decode(&report) != nil {
		return
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.reports = append(r.reports, report)
	if r.onReport != nil && r.onReport(w, report) {
		return
	}
	reply := protocol.Reply{Commit: report.Step == protocol.StepWritten}
	if report.Step == protocol.StepWaiting {
		reply = r.job
	}
	reply.Version = protocol.Version
	_ = json.NewEncoder(w).Encode(reply)
}

func (r *rig) Machine() protocol.Machine { return protocol.Machine{UUID: "uuid"} }

func (r *rig) Disks(context.Context) ([]protocol.Disk, error) {
	if r.listDisks != nil {
		return r.listDisks(), nil
	}
	return r.disks, nil
}

func (r *rig) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, network, address)
}

func (r *rig) AddBootEntry(_ context.Context, disk string, _ *partition.Table) error {
	r.bootEntry = disk
	return r.bootEntryErr
}

func (r *rig) PowerOff(context.Context) error {
	r.poweredOff = true
	return nil
}

// run checks the steps that were reported, and that the agent ends with this error or else powers off. It returns the last report.
func (r *rig) run(wantSteps, wantError string) protocol.Report {
	r.t.Helper()
	err := r.agent.Run(r.t.Context())
	if (err == nil) != (wantError == "") || !strings.Contains(fmt.Sprint(err), wantError) || r.poweredOff != (err == nil) {
		r.t.Fatalf("error %v, want %q; powered off: %t", err, wantError, r.poweredOff)
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	var steps []string
	for _, report := range r.reports {
		steps = append(steps, string(report.Step))
	}
	if got := strings.Join(slices.Compact(steps), " "); got != wantSteps {
		r.t.Fatalf("steps %q, want %q", got, wantSteps)
	}
	last := r.reports[len(r.reports)-1]
	if last.Step == protocol.StepFailed && last.Error != err.Error() {
		r.t.Errorf("the provider was told %q, and the console %q", last.Error, err)
	}
	return last
}

func (r *rig) wantUntouched(path string) {
	r.t.Helper()
	if data := testdisk.Read(r.t, path); !bytes.Equal(data, bytes.Repeat([]byte("old data"), len(data)/8)) {
		r.t.Errorf("%s was written to", path)
	}
}

// wantUnbootable checks that firmware finds no MBR, and no GPT to recover from.
func (r *rig) wantUnbootable(path string) {
	r.t.Helper()
	if data := testdisk.Read(r.t, path); !bytes.Equal(data[:512], make([]byte, 512)) || bytes.Contains(data, []byte("EFI PART")) {
		r.t.Errorf("%s has a partition table", path)
	}
}
