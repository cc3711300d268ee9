package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

func TestLists_ShowWhoHoldsWhat(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	equal(t, "no claims", r.run("claims", "--json").ends(0).stdout, "[]\n")
	id := r.claim("db", "n1", store.ReleasePowerOff).Ref

	r.run("servers").ends(0, "n1 reserved db on ok ", "s ago "+r.bmcs[0].Address()+" rack=r1 provisioned", "n2 available - off ok")
	r.run("claims").ends(0, "db "+id.ID+" finished - team-a")
	r.run("events", "n1").ends(0, "bound db team-a", "booted db team-a")
	r.run("events", "n9").ends(1, `no server "n9"`)

	servers := decoded[[]map[string]any](r.run("servers", "--json"))
	equal(t, "holders", []any{servers[0]["claimed_by"], servers[1]["claimed_by"]}, []any{"db", nil})
	claims := r.run("--json", "claims")
	equal(t, "the claim's servers", decoded[[]map[string]any](claims)[0]["servers"], []any{"n1"})
	equal(t, "the token is shown", strings.Contains(claims.stdout, id.Token), false)
	equal(t, "flags after or before the argument", r.run("events", "n1", "--json").ends(0, `"kind": "bound"`), r.run("events", "-json", "--", "n1"))
	equal(t, "BMC requests", r.bmcs[0].RequestCount(), 0)
}

func TestEvents_ShowTheFailedCheckOfAClaimThatWasNeverMade(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	skewed := settings("n1", store.ReleasePowerOff)
	skewed.Kubernetes = &store.Kubernetes{Version: "1.35", ControlPlaneVersions: []string{"1.34"}, Role: store.RoleWorker, Mode: store.ModeEnforce}
	_, err := r.fleet.CreateClaim(t.Context(), "db", false, skewed, &problem.Warnings{})
	equal(t, "the refusal", problem.Of(err), problem.VersionSkew)
	r.run("events", "--claim", "db").ends(0, "check_failed db team-a KubernetesVersionSkew: the worker's 1.35")
	equal(t, "another claim's events", r.run("events", "--claim", "web", "--json").ends(0).stdout, "[]\n")
}

func TestOutput_CannotControlTheTerminal(t *testing.T) {
	t.Parallel()
	const text = "a\x1b[2J\u009b\u202e\x7f\r\t\n\U0001F600é"
	r := newRig(t, 2)
	r.claim("db", "n1", store.ReleasePowerOff)
	r.editServer("n2", func(s *store.Server) { s.State, s.Quarantine = store.StateQuarantined, &store.Quarantine{Reason: text} })
	r.editClaim("db", func(c *store.Claim) error { c.Workspace = text; return nil })
	r.editServer("n1", func(s *store.Server) {
		s.Declared.Host, s.Declared.Labels["note"], s.Events[0].Reason = text, text, text
	})
	equal(t, "the label in JSON", decoded[[]serverView](r.run("servers", "--json"))[0].Labels["note"], text)
	for _, args := range []string{"servers", "claims", "events n1", "release db", "clear n2"} {
		r.run(strings.Fields(args)...).ends(map[bool]int{true: 1}[args == "release db"], `a\x1b[2J\u009b\u202e\x7f\r\t\n😀é`)
	}
	for _, args := range [][]string{{"servers"}, {"servers", "--json"}, {"release", "db"}, {"export"}, {"--" + text}} {
		if o := r.run(args...); strings.ContainsAny(o.stdout+o.stderr, "\x1b\u009b\u202e\x7f\r\t") {
			t.Errorf("%q printed %q", args, o.stdout+o.stderr)
		}
	}
}

func TestCommands_FailOnAMissingStoreAndCreateNothing(t *testing.T) {
	t.Parallel()
	teststores.Each(t, func(t *testing.T, place teststores.Place) {
		dir := t.TempDir()
		var flags []string
		if place.Kubeconfig != "" {
			flags = []string{"--kubeconfig", place.Kubeconfig}
		}
		for _, args := range [][]string{{"servers"}, {"claims"}, {"status"}, {"health"}, {"events", "n1"}, {"clear", "n1"}, {"release", "db", "--yes"}, {"export", filepath.Join(dir, "out.json")}} {
			runTool(t, nil, nil, append(append(args, "--store", place.URL), flags...)...).ends(1, "there is no fleet in")
		}
		runTool(t, nil, nil, append(flags, "copy", place.URL, "sqlite:"+filepath.Join(dir, "to.db"))...).ends(1, "there is no fleet in")
		made, _ := filepath.Glob(filepath.Join(dir, "*"))
		equal(t, "files made", made, []string(nil))
		if path, isFile := strings.CutPrefix(place.URL, "sqlite:"); isFile {
			_, err := os.Stat(path)
			equal(t, "the store's file is missing", os.IsNotExist(err), true)
		}
	})
}

func TestStore_IsTheFlagElseTheVariableElseTheDefault(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("BAREMETAL_STORE", "")
	runTool(t, nil, nil, "servers").ends(1, "/baremetal.db")
	t.Setenv("BAREMETAL_STORE", "sqlite:variable.db")
	runTool(t, nil, nil, "servers").ends(1, "/variable.db")
	runTool(t, nil, nil, "servers", "--store=sqlite:flag.db").ends(1, "/flag.db")
	runTool(t, nil, nil, "servers", "--store=").ends(2, "it is empty")
}

func TestCommandLine_MistakesAreExplainedWithoutAPassword(t *testing.T) {
	t.Parallel()
	const url = "nosuch://fleet:hunter2@127.0.0.1/fleet"
	local := teststores.SQLite(t).URL
	for _, test := range []struct {
		args   []string
		status int
		phrase string
	}{
		{nil, 2, "Commands:"},
		{[]string{"--help"}, 0, "copy FROM_URL TO_URL"},
		{[]string{"help", "release"}, 0, "--ca-file FILE"},
		{[]string{"release", "db", "-h"}, 0, "BAREMETAL_PASSWORD"},
		{[]string{url}, 2, "no such command"},
		{[]string{"servers", url}, 2, "usage: baremetalctl servers"},
		{[]string{"events"}, 2, "usage: baremetalctl events SERVER"},
		{[]string{"copy", "", local}, 2, "usage: baremetalctl copy"},
		{[]string{"copy", local, url}, 1, "TO_URL:"},
		{[]string{"copy", local, local, "--store", url}, 2, "Leave out --store"},
		{[]string{"import", url}, 1, "cannot open the file"},
		{[]string{"release", "db", "--password=hunter2"}, 2, "not defined: -password"},
	} {
		if o := runTool(t, nil, nil, test.args...).ends(test.status, test.phrase); strings.Contains(o.stdout+o.stderr, "hunter2") {
			t.Errorf("%q printed the password", test.args)
		}
	}
}

func TestGuide_ShowsEveryCommandAsItIsTyped(t *testing.T) {
	t.Parallel()
	guide, err := os.ReadFile(filepath.Join(acctest.Root(), "templates", "guides", "baremetalctl.md.tmpl"))
	must(t, err)
	for _, cmd := range commands {
		if row := "| `" + strings.TrimSpace(cmd.name+" "+cmd.arguments) + "` |"; !strings.Contains(string(guide), row) {
			t.Errorf("the guide has no row %s", row)
		}
	}
	r, dir := newRig(t, 1), t.TempDir()
	r.claim("db", "n1", store.ReleaseQuarantine)
	must(t, os.WriteFile(filepath.Join(dir, "ca.pem"), []byte(r.Sim.CACertPEM()), 0o600))
	paths := strings.NewReplacer("sqlite:fleet.db", r.Store, "sqlite:", "sqlite:"+dir+"/", "fleet.json", dir+"/fleet.json", "bmc-ca.pem", dir+"/ca.pem",
		"redfish://bmc-r1-n1.example.com", r.bmcs[0].Address(), "n1.json", dir+"/n1.json", "/var/lib/node_exporter", dir,
		"postgres://fleet@db.example.com/fleet", teststores.PostgreSQL(t).URL)
	examples := regexp.MustCompile(`(?m)^baremetalctl (.*)$`).FindAllStringSubmatch(string(guide), -1)
	for _, example := range examples {
		args := strings.Fields(example[1])
		for i := range args {
			args[i] = paths.Replace(args[i])
		}
		runTool(t, r.env, func() string { return "yes" }, args...).ends(0)
	}
	equal(t, "the guide has examples", len(examples) > 0, true)
}
