package host

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/baseline"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/bios"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/firmware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/preflight"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

const (
	// maxDriftRequests is what a baseline may add to one server's refresh.
	maxDriftRequests = 3
	unknownValue     = "(unknown)"
)

// Drift returns the wanted items that had another value when they were last read. It is nil if none is wanted, or they could not be read.
func (h *Host) Drift() map[string]string { return h.drift }

// RefreshMember is Refresh, and reads the drift from the claim's settings too.
func (h *Host) RefreshMember(ctx context.Context, wait time.Duration, settings store.Settings, warnings *problem.Warnings) error {
	defer h.Close(ctx)
	if err := h.refresh(ctx, wait, warnings); err != nil {
		return err
	}
	return h.ReadDrift(ctx, settings, warnings)
}

// ReadDrift compares a server that has just been polled with its baseline. Firmware that it has no request left for counts as the last apply found it.
func (h *Host) ReadDrift(ctx context.Context, settings store.Settings, warnings *problem.Warnings) error {
	if h.drift = nil; !baseline.Used(settings) || !h.Observed().Reachable {
		return nil
	}
	defer h.withoutRetries()()
	drift, err := h.readDrift(ctx, baseline.For(settings, h.server.Facts.Hardware))
	if problem.IsMachineFault(err) {
		warnings.Add("Firmware and settings could not be read ("+h.Name()+")", "%v\n\nDrift cannot be detected, so none is corrected.", err)
		return nil
	}
	h.drift = drift
	return err
}

func (h *Host) readDrift(ctx context.Context, wanted baseline.Wanted) (map[string]string, error) {
	drift, requests := map[string]string{}, 0
	if h.conn == nil {
		// The poll was another resource's, so the driver reads the system again.
		requests++
	}
	if len(wanted.BIOS) > 0 {
		requests++
		var current bmc.BIOSValues
		if err := h.callBMC(ctx, func(conn BMC) (err error) { current, err = conn.BIOSValues(ctx); return err }); err != nil {
			return nil, err
		}
		observed := bios.Observed(wanted.BIOS, current)
		for _, name := range bios.Differing(wanted.BIOS, current) {
			value, shown := observed[name]
			if drift[baseline.BIOSItem(name)] = value; !shown {
				drift[baseline.BIOSItem(name)] = unknownValue
			}
		}
	}
	if want := wanted.SecureBoot; want != nil {
		requests++
		state, err := h.readSecureBoot(ctx)
		if err != nil {
			return nil, err
		}
		// Some BMCs show it as inactive whenever the machine is off.
		if h.off() {
			state.Active = nil
		}
		if !secureBootIs(state, *want) || *want && !state.Enforces() {
			drift[baseline.SecureBootItem] = strconv.FormatBool(!*want)
		}
	}
	versions, err := h.knownVersions(ctx, wanted, requests < maxDriftRequests)
	for _, update := range wanted.Updates {
		item := baseline.FirmwareItem(update.Component)
		if version, known := versions[item]; !known {
			drift[item] = unknownValue
		} else if !preflight.MeetsFirmware(version, update.Version) {
			drift[item] = version
		}
	}
	return drift, err
}

func (h *Host) knownVersions(ctx context.Context, wanted baseline.Wanted, mayAsk bool) (map[string]string, error) {
	versions := map[string]string{}
	maps.Copy(versions, h.server.Binding.Firmware)
	if version := h.status.Summary.BIOSVersion; version != "" {
		versions[baseline.FirmwareItem(firmware.BIOS)] = version
	}
	if !mayAsk || !slices.ContainsFunc(wanted.Components(), isBMC) || h.server.Facts.Hardware.BMCVersion == nil {
		return versions, nil
	}
	installed, err := h.readFirmware(ctx, firmware.BMC)
	if installed.BMCVersion != "" {
		versions[baseline.FirmwareItem(firmware.BMC)] = installed.BMCVersion
	}
	return versions, err
}

// recordVersions keeps what has been read for the refreshes to come, and for the minimum versions of later claims.
func (h *Host) recordVersions(ctx context.Context, versions map[string]string) error {
	if maps.Equal(versions, h.server.Binding.Firmware) {
		return nil
	}
	return h.UpdateRecord(ctx, func(s *store.Server) error {
		s.Binding.Firmware = versions
		for item, version := range versions {
			noteVersion(s, strings.TrimPrefix(item, baseline.FirmwareItem("")), version)
		}
		return nil
	})
}

func noteVersion(s *store.Server, component, version string) {
	switch facts := &s.Facts; {
	case component == firmware.BIOS && ptr.Deref(facts.Hardware.BIOSVersion, "") != "":
		facts.Hardware.BIOSVersion, facts.Summary.BIOSVersion = &version, version
	case component == firmware.BMC && ptr.Deref(facts.Hardware.BMCVersion, "") != "":
		facts.Hardware.BMCVersion = &version
	}
}
