package teststores

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"testing"
	"time"
)

const (
	startTimeout      = 3 * time.Minute
	readyPollInterval = 100 * time.Millisecond
)

// requirePrograms returns the folder of the programs that `make test` installs. Without one, CI fails and others skip.
func requirePrograms(t testing.TB, names ...string) string {
	t.Helper()
	_, file, _, _ := runtime.Caller(0)
	dir := filepath.Join(filepath.Dir(file), "..", "..", "..", ".tools", "bin")
	for _, name := range names {
		_, err := os.Stat(filepath.Join(dir, name))
		if err != nil && os.Getenv("CI") != "" {
			t.Fatalf("%s is not installed; run `make test`: %v", name, err)
		}
		if err != nil {
			t.Skipf("%s is not installed; `make test` installs it", name)
		}
	}
	return dir
}

// superviseScript runs a server until its input closes, which happens however the test binary ends.
const superviseScript = `dir=$1 signal=$2; shift 2; "$@" & server=$!; read -r _; kill "-$signal" $server; wait $server; rm -rf "$dir"`

// serverStdins holds each server's input by its folder, which keeps it from being collected and closed.
var serverStdins sync.Map

// serve starts a server that logs to dir. When the test binary ends, the server gets the signal and dir is removed.
// With a user, it runs as that user.
func serve(dir, signal string, user *syscall.Credential, command ...string) (log string, err error) {
	log = filepath.Join(dir, filepath.Base(command[0])+".log")
	output, err := os.Create(log) //nolint:gosec // the test's own folder
	if err != nil {
		return "", err
	}
	defer output.Close()
	cmd := exec.CommandContext(context.Background(), "sh", append([]string{"-c", superviseScript, "sh", dir, signal}, command...)...) //nolint:gosec // our own programs
	// An empty environment keeps out the user's own databases and clusters.
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, []string{"PATH=/usr/bin:/bin"}, output, output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: user}
	input, err := cmd.StdinPipe()
	if err != nil {
		return "", err
	}
	serverStdins.Store(dir, input)
	return log, cmd.Start()
}

// stopServer ends the server in dir before the test binary ends.
func stopServer(dir string) {
	if input, ok := serverStdins.LoadAndDelete(dir); ok {
		_ = input.(io.Closer).Close()
	}
}

// freePort returns a loopback port that was free a moment ago.
func freePort() (int, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port, nil
}

// waitUntilReady waits for a server to answer, and quotes its log if it never does.
func waitUntilReady(log string, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			text, _ := os.ReadFile(log) //nolint:gosec // the test's own folder
			return fmt.Errorf("the server did not start: %w\n%s", err, text[max(0, len(text)-4096):])
		}
		time.Sleep(readyPollInterval)
	}
}
