package wipe

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/program"
)

// Offsets and bits of NVMe's Identify Controller data and Sanitize Status log. Their binary form is the same in every version of nvme-cli.
const (
	identifyBytes = 4096

	oacs, oacsFormat, oacsNamespaces          = 256, 1 << 1, 1 << 3
	sanicap, sanicapCrypto, sanicapBlock      = 328, 1 << 0, 1 << 1
	fna, fnaAllNamespaces, fnaCrypto          = 524, 1<<0 | 1<<1, 1 << 2
	sstat, sanitized, sanitizing, deallocated = 2, 1, 2, 4
)

func (w wiper) nvmeErases(ctx context.Context) (erases []erase, err error) {
	id, err := w.run(ctx, program.NVMe, "id-ctrl", w.Path, "--output-format=binary")
	if err != nil {
		return nil, err
	} else if len(id) < identifyBytes {
		return nil, errors.New("the drive did not identify itself")
	}
	// A sanitize, and on some drives a format, erases every namespace, even one that is attached to another host or to none.
	list := []string{"list-ns", w.Path}
	if id[oacs]&oacsNamespaces != 0 {
		list = append(list, "--all")
	}
	namespaces, err := w.run(ctx, program.NVMe, list...)
	alone := err == nil && bytes.Count(namespaces, []byte("]:")) == 1

	if id[sanicap]&(sanicapBlock|sanicapCrypto) != 0 {
		// One that an interrupted wipe started goes on after a restart, and the drive refuses all writes until it ends.
		_, err := w.awaitSanitize(ctx)
		action := "--sanact=2"
		if id[sanicap]&sanicapBlock == 0 {
			action = "--sanact=4"
		}
		if err == nil && alone {
			erases = append(erases, erase{methodSanitize, func(ctx context.Context) error { return w.sanitize(ctx, action) }})
		}
	}
	if id[oacs]&oacsFormat != 0 && (alone || id[fna]&fnaAllNamespaces == 0) {
		setting := "--ses=1"
		if id[fna]&fnaCrypto != 0 {
			setting = "--ses=2"
		}
		erases = append(erases, erase{methodFormat, func(ctx context.Context) error {
			// When the timeout of four hours passes, the kernel resets the drive.
			_, err := w.run(ctx, program.NVMe, "format", w.Path, setting, "--force", "--timeout=14400000")
			return err
		}})
	}
	if len(erases) == 0 {
		return nil, errors.New("the drive has none for this namespace alone")
	}
	return erases, nil
}

func (w wiper) sanitize(ctx context.Context, action string) error {
	// Without --ause, a drive whose sanitize fails stays unusable until another succeeds.
	if _, err := w.run(ctx, program.NVMe, "sanitize", w.Path, action, "--ause"); err != nil {
		return err
	}
	status, err := w.awaitSanitize(ctx)
	if err != nil || status == sanitized || status == deallocated {
		return err
	}
	_, err = w.run(ctx, program.NVMe, "sanitize", w.Path, "--sanact=1") // Leaves the failed state.
	return errors.Join(fmt.Errorf("it ended with status %d", status), err)
}

func (w wiper) awaitSanitize(ctx context.Context) (status byte, err error) {
	for pause := time.Millisecond; ; pause = min(2*pause, 5*time.Second) {
		page, err := w.run(ctx, program.NVMe, "sanitize-log", w.Path, "--output-format=binary")
		if err != nil {
			return 0, err
		} else if len(page) <= sstat {
			return 0, errors.New("the drive has no sanitize log")
		}
		if status = page[sstat] & 7; status != sanitizing {
			return status, nil
		}
		select {
		case <-ctx.Done():
			return 0, ctx.Err()
		case <-time.After(pause):
		}
	}
}
