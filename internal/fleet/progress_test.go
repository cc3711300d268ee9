package fleet_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// showsAt starts work, and holds the machine at each point until the claim's status shows what goes with it.
func (r *agentRig) showsAt(work func() error, stops ...progressStop) {
	r.Helper()
	r.options.Timers.ProgressDelay, r.options.Timers.ProgressInterval = 20*time.Millisecond, 20*time.Millisecond
	var holds []*bmcsim.Hold
	for _, stop := range stops {
		holds = append(holds, r.sim.Hold(stop.point))
	}
	done := make(chan error, 1)
	go func() { done <- work() }()
	for i, stop := range stops {
		r.awaitStep(stop.step, stop.detail)
		holds[i].Release()
	}
	r.must(<-done)
	if left := r.record().Progress; left != nil {
		r.Errorf("the finished work left %+v", left)
	}
}

type progressStop struct {
	point  bmcsim.HoldPoint
	step   store.StepName
	detail string
}

func (r *agentRig) awaitStep(step store.StepName, detail string) {
	r.Helper()
	watcher := r.fleet()
	var shown *store.Progress
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		statuses, err := watcher.Status(r.Context(), r.name)
		r.must(err)
		if len(statuses) == 0 || len(statuses[0].Servers) == 0 {
			continue
		}
		var running bool
		if shown, running = statuses[0].Step(statuses[0].Servers[0]); running && shown.Step == step && shown.Detail == detail {
			return
		}
	}
	r.Fatalf("the status shows %+v, want %s: %q", shown, step, detail)
}

// serverWrites counts the writes to servers' records.
type serverWrites struct {
	store.Store
	count atomic.Int64
}

func (s *serverWrites) Update(ctx context.Context, record store.Record) (string, error) {
	if record.Kind == store.KindServer {
		s.count.Add(1)
	}
	return s.Store.Update(ctx, record)
}

func (r *agentRig) countServerWrites() *atomic.Int64 {
	shared, err := r.options.OpenStore()
	r.must(err)
	counted := &serverWrites{Store: shared}
	r.options.OpenStore = func() (store.Store, error) { return counted, nil }
	return &counted.count
}

func TestProgress(t *testing.T) {
	runAgentCases(t, map[string]agentCase{
		"an install shows the agent's work": {run: func(r *agentRig) {
			r.showsAt(func() error { return errorOf(r.create(r.installing("1"))) },
				progressStop{bmcsim.BeforeReport, lifecycle.Install, "waiting for the agent to call"},
				progressStop{bmcsim.WhileWriting, lifecycle.Install, "writing, 0%"},
				progressStop{bmcsim.BeforeCommit, lifecycle.Install, "writing, 100%"})
		}},
		"a wipe shows the agent's work": {run: func(r *agentRig) {
			status := r.claim(r.wiping(store.Wipe{Method: store.WipeByAgent}))
			r.showsAt(func() error { return r.destroy(r.Context(), status) },
				progressStop{bmcsim.BeforeReport, lifecycle.Wipe, "waiting for the agent to call"},
				progressStop{bmcsim.WhileWiping, lifecycle.Wipe, "wiping, 0%"})
		}},
		"a wipe counts the drives that the BMC has erased": {machine: erasable, run: func(r *agentRig) {
			status := r.claim(r.wiping(store.Wipe{Method: store.WipeByBMC}))
			r.showsAt(func() error { return r.destroy(r.Context(), status) }, progressStop{bmcsim.WhileErasing, lifecycle.Wipe, "0 of 2 drives erased"})
		}},
		"steps that do not last get no write": {run: func(r *agentRig) {
			r.options.Timers.ProgressDelay = time.Hour
			writes, settings := r.countServerWrites(), r.settings(store.ReleasePowerOff)
			settings.Boot = &store.Boot{Device: hardware.BootPXE}
			r.claim(settings)
			// The bind, the override, and the power-on before and after.
			if got, left := writes.Load(), r.record().Progress; got != 4 || left != nil {
				r.Errorf("got %d writes, which left %+v, want 4 and nothing", got, left)
			}
		}},
		"a step that stands still is written once": {run: func(r *agentRig) {
			writes := r.countServerWrites()
			r.options.Timers.ProgressDelay, r.options.Timers.ProgressInterval = 2*time.Millisecond, 2*time.Millisecond
			hold, done := r.sim.Hold(bmcsim.WhileWriting), make(chan error, 1)
			go func() { done <- errorOf(r.create(r.installing("1"))) }()
			r.awaitStep(lifecycle.Install, "writing, 0%")
			before := writes.Load()
			time.Sleep(200 * time.Millisecond)
			if more := writes.Load() - before; more != 0 {
				r.Errorf("it was written %d more times", more)
			}
			hold.Release()
			r.must(<-done)
		}},
	})
}
