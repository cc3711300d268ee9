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

	mu          sync.Mutex
	down        bool
	disconnects []context.CancelFunc
	fault       *injectedFault
}

// injectedFault waits for a client to send its marker.
type injectedFault struct {
	marker    []byte
	freeze    bool
	triggered chan struct{}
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

// Down cuts every connection, and closes new ones until Up.
func (p *Proxy) Down() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, disconnect := range p.disconnects {
		disconnect()
	}
	p.down, p.disconnects = true, nil
}

// Up lets new connections through again.
func (p *Proxy) Up() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.down = false
}

// LoseReplyTo delivers the next request that contains marker, and cuts the connection when the server
// answers. The channel is closed once that request has been seen. The traffic must not be encrypted.
func (p *Proxy) LoseReplyTo(marker string) <-chan struct{} { return p.inject(marker, false) }

// FreezeAt delivers the next request that contains marker only up to there, and then
// nothing more, as a suspended client would. The connection stays open until Down.
func (p *Proxy) FreezeAt(marker string) <-chan struct{} { return p.inject(marker, true) }

func (p *Proxy) inject(marker string, freeze bool) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault = &injectedFault{marker: []byte(marker), freeze: freeze, triggered: make(chan struct{})}
	return p.fault.triggered
}

// trigger returns the fault that a request triggers, if any.
func (p *Proxy) trigger(request []byte) *injectedFault {
	p.mu.Lock()
	defer p.mu.Unlock()
	found := p.fault
	if found == nil || !bytes.Contains(request, found.marker) {
		return nil
	}
	p.fault = nil
	close(found.triggered)
	return found
}

func (p *Proxy) register(disconnect context.CancelFunc) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.disconnects = append(p.disconnects, disconnect)
	return !p.down
}

func (p *Proxy) forward(client net.Conn, target string) {
	defer client.Close()
	ctx, disconnect := context.WithCancel(context.Background())
	defer disconnect()
	if !p.register(disconnect) {
		return
	}
	server, err := new(net.Dialer).DialContext(ctx, "tcp", target)
	if err != nil {
		return
	}
	defer server.Close()

	var loseReply atomic.Bool
	go relay(server, disconnect, func(reply []byte) bool {
		return ctx.Err() == nil && !loseReply.Load() && send(client, reply)
	})
	go relay(client, disconnect, func(request []byte) bool {
		if fault := p.trigger(request); fault != nil && fault.freeze {
			send(server, request[:bytes.Index(request, fault.marker)])
			<-ctx.Done()
		} else if fault != nil {
			loseReply.Store(true)
		}
		return ctx.Err() == nil && send(server, request)
	})
	<-ctx.Done()
}

// relay hands what it reads to deliver, and disconnects when either fails.
func relay(from net.Conn, disconnect context.CancelFunc, deliver func([]byte) bool) {
	defer disconnect()
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil || !deliver(buffer[:n]) {
			return
		}
	}
}

func send(to net.Conn, data []byte) bool {
	_, err := to.Write(data)
	return err == nil
}
