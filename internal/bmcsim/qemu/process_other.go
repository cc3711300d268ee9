//go:build !linux

package qemu

import "syscall"

// processAttributes is nil where nothing would end QEMU after the simulator is killed.
func processAttributes() *syscall.SysProcAttr { return nil }
