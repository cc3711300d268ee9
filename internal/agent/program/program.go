// Package program lists and runs the external programs that the agent depends on, such as lsblk and nvme.
//
// Each program is a constant here, and the agent's ISO must have all of them on its PATH. Other packages call them through a
// Runner, which tests replace so that no real device is touched.
package program

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// Name is a program's.
type Name string

// These are Debian's.
const (
	Blkdiscard Name = "blkdiscard"
	Blkid      Name = "blkid"
	Blockdev   Name = "blockdev"
	Efibootmgr Name = "efibootmgr"
	Hdparm     Name = "hdparm"
	Lsblk      Name = "lsblk"
	NVMe       Name = "nvme"
	Sfdisk     Name = "sfdisk"
	Udevadm    Name = "udevadm"
)

// These may be busybox's. The script for udhcpc also needs /bin/sh and cat.
const (
	IP       Name = "ip"
	Mount    Name = "mount"
	Poweroff Name = "poweroff"
	Udhcpc   Name = "udhcpc"
	Umount   Name = "umount"
)

// Runner runs a program to its end, and returns its standard output.
type Runner func(ctx context.Context, name Name, args ...string) ([]byte, error)

// Exec is the Runner of real programs. Its error has what the program printed on standard error.
func Exec(ctx context.Context, name Name, args ...string) ([]byte, error) {
	var stderr tail
	command := exec.CommandContext(ctx, string(name), args...) //nolint:gosec // The names are the constants above.
	command.Env, command.Stderr = append(os.Environ(), "LC_ALL=C"), &stderr
	output, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w: %s", name, strings.Join(args, " "), err, bytes.Join(bytes.Fields(stderr), []byte(" ")))
	}
	return output, err
}

// tail keeps the end of what is written to it, since udhcpc writes for as long as it runs.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-300):]
	return len(p), nil
}
