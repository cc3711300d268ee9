package acctest

import (
	"context"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Process is a running Terraform command.
type Process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr output
	// alive is a pipe whose other end Terraform and its providers inherit. It ends when the last of them does.
	alive *os.File
}

// output can be read while the command writes it.
type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// HasPrinted reports whether the command's output has a phrase by now.
func (p *Process) HasPrinted(phrase string) bool { return strings.Contains(p.stdout.String(), phrase) }

// Start starts any Terraform command, in a process group of its own that the test's end kills.
func (w *Workspace) Start(args ...string) *Process {
	w.t.Helper()
	alive, inherited, err := os.Pipe()
	if err != nil {
		w.t.Fatal(err)
	}
	defer inherited.Close()
	ctx, cancel := context.WithCancel(context.Background())
	w.t.Cleanup(func() { cancel(); _ = alive.Close() })
	p := &Process{t: w.t, cmd: exec.CommandContext(ctx, Terraform(), args...), alive: alive}
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = w.Dir, w.Env, &p.stdout, &p.stderr
	p.cmd.ExtraFiles = []*os.File{inherited}
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	p.cmd.Cancel = func() error { p.Signal(syscall.SIGKILL); return nil }
	if err := p.cmd.Start(); err != nil {
		w.t.Fatal(err)
	}
	return p
}

// Signal signals Terraform and its provider, as a terminal would.
func (p *Process) Signal(signal syscall.Signal) { _ = syscall.Kill(-p.cmd.Process.Pid, signal) }

// Kill is kill -9 for Terraform and its provider. It returns once both are dead.
func (p *Process) Kill() {
	p.t.Helper()
	p.Signal(syscall.SIGKILL)
	if err := p.alive.SetReadDeadline(time.Now().Add(time.Minute)); err != nil {
		p.t.Fatal(err)
	}
	if _, err := io.ReadAll(p.alive); err != nil {
		p.t.Fatalf("a process that Terraform started outlived the kill: %v", err)
	}
	_ = p.cmd.Wait()
}

// Wait waits for the command to end.
func (p *Process) Wait() Result {
	err := p.cmd.Wait()
	result := newResult(p.t, strings.Join(p.cmd.Args[1:], " "), err == nil, p.stdout.String(), p.stderr.String())
	result.CPU = p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime()
	return result
}
