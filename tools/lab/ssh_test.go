//go:build lab

package lab_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// sshKey is the path of a private key. Its public key is beside it.
type sshKey string

func newSSHKey(t *testing.T) sshKey {
	t.Helper()
	path := filepath.Join(t.TempDir(), "id_ed25519")
	if out, err := exec.CommandContext(t.Context(), "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", path).CombinedOutput(); err != nil {
		t.Fatalf("ssh-keygen: %v\n%s", err, out)
	}
	return sshKey(path)
}

func (k sshKey) publicFile() string { return string(k) + ".pub" }

// guest is where a machine's SSH port is.
type guest struct {
	t    *testing.T
	host string
	port int
}

func (s *simulator) guest() guest {
	return guest{s.t, s.variables.Servers[serverName].Host, s.variables.OSPort}
}

func (m machine) guest() guest { return guest{m.t, m.Host(), m.OSPort()} }

// ssh runs a script as root. It uses none of the user's own settings, keys or known hosts.
func (g guest) ssh(key sshKey, script string) (string, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(g.t.Context(), "ssh", "-F", "none", "-i", string(key), "-p", fmt.Sprint(g.port),
		"-o", "BatchMode=yes", "-o", "IdentitiesOnly=yes", "-o", "IdentityAgent=none", "-o", "ConnectTimeout=120", "-o", "LogLevel=ERROR",
		"-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile="+os.DevNull,
		"root@"+g.host, script)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return string(out), fmt.Errorf("ssh: %w: %s", err, stderr.String())
	}
	return string(out), nil
}

// fact is a command, and the one line that it must print in the guest.
type fact struct{ command, want string }

// want checks all facts in one login, as each login takes seconds under emulation.
func (g guest) want(key sshKey, facts ...fact) {
	g.t.Helper()
	var script strings.Builder
	for _, f := range facts {
		fmt.Fprintf(&script, "echo $({ %s; } 2>&1)\n", f.command)
	}
	out, err := g.ssh(key, script.String())
	lines := strings.Split(strings.TrimSuffix(out, "\n"), "\n")
	if err != nil || len(lines) != len(facts) {
		g.t.Fatalf("the guest printed %q for %d commands: %v", out, len(facts), err)
	}
	for i, f := range facts {
		if lines[i] != f.want {
			g.t.Errorf("in the guest, `%s` printed %q, want %q", f.command, lines[i], f.want)
		}
	}
}
