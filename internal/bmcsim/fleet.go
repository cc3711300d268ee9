// Package bmcsim runs simulated Redfish BMCs on loopback, so that the provider can be tested without hardware.
//
// A Fleet is a set of BMCs. Each serves a built-in Redfish tree or a capture of a real BMC, and models the machine behind
// it: its power, boot override, virtual media, disks, BIOS and firmware. Faults make a BMC misbehave in the ways that real
// ones do. Every BMC records its requests and boots, so a test can check what happened to the machine instead of trusting
// what the provider reports.
//
// The simulator shares no code with the drivers, so that one mistake cannot be made on both sides.
package bmcsim

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

// The account that a BMC has unless Options names another.
const (
	DefaultUsername = "admin"
	DefaultPassword = "simulated-bmc-password" //nolint:gosec // Opens nothing but the simulator.
)

const loopback = "127.0.0.1"

// Options hold for every BMC of a fleet. The zero value gives BMCs that answer
// and change power at once.
type Options struct {
	Username, Password string
	// Latency delays every reply.
	Latency time.Duration
	// Transition is how long a machine spends in PoweringOn or PoweringOff.
	Transition time.Duration
	// PlainHTTP serves HTTP instead of HTTPS.
	PlainHTTP bool
	// NoKeepAlive closes every connection after one request.
	NoKeepAlive bool

	// OS gives each machine an operating system: an HTTP port that refuses
	// connections until the machine has been on for BootDelay.
	OS OSMode
	// BootDelay is the time from On until the operating system answers.
	BootDelay time.Duration
	// InstallerPowersOff ends a CD, HTTP or PXE boot in a power-off, once BootDelay is
	// over. The operating system answers and phones home at the next boot from disk.
	InstallerPowersOff bool

	// OnWrite sees every write, refused ones too, before its reply is sent.
	// Like OnBoot, it may be called from several goroutines at once.
	OnWrite func(*BMC, Write)
	// OnBoot sees every boot.
	OnBoot func(*BMC, Boot)
	// OnProgress is told in words what a machine read after a boot, and whether it phoned home.
	OnProgress func(*BMC, string)
}

// Fleet is a set of BMCs that share one certificate. It is safe for concurrent use.
type Fleet struct {
	opts   Options
	caPEM  string
	tls    *authority
	osPort *reservedPort // With OSSharedPort only.

	mu     sync.Mutex
	bmcs   []*BMC
	trees  map[string]tree // Built-in trees, by the hardware that they describe.
	ports  []*reservedPort
	closed bool
}

// Start returns an empty fleet. The caller closes it.
func Start(opts Options) (*Fleet, error) {
	opts.Username = cmp.Or(opts.Username, DefaultUsername)
	opts.Password = cmp.Or(opts.Password, DefaultPassword)
	f := &Fleet{opts: opts, trees: map[string]tree{}}
	var err error
	if f.caPEM, f.tls, err = newCertificates(); err != nil {
		return nil, fmt.Errorf("making the certificates: %w", err)
	}
	if opts.OS == OSSharedPort {
		if f.osPort, err = reservePort(); err != nil {
			return nil, fmt.Errorf("reserving the operating systems' port: %w", err)
		}
	}
	return f, nil
}

// Add starts a BMC for m on a port of its own.
func (f *Fleet) Add(m Machine) (*BMC, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return nil, errors.New("the fleet is closed")
	}
	b, err := f.newBMC(m)
	if err != nil {
		return nil, err
	}
	if err := b.start(len(f.bmcs)); err != nil {
		return nil, errors.Join(fmt.Errorf("starting BMC %d: %w", len(f.bmcs)+1, err), b.close())
	}
	f.bmcs = append(f.bmcs, b)
	return b, nil
}

// BMCs returns the BMCs in the order that they were added.
func (f *Fleet) BMCs() []*BMC {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.bmcs)
}

// CACertPEM returns the certificate that verifies every BMC of the fleet.
func (f *Fleet) CACertPEM() string { return f.caPEM }

// Username returns the name of the BMCs' account.
func (f *Fleet) Username() string { return f.opts.Username }

// Password returns the password that each BMC starts with.
func (f *Fleet) Password() string { return f.opts.Password }

// OSPort returns the port that OSSharedPort gave all operating systems, else 0.
func (f *Fleet) OSPort() int {
	if f.osPort == nil {
		return 0
	}
	return f.osPort.number
}

// ReservePort returns a loopback port for a server that starts later. Until the
// fleet is closed, only a program that asks for that number gets it.
func (f *Fleet) ReservePort() (int, error) {
	port, err := reservePort()
	if err != nil {
		return 0, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.ports = append(f.ports, port)
	return port.number, nil
}

// ResetRecord forgets the record of every BMC.
func (f *Fleet) ResetRecord() {
	for _, b := range f.BMCs() {
		b.ResetRecord()
	}
}

// Close stops every BMC; their records stay readable. It also reports any
// operating system that should have come up and could not open its port.
func (f *Fleet) Close() error {
	f.mu.Lock()
	wasClosed := f.closed
	f.closed = true
	f.mu.Unlock()
	if wasClosed {
		return nil
	}
	var errs []error
	for _, b := range f.BMCs() {
		errs = append(errs, b.close())
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, port := range append(f.ports, f.osPort) {
		port.release()
	}
	return errors.Join(errs...)
}
