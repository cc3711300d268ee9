package host

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/baseline"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/bios"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/phrase"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func init() {
	steps[lifecycle.ApplySettings] = step{run: (*runner).applySettings}
	steps[lifecycle.VerifySettings] = step{run: (*runner).verifySettings}
	steps[lifecycle.WithdrawSettings] = step{run: (*runner).withdrawUnwanted}
}

// maxRounds is how many boots a baseline may take. One applies most, and new firmware or a setting that unlocks another each add one.
const maxRounds = 4

// applySettings writes the differences while the server is off. It boots into the firmware's set-up to apply them,
// unless they are the last and the boot from disk that follows can do that.
func (r *runner) applySettings(ctx context.Context) error {
	for {
		if err := r.stageSettings(ctx); err != nil || r.differences.need() != lifecycle.NeedsRestart {
			return err
		}
		if r.work.Runs(lifecycle.VerifySettings) && len(r.differences.changes.Later) == 0 {
			return nil
		}
		done, err := r.applyInSetup(ctx)
		if done || err != nil {
			return err
		}
	}
}

// verifySettings follows the boot from disk, and restarts the server again if that has revealed more to do.
func (r *runner) verifySettings(ctx context.Context) error {
	for r.differences.need() != lifecycle.NeedsNothing {
		if done, err := r.endRound(ctx); done || err != nil {
			return err
		}
		if err := r.powerOffNow(ctx); err != nil {
			return err
		}
		if err := r.stageSettings(ctx); err != nil {
			return err
		}
		if err := r.startFromDisk(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *runner) startFromDisk(ctx context.Context) error {
	start := &runner{Host: r.Host, goal: r.goal}
	return start.run(ctx, lifecycle.StartTasks())
}

// stageSettings makes the differences pending. The record has them from before they are written.
func (r *runner) stageSettings(ctx context.Context) (err error) {
	if r.differences, err = r.readDifferences(ctx); err != nil {
		return err
	}
	d, secureBoot := r.differences, r.wanted().SecureBoot
	if !d.secureBoot {
		secureBoot = nil
	}
	var values map[string]string
	if len(d.changes.Now) > 0 {
		values = maps.Clone(d.attributes)
		maps.DeleteFunc(values, func(name string, _ string) bool { _, due := d.changes.Now[name]; return !due })
	}
	if values == nil && secureBoot == nil {
		return nil
	}
	r.intend(editPreparation(func(p *store.Preparation) {
		p.BIOS, p.SecureBoot, p.Job = values, secureBoot, ""
		p.SwitchedSecureBoot = d.setsSecureBoot || p.SwitchedSecureBoot && secureBoot != nil
	}))
	var job bmc.Task
	if values != nil {
		r.env.Logf(ctx, "%s: setting %s", r.Name(), phrase.All(slices.Sorted(maps.Keys(values))))
		if err := r.callBMC(ctx, func(conn BMC) (err error) { job, err = conn.SetBIOS(ctx, d.changes.Now); return err }); err != nil {
			return err
		}
	}
	if d.setsSecureBoot {
		if err := r.callBMC(ctx, func(conn BMC) error { _, err := conn.SetSecureBoot(ctx, *secureBoot); return err }); err != nil {
			return err
		}
	}
	if err := r.recordIntent(ctx); err != nil || job.ID == "" {
		return err
	}
	return r.UpdateRecord(ctx, editPreparation(func(p *store.Preparation) { p.Job = job.ID }))
}

// endRound waits for a boot to apply what was staged, and reports whether the server now has its baseline.
func (r *runner) endRound(ctx context.Context) (done bool, err error) {
	before := r.differences
	if err := r.awaitFirmware(ctx); err != nil {
		return false, err
	}
	if r.differences, err = r.readDifferences(ctx); err != nil || r.differences.need() == lifecycle.NeedsNothing {
		return err == nil, err
	}
	var ignored, left []string
	for _, name := range bios.Differing(r.differences.attributes, r.differences.current.Current) {
		if _, written := before.changes.Now[name]; written {
			ignored = append(ignored, name)
		}
		left = append(left, name)
	}
	if r.differences.secureBoot {
		ignored, left = append(ignored, baseline.SecureBootItem), append(left, baseline.SecureBootItem)
	}
	// New firmware may reset the settings that came with its first boot.
	if r.rounds++; r.rounds < maxRounds && (before.staged || ignored == nil) {
		return false, nil
	}
	if ignored == nil {
		ignored = left
	}
	why := "The BMC gave no reason. Another setting may override them, or a BIOS password may be set."
	if r.settingsFailure != "" {
		why = "The BMC says: " + r.settingsFailure
	}
	return false, r.named(problem.Errorf(problem.SettingsIgnored, "it was restarted, and these settings still differ: %s. %s", phrase.All(ignored), why))
}

// withdrawUnwanted takes back an earlier attempt's pending values, unless all are still wanted.
func (r *runner) withdrawUnwanted(ctx context.Context) error {
	p := r.server.Binding.Preparation
	if p == nil {
		return nil
	}
	stillWanted := r.work.Runs(lifecycle.ApplySettings) && (p.SecureBoot == nil || r.differences.secureBoot && *r.wanted().SecureBoot == *p.SecureBoot)
	for name, value := range p.BIOS {
		stillWanted = stillWanted && r.differences.attributes[name] == value
	}
	// A job takes no further values.
	if stillWanted && len(p.BIOS) == len(r.differences.changes.Now) {
		return nil
	}
	return r.withdrawSettings(ctx)
}

func (r *runner) withdrawSettings(ctx context.Context) error {
	p := r.server.Binding.Preparation
	if p == nil || p.BIOS == nil && p.SecureBoot == nil {
		return nil
	}
	var errs []error
	if p.BIOS != nil {
		state, err := r.readBIOS(ctx)
		if ours := bios.Pending(state.Pending, p.BIOS); len(ours) > 0 {
			err = r.callBMC(ctx, func(conn BMC) error { return conn.WithdrawBIOS(ctx, ours) })
		}
		errs = append(errs, err)
	}
	if want := p.SecureBoot; want != nil && p.SwitchedSecureBoot {
		state, err := r.readSecureBoot(ctx)
		if err == nil && state.Enabled == *want && state.Active != nil && *state.Active != *want {
			err = r.callBMC(ctx, func(conn BMC) error { _, err := conn.SetSecureBoot(ctx, !*want); return err })
		}
		errs = append(errs, err)
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return r.forgetPending(ctx)
}

func (r *runner) forgetPending(ctx context.Context) error {
	return r.UpdateRecord(ctx, editPreparation(func(p *store.Preparation) { p.BIOS, p.SecureBoot, p.SwitchedSecureBoot, p.Job = nil, nil, false, "" }))
}
