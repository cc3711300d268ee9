package system

import (
	"errors"
	"syscall"
)

func bindToPort(socket syscall.RawConn, port string) error {
	var bindErr error
	err := socket.Control(func(fd uintptr) { bindErr = syscall.BindToDevice(int(fd), port) })
	return errors.Join(err, bindErr)
}
