package redfish_test

import (
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/drivers"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
)

var oncePXE = bmcsim.Override{Enabled: "Once", Target: "Pxe", Mode: "UEFI"}

func TestSetBoot_ArmsOneBootInTheSameMode(t *testing.T) {
	t.Parallel()
	type faults = bmcsim.Faults
	for name, test := range map[string]struct {
		faults            faults
		before            bmcsim.Override
		fault             bmc.Fault
		mention           string
		patches, requests int
	}{
		"plain":                         {patches: 1, requests: 2},
		"already so":                    {before: oncePXE},
		"was continuous":                {before: bmcsim.Override{Enabled: "Continuous", Target: "Pxe"}, patches: 1, requests: 2},
		"needs If-Match":                {faults: faults{RequiresIfMatch: true}, patches: 1, requests: 2},
		"mode is a job":                 {faults: faults{ModeWriteStartsJob: true}, patches: 1, requests: 2},
		"redirects":                     {faults: faults{Redirects: true}, patches: 1, requests: 2},
		"resets mode":                   {faults: faults{ResetsOmittedMode: true}, patches: 2, requests: 4},
		"gzip ETag":                     {faults: faults{GzipETag: true}, patches: 2, requests: 4},
		"stale ETag":                    {faults: faults{StaleETags: 1}, patches: 2, requests: 4},
		"in POST":                       {faults: faults{StillInPOST: 2}, patches: 3, requests: 6},
		"busy":                          {faults: faults{BusyWrites: 1}, patches: 2, requests: 4},
		"task":                          {faults: faults{Tasks: true}, patches: 1, requests: 4},
		"settings only":                 {faults: faults{BootOnSettingsOnly: true}, patches: 2, requests: 6},
		"needs the mode":                {faults: faults{NeedsBootMode: true}, patches: 2, requests: 4},
		"needs the mode, in plain text": {faults: faults{NeedsBootMode: true, PlainTextErrors: true}, patches: 2, requests: 4},
		"refuses its ETag":              {faults: faults{RefusesOwnETag: true}, patches: 9, requests: 18},
		"always stale, and needs one":   {faults: faults{StaleETags: 99, RequiresIfMatch: true}, patches: 10, requests: 20},
		"dropped":                       {faults: faults{DropsOverride: true}, fault: bmc.Refused, mention: "accepted", patches: 1, requests: 2},
		"failed task":                   {faults: faults{TasksFail: true}, fault: bmc.Refused, mention: "did not respond", patches: 1, requests: 4},
		"500":                           {faults: faults{FailsWrites: true}, fault: bmc.ReplyLost, patches: 1, requests: 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sim, conn := connect(t, bmcsim.Machine{Faults: test.faults}, test.before)
			wantFault(t, conn.SetBoot(t.Context(), pxe), test.fault, test.mention)
			if len(sim.Writes()) != test.patches || sim.RequestCount() != test.requests {
				t.Errorf("%d patches in %d requests: %v", len(sim.Writes()), sim.RequestCount(), sim.Requests())
			}
			if armed := test.fault == 0; (sim.Override() == oncePXE) != armed || must(conn.BootPending(t.Context())) != armed {
				t.Errorf("the override is %v", sim.Override())
			}
		})
	}
}

func TestSetBoot_SendsOnlyWhatMustChange(t *testing.T) {
	t.Parallel()
	sim, conn := connect(t, bmcsim.Machine{}, bmcsim.Override{Enabled: "Disabled", Target: "Pxe"})
	wantFault(t, conn.SetBoot(t.Context(), pxe), 0, "")
	if write := sim.Writes()[0]; write.Body != `{"Boot":{"BootSourceOverrideEnabled":"Once"}}` || write.IfMatch == "" {
		t.Errorf("sent %s, with If-Match %q", write.Body, write.IfMatch)
	}
}

func TestSetBoot_OutlastsSeveralStaleETags(t *testing.T) {
	t.Parallel()
	for stale := range 4 {
		sim, conn := connect(t, bmcsim.Machine{Faults: bmcsim.Faults{StaleETags: stale, GzipETag: true, RequiresIfMatch: true}}, bmcsim.Override{})
		if err := conn.SetBoot(t.Context(), pxe); err != nil || sim.Override() != oncePXE {
			t.Errorf("after %d stale ETags: %v, %v", stale, sim.Override(), err)
		}
	}
}

func TestSetBoot_GivesUpOnAnEndlessPOST(t *testing.T) {
	t.Parallel()
	_, target := simulate(t, bmcsim.Machine{Faults: bmcsim.Faults{StillInPOST: 999}})
	wantFault(t, drivers.NewDialer(3*time.Second, 0).Open(target).SetBoot(t.Context(), pxe), bmc.Refused, "POST")
}

func TestSetBoot_WritesNothingToARunningMachine(t *testing.T) {
	t.Parallel()
	sim, conn := connect(t, bmcsim.Machine{}, bmcsim.Override{})
	wantFault(t, conn.InsertMedia(t.Context(), ""), bmc.ImageRefused, "no image")
	// The latest read says off, but is older than the reset.
	wantFault(t, conn.SetPower(t.Context(), bmc.TurnOn), 0, "")
	wantFault(t, conn.SetBoot(t.Context(), pxe), bmc.Refused, "not off")
	wantRecord(t, sim, 2, "reset On")
}

func TestClearBoot_ClearsOnlyWhatWouldReinstall(t *testing.T) {
	t.Parallel()
	type faults = bmcsim.Faults
	for name, test := range map[string]struct {
		faults            faults
		enabled, target   string
		staysArmed        bool
		fault             bmc.Fault
		patches, requests int
	}{
		"nothing set":      {},
		"disabled":         {enabled: "Disabled", target: "Pxe"},
		"always from disk": {enabled: "Continuous", target: "Hdd", staysArmed: true},
		"once":             {enabled: "Once", target: "Pxe", patches: 1, requests: 2},
		"always":           {enabled: "Continuous", target: "Pxe", patches: 1, requests: 2},
		"CD":               {enabled: "Once", target: "Cd", patches: 1, requests: 2},
		"not both":         {faults: faults{RefusesDisabledWithNone: true}, enabled: "Once", target: "Pxe", patches: 1, requests: 2},
		"resets mode":      {faults: faults{ResetsOmittedMode: true}, enabled: "Once", target: "Pxe", patches: 2, requests: 4},
		"settings only":    {faults: faults{BootOnSettingsOnly: true}, enabled: "Once", target: "Pxe", patches: 1, requests: 4},
		"dropped":          {faults: faults{DropsOverride: true}, enabled: "Once", target: "Pxe", staysArmed: true, fault: bmc.Refused, patches: 4, requests: 8},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sim, conn := connect(t, bmcsim.Machine{Faults: test.faults}, bmcsim.Override{Enabled: test.enabled, Target: test.target})
			wantFault(t, conn.ClearBoot(t.Context()), test.fault, "")
			if got := sim.Override(); got.Armed() != test.staysArmed || got.Mode != "UEFI" || len(sim.Writes()) != test.patches || sim.RequestCount() != test.requests {
				t.Errorf("the override is %v after %v", got, sim.Requests())
			}
		})
	}
}

func TestBootPending_AsksOnlyForASettingsObject(t *testing.T) {
	t.Parallel()
	for requests, faults := range []bmcsim.Faults{{}, {BootOnSettingsOnly: true}} {
		for _, enabled := range []string{"Once", "Disabled", "Continuous"} {
			sim, conn := connect(t, bmcsim.Machine{Faults: faults}, bmcsim.Override{Enabled: enabled, Target: "Pxe"})
			if pending := must(conn.BootPending(t.Context())); pending != (enabled == "Once") {
				t.Errorf("%s gave %v", enabled, pending)
			}
			wantRecord(t, sim, requests)
		}
	}
}
