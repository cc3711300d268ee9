package inventory

import (
	"context"
	"errors"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/host"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/scheduler"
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
	// Storage is what a wipe would go by. StorageUnread is why it could not be read, if so.
	Storage       hardware.Storage
	StorageUnread error
	Settings      SettingsSupport
	// NeverMatch names the attributes of a selector that no value of theirs would match.
	NeverMatch []string
	// RejectReason is why a claim with default settings would reject it now, as in "is running".
	RejectReason string
}

// smallestMinimums holds the smallest value of each of a selector's minimums.
var smallestMinimums = map[string]store.Selector{
	"min_cpu_cores": {MinCPUCores: 1}, "min_memory_gib": {MinMemoryGiB: 1}, "min_drives": {MinDrives: 1},
	"min_drive_gib": {MinDriveGiB: 1}, "min_gpus": {MinGPUs: 1},
}

// Assess reads a machine as registering would, with no store and no write. If it
// can be read but not used, the assessment comes back with the error.
func Assess(ctx context.Context, env *host.Env, endpoint host.Endpoint) (*Assessment, error) {
	h := env.HostAt(endpoint).AllowNewPin()
	if err := h.Describe(ctx); err != nil {
		return nil, err
	}
	defer h.Close(ctx)
	a := &Assessment{Facts: h.Server().Facts, Status: h.Status()}
	for name, selector := range smallestMinimums {
		if (scheduler.Matcher{Selector: selector}).Mismatch(nil, a.Facts.Hardware) != nil {
			a.NeverMatch = append(a.NeverMatch, name)
		}
	}
	slices.Sort(a.NeverMatch)
	if why := (scheduler.Criteria{Settings: store.Settings{IfRunning: store.IfRunningSkip}}).RejectObserved(h.Observed(), nil); why != nil {
		a.RejectReason = why.One
	}
	err := h.WithBMC(func(conn host.BMC) (err error) {
		a.Methods, err = callAs(conn, func(e bmc.Explainer) (bmc.Methods, error) { return e.Explain(ctx) })
		if err == nil {
			var report bmc.Report
			report, a.HealthUnread = conn.Health(ctx)
			a.Problems = report.Problems
			a.Storage, a.StorageUnread = callAs(conn, func(e bmc.Eraser) (hardware.Storage, error) { return e.Storage(ctx) })
			a.Settings = assessSettings(ctx, conn)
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
		return a, unusable(endpoint, "it does not report whether the machine is on")
	}
	return a, nil
}

func unusable(endpoint host.Endpoint, message string) error {
	return &bmc.Error{
		Fault: bmc.Unsupported, Address: endpoint.Address, Op: "use the machine", Message: message,
		Advice: "Check that the address names the host system, or update the BMC's firmware.",
	}
}

// Capture records a BMC's replies, redacted, with no store and no write.
func Capture(ctx context.Context, env *host.Env, endpoint host.Endpoint) (capture bmc.Capture, err error) {
	h := env.HostAt(endpoint).AllowNewPin()
	defer h.Close(ctx)
	err = h.WithBMC(func(conn host.BMC) (err error) {
		capture, err = callAs(conn, func(c bmc.Capturer) (bmc.Capture, error) { return c.Capture(ctx) })
		return err
	})
	return capture, err
}

// callAs calls a connection in a role that only the tools need.
func callAs[Role, Answer any](conn host.BMC, call func(Role) (Answer, error)) (none Answer, _ error) {
	role, ok := conn.(Role)
	if !ok {
		return none, errors.ErrUnsupported
	}
	return call(role)
}
