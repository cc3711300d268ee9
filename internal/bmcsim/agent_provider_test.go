package bmcsim_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"hash/crc32"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/protocol"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
)

// agentLab is a machine, and the provider's side of the protocol in the product's own types.
type agentLab struct {
	client
	files    *fileServer
	settings protocol.Settings

	mu      sync.Mutex
	reports []protocol.Report
	job     protocol.Reply
	// status, if set, is all that a report is answered with.
	status int
}

func startAgentLab(t *testing.T, m bmcsim.Machine) *agentLab {
	t.Helper()
	l := &agentLab{files: serveFiles(t), job: protocol.Reply{Commit: true}}
	server := httptest.NewUnstartedServer(http.HandlerFunc(l.answer))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS() // With the same certificate as files.
	t.Cleanup(server.Close)
	pin := sha256.Sum256(server.Certificate().Raw)
	l.settings = protocol.Settings{URL: server.URL + "/token", CertificateSHA256: hex.EncodeToString(pin[:])}
	l.client = start(t, bmcsim.Options{OS: bmcsim.OSOwnPort}, m)
	return l
}

func (l *agentLab) answer(w http.ResponseWriter, r *http.Request) {
	var report protocol.Report
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&report); err != nil {
		if r.Context().Err() == nil {
			l.t.Errorf("a report is not the protocol's: %v", err)
		}
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.reports = append(l.reports, report)
	if l.status != 0 {
		w.WriteHeader(l.status)
		return
	}
	reply := protocol.Reply{Version: protocol.Version, Refusal: l.job.Refusal, Commit: l.job.Commit && report.Step == protocol.StepWritten}
	if report.Step == protocol.StepWaiting {
		reply.Install, reply.Wipe = l.job.Install, l.job.Wipe
	}
	_ = json.NewEncoder(w).Encode(reply)
}

func (l *agentLab) change(do func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	do()
}

func (l *agentLab) seen() (reports []protocol.Report) {
	l.change(func() { reports = slices.Clone(l.reports) })
	return reports
}

// awaitStep returns the first report of a step.
func (l *agentLab) awaitStep(step protocol.Step) protocol.Report {
	l.t.Helper()
	var i int
	l.eventually(string(step), func() bool {
		i = slices.IndexFunc(l.seen(), func(r protocol.Report) bool { return r.Step == step })
		return i >= 0
	})
	return l.seen()[i]
}

func (l *agentLab) awaitOff() {
	l.t.Helper()
	l.eventually("the power-off", func() bool { return l.Power() == bmcsim.Off })
}

func (l *agentLab) awaitStop(why string) {
	l.t.Helper()
	l.eventually("the agent to stop", func() bool { return l.Agent().Stopped != "" })
	if got := l.Agent().Stopped; !bytes.Contains([]byte(got), []byte(why)) || l.Power() != bmcsim.On || l.OSUp() {
		l.t.Fatalf("it stopped with %q, want %q; power %s, OS up %t", got, why, l.Power(), l.OSUp())
	}
}

func (l *agentLab) wantContents(contents ...bmcsim.Content) {
	l.t.Helper()
	l.equal(simtest.Contents(l.BMC), contents)
}

func (l *agentLab) bootAgent() {
	l.t.Helper()
	iso := simtest.AgentISO(simtest.AgentVersion)
	at, err := protocol.FindSlot(bytes.NewReader(iso))
	l.equal(err, nil)
	l.equal(iso[at:at+protocol.SlotBytes], protocol.EmptySlot())
	if l.settings.URL != "" {
		slot, err := l.settings.Slot()
		l.equal(err, nil)
		copy(iso[at:], slot)
	}
	l.change(func() { l.reports = nil })
	l.SetMedia(cdSlot, l.files.add("/agent.iso", iso))
	l.powerOnFrom("Cd")
}

// extents leaves out every block of zeros.
func extents(image []byte) (stream []byte) {
	const block = 4096
	for at := 0; at < len(image); at += block {
		if data := image[at : at+block]; !bytes.Equal(data, make([]byte, block)) {
			stream = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(stream, uint64(at)), block)
			stream = append(binary.BigEndian.AppendUint32(stream, crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))), data...)
		}
	}
	return append(stream, make([]byte, 16)...)
}

func (l *agentLab) offerInstall(disk string, image []byte) *protocol.Install {
	stream := extents(image)
	job := &protocol.Install{
		Disk: disk, ImageURL: l.files.add("/image", stream), ImageBytes: int64(len(image)), StreamBytes: int64(len(stream)),
		Seed: fatVolume(l.t, fat12Size, "cidata", map[string]string{"vendor-data": cloudConfig(l.files.URL + "/called")}),
	}
	l.change(func() { l.job.Install, l.job.Wipe = job, nil })
	return job
}

func (l *agentLab) offerWipe(quick bool) {
	l.change(func() { l.job.Install, l.job.Wipe = nil, &protocol.Wipe{Quick: quick} })
}
