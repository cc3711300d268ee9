package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
)

const (
	maxEvents = 10
	// An earlier time comes from a BMC whose clock was not yet set.
	minPlausibleYear = 2001
)

var (
	hardwareLogID = regexp.MustCompile(`(?i)^(sel|iml)$`)
	eventLogWords = regexp.MustCompile(`(?i)event`)
	otherLogWords = regexp.MustCompile(`(?i)dump|journal|audit|security|post ?code|host ?logger|debug|diagnostic|fault ?(log|list)`)
)

// events returns the latest entries of the log most relevant to the hardware, or nil if that cannot be read.
func (s *inspector) events(ctx context.Context) []bmc.LogEntry {
	own, err := s.eventsOf(ctx, s.System)
	if err != nil || len(own) > 0 {
		return own
	}
	manager, err := s.Manager(ctx)
	if err != nil {
		return nil
	}
	managers, err := s.eventsOf(ctx, manager)
	if err == nil && managers == nil {
		return own
	}
	return managers
}

// eventsOf passes over a log that is missing or withheld. It returns nil if all are.
func (s *inspector) eventsOf(ctx context.Context, owner resource.Object) ([]bmc.LogEntry, error) {
	logs, err := s.Collection(ctx, owner, "LogServices")
	if err != nil {
		return nil, ignoreDenied(err)
	}
	logs = slices.DeleteFunc(logs, func(log resource.Object) bool {
		return otherLogWords.MatchString(log.Text("Id") + " " + log.Text("Name"))
	})
	slices.SortStableFunc(logs, func(a, b resource.Object) int { return s.logRank(a) - s.logRank(b) })
	var events []bmc.LogEntry
	for _, log := range logs {
		entries, err := s.latestEntries(ctx, log.Link("Entries"))
		if isDenied(err) || errors.Is(err, resource.ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if events = newestEvents(entries); len(events) > 0 {
			break
		}
	}
	return events, nil
}

// logRank is lowest for the log most likely to have readable hardware events.
func (s *inspector) logRank(log resource.Object) int {
	switch {
	case log.Text("Id") == "EventLog" && strings.HasPrefix(log.Link(), s.System.Link()):
		return -1
	case hardwareLogID.MatchString(log.Text("Id")):
		return 0
	case log.Text("LogEntryType") == "SEL":
		return 1
	case eventLogWords.MatchString(descriptiveText(log)):
		return 2
	}
	return 3
}

// latestEntries returns the recent end of a log, oldest first. BMCs that honour $top and
// $skip seldom advertise it, so both are tried, and judged by the reply.
func (s *inspector) latestEntries(ctx context.Context, link string) ([]resource.Object, error) {
	if link == "" {
		return nil, resource.ErrNotFound
	}
	page, err := s.Get(ctx, resource.WithQuery(link, fmt.Sprintf("$top=%d", maxEvents)))
	mayBeCut := len(page.List("Members")) == maxEvents
	if resource.MayBeRejectedQuery(ctx, err) {
		page, err = s.Get(ctx, link)
	}
	if err != nil {
		return nil, err
	}
	if !resource.IsCollection(page) {
		return nil, resource.ErrNotFound
	}
	entries := page.List("Members")
	reversed, err := s.isNewestFirst(ctx, entries)
	if err != nil {
		return nil, err
	}
	total := int(resource.Quantity(page, "Members@odata.count"))
	switch {
	case reversed && len(entries) < maxEvents && resource.NextPage(page) != "":
		entries, err = s.walkLog(ctx, link, maxEvents)
	case !reversed && (mayBeCut || total > len(entries) || resource.NextPage(page) != ""):
		entries, err = s.logTail(ctx, link, entries, total)
	}
	if err != nil {
		return nil, err
	}
	if reversed {
		slices.Reverse(entries)
	}
	if !slices.ContainsFunc(entries, resource.IsInline) {
		entries = entries[max(0, len(entries)-maxEvents):]
	}
	return resource.Resolve(ctx, s, entries[max(0, len(entries)-resource.MaxMembers):])
}

// logTail jumps to the end of a log that begins with head, or else pages through it.
func (s *inspector) logTail(ctx context.Context, link string, head []resource.Object, total int) ([]resource.Object, error) {
	if total > len(head) && total > maxEvents {
		tail, err := s.walkLog(ctx, resource.WithQuery(link, fmt.Sprintf("$skip=%d", total-maxEvents)), 0)
		if err == nil && len(tail) > 0 || err != nil && !resource.MayBeRejectedQuery(ctx, err) {
			return tail, err // if $skip was ignored, the walk has reached the end all the same
		}
	}
	return s.walkLog(ctx, link, 0)
}

// walkLog pages until it has enough entries, or with zero to the end, and keeps the last ones.
func (s *inspector) walkLog(ctx context.Context, link string, enough int) ([]resource.Object, error) {
	var entries []resource.Object
	err := resource.EachPage(ctx, s, link, func(listed []resource.Object) bool {
		entries = append(entries, listed...)
		entries = entries[max(0, len(entries)-resource.MaxMembers):]
		return enough == 0 || len(entries) < enough
	})
	if errors.Is(err, resource.ErrPageLoop) {
		return entries, nil
	}
	return entries, err
}

// isNewestFirst lets neighbours vote, as one clock that was reset must not turn a log around.
func (s *inspector) isNewestFirst(ctx context.Context, entries []resource.Object) (bool, error) {
	if len(entries) > 1 && !resource.IsInline(entries[0]) {
		var err error
		if entries, err = resource.Resolve(ctx, s, []resource.Object{entries[0], entries[len(entries)-1]}); err != nil {
			return false, err
		}
	}
	var byTime, byID int
	for i := 1; i < len(entries); i++ {
		earlier, later := entryTime(entries[i-1]), entryTime(entries[i])
		if earlier.Year() >= minPlausibleYear && later.Year() >= minPlausibleYear {
			byTime += earlier.Compare(later)
		}
		byID += compareNames(entries[i-1].Text("Id"), entries[i].Text("Id"))
	}
	return cmp.Or(byTime, byID) > 0, nil
}

// newestEvents orders entries by time. One without a credible time keeps its place in the log.
func newestEvents(oldestFirst []resource.Object) []bmc.LogEntry {
	type dated struct {
		at    time.Time
		event bmc.LogEntry
	}
	var all []dated
	var clock time.Time
	for _, entry := range oldestFirst {
		event := bmc.LogEntry{
			Severity: parseHealth(cmp.Or(entry.Text("Severity"), entry.Text("MessageSeverity"))),
			Message:  cmp.Or(entry.Text("Message"), entry.Text("Description"), entry.Text("MessageId")),
		}
		at := entryTime(entry)
		if !at.IsZero() {
			event.Time = at.Format(time.RFC3339)
		}
		if at.Year() >= minPlausibleYear {
			clock = at
		}
		if event.Message != "" {
			all = append(all, dated{clock, event})
		}
	}
	slices.SortStableFunc(all, func(a, b dated) int { return a.at.Compare(b.at) })
	events := []bmc.LogEntry{}
	for _, entry := range slices.Backward(all[max(0, len(all)-maxEvents):]) {
		events = append(events, entry.event)
	}
	return events
}

// entryTime is zero for an entry that has no time in RFC 3339.
func entryTime(entry resource.Object) time.Time {
	at, _ := time.Parse(time.RFC3339, cmp.Or(entry.Text("Created"), entry.Text("EventTimestamp")))
	return at
}
