package bmcsim

import (
	"context"
	"slices"
	"sync"
)

// HoldPoint is a place after power-on where a test can stop a machine.
type HoldPoint int

// The hold points. A PXE boot passes the first two, though it reads no image.
const (
	// BeforeImage: the machine is on, and has read nothing.
	BeforeImage HoldPoint = iota
	// AfterImage: it has read the image and the seed. Nothing has answered, called or powered off.
	AfterImage
	// BeforeDisk: it is about to start from its disk, perhaps because the image could not be read.
	BeforeDisk
	// BeforeCall: the operating system answers, and is about to phone home.
	BeforeCall

	// BeforeReport: the agent has started, and has not made contact. At the points after this one it goes on reporting.
	BeforeReport
	// WhileWriting: it has reported its first write. The old system is gone, and the image has not been fetched.
	WhileWriting
	// BeforeCommit: all is written, and it has not said so.
	BeforeCommit
	// AfterCommit: the disk is bootable, and it has not reported that it is done.
	AfterCommit
	// WhileWiping: it has reported that it is wiping. The disks are Partial.
	WhileWiping

	// WhileErasing: the BMC's task is running, and its drive is Partial. It stops every erase that starts from now on.
	WhileErasing

	// WhileFlashing: the BMC is writing an image. It stops every update that starts from now on.
	WhileFlashing
	// WhileApplying: a boot has pending settings or staged firmware to apply, and they do not show yet.
	WhileApplying
)

// Hold stops a machine at one point. Its BMC goes on answering, and a change of power ends the stopped boot.
type Hold struct {
	system   *System
	point    HoldPoint
	reach    sync.Once
	reached  chan struct{}
	released chan struct{}
}

// Hold stops every boot that starts from now on at point, until the hold is released.
func (s *System) Hold(point HoldPoint) *Hold {
	s.bmc.mu.Lock()
	defer s.bmc.unlock()
	h := &Hold{system: s, point: point, reached: make(chan struct{}), released: make(chan struct{})}
	s.holds = append(s.holds, h)
	return h
}

// Reached is closed once a boot has stopped at the hold.
func (h *Hold) Reached() <-chan struct{} { return h.reached }

// Release lets the machine go on, and removes the hold. A second call does nothing.
func (h *Hold) Release() {
	s := h.system
	s.bmc.mu.Lock()
	defer s.bmc.unlock()
	if i := slices.Index(s.holds, h); i >= 0 {
		s.holds = slices.Delete(s.holds, i, i+1)
		close(h.released)
	}
}

func (u *startup) waitAt(ctx context.Context, point HoldPoint) {
	var holds []*Hold
	u.step(func() { holds = slices.Clone(u.holds) })
	waitFor(ctx, holds, point)
}

func waitFor(ctx context.Context, holds []*Hold, point HoldPoint) {
	for _, h := range holds {
		if h.point != point || ctx.Err() != nil {
			continue
		}
		h.reach.Do(func() { close(h.reached) })
		select {
		case <-h.released:
		case <-ctx.Done():
		}
	}
}
