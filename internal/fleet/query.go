package fleet

import (
	"context"
	"errors"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// Phase is whether a server can be claimed.
type Phase string

// The phases.
const (
	PhaseAvailable   Phase = "available"
	PhaseReserved    Phase = "reserved"
	PhaseQuarantined Phase = "quarantined"
)

// PhaseOf returns a server's phase.
func PhaseOf(server *store.Server) Phase {
	switch {
	case server.Binding != nil:
		return PhaseReserved
	case server.Quarantine != nil:
		return PhaseQuarantined
	}
	return PhaseAvailable
}

// Servers lists, from the store alone and sorted by name, the servers that match. An empty phase matches all.
func (f *Fleet) Servers(ctx context.Context, selector store.Selector, phase Phase) ([]*store.Server, error) {
	wanted, err := newMatcher(selector)
	if err != nil {
		return nil, err
	}
	db, _, err := f.open(ctx, "")
	if err != nil {
		return nil, err
	}
	servers, err := db.Servers.List(ctx, store.Filter{Labels: selector.MatchLabels})
	return slices.DeleteFunc(servers, func(s *store.Server) bool {
		return phase != "" && PhaseOf(s) != phase || wanted.mismatch(s.Declared.Labels, s.Facts.Hardware) != nil
	}), err
}

// Subject is a machine, named either as a registered server or by its BMC.
type Subject struct {
	ServerName string
	BMC        Endpoint
}

// reach returns a subject's machine for reading, and the identity of the store that has it, if any.
func (f *Fleet) reach(ctx context.Context, subject Subject, storeID string) (*machine, string, error) {
	if subject.ServerName == "" {
		return f.machineAt(subject.BMC), "", nil
	}
	return f.reachServer(ctx, subject.ServerName, storeID)
}

func (f *Fleet) reachServer(ctx context.Context, name, storeID string) (*machine, string, error) {
	db, storeID, err := f.open(ctx, storeID)
	if err != nil {
		return nil, "", err
	}
	server, err := db.Servers.Get(ctx, name)
	if errors.Is(err, store.ErrNotFound) {
		err = problem.Errorf(problem.NoSuchServer, "no server %s is registered in %s. Check the name. If this configuration registers it, "+
			"use that baremetal_server's `name` attribute, so that Terraform waits for it.", name, db)
	}
	return &machine{fleet: f, db: db, server: server}, storeID, err
}

// Inventory reads a machine's hardware live.
func (f *Fleet) Inventory(ctx context.Context, subject Subject) (hardware.Inventory, error) {
	m, _, err := f.reach(ctx, subject, "")
	if err != nil {
		return hardware.Inventory{}, err
	}
	err = m.describe(ctx)
	return m.server.Facts.Hardware, err
}

// HealthReport is a machine's health in detail.
type HealthReport struct {
	Observed
	bmc.Report
}

// Health reads a machine's health live. A BMC that does not answer is an answer.
func (f *Fleet) Health(ctx context.Context, subject Subject) (HealthReport, error) {
	m, _, err := f.reach(ctx, subject, "")
	if err != nil {
		return HealthReport{}, err
	}
	defer m.close(ctx)
	var report bmc.Report
	err = m.ask(func(conn BMC) (err error) {
		if report, err = conn.Health(ctx); err != nil {
			return err
		}
		return m.recognise(report.Status.Identity)
	})
	if problem.IsUnreachable(err) || problem.Of(err) == problem.OtherMachine {
		return HealthReport{Observed: notSeen, Report: bmc.Report{Problems: []string{err.Error()}}}, nil
	}
	m.status = report.Status
	return HealthReport{Observed: m.live(), Report: report}, err
}
