// Package amttest is a small Intel AMT on loopback that records what reaches it.
// It shares no code with the driver that it is there to check.
package amttest

import (
	"crypto/md5" //nolint:gosec // AMT takes no other digest.
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// The account.
const (
	Username = "admin"
	Password = "simulated-amt-password" //nolint:gosec // Opens nothing but the mock.
)

// Power states, as CIM numbers them.
const (
	On          = 2
	Asleep      = 4
	Hibernating = 7
	Off         = 8
)

// State is a machine and its record.
type State struct {
	Power int
	// PXE says that the network is the source of the next boot.
	PXE bool
	// Settings holds the properties of AMT_BootSettingData.
	Settings map[string]string
	// Writes lists what was carried out, and Boots the device of every start.
	Writes, Boots          []string
	Requests, FailedLogins int
	// Realm is the digest realm, which differs between machines.
	Realm string
	// Nonce is the only one accepted.
	Nonce int
	// Instead answers the requests, once logged in, whose action it names. It may call carryOut.
	Instead map[string]func(w http.ResponseWriter, r *http.Request, carryOut func())

	singleUse bool
}

// Machine is a running mock.
type Machine struct {
	// Address is the one to register.
	Address string

	mu    sync.Mutex
	state State
}

// Start starts a machine that is off, until the test ends. The scheme is "amt" or "amt+https".
func Start(t testing.TB, scheme string) *Machine {
	m := &Machine{state: State{Power: Off, Settings: defaultSettings(), Realm: "Digest:A3829B3827DE4D33D4449B366831FD01"}}
	server := httptest.NewUnstartedServer(http.HandlerFunc(m.serve))
	server.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	if scheme == "amt" {
		server.Start()
	} else {
		server.StartTLS()
	}
	t.Cleanup(server.Close)
	m.Address = scheme + "://" + server.Listener.Addr().String()
	return m
}

// Change edits the machine.
func (m *Machine) Change(edit func(*State)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	edit(&m.state)
}

// State returns the machine as it is now.
func (m *Machine) State() (state State) {
	m.Change(func(s *State) {
		state = *s
		state.Writes, state.Boots = slices.Clone(s.Writes), slices.Clone(s.Boots)
	})
	return state
}

func (m *Machine) serve(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var admitted bool
	m.Change(func(s *State) { admitted = s.admit(w, r) })
	if !admitted {
		return
	}
	req, status, answer := parse(body), http.StatusBadRequest, ""
	carryOut := func() { m.Change(func(s *State) { status, answer = s.answer(req) }) }
	if instead := m.State().Instead[req.verb()]; instead != nil {
		instead(w, r, carryOut)
		return
	}
	carryOut()
	w.Header().Set("Content-Type", "application/soap+xml; charset=UTF-8")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, Envelope(req.Action+"Response", answer)) //nolint:gosec // It is no web page.
}

var loginField = regexp.MustCompile(`(\w+)="?([^",]*)`)

func (s *State) admit(w http.ResponseWriter, r *http.Request) bool {
	s.Requests++
	given := map[string]string{}
	for _, match := range loginField.FindAllStringSubmatch(r.Header.Get("Authorization"), -1) {
		given[match[1]] = match[2]
	}
	hash := func(parts ...string) string { return fmt.Sprintf("%x", md5.Sum([]byte(strings.Join(parts, ":")))) } //nolint:gosec // As above.
	nonce := "n" + strconv.Itoa(s.Nonce)
	want := hash(hash(Username, s.Realm, Password), nonce, given["nc"], given["cnonce"], "auth", hash(r.Method, "/wsman"))
	if r.URL.Path == "/wsman" && given["username"] == Username && given["response"] == want {
		return true
	}
	if given["nonce"] == nonce {
		s.FailedLogins++
	}
	w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Digest realm=%q, nonce=%q,stale="false",qop="auth"`, s.Realm, nonce))
	w.WriteHeader(http.StatusUnauthorized)
	return false
}
