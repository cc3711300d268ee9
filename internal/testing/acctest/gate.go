package acctest

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
)

// Gate stops applies at chosen BMC writes: each is carried out, and its reply is held back until the gate opens.
type Gate struct {
	t       testing.TB
	reached map[*bmcsim.BMC]chan struct{}
	opened  chan struct{}
	// Open lets every reply go. The test's end does so too.
	Open func()
}

// LongRequestTimeout is the provider's setting that keeps a held write from timing out.
const LongRequestTimeout = `request_timeout = "10m"`

// Gate returns a gate that holds nothing yet.
func (l *Lab) Gate() *Gate {
	g := &Gate{t: l.t, reached: map[*bmcsim.BMC]chan struct{}{}, opened: make(chan struct{})}
	g.Open = sync.OnceFunc(func() { close(g.opened) })
	l.t.Cleanup(g.Open)
	return g
}

// Hold holds the nth write that a BMC carries out from now, counted from 1.
func (g *Gate) Hold(b *bmcsim.BMC, nth int) *Gate {
	var writes atomic.Int64
	return g.holdWhen(b, func(bmcsim.Write) bool { return writes.Add(1) == int64(nth) })
}

// HoldOverride holds the next write that sets a BMC's boot override.
func (g *Gate) HoldOverride(b *bmcsim.BMC) *Gate {
	var held atomic.Bool
	return g.holdWhen(b, func(w bmcsim.Write) bool { return w.Kind == bmcsim.OverrideSet && !held.Swap(true) })
}

// holdWhen needs a match that is true at most once.
func (g *Gate) holdWhen(b *bmcsim.BMC, match func(bmcsim.Write) bool) *Gate {
	reached := make(chan struct{})
	g.reached[b] = reached
	b.AfterWrite(func(w bmcsim.Write) {
		if match(w) {
			close(reached)
			<-g.opened
		}
	})
	return g
}

// Await returns once every write that is to be held has come.
func (g *Gate) Await() {
	g.t.Helper()
	deadline := time.After(3 * time.Minute)
	for b, reached := range g.reached {
		select {
		case <-reached:
		case <-deadline:
			g.t.Fatalf("%s never got the write to stop at; it got %v", b.Name(), b.Writes())
		}
	}
}
