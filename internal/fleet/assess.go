package fleet

import (
	"context"
	"errors"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// Assessment is what the rules would make of a machine that is not registered.
type Assessment struct {
	Facts   store.Facts
	Status  bmc.Status
	Methods bmc.Methods
	// Problems name the failing parts. HealthUnread is why they could not be read, if so.
	Problems     []string
	HealthUnread error
	// NeverMatch names the attributes of a selector that no value of theirs would match.
	NeverMatch []string
	// Objection is why a claim with default settings would pass it over now, as in "is running".
	Objection string
}

// leastDemands holds the smallest value of each of a selector's minimums.
var leastDemands = map[string]store.Selector{
	"min_cpu_cores": {MinCPUCores: 1}, "min_memory_gib": {MinMemoryGiB: 1}, "min_drives": {MinDrives: 1},
	"min_drive_gib": {MinDriveGiB: 1}, "min_gpus": {MinGPUs: 1},
}

// Assess reads a machine as registering would, with no store and no write. If it
// can be read but not used, the assessment comes back with the error.
func (f *Fleet) Assess(ctx context.Context, endpoint Endpoint) (*Assessment, error) {
	m := f.machineAt(endpoint)
	m.mayPin = true
	if err := m.describe(ctx); err != nil {
		return nil, err
	}
	defer m.close(ctx)
	a := &Assessment{Facts: m.server.Facts, Status: m.status}
	for name, selector := range leastDemands {
		if (matcher{Selector: selector}).mismatch(nil, a.Facts.Hardware) != nil {
			a.NeverMatch = append(a.NeverMatch, name)
		}
	}
	slices.Sort(a.NeverMatch)
	if why := (criteria{Settings: store.Settings{IfRunning: store.IfRunningSkip}}).objection(m); why != nil {
		a.Objection = why.one
	}
	err := m.ask(func(conn BMC) (err error) {
		a.Methods, err = askAs(conn, func(e bmc.Explainer) (bmc.Methods, error) { return e.Explain(ctx) })
		if err == nil {
			var report bmc.Report
			report, a.HealthUnread = conn.Health(ctx)
			a.Problems = report.Problems
		}
		return err
	})
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, err
	case a.Methods.Power[bmc.TurnOn] == "" || a.Methods.Power[bmc.CutPower] == "":
		return a, unusable(endpoint, "it offers no way to power the machine both on and off")
	case a.Status.Power == hardware.PowerUnknown:
		return a, unusable(endpoint, "it does not tell whether the machine is on")
	}
	return a, nil
}

func unusable(endpoint Endpoint, said string) error {
	return &bmc.Error{
		Fault: bmc.Unsupported, Address: endpoint.Address, Op: "use the machine", Message: said,
		Advice: "Check that the address names the host system, or update the BMC's firmware.",
	}
}

// Capture records a BMC's replies, redacted, with no store and no write.
func (f *Fleet) Capture(ctx context.Context, endpoint Endpoint) (capture bmc.Capture, err error) {
	m := f.machineAt(endpoint)
	m.mayPin = true
	defer m.close(ctx)
	err = m.ask(func(conn BMC) (err error) {
		capture, err = askAs(conn, func(c bmc.Capturer) (bmc.Capture, error) { return c.Capture(ctx) })
		return err
	})
	return capture, err
}

// askAs asks a connection in a role that only the tools need.
func askAs[Role, Answer any](conn BMC, ask func(Role) (Answer, error)) (none Answer, _ error) {
	role, ok := conn.(Role)
	if !ok {
		return none, errors.ErrUnsupported
	}
	return ask(role)
}
