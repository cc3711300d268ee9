package bmcsim

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

// WriteKind says what a write asked for.
type WriteKind string

// The kinds of write.
const (
	Reset           WriteKind = "reset"
	OverrideSet     WriteKind = "override set"
	OverrideCleared WriteKind = "override cleared"
	MediaInserted   WriteKind = "media inserted"
	MediaEjected    WriteKind = "media ejected"
	LocatorSet      WriteKind = "locator"
	Erase           WriteKind = "erase"
	BIOSSet         WriteKind = "bios set"
	SecureBootSet   WriteKind = "secure boot set"
	PendingCleared  WriteKind = "pending cleared"
	JobDeleted      WriteKind = "job deleted"
	FirmwareUpdate  WriteKind = "firmware update"
	OtherWrite      WriteKind = "other"
)

// Disk is the Device of a boot that no override led elsewhere.
const Disk = "disk"

// Setup is the Device of a boot that stops in the firmware's set-up, where nothing runs.
const Setup = "BiosSetup"

// maxRecordedRequests is how many of the latest requests a BMC remembers.
const maxRecordedRequests = 2000

// Write is a request that could have changed something, whether or not it did.
// Logging in and out is not one.
type Write struct {
	Time               time.Time
	Method, Path, Body string
	IfMatch            string
	// Status is 0 if no reply was sent.
	Status int
	// Applied is false for a write that was refused, lost, or accepted and ignored.
	Applied bool
	// System is the path of the system written to, and Power its true state just before.
	System string
	Power  PowerState

	Kind      WriteKind
	ResetType string
	// Override holds the fields that the write named.
	Override Override
	// Locator is the value asked of the locator light.
	Locator string
	// Drive is the serial number of the drive to erase.
	Drive string
}

// String says what was asked for: "reset On", "override set Pxe" or "override cleared".
func (w Write) String() string {
	switch w.Kind {
	case Reset:
		return "reset " + w.ResetType
	case OverrideSet:
		return strings.TrimSpace("override set " + w.Override.Target)
	case Erase:
		return "erase " + w.Drive
	case LocatorSet:
		return "locator " + w.Locator
	case OverrideCleared, MediaInserted, MediaEjected, BIOSSet, SecureBootSet, PendingCleared, JobDeleted, FirmwareUpdate:
		return string(w.Kind)
	case OtherWrite:
	}
	return fmt.Sprintf("%s %s", w.Method, w.Path)
}

// Boot is a system reaching On.
type Boot struct {
	Time   time.Time
	System string
	// Device is Disk or an override's target, such as "Pxe". Mode is "UEFI" or "Legacy".
	Device, Mode string
	// Image is the mounted image or the HTTP boot URI that was booted, if any.
	Image string
	// Fetch is filled in once the image has been read. If that fails, Device becomes Disk.
	Fetch Fetch
	// BIOS and SecureBoot are the settings that it runs with, once it has applied what was pending.
	BIOS       map[string]any
	SecureBoot bool
}

// PowerChange is a change of a system's true power state, whatever caused it.
type PowerChange struct {
	Time     time.Time
	System   string
	From, To PowerState
}

// Request is any request that the BMC read. Status is 0 if no reply was sent.
type Request struct {
	Time                time.Time
	Method, Path, Query string
	Status              int
}

type record struct {
	writes       []Write
	boots        []Boot
	calls        []Call
	jobs         []AgentJob
	power        []PowerChange
	requests     []Request
	requestCount int
	connections  int
	logins       int
	failedLogins int

	flashes                      []*flash
	interruptedApplies, restarts int
}

func (r *record) addRequest(request Request) {
	r.requestCount++
	r.requests = append(r.requests[max(0, len(r.requests)+1-maxRecordedRequests):], request)
}

// snapshot is safe to read without the lock, since a record is only appended to.
func (b *BMC) snapshot() record {
	b.mu.Lock()
	defer b.unlock()
	return b.record
}

// Writes returns every write, oldest first, refused ones too.
func (b *BMC) Writes() []Write { return slices.Clone(b.snapshot().writes) }

// Boots returns every boot of the BMC's systems, oldest first.
func (b *BMC) Boots() []Boot { return slices.Clone(b.snapshot().boots) }

// PowerHistory returns every change of power, oldest first.
func (b *BMC) PowerHistory() []PowerChange { return slices.Clone(b.snapshot().power) }

// Requests returns the latest 2000 requests, oldest first.
func (b *BMC) Requests() []Request { return slices.Clone(b.snapshot().requests) }

// RequestCount returns the number of all requests.
func (b *BMC) RequestCount() int { return b.snapshot().requestCount }

// Connections returns how many connections were made, to a dead BMC too.
func (b *BMC) Connections() int { return b.snapshot().connections }

// Logins returns how many sessions were opened.
func (b *BMC) Logins() int { return b.snapshot().logins }

// FailedLogins returns how many requests had a wrong username or password.
func (b *BMC) FailedLogins() int { return b.snapshot().failedLogins }

// MaxInFlight returns the most requests that were ever open at once.
func (b *BMC) MaxInFlight() int { return b.inFlight.max() }

// ResetRecord forgets all that was recorded. The machine and its sessions stay as they are.
func (b *BMC) ResetRecord() {
	b.mu.Lock()
	defer b.unlock()
	b.record = record{}
	b.inFlight.reset()
}

// gauge remembers the peak of a count.
type gauge struct {
	mu        sync.Mutex
	now, peak int
}

func (g *gauge) enter() (leave func()) {
	g.add(1)
	return func() { g.add(-1) }
}

func (g *gauge) add(n int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.now += n
	g.peak = max(g.peak, g.now)
}

func (g *gauge) max() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.peak
}

func (g *gauge) reset() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.peak = g.now
}
