package provider_test

import (
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

func TestClaim_BaselineIsCheckedAtPlanTimeAndResumedAfterAKill(t *testing.T) {
	t.Parallel()
	r, machines := newNamedRig(t, "db")
	b := machines["db"]
	r.configure(namedClaim("db", `bios = [{ attributes = { LogicalProcs = "Disabled" } }]`)).Plan().Fails(`Did you mean "LogicalProc"`)
	r.configure(namedClaim("db")).Apply().Quiet()
	r.configure(namedClaim("db", `bios = [{ attributes = { LogicalProc = "Off" } }]`)).Plan().Fails(`it takes "Enabled", "Disabled"`)
	r.wantNoWrites(b)

	late := acctest.Block(`resource "terraform_data" "late"`, `input = 30`)
	r.configure(late, namedClaim("db", `bios = [{ attributes = { PowerOnDelay = terraform_data.late.output } }]`)).Apply().OK().Warns("may restart")
	wantBoots(t, b, bmcsim.Disk)

	r.File("bios.bin", string(bmcsim.FirmwareImage("bios", "3.1")))
	r.configure(late, namedClaim("db", `bios = [{ attributes = { QuietBoot = false } }]`, `firmware = { updates = [{ component = "bios", version = "3.1", image = "bios.bin" }] }`))
	apply, hold := r.stopAt(b, bmcsim.WhileApplying)
	apply.Kill()
	r.Plan().OK().Plans(claimAddress("db"), "update")
	if state := r.Record("db").State; state != "preparing" {
		t.Errorf("the state is %s", state)
	}
	hold.Release()
	r.Apply().OK()
	wantBoots(t, b, bmcsim.Disk)
	if flashes := b.Flashes(); len(flashes) != 1 || flashes[0].State != bmcsim.FlashDone || b.BIOS()["QuietBoot"] != false {
		t.Errorf("it got %+v, and has %v", flashes, b.BIOS())
	}
	r.Plan().Empty().Quiet()
	wantCondition(t, r.State(claimAddress("db")), "BaselineApplied", true, "Applied")

	r.configure(late, namedClaim("db")).Apply().Quiet()
	r.wantNoWrites(b)
}

func TestClaim_RefusesMistakesInItsBaselineAndHooks(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{})
	result := r.configure(
		namedClaim("a", `bios = [{ attributes = { SetupPassword = "hunter2", PasswordStatus = "Locked" } }]`),
		namedClaim("b", `secure_boot = true`, `bios = [{ attributes = { SecureBoot = "Enabled" } }]`),
		namedClaim("c", `firmware = { updates = [{ component = "bios", version = "2", image = "https://fw.example.com/a", targets = ["BIOS"], oem = "[]" }] }`),
		namedClaim("d", `hooks = { before_shutdown = ["kubectl drain node"] }`),
	).Run("validate", "-json")
	for _, want := range []string{`"SetupPassword" holds a password`, "set the same thing", "needs a checksum", "must be a Redfish path", "must be a JSON object", "only the program"} {
		result.WantError(want)
	}
}
