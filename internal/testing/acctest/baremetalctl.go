package acctest

import "os/exec"

// Baremetalctl runs baremetalctl on the lab's store, with the simulator's login, and stops the test if it fails.
func (l *Lab) Baremetalctl(args ...string) {
	l.t.Helper()
	cmd := exec.CommandContext(l.t.Context(), Build(l.t, "./tools/baremetalctl", "baremetalctl"), append(args, "--store", l.Store)...)
	if l.Kubeconfig != "" {
		cmd.Args = append(cmd.Args, "--kubeconfig", l.Kubeconfig)
	}
	cmd.Dir = l.t.TempDir()
	cmd.Env = []string{"HOME=" + cmd.Dir, "BAREMETAL_USERNAME=" + l.Sim.Username(), "BAREMETAL_PASSWORD=" + l.Sim.Password()}
	if out, err := cmd.CombinedOutput(); err != nil {
		l.t.Fatalf("baremetalctl %q: %v\n%s", args, err, out)
	}
}
