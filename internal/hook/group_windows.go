package hook

import (
	"os/exec"
	"strconv"
)

// useProcessGroup has the end of the command's context end all its processes, so none is left to kill.
func useProcessGroup(cmd *exec.Cmd) (kill func()) {
	cmd.Cancel = func() error { return exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(cmd.Process.Pid)).Run() }
	return func() {}
}
