package host

import (
	"context"
	"errors"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// Describe reads a machine from scratch into the Facts of its record. It writes nothing to the store.
func (h *Host) Describe(ctx context.Context) error {
	defer h.Close(ctx)
	return h.WithBMC(func(conn BMC) error {
		found, err := conn.Describe(ctx)
		h.status, h.polledAt = found.Status, time.Now()
		h.server.Facts = store.Facts{
			Identity: found.Status.Identity, Profile: found.Profile, Summary: found.Status.Summary,
			Hardware: found.Hardware, BootDevices: found.BootDevices, TakesHTTPImage: found.TakesHTTPImage, SeedSlot: found.SeedSlot,
			SecureErase: found.SecureErase,
		}
		h.setLastSeen(h.server)
		return err
	})
}

// HealthReport is a machine's health in detail.
type HealthReport struct {
	lifecycle.Observed
	bmc.Report
}

// Healthy reports whether the BMC says that all is well.
func (r HealthReport) Healthy() bool { return r.Health == hardware.HealthOK && len(r.Problems) == 0 }

// Unhealthy reports whether anything is known to be wrong. A machine whose BMC answers, and tells no health, is neither.
func (r HealthReport) Unhealthy() bool {
	return !r.Reachable || len(r.Problems) > 0 || r.Health == hardware.HealthWarning || r.Health == hardware.HealthCritical
}

// Health reads a machine's health. A BMC that does not answer is an answer.
func (h *Host) Health(ctx context.Context) (HealthReport, error) {
	defer h.Close(ctx)
	var report bmc.Report
	err := h.WithBMC(func(conn BMC) (err error) {
		if report, err = conn.Health(ctx); err != nil {
			return err
		}
		return h.checkIdentity(report.Status.Identity)
	})
	if problem.IsUnreachable(err) || problem.Of(err) == problem.OtherMachine {
		return HealthReport{Observed: lifecycle.Unobserved, Report: bmc.Report{Problems: []string{err.Error()}}}, nil
	}
	h.status = report.Status
	return HealthReport{Observed: h.Observed(), Report: report}, err
}

// Screenshot takes a picture of the console, unless another machine answers.
func (h *Host) Screenshot(ctx context.Context) (shot bmc.Screenshot, err error) {
	defer h.Close(ctx)
	var manufacturer string
	if known := h.server.Facts.Hardware.Manufacturer; known != nil {
		manufacturer = *known
	}
	err = h.WithBMC(func(conn BMC) (err error) {
		screenshotter, ok := conn.(interface {
			Screenshot(context.Context, string) (bmc.Screenshot, error)
		})
		if !ok {
			return errors.ErrUnsupported
		}
		shot, err = screenshotter.Screenshot(ctx, manufacturer)
		return err
	})
	return shot, err
}
