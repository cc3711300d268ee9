//go:build !linux

package system

import (
	"errors"
	"syscall"
)

func bindToPort(syscall.RawConn, string) error { return errors.ErrUnsupported }
