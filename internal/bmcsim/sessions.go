package bmcsim

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

const (
	sessionServicePath = rootPath + "/SessionService"
	usualSessionsPath  = sessionServicePath + "/Sessions"
	rootSessionsPath   = rootPath + "/Sessions"
)

type session struct {
	path, token string
	requests    int
}

// OpenSessions returns how many sessions nobody has logged out of.
func (b *BMC) OpenSessions() int {
	b.mu.Lock()
	defer b.unlock()
	return len(b.sessions)
}

func isSessionPath(path string) bool {
	return strings.HasPrefix(path, usualSessionsPath) || strings.HasPrefix(path, rootSessionsPath)
}

func (b *BMC) sessionsPath() string {
	if b.faults.SessionsAtRoot || target(b.stored(rootPath), "Links", "Sessions") == rootSessionsPath {
		return rootSessionsPath
	}
	return usualSessionsPath
}

func (b *BMC) checkAccount(username, password string) bool {
	if username == b.fleet.opts.Username && password == b.password {
		return true
	}
	b.record.failedLogins++
	return false
}

func (b *BMC) authenticate(r *request) bool {
	if token := r.Header.Get("X-Auth-Token"); token != "" {
		i := slices.IndexFunc(b.sessions, func(s *session) bool { return s.token == token })
		if i < 0 {
			return false
		}
		b.sessions[i].requests++
		if limit := b.faults.SessionRequests; limit > 0 && b.sessions[i].requests > limit {
			b.sessions = slices.Delete(b.sessions, i, i+1)
			return false
		}
		return true
	}
	username, password, sent := r.BasicAuth()
	return sent && b.checkAccount(username, password) && !b.faults.RefusesBasicAuth
}

func (b *BMC) unauthorized() *reply {
	answer := errorReply(http.StatusUnauthorized, "NoValidSession", "The request has no valid credentials or session.")
	if !b.faults.RefusesBasicAuth {
		answer.set("WWW-Authenticate", `Basic realm="Redfish"`)
	}
	return answer
}

// applyLoginFaults answers for the faults that stop a request whose credentials are good.
func (b *BMC) applyLoginFaults(r *request) *reply {
	if b.faults.PasswordExpired && !isSessionPath(r.path) {
		return errorReply(http.StatusForbidden, "PasswordChangeRequired", "The password of this account must be changed before access is granted.")
	}
	if !b.faults.Occasional401 {
		return nil
	}
	if b.goodLogins++; b.goodLogins%10 != 0 {
		return nil
	}
	answer := b.unauthorized()
	if b.goodLogins%20 == 0 {
		answer.header.Del("WWW-Authenticate")
	}
	return answer
}

func (b *BMC) logIn(r *request) *reply {
	if refusal := r.checkJSON(); refusal != nil {
		return refusal
	}
	if !b.checkAccount(text(r.json, "UserName"), text(r.json, "Password")) {
		return b.unauthorized()
	}
	if answer := b.applyLoginFaults(r); answer != nil {
		return answer
	}
	if limit := b.faults.MaxSessions; limit > 0 && len(b.sessions) >= limit {
		return errorReply(http.StatusServiceUnavailable, "SessionLimitExceeded", "Too many sessions are open.")
	}
	s := &session{path: fmt.Sprintf("%s/%d", b.sessionsPath(), b.nextID()), token: rand.Text()}
	b.sessions = append(b.sessions, s)
	b.record.logins++
	answer := (&reply{status: http.StatusCreated, body: b.sessionView(s.path)}).set("X-Auth-Token", s.token)
	switch {
	case b.faults.NoSessionLocation:
		return answer
	case b.faults.AbsoluteSessionLocation:
		return answer.set("Location", b.URL()+s.path)
	}
	return answer.set("Location", s.path)
}

func (b *BMC) logOut(r *request) *reply {
	if b.sessionView(r.path) == nil {
		return notFound(r.path)
	}
	if r.Method != http.MethodDelete || r.path == b.sessionsPath() {
		return notAllowed(r, http.MethodGet)
	}
	b.sessions = slices.DeleteFunc(b.sessions, func(s *session) bool { return s.path == r.path })
	return &reply{status: http.StatusNoContent}
}

func (b *BMC) sessionView(path string) object {
	var open []string
	for _, s := range b.sessions {
		open = append(open, s.path)
	}
	switch {
	case path == b.sessionsPath():
		return collection(path, "Session", open...)
	case slices.Contains(open, path):
		return resource(path, "Session.v1_5_0", object{"UserName": b.fleet.opts.Username})
	}
	return nil
}
