package bmcsim

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// OSMode says where the machines' operating systems answer. Only a BMC's first
// system has one.
type OSMode int

const (
	// NoOS simulates no operating system.
	NoOS OSMode = iota
	// OSOwnPort gives each machine its own port on 127.0.0.1.
	OSOwnPort
	// OSSharedPort gives each machine its own address in 127.0.0.0/8, all with one
	// port, as a pool's ready_check needs. Linux has those addresses; macOS does not.
	OSSharedPort
)

type operatingSystem struct {
	host     string
	port     int
	ownPort  *reservedPort
	delay    time.Duration
	status   int
	readyAt  time.Time
	timer    *time.Timer
	listener net.Listener
	server   *http.Server
	err      error

	installerPowersOff bool
}

// Host returns the loopback address of the machine's operating system.
func (b *BMC) Host() string { return b.os.host }

// OSPort returns the port on Host where the operating system answers every HTTP
// or HTTPS request with 200, or 0 with NoOS.
func (b *BMC) OSPort() int { return b.os.port }

// OSUp reports whether the operating system takes connections.
func (b *BMC) OSUp() bool {
	b.mu.Lock()
	defer b.unlock()
	return b.os.server != nil
}

// SetBootDelay changes the time from On until the operating system answers, from the next boot.
func (b *BMC) SetBootDelay(d time.Duration) {
	b.mu.Lock()
	defer b.unlock()
	b.os.delay = d
}

// SetOSStatus changes the status with which the operating system answers, from the next boot.
func (b *BMC) SetOSStatus(code int) {
	b.mu.Lock()
	defer b.unlock()
	b.os.status = code
}

func (b *BMC) installOS(index int) error {
	switch b.fleet.opts.OS {
	case NoOS:
	case OSOwnPort:
		held, err := reservePort()
		if err != nil {
			return err
		}
		b.os.ownPort, b.os.port = held, held.number
	case OSSharedPort:
		b.os.host = fmt.Sprintf("127.%d.%d.%d", 1+index/(250*250), index/250%250, 1+index%250)
		b.os.port = b.fleet.OSPort()
		probe, err := listen(b.os.host, strconv.Itoa(b.os.port))
		if err != nil {
			return fmt.Errorf("giving the machine a loopback address of its own: %w", err)
		}
		_ = probe.Close()
	}
	b.syncOS()
	return b.os.err
}

// syncOS opens or closes the operating system's port to match the machine.
func (b *BMC) syncOS() {
	o := &b.os
	if o.timer != nil {
		o.timer.Stop()
	}
	up := b.vm == nil && o.port != 0 && b.power == On && !b.faults.OSNeverUp && !b.faults.Halted && !b.faults.Sleeping && !b.closed
	if left := time.Until(o.readyAt); up && left > 0 {
		up = false
		o.timer = time.AfterFunc(left, func() {
			b.mu.Lock()
			defer b.unlock()
			b.syncOS()
		})
	}
	up = up && b.runsSystem && !b.startingUp()
	switch {
	case up && o.server == nil:
		listener, err := listen(o.host, strconv.Itoa(o.port))
		if err != nil {
			o.err = fmt.Errorf("starting an operating system: %w", err)
			return
		}
		o.listener = listener
		status := cmp.Or(o.status, http.StatusOK)
		o.server = newServer(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			_, _ = fmt.Fprintln(w, strings.ToLower(http.StatusText(status)))
		})
		go o.server.Serve(optionalTLSListener{listener, b.fleet.tls.standard}) //nolint:errcheck // Ends when it is closed.
	case !up && o.server != nil:
		_ = o.server.Close()
		_ = o.listener.Close() // Serve may not have taken it over yet.
		o.server = nil
	}
}

// reservedPort is a port that refuses connections, and that the kernel gives to
// nobody else because one connection to it stays open.
type reservedPort struct {
	number         int
	client, server net.Conn
}

func reservePort() (*reservedPort, error) {
	listener, err := listen(loopback, "0")
	if err != nil {
		return nil, err
	}
	defer func() { _ = listener.Close() }()
	client, err := new(net.Dialer).DialContext(context.Background(), "tcp", listener.Addr().String())
	if err != nil {
		return nil, err
	}
	server, err := listener.Accept()
	if err != nil {
		_ = client.Close()
		return nil, err
	}
	return &reservedPort{number: listener.Addr().(*net.TCPAddr).Port, client: client, server: server}, nil
}

func (p *reservedPort) release() {
	if p != nil {
		_ = p.client.Close()
		_ = p.server.Close()
	}
}
