package wipe

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/program"
)

// ataPassword is needed for an erase, which removes it. It is fixed, so that a drive that lost power meanwhile can be unlocked.
const ataPassword = "baremetal"

var (
	errPasswordSet = errors.New("the drive may have an ATA password")

	ataSerial   = regexp.MustCompile(`(?m)^\s*Serial Number:[ \t]*(.*?)\s*$`)
	ataSecurity = regexp.MustCompile(`(?m)^Security:.*\n((?:\t.*\n)*)`)
)

// ataState is what hdparm says of a drive.
type ataState struct {
	serial string
	// security has the lines of that section, such as "frozen" or "not frozen".
	security map[string]bool
}

func (w wiper) ataState(ctx context.Context) (ataState, error) {
	output, err := w.run(ctx, program.Hdparm, "-I", w.Path)
	if err != nil {
		return ataState{}, err
	}
	serial, section := ataSerial.FindSubmatch(output), ataSecurity.FindSubmatch(output)
	if serial == nil || section == nil {
		return ataState{}, errors.New("it has no ATA security commands")
	}
	state := ataState{string(serial[1]), map[string]bool{}}
	for line := range strings.Lines(string(section[1])) {
		state.security[strings.Join(strings.Fields(line), " ")] = true
	}
	return state, nil
}

func (w wiper) ataErases(ctx context.Context) ([]erase, error) {
	state, err := w.ataState(ctx)
	switch {
	case err != nil:
		return nil, err
	case state.serial == "" || state.serial != w.Serial:
		return nil, errors.New("the drive that answers has another serial number, as behind a RAID controller")
	case !state.security["supported"]:
		return nil, errors.New("the drive has none")
	case state.security["frozen"]:
		return nil, errors.New("the firmware has frozen the drive's security commands")
	case state.security["enabled"]:
		if err := w.removePassword(ctx); err != nil {
			return nil, err
		}
	}
	option := "--security-erase"
	if state.security["supported: enhanced erase"] {
		option += "-enhanced"
	}
	return []erase{{methodATA, func(ctx context.Context) error {
		// Stopping halfway would leave the drive locked.
		ctx = context.WithoutCancel(ctx)
		err := w.withPassword(ctx, "--security-set-pass")
		if err == nil {
			err = w.withPassword(ctx, option)
		}
		if err := w.removePassword(ctx); err != nil {
			return err
		}
		return err
	}}}, nil
}

// removePassword goes by the drive's state, since hdparm's exit status is no guide.
func (w wiper) removePassword(ctx context.Context) error {
	removed := func() bool {
		state, err := w.ataState(ctx)
		return err == nil && state.security["not enabled"]
	}
	if removed() {
		return nil
	}
	_ = w.withPassword(ctx, "--security-unlock")
	_ = w.withPassword(ctx, "--security-disable")
	if removed() {
		return nil
	}
	return fmt.Errorf("%w, which could not be removed. If a wipe set it, it is %q, and another wipe after a power cycle removes it", errPasswordSet, ataPassword)
}

func (w wiper) withPassword(ctx context.Context, option string) error {
	_, err := w.run(ctx, program.Hdparm, "--user-master", "u", option, ataPassword, w.Path)
	return err
}
