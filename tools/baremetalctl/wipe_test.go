package main

import (
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func TestWipe_AsksFirstAndFreesTheServer(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.editServer("n1", func(s *store.Server) { s.Declared.RequireWipe = true })
	r.claim("db", "n1", store.ReleasePowerOff)
	r.run("wipe", "n1", "--yes").ends(1, "held by claim db")
	r.run("release", "db", "--yes", "--insecure").ends(0, "n1 is quarantined", "baremetalctl wipe n1")
	r.run("clear", "n1").ends(0, "still needs a wipe")
	equal(t, "needs_wipe", decoded[[]serverView](r.run("servers", "--json"))[0].NeedsWipe, true)

	r.Sim.ResetRecord()
	r.run("wipe", "n1", "--insecure").ends(1, "ALL ITS DISKS", "not confirmed")
	r.run("wipe", "n1", "--insecure", "--yes").ends(1, "BAREMETAL_AGENT_IMAGE")
	r.run("wipe", "n1", "--mode", "fast").ends(2, "full quick")
	r.untouched(map[string]string{})

	r.env["BAREMETAL_AGENT_IMAGE"] = simtest.File(t, "agent.iso", simtest.AgentISO(simtest.AgentVersion))
	r.answering(func() string { return "yes" }, "wipe", "n1", "--insecure").ends(0, "n1 is available", "full wipe of 2 disks: DSK0001 by")
	equal(t, "disks", simtest.Contents(r.bmcs[0]), []bmcsim.Content{bmcsim.Wiped, bmcsim.Wiped})
	equal(t, "claims left", len(decoded[[]claimView](r.run("claims", "--json"))), 0)
	r.claim("web", "n1", store.ReleasePowerOff)
}

func TestWipe_PassesOnTheAgentsWarnings(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.env["BAREMETAL_AGENT_IMAGE"] = simtest.File(t, "agent.iso", simtest.AgentISO(simtest.AgentVersion))
	r.bmcs[0].SetAgentFaults(bmcsim.AgentFaults{WipeWarning: "a drive kept its data"})
	r.run("wipe", "n1", "--insecure", "--yes").ends(0, "a drive kept its data")

	r.claim("db", "n1", store.ReleasePowerOff)
	r.editClaim("db", func(c *store.Claim) error { c.Settings.OnRelease = store.ReleaseWipe; return nil })
	r.run("release", "db", "--insecure", "--yes").ends(0, "a drive kept its data")
}

func TestClear_AssumeWipedEndsTheNeedOfAFreeServerOnly(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.editServer("n1", func(s *store.Server) { s.Declared.RequireWipe = true })
	r.claim("db", "n1", store.ReleasePowerOff)
	r.run("clear", "n1", "--assume-wiped").ends(1, "held by claim db")
	r.run("release", "db", "--yes", "--insecure").ends(0)
	r.run("clear", "n1", "--assume-wiped").ends(0, "no longer needs a wipe")
	r.run("events", "n1").ends(0, "assumed_wiped")
	r.claim("web", "n1", store.ReleasePowerOff)
}

func TestRelease_WipesIfTheClaimSaysSo(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.claim("db", "n1", store.ReleasePowerOff)
	r.editClaim("db", func(c *store.Claim) error { c.Settings.OnRelease = store.ReleaseWipe; return nil })
	iso := simtest.File(t, "agent.iso", simtest.AgentISO(simtest.AgentVersion))
	r.run("release", "db", "--yes", "--insecure", "--agent-image", iso).ends(0, "WIPED", "n1 is available")
	equal(t, "disks", simtest.Contents(r.bmcs[0]), []bmcsim.Content{bmcsim.Wiped, bmcsim.Wiped})
}
