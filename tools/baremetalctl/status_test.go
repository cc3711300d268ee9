package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// screen is a standard output that a test reads while the command runs.
type screen chan string

func (s screen) Write(p []byte) (int, error) {
	s <- strings.Join(strings.Fields(string(p)), " ")
	return len(p), nil
}

func (s screen) await(t *testing.T, phrase string) (shown string) {
	t.Helper()
	for timeUp := time.After(time.Minute); !strings.Contains(shown, phrase); {
		select {
		case shown = <-s:
		case <-timeUp:
			t.Fatalf("want %q, and last got: %s", phrase, shown)
		}
	}
	return shown
}

func TestStatus_WatchesAServerWaitForItsTurn(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	watching, stopWatching := context.WithCancel(t.Context())
	out, ended := make(screen, 1000), make(chan int)
	go func() {
		c := &console{stdout: out, stderr: out, getenv: func(string) string { return "" }}
		ended <- run(watching, []string{"status", "web", "--watch", "--interval", "50ms", "--store", r.Store}, c)
	}()
	out.await(t, `There is no claim "web"`)

	slow := settings("", store.ReleasePowerOff)
	slow.Replicas, slow.PowerOnInterval = 2, time.Hour
	applying, interrupt := context.WithCancel(t.Context())
	applied := make(chan error)
	go func() {
		_, err := r.fleet.CreateClaim(applying, "web", true, slow, &problem.Warnings{})
		applied <- err
	}()
	out.await(t, "0 members, 2 being added; 1 provisioned, 1 reserved. Terraform has been working on it for")
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if busy := decoded[[]statusView](r.run("status", "--busy", "--json"))[0].Servers; len(busy) == 1 && busy[0].Step != nil && busy[0].Step.Name == "wait_turn" {
			break
		}
	}
	r.Sim.ResetRecord()
	r.run("status", "web").ends(0, "reserved - wait_turn", "Steps: 1 in wait_turn. Longest: n")
	equal(t, "BMC requests", r.bmcs[0].RequestCount()+r.bmcs[1].RequestCount(), 0)

	interrupt()
	<-applied
	out.await(t, `There is no claim "web"`)
	stopWatching()
	equal(t, "the exit status", <-ended, 0)
}

func TestStatus_ShowsWhatAKilledApplyLeft(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	r.claim("db", "n1", store.ReleasePowerOff)
	r.claim("idle", "n2", store.ReleasePowerOff)
	r.run("status").ends(0, "db 0 n1 provisioned - - - - - -", "db: 1 member; 1 provisioned. Last applied")
	r.run("status", "web").ends(1, `there is no claim "web"`)

	then := time.Now().Add(-3 * time.Hour)
	r.editClaim("db", func(c *store.Claim) error {
		c.Members, c.Operation = append(c.Members, "n9"), &store.Operation{ID: "killed", StartedAt: then, RenewedAt: then}
		return nil
	})
	r.editServer("n1", func(s *store.Server) {
		s.Progress = &store.Progress{Step: "install", Since: then, Detail: "writing, 42%"}
		s.LastFailure = &store.Failure{Message: "server n1: it said \x1b[2J\u202e.\n\nLook at it.", Time: then}
	})
	shown := r.run("status", "--busy").ends(0, `db 0 n1 provisioned - install - stopped - 3h ago: it said \x1b[2J\u202e. db 1 n9 - - - - - no longer held`,
		"Its apply looks dead: no heartbeat for 3h.", "Errors: n1.")
	equal(t, "the idle claim is shown", strings.Contains(shown.stdout, "idle"), false)
}

func TestStatus_ShowsAHookAndThenItsFailure(t *testing.T) {
	t.Parallel()
	r, gate := newRig(t, 1), filepath.Join(t.TempDir(), "gate")
	claim := r.claim("db", "n1", store.ReleasePowerOff)
	off := settings("n1", store.ReleasePowerOff)
	off.Power, off.Hooks = store.PowerOff, store.Hooks{Timeout: time.Minute, BeforeShutdown: []string{"sh", "-c", `until [ -e "$0" ]; do sleep 0.1; done; exit 7`, gate}}
	applied := make(chan error, 1)
	go func() {
		_, err := r.fleet.UpdateClaim(t.Context(), claim, off, &problem.Warnings{})
		applied <- err
	}()
	for len(applied) == 0 && !strings.Contains(r.run("status").stdout, "1 in before_shutdown") {
		time.Sleep(20 * time.Millisecond)
	}
	r.run("status", "db").ends(0, "0 n1 provisioned - before_shutdown", "1 in before_shutdown")
	must(t, os.WriteFile(gate, nil, 0o600))
	equal(t, "the failure", problem.Of(<-applied), problem.HookFailed)
	r.run("status", "db").ends(0, "before_shutdown - stopped out of service", "ago: its before_shutdown hook failed: exit status 7")
}

func TestStatus_ASmallTerminalKeepsErrorsAndTheLongestSteps(t *testing.T) {
	t.Parallel()
	view := statusView{Name: "web"}
	for i := range 300 {
		step := &stepView{Name: "wait_ready", Since: new(time.Now().Add(-time.Minute)), Running: true}
		view.Servers = append(view.Servers, memberView{Index: i, Name: fmt.Sprint("node", i), Membership: member, Step: step})
	}
	view.Servers[200].Step.Since = new(time.Now().Add(-time.Hour))
	view.Servers[250].LastFailure = &store.Failure{Message: strings.Repeat("long ", 100), Time: time.Now()}
	shown := (&status{claim: "web"}).screen([]statusView{view}, 80, 10)
	outcome{t: t, stdout: shown}.ends(0, "0 node0 ", "200 node200 - - wait_ready 60m", "250 node250", "and 297 more", "Longest: node200, 60m in wait_ready")
	equal(t, "lines", strings.Count(shown, "\n"), 9)
	for line := range strings.SplitSeq(shown, "\n") {
		equal(t, "too wide: "+line, len(line) > 80, false)
	}
}

func TestLists_SayHowOldTheirValuesAre(t *testing.T) {
	t.Parallel()
	began := time.Now().Truncate(time.Second)
	r := newRig(t, 2)
	r.claim("db", "n1", store.ReleasePowerOff)
	for _, server := range decoded[[]serverView](r.run("servers", "--json")) {
		equal(t, server.Name+" was seen just now", !server.LastSeen.Time.Before(began), true)
	}
	applied := decoded[[]claimView](r.run("claims", "--json"))[0].AppliedAt
	equal(t, "it was applied just now", applied != nil && !applied.Before(began), true)

	r.editServer("n1", func(s *store.Server) { s.LastSeen.Time = began.Add(-100 * time.Hour) })
	r.editServer("n2", func(s *store.Server) { s.LastSeen.Time = time.Time{} })
	r.run("servers").ends(0, "n1 reserved db on ok 4d4h ago", "n2 available - off ok - ")
}
