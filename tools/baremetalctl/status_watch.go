package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

const clearScreen = "\x1b[H\x1b[2J"

// keepShowing redraws a terminal. Anything else gets the status again whenever more than the time has changed.
// It outlasts an outage of the store, and waits for a claim that is not there yet.
func (s *status) keepShowing(ctx context.Context, c *console, f *fleet.Fleet) error {
	var shown []byte
	for {
		views, err := s.read(ctx, f)
		switch {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // Ctrl-C is how it ends.
		case errors.Is(err, store.ErrUnavailable):
			c.note("Trying again: %v", err)
		case err != nil:
			return err
		default:
			if shown, err = s.showAgain(c, views, shown); err != nil {
				return err
			}
		}
		_ = bmc.Pause(ctx, s.interval) // the next reading sees an interruption
	}
}

// showAgain takes and returns what was last shown, as JSON.
func (s *status) showAgain(c *console, views []statusView, shown []byte) ([]byte, error) {
	now, err := asciiJSON(s.filtered(views))
	switch width, height := c.terminalSize(); {
	case err != nil:
	case height > 0 && !c.json:
		_, err = fmt.Fprint(c.stdout, clearScreen+s.screen(views, width, height))
	case bytes.Equal(now, shown):
	case c.json:
		_, err = c.stdout.Write(now)
	default:
		_, err = fmt.Fprintf(c.stdout, "%s\n%s\n", timestamp(new(time.Now())), s.render(views, 0))
	}
	return now, err
}

// terminalSize returns zeros unless standard output is a terminal.
func (c *console) terminalSize() (width, height int) {
	if file, isFile := c.stdout.(*os.File); isFile {
		width, height, _ = term.GetSize(int(file.Fd())) //nolint:gosec // a file descriptor is small
	}
	return width, height
}

// screen cuts the table's lines, which would otherwise wrap and scroll it away.
func (s *status) screen(views []statusView, width, height int) string {
	table, summaries, hasTable := strings.Cut(s.render(views, height), "\n\n")
	if !hasTable {
		return table
	}
	var text strings.Builder
	for line := range strings.SplitSeq(table, "\n") {
		text.WriteString(shorten(line, width) + "\n")
	}
	return text.String() + "\n" + summaries
}

// mostUrgent keeps a number of rows, in their order. It prefers errors, then the steps that have lasted longest.
func mostUrgent(rows []memberView, keep int) []memberView {
	rank := func(v memberView) (class int, since time.Time) {
		switch {
		case v.LastFailure != nil:
			return 0, since
		case v.Step != nil && v.Step.Since != nil:
			return 1, *v.Step.Since
		case v.busy():
			return 2, since
		}
		return 3, since
	}
	order := make([]int, len(rows))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int {
		classA, sinceA := rank(rows[a])
		classB, sinceB := rank(rows[b])
		return cmp.Or(classA-classB, sinceA.Compare(sinceB))
	})
	var kept []memberView
	for _, i := range slices.Sorted(slices.Values(order[:min(keep, len(order))])) {
		kept = append(kept, rows[i])
	}
	return kept
}
