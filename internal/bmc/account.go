package bmc

import (
	"context"
	"sync"
)

// BMCs commonly lock an account at the third failed login.
const maxFailedLogins = 2

// Account is what a Dialer knows of one user name and password at one BMC. Until a login
// has worked, drivers try theirs one at a time, so that a wrong password cannot lock it.
type Account struct {
	loginLock semaphore

	mu      sync.Mutex
	state   AccountState
	outages int
	outage  error
}

// AccountState is an Account at one moment.
type AccountState struct {
	// Login is the driver's name for the kind of login to use, if that is known.
	Login string
	// Working says that the latest login worked, and HasWorked that any did.
	Working, HasWorked bool
	// Blocked says that no more logins may be tried. Refusal is what the BMC said to the last.
	Blocked bool
	Refusal string

	// failures counts the refusals since the latest login that worked, and refusals counts all.
	failures, refusals int
}

func newAccount() *Account { return &Account{loginLock: make(semaphore, 1)} }

// State returns what is known now.
func (a *Account) State() AccountState {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.state
}

// BeginLogin waits until no other login is being tried. If the BMC gave no answer to the one
// ahead, it returns that one's error: a dead BMC costs one timeout, however long the queue.
func (a *Account) BeginLogin(ctx context.Context) error {
	before, _ := a.lastOutage()
	if err := a.loginLock.acquire(ctx); err != nil {
		return err
	}
	if now, outage := a.lastOutage(); now != before {
		a.loginLock.release()
		return outage
	}
	return nil
}

// EndLogin lets the next login go. The outage is nil unless the BMC gave no answer.
func (a *Account) EndLogin(outage error) {
	if outage != nil {
		a.mu.Lock()
		a.outages++
		a.outage = outage
		a.mu.Unlock()
	}
	a.loginLock.release()
}

func (a *Account) lastOutage() (int, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.outages, a.outage
}

// RecordSuccess records a login that the BMC accepted.
func (a *Account) RecordSuccess(login string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.state.Login, a.state.Working, a.state.HasWorked = login, true, true
	a.state.failures = 0
}

// RecordFailure records a login that the BMC refused. Next is the kind of login that is
// still worth a try, or empty if none is.
func (a *Account) RecordFailure(message, next string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.recordFailure(message, next)
}

// RecordFailureSince is RecordFailure for a request that was sent in the given state. Requests that were
// in flight together count once: a BMC under load may refuse several, and that says no more than one does.
func (a *Account) RecordFailureSince(sent AccountState, message, next string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.state.refusals == sent.refusals {
		a.recordFailure(message, next)
	}
}

func (a *Account) recordFailure(message, next string) {
	a.state.failures++
	a.state.refusals++
	a.state.Login, a.state.Working, a.state.Refusal = next, false, message
	if next == "" || a.state.failures >= maxFailedLogins {
		a.state.Blocked = true
	}
}
