package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/diskimage"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/baseline"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/bios"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/firmware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/phrase"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/preflight"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// BaselineSource is the firmware and settings that all servers of one operation are given.
type BaselineSource struct {
	settings store.Settings
	trials   trials
}

// NewBaselineSource opens no image yet: only those that a server needs are read.
func NewBaselineSource(settings store.Settings) *BaselineSource {
	return &BaselineSource{settings: settings}
}

func (b *BaselineSource) timeout() time.Duration {
	return cmp.Or(b.settings.PrepareTimeout, lifecycle.DefaultPrepareTimeout)
}

func (h *Host) wanted() baseline.Wanted {
	return baseline.For(h.writer.Baseline.settings, h.server.Facts.Hardware)
}

// differences is how a server differs from its baseline, as just read.
type differences struct {
	// updates are still to be flashed, and staged means that some image waits for a boot.
	updates []dueUpdate
	staged  bool

	// attributes are the wanted ones. On some BMCs, secure boot is among them.
	attributes map[string]string
	current    bmc.BIOS
	changes    bios.Changes
	// secureBoot means that it is not as wanted, and setsSecureBoot that it has a write of its own.
	secureBoot, setsSecureBoot bool
}

type dueUpdate struct {
	store.FirmwareUpdate
	image *diskimage.File
	push  bool
}

func isBMC(component string) bool { return strings.EqualFold(component, firmware.BMC) }

func (d differences) need() lifecycle.Need {
	switch {
	case d.staged, d.secureBoot, len(d.changes.Now)+len(d.changes.Later) > 0, slices.ContainsFunc(d.updates, func(u dueUpdate) bool { return !isBMC(u.Component) }):
		return lifecycle.NeedsRestart
	case len(d.updates) > 0:
		return lifecycle.NeedsBMCUpdate
	}
	return lifecycle.NeedsNothing
}

// CheckBaseline finds what would stop a member's planned changes, and reports whether it needs any. It writes nothing to the BMC.
func (h *Host) CheckBaseline(ctx context.Context, goal lifecycle.Goal, planned lifecycle.Work) (needed bool, err error) {
	if planned.Need == lifecycle.NeedsNothing && (!planned.Boots() || h.wanted().Empty()) {
		return false, nil
	}
	defer h.trackProgress(ctx)()
	r := &runner{Host: h, goal: goal.Within(planned)}
	if _, err = r.Resume(ctx); err == nil {
		err = r.findNeed(ctx)
	}
	if problem.IsUnreachable(err) {
		// Its own turn deals with that.
		return true, nil
	}
	return r.goal.Need != lifecycle.NeedsNothing, r.noteFailure(ctx, err)
}

// findNeed waits for firmware that is at work, and lowers the goal's Need from what is allowed to what the BMC shows.
func (r *runner) findNeed(ctx context.Context) (err error) {
	allowed := r.goal.Need
	if r.checkMaintenance(r.server) != nil {
		return nil
	}
	if err := r.awaitFirmware(ctx); err != nil {
		return err
	}
	p := r.Provisioning()
	// Provisioning leaves a power state's boot out, and a restart would cut its installer short.
	installing := r.othersBoot() && !r.off()
	if installing || lifecycle.Due(r.goal, r.status.Power, p).Need == lifecycle.NeedsNothing || r.wanted().Empty() && !p.Preparing.Staged {
		r.goal.Need = lifecycle.NeedsNothing
		return nil
	}
	if r.differences, err = r.readDifferences(ctx); err != nil {
		return err
	}
	if r.goal.Need = r.differences.need(); r.goal.Need > allowed {
		r.goal.Need = lifecycle.NeedsNothing
		r.writer.Warnings.Add("A server has changed since the plan", "Server %s needs a restart for its firmware or settings, which the plan did not show. Run `terraform plan` again.", r.Name())
	}
	return nil
}

// readDifferences fails if the server cannot be given its baseline.
func (h *Host) readDifferences(ctx context.Context) (d differences, err error) {
	wanted := h.wanted()
	d.staged = h.Provisioning().Preparing.Staged
	if d.updates, err = h.dueUpdates(ctx, wanted); err != nil {
		return d, err
	}
	if err := h.compareSettings(ctx, wanted, &d, h.awaitsNewBIOS(d.updates)); err != nil {
		return d, err
	}
	return d, h.checkPending(d)
}

// awaitsNewBIOS reports whether the attributes that the server has now may not be those that count.
func (h *Host) awaitsNewBIOS(updates []dueUpdate) bool {
	return h.Provisioning().Preparing.Staged || slices.ContainsFunc(updates, func(u dueUpdate) bool { return !isBMC(u.Component) })
}

func (h *Host) badSetting(err error) error {
	return h.named(problem.Errorf(problem.BadSetting, "%s.", strings.ReplaceAll(unpunctuated(err), "\n", ". Also, ")))
}

func (h *Host) compareSettings(ctx context.Context, wanted baseline.Wanted, d *differences, newBIOS bool) error {
	d.attributes = maps.Clone(wanted.BIOS)
	if want := wanted.SecureBoot; want != nil {
		state, err := h.readSecureBoot(ctx)
		if err != nil {
			return err
		}
		if *want && !state.Enforces() {
			return h.badSetting(fmt.Errorf("its firmware is in %s, where secure boot is not enforced. Restore the default keys, or enrol a platform key, "+
				"in the firmware's set-up", bmc.CleanText(state.Mode)))
		}
		d.secureBoot, d.setsSecureBoot = !secureBootIs(state, *want), state.Enabled != *want
	}
	if len(d.attributes) == 0 && d.need() != lifecycle.NeedsRestart {
		return nil
	}
	var err error
	if d.current, err = h.readBIOS(ctx); err != nil {
		if len(d.attributes) == 0 && bmc.FaultOf(err) == bmc.Unsupported {
			return nil
		}
		return err
	}
	if d.setsSecureBoot {
		attribute := bios.SecureBootSetting(d.current, *wanted.SecureBoot)
		maps.Copy(d.attributes, attribute)
		d.setsSecureBoot = attribute == nil
	}
	differing := bios.Differing(d.attributes, d.current.Current)
	if len(differing) == 0 {
		return nil
	}
	var registry bmc.BIOSRegistry
	if err := h.callBMC(ctx, func(conn BMC) (err error) { registry, err = conn.BIOSRegistry(ctx); return err }); err != nil {
		return err
	}
	d.changes, err = bios.Plan(d.attributes, d.current.Current, registry)
	if err == nil && !d.current.Writable {
		err = errors.New("its BMC shows BIOS settings, and offers no way to change them. Use the vendor's tools for this server")
	}
	if err != nil && newBIOS {
		d.changes, err = bios.Changes{Later: differing}, nil
	}
	if err != nil {
		return h.badSetting(err)
	}
	return nil
}

func secureBootIs(state bmc.SecureBoot, want bool) bool {
	return state.Enabled == want && (state.Active == nil || *state.Active == want)
}

// checkPending refuses a restart that would apply someone else's values, and any boot that would undo a wanted one.
func (h *Host) checkPending(d differences) error {
	foreign := bios.Foreign(d.current.Pending, d.attributes)
	if p := h.server.Binding.Preparation; p != nil {
		earlier := bios.Pending(d.current.Pending, p.BIOS)
		foreign = slices.DeleteFunc(foreign, func(name string) bool { _, ours := earlier[name]; return ours })
	}
	if d.need() != lifecycle.NeedsRestart {
		foreign = slices.DeleteFunc(foreign, func(name string) bool { _, wanted := d.attributes[name]; return !wanted })
	}
	if len(foreign) == 0 {
		return nil
	}
	return h.named(problem.Errorf(problem.PendingSettings, "someone else has BIOS settings pending, which a restart would apply: %s. "+
		"Find out who set them. Then apply or clear them in the BMC's web interface.", phrase.All(foreign)))
}

func (h *Host) readBIOS(ctx context.Context) (state bmc.BIOS, err error) {
	err = h.callBMC(ctx, func(conn BMC) (err error) { state, err = conn.BIOS(ctx); return err })
	return state, err
}

func (h *Host) readSecureBoot(ctx context.Context) (state bmc.SecureBoot, err error) {
	err = h.callBMC(ctx, func(conn BMC) (err error) { state, err = conn.SecureBoot(ctx); return err })
	return state, err
}

func (h *Host) readFirmware(ctx context.Context, components ...string) (installed bmc.Firmware, err error) {
	err = h.callBMC(ctx, func(conn BMC) (err error) {
		installed, err = conn.Firmware(ctx, firmware.Query(components...))
		return err
	})
	return installed, err
}

// outdated returns the updates for which the server has an older version, with each component's oldest version by its item.
func (h *Host) outdated(ctx context.Context, wanted baseline.Wanted) (due []store.FirmwareUpdate, versions map[string]string, err error) {
	if len(wanted.Updates) == 0 {
		return nil, nil, nil
	}
	installed, err := h.readFirmware(ctx, wanted.Components()...)
	if err != nil {
		return nil, nil, err
	}
	versions = map[string]string{}
	for _, update := range wanted.Updates {
		oldest, err := firmware.Oldest(installed, update.Component, update.Version, len(update.Targets) > 0)
		if err != nil {
			return nil, nil, h.badSetting(err)
		}
		if versions[baseline.FirmwareItem(update.Component)] = oldest; !preflight.MeetsFirmware(oldest, update.Version) {
			due = append(due, update)
		}
	}
	return due, versions, nil
}

// ValidateBaseline is for a plan. It fails only if the settings cannot be right for this server, and writes nothing.
func (h *Host) ValidateBaseline(ctx context.Context, settings store.Settings) error {
	defer h.Close(ctx)
	defer h.withoutRetries()()
	wanted := baseline.For(settings, h.server.Facts.Hardware)
	if wanted.Empty() || h.Poll(ctx) != nil {
		return nil
	}
	due, _, err := h.outdated(ctx, wanted)
	if err == nil {
		err = h.compareSettings(ctx, wanted, &differences{}, slices.ContainsFunc(due, func(u store.FirmwareUpdate) bool { return !isBMC(u.Component) }))
	}
	if problem.Of(err) == problem.BadSetting || bmc.FaultOf(err) == bmc.Unsupported {
		return err
	}
	return nil
}
