package host

import (
	"context"
	"sync"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// The work that comes before the due steps. It can take as long as a step, so it is shown as one.
const (
	readState store.StepName = "read_state"
	checkBoot store.StepName = "check_boot"
)

// progress is what the work on one server is doing, for people to watch. It goes into the record with every write that
// is made anyway. Only a step that lasts, and has made none, gets a write of its own. A nil progress reports nothing.
type progress struct {
	mu      sync.Mutex
	current store.Progress
	began   time.Time
	// written is what the latest write put in the record, and inRecord says whether any may be left there.
	written    store.Progress
	writtenAt  time.Time
	generation int64
	inRecord   bool
}

// trackProgress keeps the record's Progress up to date until the function that it returns is called, which removes it.
func (h *Host) trackProgress(ctx context.Context) (stop func()) {
	if h.progress != nil || h.writer.DB == nil {
		return func() {}
	}
	left := h.server.Progress
	h.progress = &progress{current: store.Progress{Unleased: h.writer.BesideClaim}, inRecord: left != nil && left.Unleased == h.writer.BesideClaim}
	reporter := progressReporter{env: h.env, writer: h.writer, server: h.server.Name, progress: h.progress}
	reporting, stopReporting := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { reporter.run(ctx, reporting) })
	return func() {
		stopReporting()
		running.Wait()
		if h.progress = nil; reporter.progress.mayBeInRecord() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), h.env.Timers.ProgressInterval)
			defer cancel()
			reporter.write(ctx, func(s *store.Server) { s.Progress = nil })
		}
	}
}

// enter logs a step, and starts its clock.
func (h *Host) enter(ctx context.Context, verb string, step store.StepName) {
	h.env.Logf(ctx, "%s: %s %s", h.Name(), verb, step)
	if p := h.progress; p != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.current.Step, p.current.Since, p.current.Detail, p.began = step, h.env.Actor().Time, "", time.Now()
	}
}

// setDetail says how far the step has come, and returns what was said before.
func (p *progress) setDetail(detail string) (was string) {
	if p == nil {
		return ""
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	was, p.current.Detail = p.current.Detail, detail
	return was
}

// putIn adds the progress to a write that is made anyway. One that leaves nothing unfinished is usually the last,
// so it gets none: another would have to take it out.
func (p *progress) putIn(s *store.Server) {
	s.Progress = nil
	if b := s.Binding; p != nil && (s.Step != nil || b != nil && (b.Boot != nil || b.Release != nil)) {
		p.copyTo(s)
	}
}

func (p *progress) copyTo(s *store.Server) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.Progress, p.inRecord = new(p.current), true
}

// noteWritten takes the record as a write left it.
func (p *progress) noteWritten(s *store.Server) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	// Two writes can be answered in the wrong order.
	if s.Generation < p.generation {
		return
	}
	p.generation = s.Generation
	p.written, p.writtenAt, p.inRecord = store.Progress{}, time.Now(), s.Progress != nil
	if p.inRecord {
		p.written = *s.Progress
	}
}

func (p *progress) mayBeInRecord() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.inRecord
}

// progressReporter makes the writes that are only for progress. It runs beside the steps, so it has no part of their Host.
type progressReporter struct {
	env      *Env
	writer   Writer
	server   string
	progress *progress
}

// run ends with reporting, but lets a write finish unless ctx ends too.
func (r progressReporter) run(ctx, reporting context.Context) {
	for bmc.Pause(reporting, r.env.Timers.ProgressDelay/2) == nil {
		if !r.due() {
			continue
		}
		endTurn, err := r.env.ProgressPacer.take(reporting)
		wrote := err == nil && r.due()
		if wrote {
			r.write(ctx, r.progress.copyTo)
		}
		endTurn(wrote)
	}
}

func (r progressReporter) due() bool {
	p, timers := r.progress, r.env.Timers
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.current == p.written, p.current.Step == "", time.Since(p.began) < timers.ProgressDelay:
		return false
	case p.current.Step == p.written.Step && p.current.Since.Equal(p.written.Since):
		return time.Since(p.writtenAt) >= timers.ProgressInterval
	}
	return true
}

// write never fails the work: a step finds out by itself if the store is gone, or the right to write.
func (r progressReporter) write(ctx context.Context, edit func(*store.Server)) {
	server, err := r.writer.DB.Servers.Change(ctx, r.server, func(s *store.Server) error {
		if err := r.writer.Authorize(ctx, s); err != nil {
			return err
		}
		was := s.Progress
		if edit(s); was == nil && s.Progress == nil {
			return store.ErrSkipWrite
		}
		return nil
	})
	if err == nil {
		r.progress.noteWritten(server)
	}
}
