package examples_test

import (
	"net"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

// reader follows the Getting started guide on one simulated machine.
type reader struct {
	*acctest.Workspace
	t       *testing.T
	machine *bmcsim.BMC
	guide   string
}

func newReader(t *testing.T) *reader {
	lab := acctest.NewLab(t, bmcsim.Options{OS: bmcsim.OSSharedPort})
	r := &reader{Workspace: acctest.NewWorkspace(t), t: t, machine: lab.Add("n1", bmcsim.Machine{})}
	free, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	_ = free.Close()
	addresses := strings.NewReplacer("redfish://bmc-r1-n1.example.com", r.machine.Address(), "r1-n1.example.com", r.machine.Host(), ":8443", free.Addr().String())
	read := func(path string) string {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return addresses.Replace(string(text))
	}
	r.guide = read("../templates/guides/getting-started.md.tmpl")
	for _, name := range []string{"main.tf", "terraform.tfvars"} {
		r.File(name, read("guides/getting-started/"+name))
	}
	r.File("baremetal-agent.iso", string(simtest.AgentISO(simtest.AgentVersion)))
	r.File("debian.qcow2", string(simtest.DiskImage("debian")))
	r.File(".ssh/id_ed25519.pub", sshKey+"\n")
	r.Env = append(r.Env, "HOME="+r.Dir, "BAREMETAL_USERNAME="+lab.Sim.Username(), "BAREMETAL_PASSWORD="+lab.Sim.Password())
	return r
}

// baremetalctl runs the guide's line for a command, and wants each phrase in both its output and the guide.
func (r *reader) baremetalctl(command string, phrases ...string) {
	r.t.Helper()
	line := regexp.MustCompile("baremetalctl (" + command + " [^`\n]*)").FindStringSubmatch(r.guide)
	if line == nil {
		r.t.Fatalf("the guide does not run baremetalctl %s", command)
	}
	// --watch would run until Ctrl-C.
	args := slices.DeleteFunc(strings.Fields(line[1]), func(arg string) bool { return arg == "--watch" })
	cmd := exec.CommandContext(r.t.Context(), acctest.Build(r.t, "./tools/baremetalctl", "baremetalctl"), args...)
	cmd.Dir, cmd.Env = r.Dir, r.Env
	output, err := cmd.CombinedOutput()
	if err != nil {
		r.t.Fatalf("%s: %v\n%s", line[0], err, output)
	}
	has := func(text, phrase string) bool {
		return strings.Contains(strings.Join(strings.Fields(text), " "), phrase)
	}
	for _, phrase := range phrases {
		if !has(string(output), phrase) || !has(r.guide, phrase) {
			r.t.Errorf("want %q in the guide and in the output of %s:\n%s", phrase, line[0], output)
		}
	}
}

func TestGettingStarted_InstallsAndWipesOneServer(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	r.baremetalctl("check", "boots the agent yes, from the virtual CD", "a default claim would take it")

	r.Apply().OK()
	wantDisks(t, r.machine, bmcsim.Installed, bmcsim.OldData)
	if seed := r.machine.Seed().Files; !strings.Contains(seed["user-data"], `["`+sshKey+`"]`) || !strings.Contains(seed["meta-data"], "local-hostname: n1") {
		t.Errorf("the installed seed lacks the key or the hostname: %v", seed)
	}
	r.baremetalctl("status", "STEP", "provisioned")
	if host := r.Run("output", "-raw", "host").OK().Stdout; host != r.machine.Host() {
		t.Errorf("the guide would log in to %q, want %q", host, r.machine.Host())
	}
	r.Plan().Empty().Quiet()

	r.Destroy().OK()
	wantDisks(t, r.machine, bmcsim.Wiped, bmcsim.Wiped)
}

func TestGettingStarted_AppliesAgainAfterAFailedInstall(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	r.machine.SetAgentFaults(bmcsim.AgentFaults{InstallFails: true})
	r.Apply().Fails("n1")
	r.machine.SetAgentFaults(bmcsim.AgentFaults{})
	r.Apply("-refresh-only").OK()
	if state := r.State("baremetal_server.n1")["state"]; state != "quarantined" {
		t.Errorf("after the failed apply the server is %v, and the guide says that it is quarantined", state)
	}

	r.baremetalctl("clear")
	r.Apply().OK()
	wantDisks(t, r.machine, bmcsim.Installed, bmcsim.OldData)
}
