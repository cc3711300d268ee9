package redfish_test

import (
	"context"
	"errors"
	"slices"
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
	// Its path has words that BMCs use for troubles of their own.
	signedImage = "https://fetcher:s3cr%2Ft@images.example/licensed/already/os.iso?sig=t0ken&v=1"
	olderImage  = "https://images.example/older.iso?sig=0lder"

	floppySlot = bmcsim.MediaPath + "/1"
	firstCD    = bmcsim.MediaPath + "/2"
	secondCD   = bmcsim.MediaPath + "/3"

	inserted = "media inserted"
	ejected  = "media ejected"
	setCD    = "override set Cd"
)

var fromCD = bmc.Boot{Device: hardware.BootCD, Image: signedImage}

// setUpBoot inserts a CD's image before it sets the override, as the fleet does.
func setUpBoot(ctx context.Context, conn *bmc.Conn, boot bmc.Boot) error {
	if boot.Device == hardware.BootCD {
		if err := conn.InsertMedia(ctx, boot.Image); err != nil {
			return err
		}
	}
	return conn.SetBoot(ctx, boot)
}

func switchedOn(t *testing.T, names string) (faults bmcsim.Faults) {
	t.Helper()
	for name := range strings.FieldsSeq(names) {
		wantFault(t, faults.Set(name), 0, "")
	}
	return faults
}

func wantWrites(t *testing.T, sim *bmcsim.BMC, want ...string) {
	t.Helper()
	if got := simtest.Writes(sim); !slices.Equal(got, want) {
		t.Errorf("got writes %q, want %q", got, want)
	}
}

// wantBootOf powers the machine on, and checks what it started.
func wantBootOf(t *testing.T, sim *bmcsim.BMC, device, image string) {
	t.Helper()
	sim.SetPower(bmcsim.On)
	if got := sim.Boots()[len(sim.Boots())-1]; got.Device != device || got.Image != image {
		t.Errorf("booted %q from %s, want %q from %s", got.Image, got.Device, image, device)
	}
}

func wantNoImageSecret(t *testing.T, err error) {
	t.Helper()
	for _, secret := range []string{"fetcher", "s3cr", "t0ken", "sig=", "v=1", "0lder"} {
		if strings.Contains(err.Error(), secret) {
			t.Errorf("%q is in: %v", secret, err)
		}
	}
}

func TestSetBoot_BootsTheCDThroughQuirks(t *testing.T) {
	t.Parallel()
	for _, names := range []string{
		"", "cd-is-physical", "refuses-inserted keeps-image-name", "media-by-patch", "media-on-system", "media-on-both",
		"empty-transfer-fields", "empty-eject-fails", "needs-protocol", "slow-media=1", "tasks", "error-in-success",
		"redirects", "no-expand", "bare-next-link", "boot-on-settings-only cd-is-physical", "refuses-if-match-on-action",
		"media-by-patch refuses-inserted keeps-image-name empty-eject-fails", "media-by-patch requires-if-match stale-etags=3",
		"needs-protocol empty-transfer-fields media-on-system",
		"console-slots-first", "console-slots-first plain-text-errors", "fails-inserts=2", "needs-share-login", "needs-share-login needs-protocol errors-in-message-only",
		"media-by-patch refuses-own-etag", "media-by-patch plain-text-errors", "usb-cd-is-physical", "cd-needs-attributes", "cd-needs-attributes gzip-etag tasks",
	} {
		t.Run(names, func(t *testing.T) {
			t.Parallel()
			faults, device := switchedOn(t, names), "Cd"
			if faults.CdIsPhysical {
				device = "UsbCd"
			}
			sim, target := simulate(t, bmcsim.Machine{Faults: faults})
			wantFault(t, setUpBoot(t.Context(), open(target), bmc.Boot{Device: hardware.BootCD, Image: olderImage}), 0, "")
			wantFault(t, setUpBoot(t.Context(), open(target), fromCD), 0, "")
			wantBootOf(t, sim, device, signedImage)

			sim.ResetRecord()
			wantFault(t, open(target).EjectMedia(t.Context()), 0, "")
			if image, in := sim.Media(); in {
				t.Errorf("%s is still inserted", image)
			}
			sim.ResetRecord()
			wantFault(t, open(target).EjectMedia(t.Context()), 0, "")
			wantWrites(t, sim)
		})
	}
}

func TestSetBoot_EjectsInsertsThenOverrides(t *testing.T) {
	t.Parallel()
	sim, target := simulate(t, bmcsim.Machine{})
	sim.SetMedia(floppySlot, olderImage)
	sim.SetMedia(firstCD, olderImage)
	conn := open(target)
	wantFault(t, setUpBoot(t.Context(), conn, fromCD), 0, "")
	wantFault(t, conn.ClearBoot(t.Context()), 0, "")
	for range 2 {
		wantFault(t, conn.EjectMedia(t.Context()), 0, "")
	}
	wantWrites(t, sim, ejected, inserted, setCD, "override cleared", ejected)
	for _, write := range sim.Writes() {
		if strings.HasPrefix(write.Path, floppySlot) || write.Kind == bmcsim.MediaInserted && strings.Count(write.Body, `":`) != 1 {
			t.Errorf("sent %s to %s", write.Body, write.Path)
		}
	}
}

func TestSetBoot_TellsABadImageFromABadBMC(t *testing.T) {
	t.Parallel()
	for names, test := range map[string]struct {
		fault   bmc.Fault
		mention string
	}{
		"refuses-images":                        {bmc.ImageRefused, "images.example/licensed/already/os.iso"},
		"refuses-images tasks":                  {bmc.ImageRefused, "os.iso"},
		"refuses-images media-by-patch":         {bmc.ImageRefused, "os.iso"},
		"tasks-fail":                            {bmc.Refused, "did not respond"},
		"drops-images":                          {bmc.Refused, "had not mounted it"},
		"refuses-images console-slots-first":    {bmc.ImageRefused, "os.iso"},
		"refuses-images plain-text-errors":      {bmc.ImageRefused, "os.iso"},
		"refuses-images errors-in-message-only": {bmc.ImageRefused, "os.iso"},
		"fails-writes":                          {bmc.Refused, "500"},
		"busy-writes=9 retry-after=600":         {bmc.Unreachable, "503"},
		"media-busy retry-after=600":            {bmc.Unreachable, "503"},

		"media-unlicensed": {bmc.Unsupported, "licence"},
		"media-read-only":  {bmc.Unsupported, "no virtual CD"},
	} {
		t.Run(names, func(t *testing.T) {
			t.Parallel()
			sim, target := simulate(t, bmcsim.Machine{Faults: switchedOn(t, names)})
			conn := open(target)
			if names == "drops-images" {
				conn = drivers.NewDialer(5*time.Second, 0).Open(target)
			}
			err := setUpBoot(t.Context(), conn, fromCD)
			wantFault(t, err, test.fault, test.mention)
			if wantNoImageSecret(t, err); sim.Override().Armed() {
				t.Errorf("the override is %v", sim.Override())
			}
		})
	}
}

func TestSetBoot_HidesTheImageOfWhoeverTookTheSlot(t *testing.T) {
	t.Parallel()
	sim, target := simulate(t, bmcsim.Machine{})
	target.BeforeWrite = func(context.Context) error { sim.SetMedia(firstCD, olderImage); return nil }
	err := setUpBoot(t.Context(), open(target), fromCD)
	wantFault(t, err, bmc.Refused, "older.iso")
	wantNoImageSecret(t, err)
	wantWrites(t, sim, inserted)
}

func TestSetBoot_LeavesTheMediaOfARunningMachine(t *testing.T) {
	t.Parallel()
	sim, target := simulate(t, bmcsim.Machine{})
	sim.SetMedia(firstCD, olderImage)
	sim.AfterWrite(func(bmcsim.Write) { sim.SetPower(bmcsim.On) })
	wantFault(t, setUpBoot(t.Context(), open(target), fromCD), bmc.Refused, "not off")
	sim.SetMedia(firstCD, olderImage)
	wantFault(t, setUpBoot(t.Context(), open(target), fromCD), bmc.Refused, "not off")
	wantWrites(t, sim, ejected)
}

func TestSetBoot_AsksBeforeEveryMediaWrite(t *testing.T) {
	t.Parallel()
	errLost := errors.New("the claim is lost")
	writes := []string{ejected, inserted, setCD}
	for allowed := range writes {
		sim, target := simulate(t, bmcsim.Machine{})
		sim.SetMedia(firstCD, olderImage)
		target.BeforeWrite = func(context.Context) error {
			if len(sim.Writes()) == allowed {
				return errLost
			}
			return nil
		}
		if err := setUpBoot(t.Context(), open(target), fromCD); err != errLost { //nolint:errorlint // Nothing may wrap it.
			t.Errorf("after %d writes: %v", allowed, err)
		}
		wantWrites(t, sim, writes[:allowed]...)
	}
}

func TestEjectMedia_GoesByTheSlotNotTheReply(t *testing.T) {
	t.Parallel()
	sim, target := simulate(t, bmcsim.Machine{Power: bmcsim.On, Faults: bmcsim.Faults{FailsWrites: true}})
	sim.SetMedia(firstCD, olderImage)
	wantFault(t, open(target).EjectMedia(t.Context()), bmc.ReplyLost, "500")

	sim.SetFaults(bmcsim.Faults{EmptyEjectFails: true})
	target.BeforeWrite = func(context.Context) error { sim.SetMedia(firstCD, ""); return nil }
	wantFault(t, open(target).EjectMedia(t.Context()), 0, "")
	if writes := sim.Writes(); len(writes) != 2 || writes[1].Status != 500 {
		t.Errorf("got %+v", writes)
	}
}

func TestEjectMedia_LeavesOtherSlotsAndMachinesWithNone(t *testing.T) {
	t.Parallel()
	for _, machine := range []bmcsim.Machine{{}, {NoMedia: true}, {Faults: bmcsim.Faults{MediaUnlicensed: true}}} {
		sim, target := simulate(t, machine)
		if !machine.NoMedia {
			sim.SetMedia(floppySlot, olderImage)
		}
		wantFault(t, open(target).EjectMedia(t.Context()), 0, "")
		wantWrites(t, sim)
	}
}

func TestEjectMedia_EmptiesOnlyTheFirstFullCD(t *testing.T) {
	t.Parallel()
	sim, target := simulate(t, bmcsim.Machine{})
	sim.SetMedia(firstCD, signedImage)
	sim.SetMedia(secondCD, olderImage)
	wantFault(t, open(target).EjectMedia(t.Context()), 0, "")
	if image, _ := sim.Media(); image != olderImage {
		t.Errorf("%q is left", image)
	}
}

func TestInsertMedia_SendsASharesLoginAsParameters(t *testing.T) {
	t.Parallel()
	const bare = "smb://files.example/isos/os.iso"
	share := strings.Replace(bare, "//", "//fetcher:s3cr%2Ft@", 1)
	sim, target := simulate(t, bmcsim.Machine{})
	wantFault(t, open(target).InsertMedia(t.Context(), share), 0, "")
	if got := sim.Writes()[0].Body; got != `{"Image":"`+bare+`","Password":"s3cr/t","TransferProtocolType":"CIFS","UserName":"fetcher"}` {
		t.Errorf("sent %s", got)
	}
	err := open(scripted(t, refusingInserts(400, "Unable to mount the share with UserName fetcher and Password s3cr/t"))).InsertMedia(t.Context(), share)
	wantFault(t, err, bmc.ImageRefused, "Unable to mount")
	wantNoImageSecret(t, err)
}

func TestInsertMedia_NeverOffersTheBMCsOwnLogin(t *testing.T) {
	t.Parallel()
	sim, target := simulate(t, bmcsim.Machine{Faults: bmcsim.Faults{NeedsShareLogin: true}})
	wantFault(t, open(target).InsertMedia(t.Context(), olderImage), 0, "")
	for _, write := range sim.Writes() {
		if strings.Contains(write.Body, target.Credentials.Password) || strings.Contains(write.Body, target.Credentials.Username) {
			t.Errorf("sent %s", write.Body)
		}
	}
}
