package acctest

import "os/exec"

// Baremetalctl runs baremetalctl on the lab's store, with the simulator's login, and stops the test if it fails.
func (l *Lab) Baremetalctl(args ...string) {
	l.t.Helper()
	if out, err := l.Command(Build(l.t, "./tools/baremetalctl", "baremetalctl"), args...).CombinedOutput(); err != nil {
		l.t.Fatalf("baremetalctl %q: %v\n%s", args, err, out)
	}
}

// Command prepares a run of any release's baremetalctl on the lab's store, with the simulator's login.
func (l *Lab) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(l.t.Context(), program, append(args, "--store", l.Store)...)
	if l.Kubeconfig != "" {
		cmd.Args = append(cmd.Args, "--kubeconfig", l.Kubeconfig)
	}
	cmd.Dir = l.t.TempDir()
	cmd.Env = []string{"HOME=" + cmd.Dir, "BAREMETAL_USERNAME=" + l.Sim.Username(), "BAREMETAL_PASSWORD=" + l.Sim.Password()}
	return cmd
}
