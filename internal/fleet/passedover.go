package fleet

import (
	"context"
	"sync"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// passedOver remembers the servers that a live look ruled out, so that they are not bound again at every look.
type passedOver struct {
	mu       sync.Mutex
	verdicts map[string]*verdict
	peeks    sync.WaitGroup
}

type verdict struct {
	why *reason
	err error
	// version and at say when the verdict is worth checking. A final one never is.
	version        string
	at             time.Time
	final, peeking bool
}

func (p *passedOver) set(server *store.Server, why *reason, err error) {
	p.put(server.Name, &verdict{why: why, err: err, version: server.Version(), at: time.Now()})
}

// ruleOut keeps a server that was tried and failed from being tried again.
func (p *passedOver) ruleOut(name string) {
	p.put(name, &verdict{why: &reason{"was tried and failed", "were tried and failed"}, final: true})
}

func (p *passedOver) put(name string, v *verdict) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.verdicts == nil {
		p.verdicts = map[string]*verdict{}
	}
	p.verdicts[name] = v
}

func (p *passedOver) get(name string) verdict {
	p.mu.Lock()
	defer p.mu.Unlock()
	return orZero(p.verdicts[name])
}

func (p *passedOver) reason(name string) *reason { return p.get(name).why }

// peek looks again, without binding, at free servers whose verdict is old or whose record has
// changed. It does so in the background, so that a hanging BMC does not hold up the search.
func (b *binder) peek(ctx context.Context, free []*store.Server) {
	for _, server := range free {
		v := b.passed.get(server.Name)
		// Accounts lock, so a refused login is not tried again just because time has passed.
		old := time.Since(v.at) > b.op.fleet.opts.LeaseDuration/2 && !problem.IsLogin(v.err)
		if v.why == nil || v.final || v.peeking || !old && v.version == server.Version() {
			continue
		}
		peeking := v
		peeking.peeking = true
		b.passed.put(server.Name, &peeking)
		b.passed.peeks.Go(func() {
			m := b.op.fleet.readOnly(server)
			defer m.close(ctx)
			if err := m.read(ctx); err != nil && !problem.IsMachineFault(err) {
				b.passed.put(server.Name, &v)
				return
			}
			b.passed.set(server, b.objection(m), m.unseen)
		})
	}
}
