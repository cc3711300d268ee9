package provider_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

const (
	writeInsert = "media inserted"
	writeArmCD  = "override set Cd"
	writeEject  = "media ejected"
)

// Nothing fetches these URLs.
func bootImage(device, file string, more ...string) string {
	return fmt.Sprintf(`boot = { device = %q, image = "http://127.0.0.1:1/%s", %s }`, device, file, strings.Join(more, ", "))
}

func wantImageBoot(t *testing.T, b *bmcsim.BMC, device, file string) {
	t.Helper()
	if boots := b.Boots(); len(boots) != 1 || boots[0].Device != device || boots[0].Image != "http://127.0.0.1:1/"+file {
		t.Errorf("%s had the boots %+v, want one of %s from %s", b.Name(), boots, file, device)
	}
}

func TestImage_BootsOnceAndIsEjectedWhenReady(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{OS: bmcsim.OSSharedPort})
	bmcs := r.AddMany(2)
	r.Register()
	r.configurePool(2, bootImage("cd", "{name}.iso", `revision = "1"`), r.readyCheck("1m")).Apply().Quiet()
	for _, b := range bmcs {
		wantWrites(t, b, writeInsert, writeArmCD, writeOn, writeEject)
		wantImageBoot(t, b, "Cd", b.Name()+".iso")
	}

	r.configurePool(2, bootImage("http", "{name}.efi", `revision = "1"`), r.readyCheck("1m")).Apply().Quiet()
	r.wantNoWrites(bmcs...)
	r.configurePool(2, bootImage("http", "{name}.efi", `revision = "2"`), r.readyCheck("1m")).Apply().OK()
	for _, b := range bmcs {
		wantImageBoot(t, b, "UefiHttp", b.Name()+".efi")
	}
	r.Plan().Empty().Quiet()
}

func TestImage_IsEjectedBeforeAPlainBootAndAtRelease(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{})
	drifted, released := r.Add("drifted", bmcsim.Machine{}), r.Add("released", bmcsim.Machine{})
	r.Register()
	r.configure(acctest.Claim("a", `server_name = "drifted"`, bootImage("cd", "a.iso")),
		acctest.Claim("b", `server_name = "released"`, `power = "ignore"`), powerStateForClaim("b", "b", `power = "on"`, bootImage("cd", "{name}.iso"))).Apply().OK()
	wantWrites(t, drifted, writeInsert, writeArmCD, writeOn)
	wantImageBoot(t, released, "Cd", "released.iso")

	drifted.SetPower(bmcsim.Off)
	r.configure(acctest.Claim("a", `server_name = "drifted"`, bootImage("cd", "a.iso"))).Apply().OK()
	wantWrites(t, drifted, writeEject, writeOn)
	wantBoots(t, drifted, bmcsim.Disk)
	wantWrites(t, released, writeShutDown, writeEject)
}

func TestImage_ServersThatCannotBootItAreNotTaken(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{})
	r.Add("bare", bmcsim.Machine{NoMedia: true, NoHTTPBoot: true})
	dhcp := r.Add("dhcp", bmcsim.Machine{NoMedia: true, NoHTTPBootURI: true})
	r.Register()
	r.configure(acctest.Claim("a", claimNoWait, bootImage("cd", "a.iso")), acctest.Claim("b", claimNoWait, bootImage("http", "a.efi"))).Apply().
		Fails("2 are unable to boot from cd", "1 is unable to boot from http (bare)", "1 is unable to accept an image URL for an http boot (dhcp)")
	r.wantNoWrites(r.Sim.BMCs()...)

	r.configure(acctest.Claim("db", `boot = { device = "http", revision = "1" }`)).Apply().Quiet()
	wantBoots(t, dhcp, "UefiHttp")
	r.configure(acctest.Claim("db", bootImage("cd", "a.iso", `revision = "2"`))).Apply().Fails("dhcp", "unable to boot from cd", "left as it is")
	r.wantNoWrites(dhcp)
}

func TestImage_ThatIsRefusedIsNotTriedOnAnotherServer(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{})
	first := r.Add("first", bmcsim.Machine{MemoryGiB: 16, Faults: bmcsim.Faults{RefusesImages: true}})
	spare := r.Add("spare", bmcsim.Machine{})
	r.Register()
	result := r.configure(acctest.Claim("db", bootImage("cd", "a.iso?token=sesame"))).Apply().Fails("refused the image", "first")
	if strings.Contains(result.Errors[0].Detail, "sesame") {
		t.Errorf("the error shows the image's token: %s", result)
	}
	wantBoots(t, first)
	r.wantNoWrites(spare)
	r.wantNoClaims()
	r.wantQuarantined("first", false)
}

func TestImage_BootsOnceAfterAKillAtEachWrite(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{OS: bmcsim.OSSharedPort})
	r.settings = []string{acctest.LongRequestTimeout}
	bmcs := r.AddMany(4)
	r.Register()
	gate := r.Gate()
	var claims []string
	for i, b := range bmcs {
		gate.Hold(b, i+1)
		claims = append(claims, acctest.Claim(b.Name(), fmt.Sprintf("server_name = %q", b.Name()), bootImage("cd", "a.iso"), r.readyCheck("1m")))
	}
	apply := r.configure(claims...).StartApply()
	gate.Await()
	apply.Kill()
	gate.Open()

	r.Apply().Quiet()
	for _, b := range bmcs {
		wantImageBoot(t, b, "Cd", "a.iso")
		if _, inserted := b.Media(); inserted {
			t.Errorf("%s still has its image", b.Name())
		}
	}
}
