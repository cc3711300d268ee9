package pool

import (
	"context"
	"sync"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/host"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/scheduler"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// rejections remembers the servers that a poll ruled out, so that they are not bound again at every search.
type rejections struct {
	mu       sync.Mutex
	byServer map[string]rejection
	rechecks sync.WaitGroup
}

type rejection struct {
	why *scheduler.Reason
	err error
	// version and at say when the server is worth polling again. After a final rejection it never is.
	version           string
	at                time.Time
	final, rechecking bool
}

func (r *rejections) set(h *host.Host, why *scheduler.Reason) {
	r.put(h.Name(), rejection{why: why, err: h.PollError(), version: h.Server().Version(), at: time.Now()})
}

func (r *rejections) put(name string, rejected rejection) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byServer == nil {
		r.byServer = map[string]rejection{}
	}
	r.byServer[name] = rejected
}

func (r *rejections) get(name string) rejection {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.byServer[name]
}

// recheck polls again, without binding, the free servers whose rejection is old or whose record has
// changed. It does so in the background, so that a hanging BMC does not hold up the search.
func (a *allocator) recheck(ctx context.Context, free []*store.Server) {
	for _, server := range free {
		last := a.rejected.get(server.Name)
		// Accounts lock, so a refused login is not tried again just because time has passed.
		old := time.Since(last.at) > a.op.Env.Timers.RejectionRecheckInterval && !problem.IsLogin(last.err)
		if last.why == nil || last.final || last.rechecking || !old && last.version == server.Version() {
			continue
		}
		rechecking := last
		rechecking.rechecking = true
		a.rejected.put(server.Name, rechecking)
		a.rejected.rechecks.Go(func() {
			h := a.op.Env.Host(server)
			defer h.Close(ctx)
			if err := h.Observe(ctx, 0); err != nil {
				a.rejected.put(server.Name, last)
				return
			}
			a.rejected.set(h, a.criteria.RejectObserved(h.Observed(), h.PollError()))
		})
	}
}
