package qemu

import "syscall"

// processAttributes make QEMU end with the simulator, however that ends, and leave Ctrl-C to the simulator.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
