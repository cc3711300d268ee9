package problem

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// Warning is something that users should know although the work went on.
type Warning struct {
	Summary string
	Detail  string
}

// Warnings collects warnings from work that runs in parallel. The zero value is ready.
type Warnings struct {
	mu   sync.Mutex
	list []Warning
	// unreachable is by heading.
	unreachable map[string][]unreachable
}

// Add adds a warning.
func (w *Warnings) Add(summary, format string, args ...any) {
	w.Append(Warning{Summary: summary, Detail: fmt.Sprintf(format, args...)})
}

// Append adds warnings that were worded elsewhere.
func (w *Warnings) Append(warnings ...Warning) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.list = append(w.list, warnings...)
}

// PoweredOn warns if a server that is being powered on is quarantined.
func (w *Warnings) PoweredOn(server *store.Server) {
	if server.Quarantine != nil {
		w.Add(string(ServerQuarantined), "Server %s is powered on although it is quarantined: %s", server.Name, server.Quarantine.Reason)
	}
}

// List returns the warnings in the order they came, and then those of unreachable machines. Terraform shows only one of
// the warnings that share a heading, so those become one.
func (w *Warnings) List() (merged []Warning) {
	w.mu.Lock()
	defer w.mu.Unlock()
	details := map[string][]string{}
	for _, warning := range w.list {
		if details[warning.Summary] == nil {
			merged = append(merged, warning)
		}
		details[warning.Summary] = append(details[warning.Summary], warning.Detail)
	}
	for i, warning := range merged {
		merged[i].Detail = strings.Join(slices.Compact(details[warning.Summary]), "\n\n")
	}
	for _, summary := range slices.Sorted(maps.Keys(w.unreachable)) {
		merged = append(merged, unreachableWarning(w.unreachable[summary]))
	}
	return merged
}
