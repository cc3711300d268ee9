package host

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/baseline"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func init() { steps[lifecycle.UpdateFirmware] = step{run: (*runner).updateFirmware} }

// dueUpdates returns the images to flash, with the BMC's own first: its restart could lose what is staged.
func (h *Host) dueUpdates(ctx context.Context, wanted baseline.Wanted) (updates []dueUpdate, err error) {
	outdated, versions, err := h.outdated(ctx, wanted)
	if err == nil && len(wanted.Updates) > 0 {
		err = h.recordVersions(ctx, versions)
	}
	if err != nil {
		return nil, err
	}
	for _, update := range outdated {
		image, err := h.env.firmwareImage(ctx, update.Image, update.Checksum)
		if err != nil {
			return nil, cmp.Or(context.Cause(ctx), problem.Errorf(problem.BadFirmwareImage, "%s.", unpunctuated(err)))
		}
		due := dueUpdate{FirmwareUpdate: update, image: image}
		switch flash := lifecycle.FlashOf(h.server, image.SHA256); {
		case flash != nil && flash.Stage == store.FlashStaged:
		case flash != nil:
			return nil, h.flashedBefore(*flash, update, versions[baseline.FirmwareItem(update.Component)])
		case slices.ContainsFunc(updates, func(u dueUpdate) bool { return u.image.SHA256 == image.SHA256 }):
			// One bundle has several components.
		case isBMC(update.Component):
			updates = slices.Insert(updates, 0, due)
		default:
			updates = append(updates, due)
		}
	}
	return updates, h.chooseMethods(ctx, updates)
}

func (h *Host) flashedBefore(flash store.Flash, update store.FirmwareUpdate, found string) error {
	why := ""
	if flash.Failure != "" {
		why = " (" + flash.Failure + ")"
	}
	return h.named(problem.Errorf(problem.FlashFailed, "its %s has version %q and not %q, although its BMC was given the image at %s%s. The same image is not flashed twice. "+
		"Look in the BMC's log, and check `version`, `image` and `targets`. To try this image again, change the server's `revision`.",
		update.Component, found, update.Version, flash.Time.Format(time.RFC3339), why))
}

// chooseMethods prefers an upload, which needs no open port.
func (h *Host) chooseMethods(ctx context.Context, updates []dueUpdate) error {
	if len(updates) == 0 {
		return nil
	}
	var methods bmc.UpdateMethods
	if err := h.callBMC(ctx, func(conn BMC) (err error) { methods, err = conn.UpdateMethods(ctx); return err }); err != nil {
		return err
	}
	for i, update := range updates {
		switch size := update.image.Reader().Size(); {
		case !methods.Push && !methods.Pull:
			return h.badSetting(errors.New("its BMC takes firmware neither by upload nor by SimpleUpdate. Use the vendor's tools for this server"))
		case methods.MaxBytes > 0 && size > methods.MaxBytes:
			return h.named(problem.Errorf(problem.BadFirmwareImage, "the image for its %s has %s, and its BMC takes at most %s. Check that the image is meant for this model.",
				update.Component, byteCount(size), byteCount(methods.MaxBytes)))
		}
		updates[i].push = methods.Push
	}
	return nil
}

// updateFirmware flashes one image at a time. Each but the BMC's own is then staged for the next boot.
func (r *runner) updateFirmware(ctx context.Context) error {
	for _, update := range r.differences.updates {
		if err := r.flash(ctx, update); err != nil {
			return err
		}
		if flash := lifecycle.FlashOf(r.server, update.image.SHA256); flash != nil && flash.Stage == store.FlashFailed {
			break
		}
	}
	if len(r.differences.updates) == 0 {
		return nil
	}
	// This fails for an image that did not work.
	_, err := r.dueUpdates(ctx, r.wanted())
	return err
}

func (r *runner) flash(ctx context.Context, update dueUpdate) error {
	request := bmc.FirmwareUpdate{FileName: update.image.Name, Targets: update.Targets, OnReset: !isBMC(update.Component)}
	_ = json.Unmarshal([]byte(update.OEM), &request.OEM) // It is empty, or has been validated.
	explain := func(err error) error { return err }
	if !update.push {
		itsBMC, _, err := r.clients()
		if err != nil {
			return err
		}
		content := update.image.Reader()
		offer, err := r.env.Files.OfferBytes(ctx, itsBMC, "firmware"+safeExtension(update.image.Name), content, content.Size())
		if err != nil {
			return r.named(problem.Errorf(problem.CannotServe, "%s.", unpunctuated(err)))
		}
		defer offer.Close()
		request.URL, explain = offer.URL(), func(err error) error { return explainRefusal(offer, err) }
	}
	flash := store.Flash{
		Component: strings.ToLower(update.Component), Version: update.Version, SHA256: update.image.SHA256,
		Stage: store.FlashWriting, Time: r.env.Actor().Time, Timeout: r.writer.Baseline.timeout(),
	}
	r.env.Logf(ctx, "%s: flashing %s %s", r.Name(), update.Component, update.Version)
	defer r.progress.setDetail(r.progress.setDetail(flash.Component + " " + flash.Version + ": sending"))
	err := r.retry(ctx, func(err error) bool { return bmc.IsTemporary(err) || bmc.FaultOf(err) == bmc.Unreachable }, func() error {
		if update.push {
			request.File = update.image.Reader()
		}
		return r.sendFlash(ctx, flash, request)
	})
	if err != nil {
		return explain(err)
	}
	return r.followFlash(ctx, *lifecycle.FlashOf(r.server, flash.SHA256))
}

// safeExtension keeps a file's extension for the BMCs that go by it, if it can stand in a URL.
func safeExtension(name string) string {
	extension := path.Ext(name)
	if strings.Trim(strings.ToLower(extension), ".abcdefghijklmnopqrstuvwxyz0123456789") != "" {
		return ""
	}
	return extension
}

// sendFlash fails only if the BMC did not take the image. An interruption waits for the reply, which names the task.
func (r *runner) sendFlash(ctx context.Context, flash store.Flash, request bmc.FirmwareUpdate) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	r.intend(func(s *store.Server) error { lifecycle.BeginFlash(s, flash); return nil })
	var task bmc.Task
	err := r.WithBMC(func(conn BMC) (err error) { task, err = conn.UpdateFirmware(ctx, request); return err })
	recorded := r.intent == nil
	switch r.intent = nil; {
	case !recorded:
		return err
	case bmc.FaultOf(err) == bmc.ReplyLost:
		return nil
	case bmc.FaultOf(err) != 0:
		return errors.Join(err, r.UpdateRecord(ctx, func(s *store.Server) error { lifecycle.ForgetFlash(s, flash.SHA256); return nil }))
	case err != nil:
		return err
	}
	return r.UpdateRecord(ctx, func(s *store.Server) error {
		if sent := lifecycle.FlashOf(s, flash.SHA256); sent != nil {
			sent.Task = task.ID
		}
		// A BMC that names no task may have done it all before it replied.
		if task.ID == "" && task.State == bmc.TaskSucceeded && !isBMC(flash.Component) {
			lifecycle.AdvanceFlash(s, flash.SHA256, store.FlashStaged, "", r.env.Actor())
		}
		return nil
	})
}
