package qemu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
)

// process is one boot of a machine.
type process struct {
	vm                   *VM
	kill                 context.CancelFunc
	done                 chan struct{}
	button, mediaChanged chan struct{}
}

// run returns once QEMU has exited.
func (p *process) run(ctx context.Context, boot bmcsim.Boot) (reboot bool, err error) {
	// The kernel kills QEMU when the thread that started it ends, so that thread must stay.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, program, p.vm.arguments(boot)...) //nolint:gosec // No shell reads the arguments.
	// Without the user's proxy settings, QEMU's requests stay on loopback.
	cmd.Env, cmd.Stderr, cmd.SysProcAttr = []string{"PATH=" + os.Getenv("PATH")}, &stderr, processAttributes()
	commands, errIn := cmd.StdinPipe()
	replies, errOut := cmd.StdoutPipe()
	if err := cmp.Or(errIn, errOut); err != nil {
		return false, err
	}
	if err := cmd.Start(); err != nil {
		return false, fmt.Errorf("starting QEMU: %w", err)
	}
	m := newMonitor(commands, replies)
	if err = p.control(m, boot); errors.Is(err, errExited) {
		err = nil
	} else {
		_ = cmd.Process.Kill()
	}
	<-m.closed
	if err := cmp.Or(err, cmd.Wait()); err != nil {
		return false, fmt.Errorf("QEMU failed: %w: %s", err, strings.TrimSpace(stderr.String()))
	}
	return m.shutdownReason == "guest-reset", nil
}

// control starts the paused machine and passes on what the BMC asks for, until QEMU exits or refuses.
func (p *process) control(m *monitor, boot bmcsim.Boot) error {
	media := &drives{vm: p.vm, monitor: m, loaded: map[drive]*medium{}}
	defer media.close()
	if err := m.execute("qmp_capabilities", nil); err != nil {
		return err
	}
	err := media.sync()
	// OVMF cannot be told to open its setup. A machine that stays paused boots nothing either.
	inSetup := boot.Device == "BiosSetup"
	if err == nil && !inSetup {
		err = m.execute("cont", nil)
	}
	for err == nil {
		select {
		case <-p.button:
			if inSetup {
				// With no operating system to ask, the button cuts the power.
				err = m.execute("quit", nil)
			} else {
				err = m.execute("system_powerdown", nil)
			}
		case <-p.mediaChanged:
			err = media.sync()
		case <-m.closed:
			err = errExited
		}
	}
	return err
}
