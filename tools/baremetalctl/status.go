package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

var statusCommand = command{
	name:      "status",
	arguments: "[CLAIM]",
	summary:   "Show the step that each server of a claim or pool is at, and for how long",
	details: `It reads the store alone, and sends nothing to a BMC. A step shows once it has lasted a few seconds.
The table shortens errors, and --json has them whole. Without CLAIM it shows every claim and pool.`,
	setUp: func(flags *flag.FlagSet) action {
		s := status{interval: 2 * time.Second}
		flags.BoolVar(&s.busy, "busy", false, "leave out the servers that are done and have nothing to report")
		flags.BoolVar(&s.watch, "watch", false, "go on showing it until Ctrl-C")
		flags.Func("interval", "the `DURATION` between two readings with --watch (else 2s)", positiveDuration(&s.interval))
		return s.run
	},
}

type status struct {
	busy, watch bool
	interval    time.Duration
	// claim is empty for all.
	claim string
}

type statusView struct {
	Name      string `json:"name"`
	ID        string `json:"id"`
	State     string `json:"state"`
	Workspace string `json:"workspace"`
	// Apply is nil unless one has the lease.
	Apply     *applyView   `json:"apply"`
	AppliedAt *time.Time   `json:"applied_at"`
	Servers   []memberView `json:"servers"`
}

type applyView struct {
	StartedAt time.Time `json:"started_at"`
	Alive     bool      `json:"alive"`
	// SilentSince is set only for one that is not alive, so that a heartbeat is no change to --watch.
	SilentSince *time.Time `json:"silent_since"`
}

// membership is how a server belongs to a claim.
type membership string

const (
	member    membership = "member"
	adding    membership = "adding"
	releasing membership = "releasing"
	// lost is a member that the store no longer gives to the claim.
	lost membership = "lost"
)

var membershipNotes = map[membership]string{adding: "being added", releasing: "being released", lost: "no longer held"}

type memberView struct {
	Index       int            `json:"index"`
	Name        string         `json:"name"`
	Membership  membership     `json:"membership"`
	State       *store.State   `json:"state"`
	Revision    *string        `json:"revision"`
	Step        *stepView      `json:"step"`
	LastFailure *store.Failure `json:"last_failure"`
	Maintenance *string        `json:"maintenance"`
	// OutOfService means that its after_ready hook is outstanding.
	OutOfService bool `json:"out_of_service"`

	claim string
}

type stepView struct {
	Name     store.StepName `json:"name"`
	Since    *time.Time     `json:"since"`
	Running  bool           `json:"running"`
	Progress string         `json:"progress"`
}

func viewStatus(holder fleet.HolderStatus) statusView {
	claim := viewClaim(holder.Holder)
	view := statusView{Name: claim.Name, ID: claim.ID, State: claim.State, Workspace: claim.Workspace, AppliedAt: claim.AppliedAt, Servers: []memberView{}}
	bound := map[string]bool{}
	for _, server := range holder.Servers {
		view.Servers, bound[server.Name] = append(view.Servers, viewMember(holder, server)), true
	}
	if record := holder.Record; record != nil {
		for index, name := range record.Members {
			if name != "" && !bound[name] {
				view.Servers = append(view.Servers, memberView{Index: index, Name: name, Membership: lost, claim: holder.Name})
			}
		}
		if op := record.Operation; op != nil {
			if view.Apply = (&applyView{StartedAt: op.StartedAt, Alive: holder.Applying}); !holder.Applying {
				view.Apply.SilentSince = knownTime(op.RenewedAt)
			}
		}
	}
	slices.SortStableFunc(view.Servers, func(a, b memberView) int { return cmp.Compare(a.Index, b.Index) })
	return view
}

func viewMember(holder fleet.HolderStatus, server *store.Server) memberView {
	b := server.Binding
	view := memberView{Index: b.Index, Name: server.Name, Membership: adding, State: &server.State, LastFailure: server.LastFailure, claim: holder.Name}
	view.Maintenance, view.OutOfService = maintenanceOf(server), lifecycle.OutOfService(*b)
	if holder.Record != nil {
		view.Index = holder.Record.IndexOf(server)
	}
	if b.Release != nil || holder.Record == nil {
		view.Membership = releasing
	} else if holder.Record.HasMember(server) {
		view.Membership = member
	}
	if b.Install != nil && !b.Install.Failed {
		view.Revision = b.Install.Revision
	}
	if step, running := holder.Step(server); step != nil {
		view.Step = &stepView{Name: step.Step, Since: knownTime(step.Since), Running: running, Progress: step.Detail}
	}
	return view
}

func (v memberView) notes() (notes []string) {
	if v.Membership != member {
		notes = append(notes, membershipNotes[v.Membership])
	}
	if v.OutOfService && v.Membership == member {
		notes = append(notes, "out of service")
	}
	return append(notes, maintenanceNote(v.Maintenance)...)
}

// busy is false for a new server that is done, and only waits for the others.
func (v memberView) busy() bool {
	settled := v.Membership == member || v.Membership == adding && *v.State == store.StateProvisioned
	return !settled || v.Step != nil || v.LastFailure != nil || v.OutOfService || v.Maintenance != nil
}

// maxErrorWidth leaves room for an error's cause, which comes first, and cuts its advice.
const maxErrorWidth = 120

var statusHeadings = []string{"CLAIM", "INDEX", "SERVER", "STATE", "REVISION", "STEP", "TIME", "PROGRESS", "NOTES", "LAST ERROR"}

func (v memberView) cells() []string {
	var step, inStep, progress, failure string
	if s := v.Step; s != nil && s.Running {
		step, inStep, progress = string(s.Name), age(s.Since), s.Progress
	} else if s != nil {
		step, progress = string(s.Name), "stopped"
	}
	if f := v.LastFailure; f != nil {
		firstLine, _, _ := strings.Cut(strings.TrimPrefix(f.Message, "server "+v.Name+": "), "\n")
		failure = age(&f.Time) + " ago: " + shorten(firstLine, maxErrorWidth)
	}
	return []string{
		v.claim, fmt.Sprint(v.Index), v.Name, string(ptr.Deref(v.State, "")), ptr.Deref(v.Revision, ""), step, inStep, progress, strings.Join(v.notes(), "; "), failure,
	}
}

func (s *status) run(ctx context.Context, c *console, args []string) error {
	if len(args) > 0 {
		s.claim = args[0]
	}
	f := c.fleet()
	if s.watch {
		return s.keepShowing(ctx, c, f)
	}
	views, err := s.read(ctx, f)
	switch {
	case err != nil:
		return err
	case len(views) == 0 && s.claim != "":
		return fmt.Errorf("there is no claim %q. `baremetalctl claims` lists all claims", s.claim)
	case c.json:
		return writeJSON(c.stdout, s.filtered(views))
	}
	_, err = fmt.Fprint(c.stdout, s.render(views, 0))
	return err
}

func (s *status) read(ctx context.Context, f *fleet.Fleet) ([]statusView, error) {
	holders, err := f.Status(ctx, s.claim)
	views := make([]statusView, len(holders))
	for i, holder := range holders {
		views[i] = viewStatus(holder)
	}
	return views, err
}

// filtered applies --busy.
func (s *status) filtered(views []statusView) []statusView {
	views = slices.Clone(views)
	for i := range views {
		views[i].Servers = slices.DeleteFunc(slices.Clone(views[i].Servers), func(v memberView) bool { return s.busy && !v.busy() })
	}
	return views
}

// render puts the summaries last, where they stay in sight below a long table. A height of 0 is no limit.
func (s *status) render(views []statusView, height int) string {
	var rows []memberView
	for _, view := range s.filtered(views) {
		rows = append(rows, view.Servers...)
	}
	var summaries []string
	for _, view := range views {
		// Hundreds of idle claims would push the rest out of sight.
		if len(views) == 1 || height == 0 && !s.busy || view.Apply != nil || slices.ContainsFunc(view.Servers, memberView.busy) {
			summaries = append(summaries, view.summary()...)
		}
	}
	switch {
	case len(views) == 0 && s.claim != "":
		summaries = []string{fmt.Sprintf("There is no claim %q.", s.claim)}
	case len(views) == 0:
		summaries = []string{"There are no claims."}
	case summaries == nil:
		summaries = []string{"No apply is running."}
	}

	var text strings.Builder
	// The heading, a line for the rows that are left out, an empty line, and the cursor's.
	const otherLines = 4
	all := len(rows)
	if height > 0 {
		rows = mostUrgent(rows, max(1, height-len(summaries)-otherLines))
	}
	if all > 0 {
		first := min(len(s.claim), 1)
		_ = writeTable(&text, statusHeadings[first:], rows, func(v memberView) []string { return v.cells()[first:] }) // a builder takes every write
		if len(rows) < all {
			fmt.Fprintf(&text, "... and %d more. Without --watch, all are listed.\n", all-len(rows))
		}
		text.WriteString("\n")
	}
	for _, line := range summaries {
		text.WriteString(printable(line) + "\n")
	}
	return text.String()
}
