package lease

import (
	"cmp"
	"sync"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/timing"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// Liveness is whether an operation still runs.
type Liveness int

// The values of Liveness.
const (
	// Undecided: read the claim again.
	Undecided Liveness = iota
	Alive
	Dead
)

// Monitor tells people whether operations are alive, sooner than a takeover may decide that. The zero value is ready.
//
// A heartbeat with a recent time is believed. An old one may be a clock's fault, so it counts only once it has also been watched standing still.
type Monitor struct {
	mu      sync.Mutex
	watches map[string]heartbeatWatch
}

type heartbeatWatch struct {
	operation *store.Operation
	// since is when the heartbeat was first seen as it is, and beatAt when it probably came.
	since, beatAt time.Time
}

// Judge takes a claim that has an operation, from a read that began at asked.
func (m *Monitor) Judge(claim *store.Claim, asked time.Time, timers timing.Timers) Liveness {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.watches == nil {
		m.watches = map[string]heartbeatWatch{}
	}
	op := claim.Operation
	w, known := m.watches[claim.ID]
	if now := time.Now(); Moved(w.operation, op) {
		stamp, sawItMove := cmp.Or(op.RenewedAt, op.StartedAt), known && w.operation.ID == op.ID
		if w = (heartbeatWatch{op, now, now}); !sawItMove && stamp.Before(now) {
			w.beatAt = stamp
		}
		m.watches[claim.ID] = w
	}
	switch {
	case asked.Sub(w.beatAt) < timers.LeaseDuration:
		return Alive
	case asked.Sub(w.since) < 2*timers.HeartbeatInterval:
		return Undecided
	}
	return Dead
}
