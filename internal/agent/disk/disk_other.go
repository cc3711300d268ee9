//go:build !linux

package disk

import "errors"

// The agent runs on Linux. Elsewhere, only its tests do.
const directFlag = 0

func (d *Disk) zeroRange(_, _ int64) error { return errors.ErrUnsupported }

// StartSync leaves it all to Sync.
func (d *Disk) StartSync(_, _ int64) {}
