package bmcsim

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// BMC is one simulated controller. The methods that it has from System act on
// its first system. All are safe for concurrent use, and from a hook.
type BMC struct {
	*System

	fleet    *Fleet
	name     string
	shared   tree
	systems  []*System
	slots    []*slot
	port     atomic.Pointer[port]
	server   *http.Server
	inFlight gauge
	startups sync.WaitGroup
	captured bool

	applyTime, flashTime, restartTime time.Duration

	mu           sync.Mutex
	pendingHooks []func() // Hooks that unlock runs.
	edits        tree     // Laid over shared; a nil resource is a removed one.
	faults       Faults
	hangEnded    chan struct{}
	password     string
	latency      time.Duration
	starting     int
	transition   time.Duration
	afterWrite   func(Write)
	sessions     []*session
	goodLogins   int // Counted only under Occasional401.
	tasks        map[string]polled
	lastID       int // Of sessions, tasks and log entries.
	connections  map[*connection]struct{}
	os           operatingSystem
	vm           *attachedVM
	foreignPort  *foreignPort
	record       record
	closed       bool

	settingsFaults SettingsFaults
	flashes        []*flash
	downUntil      time.Time // The end of its own restart.

	certificates map[certificateKind]tls.Certificate
	replacements int
}

func (f *Fleet) newBMC(m Machine) (*BMC, error) {
	if m.Power != "" && m.Power != On && m.Power != Off {
		return nil, fmt.Errorf("a machine starts %s or %s, not %q", On, Off, m.Power)
	}
	number := machineCount.Add(1)
	m = m.withDefaults(number)
	if err := m.checkStorage(); err != nil {
		return nil, err
	}
	vm, err := newAttachedVM(m)
	if err != nil {
		return nil, err
	}
	b := &BMC{
		vm: vm, fleet: f, name: m.Name, shared: f.treeFor(m), edits: tree{}, faults: m.Faults,
		password: f.opts.Password, latency: f.opts.Latency, transition: f.opts.Transition,
		captured: m.Capture != nil, applyTime: m.ApplyTime, flashTime: m.FlashTime, restartTime: m.RestartTime,
		hangEnded: make(chan struct{}), tasks: map[string]polled{}, connections: map[*connection]struct{}{},
		os: operatingSystem{host: loopback, delay: f.opts.BootDelay, installerPowersOff: f.opts.InstallerPowersOff},
	}
	for _, path := range b.shared.systems() {
		b.systems = append(b.systems, newSystem(b, path, m))
	}
	if len(b.systems) == 0 {
		return nil, errors.New("the capture has no system: get it from LoadCapture")
	}
	for _, s := range b.systems {
		s.findSlots()
		s.findDrives()
	}
	b.System = b.systems[0]
	b.applyIdentity(m, number)
	b.setSettingsFaults(m.SettingsFaults)
	if m.SecureBoot {
		b.setSecureBoot(true, true)
	}
	return b, nil
}

// unlock releases the BMC and then runs the hooks that are due, so that a hook
// can call the BMC.
func (b *BMC) unlock() {
	pendingHooks := b.pendingHooks
	b.pendingHooks = nil
	b.mu.Unlock()
	for _, notify := range pendingHooks {
		notify()
	}
}

// Name returns Machine.Name.
func (b *BMC) Name() string { return b.name }

// Address returns the address to register, such as "redfish://127.0.0.1:40123".
func (b *BMC) Address() string {
	if b.fleet.opts.PlainHTTP {
		return "redfish+http://" + b.hostPort()
	}
	return "redfish://" + b.hostPort()
}

func (b *BMC) hostPort() string { return b.port.Load().Addr().String() }

// URL returns the origin for an HTTP client, such as "https://127.0.0.1:40123".
func (b *BMC) URL() string {
	if b.fleet.opts.PlainHTTP {
		return "http://" + b.hostPort()
	}
	return "https://" + b.hostPort()
}

// Systems returns the systems in the order that the BMC lists them.
func (b *BMC) Systems() []*System { return slices.Clone(b.systems) }

// SetPassword changes the account's password and ends its sessions.
func (b *BMC) SetPassword(password string) {
	b.mu.Lock()
	defer b.unlock()
	b.password, b.sessions = password, nil
}

// SetLatency changes how long this BMC's later replies take.
func (b *BMC) SetLatency(d time.Duration) {
	b.mu.Lock()
	defer b.unlock()
	b.latency = d
}

// SetTransition changes how long this BMC's later power changes take.
func (b *BMC) SetTransition(d time.Duration) {
	b.mu.Lock()
	defer b.unlock()
	b.transition = d
}

// AfterWrite has hook called after each write that was applied, before its reply
// is sent. It replaces the previous hook; nil removes it.
func (b *BMC) AfterWrite(hook func(Write)) {
	b.mu.Lock()
	defer b.unlock()
	b.afterWrite = hook
}

// stored returns a resource as the tree has it, with no live state; nil if there is none.
func (b *BMC) stored(path string) object {
	if edited, ok := b.edits[path]; ok {
		return edited
	}
	return b.shared[path]
}

func (b *BMC) edit(path string, value any, keys ...string) {
	b.edits[path] = with(b.stored(path), value, keys...)
}

func (b *BMC) nextID() int {
	b.lastID++
	return b.lastID
}
