package fleet

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// Observed is what a look at a BMC found.
type Observed struct {
	Power     hardware.PowerState
	Health    hardware.Health
	Reachable bool
}

var notSeen = Observed{Power: hardware.PowerUnknown, Health: hardware.HealthUnknown}

func (m *machine) live() Observed {
	if m.unseen != nil || m.status.Power == "" {
		return notSeen
	}
	return Observed{Power: m.status.Power, Health: m.status.Health, Reachable: true}
}

// look reads a machine and waits out a transition for at most wait. A machine that
// cannot be seen is an answer, kept in m.unseen: it must not block the rest.
func (m *machine) look(ctx context.Context, wait time.Duration) error {
	err := bmc.Poll(ctx, wait, func() (bool, error) {
		err := m.read(ctx)
		return !m.status.Power.InTransition(), err
	})
	if errors.Is(err, bmc.ErrWaitOver) || problem.IsMachineFault(err) {
		return nil
	}
	return err
}

// sharedLookLife is long enough for one refresh of a large workspace.
const sharedLookLife = 2 * time.Minute

type sharedLook struct {
	mu     sync.Mutex
	at     time.Time
	status bmc.Status
	unseen error
}

// refresh is look for a refresh. A server and its claim are refreshed one after the other, so
// they share the look: one request a server, one timeout for one that hangs, and one warning.
func (m *machine) refresh(ctx context.Context, wait time.Duration, warnings *problem.Warnings) error {
	defer m.close(ctx)
	key := [...]string{m.server.Declared.Address, m.server.Declared.Credentials, m.server.Version()}
	entry, _ := m.fleet.refreshed.LoadOrStore(key, &sharedLook{})
	shared := entry.(*sharedLook)
	shared.mu.Lock()
	defer shared.mu.Unlock()
	if time.Since(shared.at) < sharedLookLife {
		m.status, m.unseen = shared.status, shared.unseen
		return nil
	}
	if err := m.look(ctx, wait); err != nil {
		return err
	}
	shared.at, shared.status, shared.unseen = time.Now(), m.status, m.unseen
	if m.unseen != nil {
		warnings.Unreachable(m.unseen)
	}
	return nil
}
