package fleet

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// machine is one server in one goroutine's hands: its record, its BMC and the right to write to them.
type machine struct {
	fleet *Fleet
	// db is nil for a machine that is known only by its address.
	db     *store.DB
	server *store.Server
	// may fails unless the record, as just read, allows this writer. Without it nothing may be written.
	may   func(context.Context, *store.Server) error
	waits store.PowerWaits
	pacer *pacer
	// checksReady means that a boot is not over until a ready check has passed.
	checksReady bool
	warnings    *problem.Warnings
	// mayPin lets trust on first use accept a certificate that no record names.
	mayPin bool

	conn BMC
	// status is the latest read, and unseen is why the latest read failed, if it did.
	status bmc.Status
	seenAt time.Time
	unseen error
}

// Endpoint is a BMC that is reached without the store.
type Endpoint struct {
	Address     string
	Credentials string
	// Login is the kind of login that worked there before, if that is known.
	Login string
}

// readOnly returns a registered server's machine, to be looked at.
func (f *Fleet) readOnly(server *store.Server) *machine { return &machine{fleet: f, server: server} }

func (f *Fleet) machineAt(endpoint Endpoint) *machine {
	return &machine{fleet: f, server: &store.Server{
		Declared: store.Declared{Address: endpoint.Address, Credentials: endpoint.Credentials},
		Facts:    store.Facts{Profile: hardware.Profile{Login: endpoint.Login}},
	}}
}

// ask makes one call to the BMC, and names the server in its error.
func (m *machine) ask(call func(BMC) error) error {
	if m.conn == nil {
		address, err := bmc.ParseAddress(m.server.Declared.Address)
		if err != nil {
			return m.named(err)
		}
		credentials, err := m.fleet.credentials(m.server.Declared.Credentials)
		if err != nil {
			return m.named(err)
		}
		if err := m.requirePin(address, credentials); err != nil {
			return m.named(err)
		}
		m.conn = m.fleet.opts.Dial(bmc.Target{Address: address, Credentials: credentials, Profile: m.server.Facts.Profile, BeforeWrite: m.guard})
	}
	err := call(m.conn)
	if bmc.FaultOf(err) == bmc.LoginRefused && m.server.Name != "" {
		// The record chose the set, so a workspace that only claims has no other way to tell which.
		err = fmt.Errorf("with the credential set %q, %w", m.server.Declared.Credentials, err)
	}
	return m.named(err)
}

func (m *machine) named(err error) error {
	if err == nil || m.server.Name == "" {
		return err
	}
	return fmt.Errorf("server %s: %w", m.server.Name, err)
}

// close ends any session, even after an interruption: BMCs have only a few.
func (m *machine) close(ctx context.Context) {
	if m.conn == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	if err := m.conn.Close(ctx); err != nil {
		m.fleet.logf(ctx, "%v", m.named(err))
	}
	m.conn = nil
}

// read takes a live look, and refuses to believe another machine.
func (m *machine) read(ctx context.Context) error {
	m.unseen = m.ask(func(conn BMC) error {
		status, err := conn.Status(ctx)
		if err == nil {
			err = m.recognise(status.Identity)
		}
		if err == nil {
			m.status, m.seenAt = status, time.Now()
		}
		return err
	})
	return m.unseen
}

func (m *machine) recognise(found hardware.Identity) error {
	known := m.server.Facts.Identity
	if !known.Contradicts(found) {
		return nil
	}
	return problem.Errorf(problem.OtherMachine, "%s answers as %s, but was registered as %s. Every power action is refused. "+
		"Correct the address or, if the hardware was replaced, change the server's `revision`.",
		m.server.Declared.Address, describeIdentity(found), describeIdentity(known))
}

// guard runs before every BMC write.
func (m *machine) guard(ctx context.Context) error {
	if m.db == nil {
		return nil
	}
	server, err := m.db.Servers.Get(ctx, m.server.Name)
	if err != nil {
		return m.vanished(err)
	}
	return m.may(ctx, server)
}

// note edits the server's record, if this writer still may. An edit may run twice, so it must be safe to repeat.
func (m *machine) note(ctx context.Context, edit func(*store.Server)) error {
	if m.db == nil {
		edit(m.server)
		return nil
	}
	server, err := m.db.Servers.Change(ctx, m.server.Name, func(server *store.Server) error {
		if err := m.may(ctx, server); err != nil {
			return err
		}
		m.remember(server)
		edit(server)
		return nil
	})
	if err != nil {
		return m.named(m.vanished(err))
	}
	m.server = server
	return nil
}

// remember writes down the latest look, for later claims to order their candidates by.
func (m *machine) remember(server *store.Server) {
	switch {
	case problem.IsMachineFault(m.unseen):
		server.LastSeen = store.LastSeen{Power: hardware.PowerUnknown, Health: hardware.HealthUnknown}
	case m.status.Power != "":
		server.LastSeen = store.LastSeen{Power: m.status.Power, Health: m.status.Health}
	}
}

func (m *machine) vanished(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return problem.Errorf(problem.NotHolder, "it is no longer registered.")
	}
	return err
}

func (m *machine) off() bool { return m.status.Power == hardware.PowerOff }
