package teststores

import (
	"bytes"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// Proxy stands between clients and a test's server, and fails as a network does.
type Proxy struct {
	// Address is the host and port for clients.
	Address string

	mu      sync.Mutex
	down    bool
	hangUps []context.CancelFunc
	trap    *trap
}

// trap is a fault that waits for a client to send its marker.
type trap struct {
	marker []byte
	freeze bool
	sprung chan struct{}
}

// NewProxy forwards TCP connections to target until the test ends.
func NewProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{Address: listener.Addr().String()}
	t.Cleanup(func() {
		_ = listener.Close()
		p.Down()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.forward(client, target)
		}
	}()
	return p
}

// Down cuts every connection, and hangs up on new ones until Up.
func (p *Proxy) Down() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, hangUp := range p.hangUps {
		hangUp()
	}
	p.down, p.hangUps = true, nil
}

// Up lets new connections through again.
func (p *Proxy) Up() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.down = false
}

// LoseReplyTo delivers the next request that contains marker, and cuts the connection when the server
// answers. The channel is closed once that request has been seen. The traffic must not be encrypted.
func (p *Proxy) LoseReplyTo(marker string) <-chan struct{} { return p.arm(marker, false) }

// FreezeAt delivers the next request that contains marker only up to there, and then
// nothing more, as a suspended client would. The connection stays open until Down.
func (p *Proxy) FreezeAt(marker string) <-chan struct{} { return p.arm(marker, true) }

func (p *Proxy) arm(marker string, freeze bool) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.trap = &trap{marker: []byte(marker), freeze: freeze, sprung: make(chan struct{})}
	return p.trap.sprung
}

// spring returns the trap that a request sets off, if any.
func (p *Proxy) spring(request []byte) *trap {
	p.mu.Lock()
	defer p.mu.Unlock()
	found := p.trap
	if found == nil || !bytes.Contains(request, found.marker) {
		return nil
	}
	p.trap = nil
	close(found.sprung)
	return found
}

func (p *Proxy) admit(hangUp context.CancelFunc) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hangUps = append(p.hangUps, hangUp)
	return !p.down
}

func (p *Proxy) forward(client net.Conn, target string) {
	defer client.Close()
	ctx, hangUp := context.WithCancel(context.Background())
	defer hangUp()
	if !p.admit(hangUp) {
		return
	}
	server, err := new(net.Dialer).DialContext(ctx, "tcp", target)
	if err != nil {
		return
	}
	defer server.Close()

	var loseReply atomic.Bool
	go relay(server, hangUp, func(reply []byte) bool {
		return ctx.Err() == nil && !loseReply.Load() && send(client, reply)
	})
	go relay(client, hangUp, func(request []byte) bool {
		if trap := p.spring(request); trap != nil && trap.freeze {
			send(server, request[:bytes.Index(request, trap.marker)])
			<-ctx.Done()
		} else if trap != nil {
			loseReply.Store(true)
		}
		return ctx.Err() == nil && send(server, request)
	})
	<-ctx.Done()
}

// relay hands what it reads to pass, and hangs up when either fails.
func relay(from net.Conn, hangUp context.CancelFunc, pass func([]byte) bool) {
	defer hangUp()
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil || !pass(buffer[:n]) {
			return
		}
	}
}

func send(to net.Conn, data []byte) bool {
	_, err := to.Write(data)
	return err == nil
}
