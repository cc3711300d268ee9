package main

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func (r *rig) untouched(holders map[string]string) {
	r.t.Helper()
	equal(r.t, "holders", r.Holders(), holders)
	for _, b := range r.bmcs {
		equal(r.t, "writes to "+b.Name(), len(b.Writes()), 0)
	}
}

func TestRelease_DoesWhatTheStoredOnReleaseSays(t *testing.T) {
	t.Parallel()
	for onRelease, want := range map[store.OnRelease]struct {
		shown, phase string
		power        bmcsim.PowerState
	}{
		store.ReleasePowerOff:    {"POWERED OFF and freed", "available", bmcsim.Off},
		store.ReleaseKeepRunning: {"freed with its power as it is", "available", bmcsim.On},
		store.ReleaseQuarantine:  {"POWERED OFF and quarantined", "quarantined", bmcsim.Off},
	} {
		t.Run(string(onRelease), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, 2)
			r.claim("db", "n1", onRelease)
			r.claim("web", "n2", onRelease)
			r.answering(func() string { return "yes\r" }, "release", "db", "--insecure").ends(0, "workspace team-a", "n1 - "+want.shown, "n1 is "+want.phase)
			equal(t, "power", []bmcsim.PowerState{power(r.bmcs[0]), power(r.bmcs[1])}, []bmcsim.PowerState{want.power, bmcsim.On})
			equal(t, "holders", r.Holders(), map[string]string{"n2": "web"})
			equal(t, "claims left", len(decoded[[]claimView](r.run("claims", "--json"))), 1)

			cleared := decoded[map[string]any](r.run("clear", "n1", "--json"))["cleared"]
			equal(t, "a quarantine was cleared", cleared, want.phase == "quarantined")
			equal(t, "phase", lifecycle.PhaseOf(r.Record("n1")), lifecycle.PhaseAvailable)
			r.run("events", "n1").ends(0, "db baremetalctl (")
		})
	}
}

func TestRelease_ChangesNothingWithoutConsentAndLogins(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.claim("db", "n1", store.ReleasePowerOff)
	r.run("release", "db", "--insecure").ends(1, "not confirmed")
	r.answering(func() string { return "y" }, "release", "db", "--insecure").ends(1, "not confirmed")
	r.run("release", "web", "--yes").ends(1, `no claim "web"`)
	r.run("release", "db", "--yes", "--insecure", "--id", "OTHER").ends(1, `with ID "OTHER"`)
	r.run("release", "db", "--yes", "--insecure", "--ca-file", "ca.pem").ends(2, "Keep one of them")
	r.run("release", "db", "--yes", "--ca-file", "main.go").ends(1, "no PEM certificate")
	r.run("release", "db", "--yes", "--insecure-for", "lab").ends(1, "certificate", "--ca-file")
	r.editServer("n1", func(s *store.Server) { s.Declared.Credentials = "lab-2" })
	r.run("release", "db", "--yes", "--insecure").ends(1, "Set BAREMETAL_USERNAME_LAB_2 and BAREMETAL_PASSWORD_LAB_2")
	r.untouched(map[string]string{"n1": "db"})

	authority := filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(authority, []byte("\ufeff"+r.Sim.CACertPEM()), 0o600))
	r.env = map[string]string{"BAREMETAL_USERNAME_LAB_2": r.Sim.Username(), "BAREMETAL_PASSWORD_LAB_2": r.Sim.Password()}
	released := decoded[map[string]any](r.run("release", "db", "--yes", "--ca-file", authority, "--json"))
	equal(t, "the result", released["servers"], map[string]any{"n1": "available"})
	equal(t, "power", power(r.bmcs[0]), bmcsim.Off)
}

func TestRelease_SparesAClaimThatChangedWhileItAsked(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	held := r.claim("db", "n1", store.ReleasePowerOff)
	r.answering(func() string {
		must(t, r.fleet.ReleaseClaim(t.Context(), held, &problem.Warnings{}))
		held = r.claim("db", "n1", store.ReleaseKeepRunning)
		return "yes"
	}, "release", "db", "--insecure").ends(1, "has been released in the meantime")
	r.untouched(map[string]string{"n1": "db"})

	r.answering(func() string {
		_, err := r.fleet.UpdateClaim(t.Context(), held, settings("n1", store.ReleasePowerOff), &problem.Warnings{})
		must(t, err)
		return "yes"
	}, "release", "db", "--insecure").ends(1, "has only just finished")
	r.untouched(map[string]string{"n1": "db"})
}

func TestRelease_SparesAServerThatItDidNotShow(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	id := r.claim("db", "n1", store.ReleasePowerOff).Ref.ID
	r.answering(func() string {
		r.editServer("n2", func(s *store.Server) { s.Binding = &store.Binding{ClaimName: "db", ClaimID: id, Index: 1} })
		return "yes"
	}, "release", "db", "--insecure").ends(1, "has just gained server n2")
	r.untouched(map[string]string{"n1": "db", "n2": "db"})
}

func TestRelease_NeverTakesOverALiveApply(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.bmcs[0].SetTransition(time.Hour)
	written := make(chan struct{}, 16)
	r.bmcs[0].AfterWrite(func(bmcsim.Write) { written <- struct{}{} })
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() {
		_, err := r.fleet.CreateClaim(ctx, "db", false, settings("n1", store.ReleasePowerOff), &problem.Warnings{})
		ended <- err
	}()
	defer func() { _ = r.fleet.Close(); cancel(); <-ended }()
	<-written

	claim := decoded[[]claimView](r.run("claims", "--json"))[0]
	equal(t, "unfinished and busy", claim.State == "unfinished" && claim.BusySince != nil, true)
	r.run("release", "db", "--yes", "--insecure").ends(1, "An apply began on it", "workspace team-a", "Nothing was changed")
	equal(t, "holders", r.Holders(), map[string]string{"n1": "db"})
	equal(t, "the apply has ended", len(ended), 0)
}

func TestRelease_TakesOverAKilledApply(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	id := r.claim("db", "n1", store.ReleaseKeepRunning).Ref.ID
	r.editClaim("db", func(c *store.Claim) error {
		c.Finished, c.Members, c.Operation = false, nil, &store.Operation{ID: "killed"}
		return nil
	})
	r.editServer("n2", func(s *store.Server) { s.Binding = &store.Binding{ClaimName: "db", ClaimID: id, Index: 1} })
	r.run("release", "db", "--yes", "--insecure").ends(0, "is unfinished", "n1 - POWERED OFF and freed", "n2 - freed untouched")
	equal(t, "holders", r.Holders(), map[string]string{})
	equal(t, "power", power(r.bmcs[0]), bmcsim.Off)
	equal(t, "requests to n2", r.bmcs[1].RequestCount(), 0)
}

func TestRelease_FreesServersWhoseClaimHasNoRecord(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	lost := r.claim("db", "n1", store.ReleasePowerOff).Ref.ID
	r.editClaim("db", func(*store.Claim) error { return store.ErrDeleteRecord })
	r.claim("db", "n2", store.ReleasePowerOff)
	r.run("claims").ends(0, "db "+lost+" gone - - - - n1")
	r.run("release", "db", "--yes", "--insecure").ends(1, "--id")
	r.run("release", "db", "--yes", "--insecure", "--id", lost).ends(0, "has no record", "n1 - freed with its power as it is")
	equal(t, "holders", r.Holders(), map[string]string{"n2": "db"})
	equal(t, "power", []bmcsim.PowerState{power(r.bmcs[0]), power(r.bmcs[1])}, []bmcsim.PowerState{bmcsim.On, bmcsim.On})
}

func TestRelease_QuarantinesAServerThatStaysOn(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.claim("db", "n1", store.ReleasePowerOff)
	r.editClaim("db", func(c *store.Claim) error { c.Settings.PowerTimeout = 100 * time.Millisecond; return nil })
	r.bmcs[0].SetFaults(bmcsim.Faults{IgnoresResets: true})
	r.run("release", "db", "--yes", "--insecure").ends(0, "Warning: A server was quarantined", "n1 is quarantined")
	equal(t, "phase", lifecycle.PhaseOf(r.Record("n1")), lifecycle.PhaseQuarantined)
}
