package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/program"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/protocol"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/testdisk"
)

func TestAgent_TouchesNothingWithoutAJob(t *testing.T) {
	for want, reply := range map[string]string{
		"withdrawn":                       "",
		"refused this agent: another one": `{"version": 1, "refusal": "another one", "wipe": {}}`,
		"speaks version 2":                `{"refusal": 5, "wipe": {}, "version": 2}`,
		"speaks version 0":                `{"wipe": {}}`,
		"two jobs":                        `{"version": 1, "wipe": {}, "install": {}}`,
	} {
		r := newRig(t)
		disk := r.addDisk(1)
		r.onReport = func(w http.ResponseWriter, _ protocol.Report) bool {
			if len(r.reports) < 3 {
				return false
			} else if reply == "" {
				w.WriteHeader(http.StatusNotFound)
			}
			fmt.Fprint(w, reply)
			return true
		}
		r.run("waiting", want)
		r.wantUntouched(disk)
	}
}

type writerFunc func(string)

func (f writerFunc) Write(p []byte) (int, error) {
	f(string(p))
	return len(p), nil
}

func TestAgent_TalksOnlyToThePinnedCertificate(t *testing.T) {
	r := newRig(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r.agent.Settings.CertificateSHA256 = strings.Repeat("0", 64)
	r.agent.Console = log.New(writerFunc(func(line string) {
		if strings.Contains(line, "token") {
			t.Errorf("the token is on the console: %s", line)
		}
		if strings.Contains(line, "certificate does not belong to the provider") || strings.Contains(line, "In contact") {
			cancel()
		}
	}), "", 0)
	if err := r.agent.Run(ctx); !errors.Is(err, context.Canceled) || len(r.reports) > 0 {
		t.Errorf("error %v, after %d reports", err, len(r.reports))
	}
}

func TestWipe_OutlastsAnUnreachableProvider(t *testing.T) {
	r, tries := newRig(t), map[protocol.Step]int{}
	disks := []string{r.addDisk(2), r.addDisk(3)}
	r.job.Wipe = &protocol.Wipe{}
	r.onReport = func(_ http.ResponseWriter, report protocol.Report) bool {
		if tries[report.Step]++; tries[report.Step] <= 3 {
			panic(http.ErrAbortHandler)
		}
		return false
	}
	last := r.run("waiting wiping done", "")
	for i, disk := range disks {
		if data := testdisk.Read(t, disk); !bytes.Equal(data, make([]byte, len(data))) || last.Wiped[i] != (protocol.WipedDisk{Path: disk, Method: "overwrite"}) {
			t.Errorf("%s is not wiped: %+v", disk, last.Wiped)
		}
	}
	if tries[protocol.StepDone] != 4 || last.DoneBytes != last.TotalBytes {
		t.Errorf("reports %v, the last %+v", tries, last)
	}
}

func TestWipe_FailsUnlessEveryDiskIsWiped(t *testing.T) {
	r := newRig(t)
	r.job.Wipe = &protocol.Wipe{}
	r.addDisk(2)
	r.addDisk(2)
	r.disks[0].Path += "-gone"
	if wiped := r.run("waiting wiping failed", "1 of 2 disks").Wiped; len(wiped) != 2 || wiped[0].Error == "" || wiped[0].Method != "" || wiped[1].Method == "" {
		t.Errorf("outcomes %+v", wiped)
	}

	r = newRig(t)
	r.job.Wipe = &protocol.Wipe{}
	r.run("waiting wiping failed", "no local disk")

	r, listed := newRig(t), 0
	r.job.Wipe = &protocol.Wipe{}
	r.addDisk(2)
	late := r.addDisk(2)
	r.listDisks = func() []protocol.Disk {
		listed++
		return r.disks[:listed]
	}
	r.run("waiting wiping failed", late+" appeared")
	r.wantUntouched(late)
}

func TestWipe_StopsWhenWithdrawn(t *testing.T) {
	r := newRig(t)
	disk := r.addDisk(2)
	r.job.Wipe = &protocol.Wipe{}
	r.agent.Programs = func(ctx context.Context, _ program.Name, _ ...string) ([]byte, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	r.onReport = func(w http.ResponseWriter, report protocol.Report) bool {
		if report.Step == protocol.StepWiping {
			w.WriteHeader(http.StatusNotFound)
		}
		return report.Step == protocol.StepWiping
	}
	r.run("waiting wiping", "withdrawn")
	r.wantUntouched(disk)
}
