// Package system gives the agent access to the real server: the settings on its virtual CD, its disks, its network, its
// SMBIOS identity and its UEFI boot entries.
//
// It implements agent.Host, so that package agent can be tested without a server. New fails unless the machine was booted
// from the agent's ISO, because anywhere else the agent would put a working system's disks at risk.
package system

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/program"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/protocol"
)

// Marker is on the kernel command line of the agent's ISO.
const Marker = "baremetal.agent"

// System implements agent.Host.
type System struct {
	// root is "/", except in tests.
	root    string
	run     program.Runner
	console *log.Logger
	// pause is the time between looks for a device.
	pause time.Duration

	// said has the lines that are printed only once, and dhcpPorts the ports that have a DHCP client.
	said, dhcpPorts sync.Map
}

// New fails unless this machine was booted from the agent's ISO. Anywhere else, the agent would put a working system's disks at risk.
func New(console *log.Logger) (*System, error) { return newAt("/", program.Exec, console) }

func newAt(root string, run program.Runner, console *log.Logger) (*System, error) {
	s := &System{root: root, run: run, console: console, pause: time.Second}
	if !slices.Contains(strings.Fields(s.read("proc/cmdline")), Marker) {
		return nil, errors.New("this program runs only inside its own ISO, which has " + Marker + " on its kernel command line. Build that with `make agent-image`")
	}
	return s, nil
}

// Machine returns what the SMBIOS tables say.
func (s *System) Machine() protocol.Machine {
	machine := protocol.Machine{UUID: s.read("sys/class/dmi/id/product_uuid")}
	for _, part := range []string{"product", "chassis", "board"} {
		if serial := s.read("sys/class/dmi/id/" + part + "_serial"); serial != "" && !slices.Contains(machine.Serials, serial) {
			machine.Serials = append(machine.Serials, serial)
		}
	}
	return machine
}

// PowerOff does not go through init, as nothing needs to be shut down.
func (s *System) PowerOff(ctx context.Context) error {
	_, err := s.run(ctx, program.Poweroff, "-f")
	return err
}

// withMount mounts a volume read-only while it is used.
func (s *System) withMount(ctx context.Context, device, kind string, use func(fs.FS) error) error {
	folder := s.path("run/agent/" + kind)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	if _, err := s.run(ctx, program.Mount, "-t", kind, "-o", "ro", device, folder); err != nil {
		return err
	}
	defer func() { _, _ = s.run(ctx, program.Umount, folder) }()
	return use(os.DirFS(folder))
}

func (s *System) path(name string) string { return filepath.Join(s.root, name) }

func (s *System) read(name string) string { return readText(os.DirFS(s.root), name) }

// readText returns "" for a file that cannot be read.
func readText(files fs.FS, name string) string {
	text, _ := fs.ReadFile(files, name)
	return strings.TrimSpace(string(text))
}

func (s *System) write(name, text string, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(s.path(name)), 0o700); err != nil {
		return err
	}
	return os.WriteFile(s.path(name), []byte(text), mode)
}

func (s *System) sayOnce(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	if _, said := s.said.LoadOrStore(line, true); !said {
		s.console.Print(line)
	}
}

func (s *System) wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(s.pause):
		return nil
	}
}
