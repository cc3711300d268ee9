// Package progress holds the byte counts and warnings of the agent's running job.
//
// The install or wipe updates a Progress from its own goroutines, while the agent reads it for each report to the provider.
// Warnings are also printed on the server's console.
package progress

import (
	"fmt"
	"log"
	"slices"
	"sync"
	"sync/atomic"
)

// Progress is safe for concurrent use.
type Progress struct {
	Console *log.Logger
	// Done and Total count bytes.
	Done, Total atomic.Int64

	mutex    sync.Mutex
	warnings []string
}

// Warn records a failure that does not stop the job.
func (p *Progress) Warn(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	p.Console.Print("Warning: ", text)
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.warnings = append(p.warnings, text)
}

// Warnings returns those so far.
func (p *Progress) Warnings() []string {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return slices.Clone(p.warnings)
}
