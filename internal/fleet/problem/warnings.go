package problem

import (
	"fmt"
	"slices"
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
}

// Add adds a warning.
func (w *Warnings) Add(summary, format string, args ...any) {
	warning := Warning{Summary: summary, Detail: fmt.Sprintf(format, args...)}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.list = append(w.list, warning)
}

// Unreachable warns of a machine that could not be polled.
func (w *Warnings) Unreachable(err error) {
	summary := "The BMC is unreachable"
	if kind := Of(err); kind != "" {
		summary = string(kind)
	} else if IsLogin(err) {
		summary = "The BMC cannot be logged in to"
	}
	w.Add(summary, "%v\n\nIts power is unknown, and is left as it is.", err)
}

// PoweredOn warns if a server that is being powered on is quarantined.
func (w *Warnings) PoweredOn(server *store.Server) {
	if server.Quarantine != nil {
		w.Add(string(ServerQuarantined), "Server %s is powered on although it is quarantined: %s", server.Name, server.Quarantine.Reason)
	}
}

// List returns the warnings in the order they came.
func (w *Warnings) List() []Warning {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.list)
}
