//go:build unix

package hook

import (
	"os/exec"
	"syscall"
)

// useProcessGroup has the end of the command's context ask all its processes to end. It returns a function that kills those that are left.
func useProcessGroup(cmd *exec.Cmd) (kill func()) {
	// A session has no terminal, so a hook that prompts fails and does not hang.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	return func() {
		if cmd.Process != nil {
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // It fails if none is left.
		}
	}
}
