package redfish_test

import (
	"context"
	"errors"
	"maps"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/drivers"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

const (
	seedImage = "https://files.example:8443/n3wpath/seed.img"
	olderSeed = "https://files.example:8443/0ldpath/seed.img"

	holdsOne = "cannot hold both"
)

type images = map[string]string

func wantInserted(t *testing.T, sim *bmcsim.BMC, want images) {
	t.Helper()
	if got := sim.Inserted(); !maps.Equal(got, want) {
		t.Fatalf("the slots hold %v, want %v", got, want)
	}
}

func wantNoSeedPath(t *testing.T, err error) {
	t.Helper()
	if text := err.Error(); strings.Contains(text, "n3wpath") || strings.Contains(text, "0ldpath") {
		t.Errorf("a seed's path is in: %v", err)
	}
}

// wantSeedSlot checks both ways to learn it. Describe may not know, if the machine cannot boot a CD.
func wantSeedSlot(t *testing.T, target bmc.Target, want hardware.SeedSlot, describeKnows bool) {
	t.Helper()
	if got := must(open(target).SeedSlot(t.Context())); got != want {
		t.Errorf("SeedSlot is %q, want %q", got, want)
	}
	if !describeKnows {
		want = hardware.SeedSlotUnknown
	}
	if got := must(open(target).Describe(t.Context())).SeedSlot; got != want {
		t.Errorf("Describe has %q, want %q", got, want)
	}
}

// holdsBoth takes a CD and a seed through every order of inserts and ejects, each on a new connection.
func holdsBoth(t *testing.T, sim *bmcsim.BMC, target bmc.Target, cd, seed string) {
	t.Helper()
	ctx := t.Context()
	step := func(err error, want images) {
		t.Helper()
		wantFault(t, err, 0, "")
		wantInserted(t, sim, want)
	}
	step(open(target).InsertSeed(ctx, olderSeed), images{seed: olderSeed})
	step(open(target).InsertMedia(ctx, olderImage), images{cd: olderImage, seed: olderSeed})
	step(open(target).InsertMedia(ctx, signedImage), images{cd: signedImage, seed: olderSeed})
	for range 2 {
		step(open(target).InsertSeed(ctx, seedImage), images{cd: signedImage, seed: seedImage})
	}
	for range 2 {
		step(open(target).EjectSeed(ctx), images{cd: signedImage})
	}
	step(open(target).InsertSeed(ctx, seedImage), images{cd: signedImage, seed: seedImage})
	sim.SetPower(bmcsim.On)
	for range 2 {
		step(open(target).EjectMedia(ctx), images{seed: seedImage})
	}
	step(open(target).EjectSeed(ctx), images{})
	sim.ResetRecord()
	step(open(target).EjectSeed(ctx), images{})
	wantWrites(t, sim)
}

func simulateCapture(t *testing.T, name string, faults bmcsim.Faults) (*bmcsim.BMC, bmc.Target) {
	t.Helper()
	sim, target := simulate(t, bmcsim.Machine{Capture: simtest.Capture(t, name), Power: bmcsim.Off, Faults: faults})
	target.Address = must(bmc.ParseAddress(sim.Address() + simtest.Expected(t, name).System))
	return sim, target
}

func TestCaptures_HoldASeedBesideTheCD(t *testing.T) {
	t.Parallel()
	captures := map[string]struct{ owner, cd, seed string }{
		"dell-r750-idrac9":         {"Systems/System.Embedded.1", "1", "2"},
		"hpe-dl385-gen10plus-ilo5": {"Managers/1", "2", "1"},
		"nvidia-gb200-openbmc":     {"Managers/BMC_0", "USB1", "USB2"},
		"supermicro-sys-821ge":     {"Managers/1", "VirtualMedia1", "VirtualMedia3"},
	}
	for _, name := range simtest.CaptureNames(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sim, target := simulateCapture(t, name, bmcsim.Faults{})
			if want, has := captures[name]; has {
				wantSeedSlot(t, target, hardware.SeedSlotWithCD, true)
				slots := "/redfish/v1/" + want.owner + "/VirtualMedia/"
				holdsBoth(t, sim, target, slots+want.cd, slots+want.seed)
				return
			}
			wantSeedSlot(t, target, hardware.SeedSlotNone, name != "cray-ex425")
			wantFault(t, open(target).InsertSeed(t.Context(), seedImage), bmc.Unsupported, "no virtual USB")
			wantFault(t, open(target).EjectSeed(t.Context()), 0, "")
			wantWrites(t, sim)
		})
	}
}

func TestInsertSeed_GoesAloneInAnOlderDell(t *testing.T) {
	t.Parallel()
	const slots = "/redfish/v1/Managers/iDRAC.Embedded.1/VirtualMedia/"
	ctx := t.Context()
	sim, target := simulateCapture(t, "dell-r750-idrac9", bmcsim.Faults{OneMedium: true})
	sim.Remove(sim.Path() + "/VirtualMedia")
	wantSeedSlot(t, target, hardware.SeedSlotAlone, true)

	wantFault(t, open(target).InsertMedia(ctx, signedImage), 0, "")
	wantFault(t, open(target).InsertSeed(ctx, seedImage), bmc.Unsupported, holdsOne)
	wantWrites(t, sim, inserted)
	wantInserted(t, sim, images{slots + "CD": signedImage})

	wantFault(t, open(target).EjectMedia(ctx), 0, "")
	wantFault(t, open(target).InsertSeed(ctx, seedImage), 0, "")
	wantInserted(t, sim, images{slots + "RemovableDisk": seedImage})
	err := open(target).InsertMedia(ctx, signedImage)
	wantFault(t, err, bmc.Refused, "Only one image")
	wantNoSeedPath(t, err)
	wantFault(t, open(target).EjectSeed(ctx), 0, "")
	wantInserted(t, sim, images{})
}

func TestInsertSeed_WorksThroughQuirks(t *testing.T) {
	t.Parallel()
	for names, cd := range map[string]string{
		"": firstCD, "refuses-inserted keeps-image-name empty-eject-fails": firstCD, "media-on-system no-expand tasks": firstCD,
		"needs-protocol needs-share-login empty-transfer-fields": firstCD, "slow-media=1 fails-inserts=1 redirects": firstCD,
		"console-slots-first": secondCD, "media-by-patch requires-if-match stale-etags=2": secondCD,
	} {
		t.Run(names, func(t *testing.T) {
			t.Parallel()
			sim, target := simulate(t, bmcsim.Machine{Faults: switchedOn(t, names)})
			wantSeedSlot(t, target, hardware.SeedSlotWithCD, true)
			holdsBoth(t, sim, target, cd, floppySlot)
		})
	}
}

func TestSeedSlot_GoesByTheSlots(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		faults string
		types  [3]string
		want   hardware.SeedSlot
		slot   string
	}{
		"USB before floppy": {"", [3]string{"Floppy", "CD", "CD USBStick"}, hardware.SeedSlotWithCD, secondCD},
		"floppy":            {"", [3]string{"Floppy", "CD USBStick", "CD"}, hardware.SeedSlotWithCD, floppySlot},
		"no CD":             {"", [3]string{"USBStick", "USBStick", ""}, hardware.SeedSlotAlone, floppySlot},
		"one for both":      {"", [3]string{"", "CD USBStick", ""}, hardware.SeedSlotAlone, firstCD},
		"only CDs":          {"", [3]string{"CD", "CD", "DVD"}, hardware.SeedSlotNone, ""},
		"read-only":         {"media-read-only", [3]string{"USBStick", "CD", "CD USBStick"}, hardware.SeedSlotNone, ""},
		"no licence":        {"media-unlicensed", [3]string{"USBStick", "CD", "CD"}, hardware.SeedSlotNone, ""},
		"no CD target":      {"cd-never-virtual", [3]string{"USBStick", "CD", "CD"}, hardware.SeedSlotAlone, floppySlot},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sim, target := simulate(t, bmcsim.Machine{Faults: switchedOn(t, test.faults)})
			for i, slot := range []string{floppySlot, firstCD, secondCD} {
				sim.Set(slot, strings.Fields(test.types[i]), "MediaTypes")
			}
			wantSeedSlot(t, target, test.want, name != "no CD target")
			if err := open(target).InsertSeed(t.Context(), seedImage); test.slot == "" {
				wantFault(t, err, bmc.Unsupported, "no virtual USB")
				wantWrites(t, sim)
				return
			}
			wantFault(t, open(target).EjectMedia(t.Context()), 0, "")
			wantInserted(t, sim, images{test.slot: seedImage})
		})
	}
}

func TestInsertMedia_UsesTheSeedSlotOnlyAsALastResort(t *testing.T) {
	t.Parallel()
	const slot = "/redfish/v1/Managers/BMC_0/VirtualMedia/USB2"
	ctx := t.Context()
	sim, target := simulateCapture(t, "nvidia-gb200-openbmc", bmcsim.Faults{ConsoleSlotsFirst: true})
	sim.SetMedia(slot, olderSeed)
	wantFault(t, open(target).InsertMedia(ctx, signedImage), bmc.Refused, "console")
	wantInserted(t, sim, images{slot: olderSeed})

	wantFault(t, open(target).EjectSeed(ctx), 0, "")
	wantFault(t, open(target).InsertMedia(ctx, signedImage), 0, "")
	wantFault(t, open(target).InsertSeed(ctx, seedImage), bmc.Unsupported, holdsOne)
	wantFault(t, open(target).EjectSeed(ctx), 0, "")
	wantInserted(t, sim, images{slot: signedImage})
	wantFault(t, open(target).EjectMedia(ctx), 0, "")
	wantInserted(t, sim, images{})
}

func TestInsertSeed_SaysWhyItFailed(t *testing.T) {
	t.Parallel()
	for names, test := range map[string]struct {
		fault   bmc.Fault
		mention string
	}{
		"one-medium":                       {bmc.Unsupported, holdsOne},
		"swaps-media":                      {bmc.Unsupported, holdsOne},
		"drops-images":                     {bmc.Unsupported, holdsOne},
		"refuses-images":                   {bmc.ImageRefused, "files.example:8443/***"},
		"refuses-images tasks":             {bmc.ImageRefused, "file server"},
		"refuses-images plain-text-errors": {bmc.ImageRefused, "file server"},
		"media-detached":                   {bmc.Refused, "would not see it"},
	} {
		t.Run(names, func(t *testing.T) {
			t.Parallel()
			sim, target := simulate(t, bmcsim.Machine{Faults: switchedOn(t, names)})
			sim.SetMedia(firstCD, signedImage)
			conn := open(target)
			if names == "drops-images" {
				conn = drivers.NewDialer(3*time.Second, 0).Open(target)
			}
			err := conn.InsertSeed(t.Context(), seedImage)
			wantFault(t, err, test.fault, test.mention)
			wantNoSeedPath(t, err)
			wantNoImageSecret(t, err)
		})
	}
}

func TestInsertSeed_HidesThePathInAnySpelling(t *testing.T) {
	t.Parallel()
	for _, echo := range []string{seedImage, url.QueryEscape(seedImage), "folder n3wpath", "/n3wpath/seed.img", olderSeed + ".", url.QueryEscape(olderSeed)} {
		err := open(scripted(t, refusingInserts(400, "Unable to mount "+echo))).InsertSeed(t.Context(), seedImage)
		wantFault(t, err, bmc.ImageRefused, "Unable to mount")
		wantNoSeedPath(t, err)
	}
}

func TestInsertSeed_HasTheGuardsOfEveryWrite(t *testing.T) {
	t.Parallel()
	ctx, errStop := t.Context(), errors.New("stop")
	sim, target := simulate(t, bmcsim.Machine{Power: bmcsim.On})
	sim.SetMedia(firstCD, signedImage)
	sim.SetMedia(floppySlot, olderSeed)
	wantFault(t, open(target).InsertSeed(ctx, seedImage), bmc.Refused, "not off")
	sim.SetPower(bmcsim.Off)
	wantFault(t, open(target).InsertSeed(ctx, olderImage), bmc.ImageRefused, ".img")

	fenced, other := target, target
	fenced.BeforeWrite = func(context.Context) error { return errStop }
	other.CheckIdentity = func(hardware.Identity) error { return errStop }
	for _, stopped := range []bmc.Target{fenced, other} {
		for _, err := range []error{open(stopped).InsertSeed(ctx, seedImage), open(stopped).EjectSeed(ctx)} {
			if err != errStop { //nolint:errorlint // Nothing may wrap it.
				t.Errorf("got %v", err)
			}
		}
	}
	wantWrites(t, sim)

	sim.AfterWrite(func(bmcsim.Write) { sim.SetPower(bmcsim.On) })
	wantFault(t, open(target).InsertSeed(ctx, seedImage), bmc.Refused, "not off")
	wantWrites(t, sim, ejected)
}
