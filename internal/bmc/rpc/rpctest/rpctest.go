// Package rpctest is a webhook for a switched PDU, on loopback, that records what reaches it.
// It shares no code with the driver that it is there to check, or with bmclib.
package rpctest

import (
	"crypto/hmac"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/json"
	"fmt"
	"hash"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"
)

// Secret signs the requests.
const Secret = "simulated-webhook-secret" //nolint:gosec // Opens nothing but the mock.

const path = "/pdu/rpc"

// Machine is one outlet and its record.
type Machine struct {
	On bool
	// PXE says that the network is the source of the next boot.
	PXE bool
	// Writes lists what was carried out, and Boots the device of every start.
	Writes, Boots []string
	// PowerOnly answers setBootDevice as a method that does not exist.
	PowerOnly bool
	// HoldUp is how long the machine keeps running once its outlet is off.
	HoldUp time.Duration
	// Instead answers the signed requests whose method it names. It may call carryOut.
	Instead map[string]func(w http.ResponseWriter, r *http.Request, carryOut func())

	cutAt time.Time
}

// Webhook is a running mock.
type Webhook struct {
	base string

	mu                      sync.Mutex
	machines                map[string]*Machine
	requests, badSignatures int
}

// Start serves machines that are off, until the test ends. The scheme is "rpc" or "rpc+http".
func Start(t testing.TB, scheme string, machines ...string) *Webhook {
	h := &Webhook{machines: map[string]*Machine{}}
	for _, name := range machines {
		h.machines[name] = &Machine{}
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST "+path, h.serve)
	server := httptest.NewUnstartedServer(mux)
	server.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	if scheme == "rpc" {
		server.StartTLS()
	} else {
		server.Start()
	}
	t.Cleanup(server.Close)
	h.base = scheme + "://" + server.Listener.Addr().String() + path
	return h
}

// Address returns the one to register for a machine.
func (h *Webhook) Address(machine string) string { return h.base + "/" + machine }

// Change edits a machine.
func (h *Webhook) Change(machine string, edit func(*Machine)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	edit(h.machines[machine])
}

// Machine returns a machine as it is now.
func (h *Webhook) Machine(name string) (machine Machine) {
	h.Change(name, func(m *Machine) {
		machine = *m
		machine.Writes, machine.Boots = slices.Clone(m.Writes), slices.Clone(m.Boots)
	})
	return machine
}

// Requests counts all requests, and those among them that were badly signed.
func (h *Webhook) Requests() (all, badlySigned int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.requests, h.badSignatures
}

type request struct {
	ID     int64  `json:"id"`
	Host   string `json:"host"`
	Method string `json:"method"`
	Params struct {
		State      string `json:"state"`
		Device     string `json:"device"`
		Persistent bool   `json:"persistent"`
	} `json:"params"`
}

func (h *Webhook) serve(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	signed := isSigned(r.Header, body)
	h.mu.Lock()
	if h.requests++; !signed {
		h.badSignatures++
	}
	h.mu.Unlock()
	var req request
	switch {
	case !signed:
		w.WriteHeader(http.StatusUnauthorized)
		return
	case r.Header.Get("Content-Type") != "application/json" || json.Unmarshal(body, &req) != nil || h.machines[req.Host] == nil:
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	reply := map[string]any{"id": req.ID, "host": req.Host}
	carryOut := func() { h.Change(req.Host, func(m *Machine) { m.answer(req, reply) }) }
	if instead := h.Machine(req.Host).Instead[req.Method]; instead != nil {
		instead(w, r, carryOut)
		return
	}
	carryOut()
	// This makes the reply chunked, as many web frameworks' are.
	_ = http.NewResponseController(w).Flush()
	_ = json.NewEncoder(w).Encode(reply)
}

// isSigned checks both signatures, each of the body followed by the timestamp.
func isSigned(header http.Header, body []byte) bool {
	timestamp := header.Get("X-Rufio-Timestamp")
	for bits, algorithm := range map[string]func() hash.Hash{"256": sha256.New, "512": sha512.New} {
		mac := hmac.New(algorithm, []byte(Secret))
		mac.Write(slices.Concat(body, []byte(timestamp)))
		if header.Get("X-Rufio-Signature-"+bits) != fmt.Sprintf("sha%s=%x", bits, mac.Sum(nil)) {
			return false
		}
	}
	sent, err := time.Parse(time.RFC3339, timestamp)
	return err == nil && time.Since(sent).Abs() < 5*time.Minute
}

func (m *Machine) answer(req request, reply map[string]any) {
	state, device := req.Params.State, req.Params.Device
	switch {
	case req.Method == "getPowerState":
		reply["result"] = map[bool]string{true: "on", false: "off"}[m.On]
	case req.Method == "setPowerState" && (state == "on" || state == "off"):
		if state == "off" {
			m.cutAt = time.Now()
		} else if !m.On && time.Since(m.cutAt) >= m.HoldUp {
			m.Boots, m.PXE = append(m.Boots, map[bool]string{true: "pxe", false: "disk"}[m.PXE]), false
		}
		m.On, m.Writes = state == "on", append(m.Writes, state)
	case req.Method == "setPowerState":
		reply["error"] = map[string]any{"code": 1, "message": "an outlet is on or off"}
	case req.Method != "setBootDevice" || m.PowerOnly:
		reply["error"] = map[string]any{"code": -32601, "message": "method not found"}
	case req.Params.Persistent || device != "pxe" && device != "disk":
		reply["error"] = map[string]any{"code": 2, "message": "no such boot device"}
	default:
		m.PXE, m.Writes = device == "pxe", append(m.Writes, device)
	}
}
