//go:build unix

package hook_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hook"
)

func run(ctx context.Context, call hook.Call, passwords ...string) (logged []string, last string, err error) {
	call.Log = func(line string) { logged = append(logged, line) }
	last, err = hook.NewRunner(passwords).Run(ctx, call)
	return logged, last, err
}

func shell(script string, args ...string) []string {
	return append([]string{"sh", "-c", script, "sh"}, args...)
}

func TestRun_GivesTheServerAsDataAndWithholdsCredentials(t *testing.T) {
	for name, value := range map[string]string{
		"BAREMETAL_PASSWORD": "one", "BAREMETAL_STORE": "postgres://u:p@db", "TF_VAR_logins": "{}", "PGPASSWORD": "p", "COPY": "calvin", "KUBECONFIG": "kept",
	} {
		t.Setenv(name, value)
	}
	const hostile = "$(echo ran); `echo ran` --force"
	logged, _, err := run(t.Context(), hook.Call{Command: []string{"env"}, Server: "n1", Host: hostile, Index: 7, Claim: "web", Reason: "join"}, "calvin")
	if err != nil {
		t.Fatal(err)
	}
	logged = slices.DeleteFunc(logged, func(line string) bool {
		return !slices.ContainsFunc([]string{"BAREMETAL_", "TF_VAR_", "PGPASSWORD", "COPY", "KUBECONFIG"}, func(start string) bool { return strings.HasPrefix(line, start) })
	})
	want := []string{"KUBECONFIG=kept", "BAREMETAL_SERVER_NAME=n1", "BAREMETAL_HOST=" + hostile, "BAREMETAL_INDEX=7", "BAREMETAL_CLAIM=web", "BAREMETAL_REASON=join"}
	if !slices.Equal(logged, want) {
		t.Errorf("got %q, want %q", logged, want)
	}
}

func TestRun_LogsAllOutputAndKeepsItsEndSafeToPrint(t *testing.T) {
	t.Parallel()
	script := `seq 100; head -c 3000000 /dev/zero | tr '\0' x; echo; printf '\033[2Jlogin calvin2 calvin' >&2; exit 3`
	logged, last, err := run(t.Context(), hook.Call{Command: shell(script)}, "calvin", "calvin2", "")
	lines := strings.Split(last, "\n")
	if err == nil || err.Error() != "exit status 3" || len(logged) != 102 || len(lines) != 15 || len(last) > 1000 || lines[14] != "  [2Jlogin (password) (password)" {
		t.Errorf("got %v, %d lines in the log, and the last lines %q", err, len(logged), lines)
	}
}

func TestRun_NamesAProgramThatIsMissing(t *testing.T) {
	t.Parallel()
	if _, _, err := run(t.Context(), hook.Call{Command: []string{"./no-such-hook"}}); err == nil || !strings.Contains(err.Error(), "no-such-hook") {
		t.Errorf("got %v", err)
	}
}

func TestRun_EndsTheWholeProcessGroup(t *testing.T) {
	t.Parallel()
	interrupted := errors.New("interrupted")
	for name, want := range map[string]string{"timeout": "still running when `hooks.timeout` (2s) expired", "interruption": interrupted.Error()} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// The pipe ends only when the child that ignores SIGTERM has.
			path := filepath.Join(t.TempDir(), "pipe")
			if err := syscall.Mkfifo(path, 0o600); err != nil {
				t.Fatal(err)
			}
			ctx, cancel := context.WithCancelCause(t.Context())
			defer cancel(nil)
			call, failed := hook.Call{Command: shell(`(trap '' TERM; exec sleep 600 >"$1" 2>&1) & wait`, path)}, make(chan error)
			if name == "timeout" {
				call.Timeout = 2 * time.Second
			}
			go func() { _, _, err := run(ctx, call); failed <- err }()
			pipe, err := os.Open(path)
			if err != nil {
				t.Fatal(err)
			}
			defer pipe.Close()
			if name == "interruption" {
				cancel(interrupted)
			}
			if err := <-failed; err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
			if err := pipe.SetDeadline(time.Now().Add(time.Minute)); err != nil {
				t.Fatal(err)
			}
			if _, err := io.ReadAll(pipe); err != nil {
				t.Errorf("the child is still running: %v", err)
			}
		})
	}
}
