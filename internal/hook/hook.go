// Package hook runs a user's command for one server, without a shell. The server reaches the command only as
// environment variables. The provider's credentials do not reach it, and its output is made safe to print.
package hook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

// DefaultTimeout is how long a hook may run, unless hooks.timeout says otherwise.
const DefaultTimeout = 30 * time.Minute

const (
	// maxRunning keeps a large pool from starting a process for every member at once.
	maxRunning = 64
	// gracePeriod is how long a hook has to end by itself, once it has been asked to.
	gracePeriod = 5 * time.Second
)

// Call is one run of a hook.
type Call struct {
	Command []string
	// Timeout is zero for the default.
	Timeout time.Duration

	Server, Host, Claim, Reason string
	Index                       int
	// Log hears each line of the output.
	Log func(line string)
}

// Runner runs hooks.
type Runner struct {
	passwords []string
	slots     chan struct{}
}

// NewRunner returns a runner that keeps these passwords out of every hook's environment and output.
func NewRunner(passwords []string) *Runner {
	passwords = slices.DeleteFunc(slices.Clone(passwords), func(password string) bool { return password == "" })
	// One password may contain another.
	slices.SortFunc(passwords, func(a, b string) int { return len(b) - len(a) })
	return &Runner{passwords: passwords, slots: make(chan struct{}, maxRunning)}
}

// Check fails if a program cannot be found, or is not executable.
func Check(program string) error {
	_, err := exec.LookPath(program)
	if failure := (*exec.Error)(nil); errors.As(err, &failure) {
		return fmt.Errorf("the program %q cannot be run: %w", failure.Name, failure.Err)
	}
	return err
}

// Run waits for the command, and returns the last lines of its output. If ctx or the timeout ends first, so does its whole process group.
func (r *Runner) Run(ctx context.Context, call Call) (lastLines string, err error) {
	select {
	case r.slots <- struct{}{}:
		defer func() { <-r.slots }()
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
	timeout := cmp.Or(call.Timeout, DefaultTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("it was still running when `hooks.timeout` (%s) expired", timeout))
	defer cancel()

	out := &output{passwords: r.passwords, log: call.Log}
	cmd := exec.CommandContext(ctx, call.Command[0], call.Command[1:]...) //nolint:gosec // The command is the configuration's own.
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = r.environment(call), out, out, gracePeriod
	kill := useProcessGroup(cmd)
	switch err = cmd.Run(); {
	case err != nil && ctx.Err() != nil:
		kill()
		err = context.Cause(ctx)
	case errors.Is(err, exec.ErrWaitDelay):
		// It succeeded, and left something running that shares its output.
		err = nil
	}
	return out.lastLines(), err
}

// withheld are the beginnings of the variables that may have a credential of the provider's, or that make a program a plugin of Terraform.
var withheld = []string{"BAREMETAL_", "TF_VAR_", "PGPASSWORD=", "PLUGIN_", "TF_PLUGIN_MAGIC_COOKIE="}

func (r *Runner) environment(call Call) []string {
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		_, value, _ := strings.Cut(variable, "=")
		return slices.Contains(r.passwords, value) || slices.ContainsFunc(withheld, func(start string) bool { return strings.HasPrefix(strings.ToUpper(variable), start) })
	})
	return append(inherited, "BAREMETAL_SERVER_NAME="+call.Server, "BAREMETAL_HOST="+call.Host, "BAREMETAL_INDEX="+strconv.Itoa(call.Index),
		"BAREMETAL_CLAIM="+call.Claim, "BAREMETAL_REASON="+call.Reason)
}
