package bmcsim_test

import (
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
)

func (c client) await(hold *bmcsim.Hold) {
	c.t.Helper()
	c.eventually("the hold", func() bool {
		select {
		case <-hold.Reached():
			return true
		default:
			return false
		}
	})
}

func TestHold_StopsAnInstallationAtEachPoint(t *testing.T) {
	t.Parallel()
	c, files := startWithOS(t, bmcsim.Faults{})
	c.SetInstallerPowersOff(true)
	c.mountInstaller(files)
	before, after, disk, call := c.Hold(bmcsim.BeforeImage), c.Hold(bmcsim.AfterImage), c.Hold(bmcsim.BeforeDisk), c.Hold(bmcsim.BeforeCall)
	want := func(requests int, osUp bool) {
		t.Helper()
		c.equal([]any{c.get(system).at("PowerState"), len(files.seen()), c.OSUp()}, []any{"On", requests, osUp})
	}

	c.powerOnFrom("Cd")
	c.await(before)
	want(0, false)
	before.Release()
	before.Release()
	c.await(after)
	want(2, false)
	c.equal([]any{c.lastBoot().Fetch.Bytes, c.Seed().Label}, []any{int64(10), "cidata"})
	after.Release()
	c.eventually("the power-off", func() bool { return c.Power() == bmcsim.Off })

	c.SetPower(bmcsim.On)
	c.await(disk)
	want(2, false)
	disk.Release()
	c.await(call)
	want(2, true)
	call.Release()
	c.awaitCalls(1)
	want(3, true)
}

func TestHold_AServerThatEndsMeanwhileLeavesTheDisk(t *testing.T) {
	t.Parallel()
	c, files := startWithOS(t, bmcsim.Faults{})
	c.mountInstaller(files)
	hold := c.Hold(bmcsim.BeforeImage)
	c.powerOnFrom("Cd")
	c.await(hold)
	files.handle("/os.iso", nil)
	hold.Release()
	c.eventually("the operating system", c.OSUp)
	c.wantFallThrough(c.lastBoot(), "404")
	c.equal(c.Seed(), bmcsim.Seed{})
}

func TestHold_AnInstallerThatLosesPowerLeavesNothingToCall(t *testing.T) {
	t.Parallel()
	files := serveFiles(t)
	fleet := simtest.Start(t, bmcsim.Options{OS: bmcsim.OSOwnPort, InstallerPowersOff: true})
	c := add(t, fleet, bmcsim.Machine{})
	c.mountInstaller(files)
	hold := c.Hold(bmcsim.AfterImage)
	c.powerOnFrom("Cd")
	c.await(hold)
	c.SetPower(bmcsim.Off)
	hold.Release()
	// With nothing to hold or call, a boot is over at once.
	c.SetPower(bmcsim.On)
	c.equal(c.OSUp(), true)
	c.equal(settledCalls(c, fleet), []string(nil))
	c.equal(c.Power(), bmcsim.On)
}
