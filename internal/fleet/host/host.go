// Package host does the work on one server. A Host is its record, its BMC, and the right to write to them.
//
// One runner (runner.go) carries out the steps that package lifecycle finds due, and each step has a file. The runner
// first works out what became of an earlier attempt. It records a step just before that step's first BMC write, in the
// same store write that proves the lease, so the record is never behind the machine.
package host

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/phrase"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// closeTimeout bounds logging out, which is done even after an interruption: BMCs have only a few sessions.
const closeTimeout = 10 * time.Second

// Host is one server, for one goroutine at a time.
type Host struct {
	env    *Env
	server *store.Server
	writer Writer
	// mayPin lets trust on first use accept a certificate that no record names.
	mayPin bool
	// lastUse closes the connections with the session.
	lastUse bool

	// seenBooting is the binding as the last refresh found it, if its boot had started by then.
	seenBooting *store.Binding

	// wipePlan is nil until the drives have been read for a release.
	wipePlan *wipePlan

	drift map[string]string

	conn BMC
	// intent is written to the record before the next BMC write.
	intent func(*store.Server) error
	// progress is nil unless steps are running.
	progress *progress
	observation
	retryState
}

// Writer is who writes to a Host, and within what limits.
type Writer struct {
	// DB is nil for a machine that is known only by its address.
	DB *store.DB
	// Authorize fails unless the record, as just read, allows this writer.
	Authorize func(context.Context, *store.Server) error
	Waits     store.PowerWaits
	Pacer     *Pacer
	// Boot is nil for a writer that boots no server.
	Boot *BootSource
	// Baseline is nil for a writer that changes no firmware or settings.
	Baseline *BaselineSource
	// BesideClaim means that the writer is not the claim. Neither finishes a boot that the other waits for.
	BesideClaim bool
	// InMaintenanceToo lets it write to a server that is in maintenance.
	InMaintenanceToo bool
	Warnings         *problem.Warnings
}

// Endpoint is a BMC that is reached without the store.
type Endpoint struct {
	Address     string
	Credentials string
	Options     hardware.Options
	// Login is the kind of login that worked there before, if that is known.
	Login string
}

// Host returns a registered server, to be read.
func (e *Env) Host(server *store.Server) *Host { return &Host{env: e, server: server} }

// HostAt returns a machine that has no record.
func (e *Env) HostAt(endpoint Endpoint) *Host {
	return e.Host(&store.Server{
		Declared: store.Declared{Address: endpoint.Address, Credentials: endpoint.Credentials, Options: endpoint.Options},
		Facts:    store.Facts{Profile: hardware.Profile{Login: endpoint.Login}},
	})
}

// For returns the host, ready to be written to by this writer.
func (h *Host) For(writer Writer) *Host {
	h.writer = writer
	return h
}

// Server returns the record as it was last read or written.
func (h *Host) Server() *store.Server { return h.server }

// Name returns the server's name, or the address of a machine that has none.
func (h *Host) Name() string { return cmp.Or(h.server.Name, h.server.Declared.Address) }

// Login returns the kind of login that is in use, or "".
func (h *Host) Login() string {
	if conn, ok := h.conn.(interface{ Login() string }); ok {
		return conn.Login()
	}
	return ""
}

// WithBMC makes one call to the BMC, and names the server in its error.
func (h *Host) WithBMC(call func(BMC) error) error {
	if h.conn == nil {
		if err := h.dial(); err != nil {
			return h.named(err)
		}
	}
	err := call(h.conn)
	if bmc.FaultOf(err) == bmc.LoginRefused && h.server.Name != "" {
		// The record chose the set, so a workspace that only claims has no other way to tell which.
		err = fmt.Errorf("with the credential set %q, %w", h.server.Declared.Credentials, err)
	}
	return h.named(err)
}

func (h *Host) dial() error {
	address, err := bmc.ParseAddress(h.server.Declared.Address)
	if err != nil {
		return err
	}
	credentials, err := h.env.credentials(h.server.Declared.Credentials)
	if err != nil {
		return err
	}
	if err := h.requirePin(address, credentials); err != nil {
		return err
	}
	_, reached := h.env.reachedInPlan.Load(h.server.Name)
	h.conn = h.env.Dial(bmc.Target{
		Address: address, Credentials: credentials, Profile: h.server.Facts.Profile, Options: h.server.Declared.Options,
		LoginWorkedInPlan: reached, LastUse: h.lastUse, BeforeWrite: h.beforeWrite, CheckIdentity: h.checkIdentity,
	})
	return nil
}

func (h *Host) named(err error) error {
	if err == nil || h.server.Name == "" {
		return err
	}
	return fmt.Errorf("server %s: %w", h.server.Name, err)
}

// KeepNoConnection is for one poll of each of many BMCs, whose idle connections would use up the process's open files.
func (h *Host) KeepNoConnection() { h.lastUse = true }

// Close ends any session. The Host can still be used, and then logs in again.
func (h *Host) Close(ctx context.Context) {
	if h.conn == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
	defer cancel()
	if err := h.conn.Close(ctx); err != nil {
		h.env.Logf(ctx, "%v", h.named(err))
	}
	h.conn = nil
}

// checkIdentity refuses to believe another machine. One with no record is held to what it first reported.
func (h *Host) checkIdentity(found hardware.Identity) error {
	known := h.server.Facts.Identity
	switch {
	case h.server.Name == "" && h.status.Identity.Contradicts(found):
		return problem.Errorf(problem.OtherMachine, "%s answered as %s, and now answers as %s, so nothing more was sent to it. Check the address.",
			h.server.Declared.Address, phrase.Identity(h.status.Identity), phrase.Identity(found))
	case known.Contradicts(found):
		return problem.Errorf(problem.OtherMachine, "%s answers as %s, but was registered as %s. Every power action is refused. "+
			"Correct the address or, if the hardware was replaced, change the server's `revision`.",
			h.server.Declared.Address, phrase.Identity(found), phrase.Identity(known))
	}
	return nil
}
