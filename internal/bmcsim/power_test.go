package bmcsim_test

import (
	"errors"
	"net"
	"net/http"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
)

func TestReset_IsRefusedUnlessItChangesSomething(t *testing.T) {
	t.Parallel()
	const on, off, rising, falling = bmcsim.On, bmcsim.Off, bmcsim.PoweringOn, bmcsim.PoweringOff
	c := start(t, bmcsim.Options{Transition: time.Hour}, bmcsim.Machine{})
	for _, test := range []struct {
		from      bmcsim.PowerState
		resetType string
		status    int
		to        bmcsim.PowerState
	}{
		{off, "On", 204, rising}, {on, "On", 409, on}, {rising, "On", 409, rising}, {falling, "On", 409, falling},
		{on, "ForceOff", 204, falling}, {rising, "ForceOff", 204, falling}, {falling, "ForceOff", 204, falling}, {off, "ForceOff", 409, off},
		{on, "GracefulShutdown", 204, falling}, {falling, "GracefulShutdown", 409, falling}, {off, "GracefulShutdown", 409, off},
		{on, "ForceRestart", 204, rising}, {off, "ForceRestart", 409, off},
		{on, "PushPowerButton", 204, falling}, {off, "PushPowerButton", 204, rising},
		{on, "Nmi", 204, on}, {off, "ForceOn", 400, off}, {off, "on", 400, off}, {off, "", 400, off},
	} {
		c.SetPower(test.from)
		c.ResetRecord()
		got := c.reset(test.resetType)
		if got.status != test.status || c.Power() != test.to || c.get(system).at("PowerState") != string(test.to) {
			t.Errorf("%q while %s: %d and %s, want %d and %s", test.resetType, test.from, got.status, c.Power(), test.status, test.to)
		}
		if w := c.Writes()[0]; w.Power != test.from || w.ResetType != test.resetType || w.Status != test.status || w.Applied != (test.status == 204) {
			t.Errorf("%q while %s was recorded as %#v", test.resetType, test.from, w)
		}
	}
}

func TestPatch_IsRefusedWhole(t *testing.T) {
	t.Parallel()
	c := start(t, bmcsim.Options{}, bmcsim.Machine{})
	for body, id := range map[string]string{
		`{"PowerState":"On"}`: "PropertyNotWritable",
		`{"Colour":"red"}`:    "PropertyUnknown",
		`{"Boot":{"BootSourceOverrideEnabled":"Once","BootOrder":[]}}`:                      "PropertyNotWritable",
		`{"Boot":{"BootSourceOverrideEnabled":"Once","Next":"Pxe"}}`:                        "PropertyUnknown",
		`{"Boot":{"BootSourceOverrideEnabled":"Once","BootSourceOverrideTarget":"Floppy"}}`: "PropertyValueNotInList",
		`{"Boot":{"BootSourceOverrideEnabled":true}}`:                                       "PropertyValueNotInList",
		`{}`:       "EmptyJSON",
		`{"Boot":`: "MalformedJSON",
	} {
		c.want(c.patch(body), 400, id)
	}
	c.want(c.patch(pxeOnce, "Content-Type", "text/plain"), 415)
	c.want(c.do(http.MethodPut, system, pxeOnce), 405)
	c.want(c.do(http.MethodPatch, bmcsim.ChassisPath, pxeOnce), 405)
	stale := c.get(system).header.Get("ETag")
	c.SetBIOSVersion("3.0")
	c.want(c.patch(pxeOnce, "If-Match", stale), 412)
	c.equal(c.Override(), bmcsim.Override{Enabled: "Disabled", Target: "None", Mode: "UEFI"})
	c.want(c.patch(pxeOnce, "If-Match", c.get(system).header.Get("ETag")), 204)
}

func TestBoot_UsesUpAOneTimeOverride(t *testing.T) {
	t.Parallel()
	c := start(t, bmcsim.Options{}, bmcsim.Machine{})
	c.want(c.patch(pxeOnce), 204)
	c.equal(c.get(system).at("Boot", "BootSourceOverrideTarget"), "Pxe")
	c.want(c.reset("On"), 204)
	c.equal(c.get(system).at("Boot", "BootSourceOverrideEnabled"), "Disabled")
	c.want(c.reset("ForceRestart"), 204)
	c.SetMedia(cdSlot, iso)
	c.SetOverride(bmcsim.Override{Enabled: "Continuous", Target: "Cd"})
	c.want(c.reset("ForceRestart"), 204)
	c.SetPower(bmcsim.Off)
	c.SetPower(bmcsim.On)
	c.want(c.patch(`{"Boot":{"BootSourceOverrideEnabled":"Disabled"}}`), 204)
	c.equal(simtest.Boots(c.BMC), []string{"Pxe", "disk", "Cd", "Cd"})
	c.equal(simtest.Writes(c.BMC), []string{"override set Pxe", "reset On", "reset ForceRestart", "reset ForceRestart", "override cleared"})
}

func TestTransition_EndsByItselfAndNotEarly(t *testing.T) {
	t.Parallel()
	const transition = 20 * time.Millisecond
	booted := make(chan bmcsim.Boot, 1)
	c := start(t, bmcsim.Options{Transition: transition, OnBoot: func(_ *bmcsim.BMC, b bmcsim.Boot) { booted <- b }}, bmcsim.Machine{})
	c.want(c.reset("On"), 204)
	if took := (<-booted).Time.Sub(c.Writes()[0].Time); took < transition {
		t.Errorf("booted after %v", took)
	}
	c.equal(c.Power(), bmcsim.On)
	c.StartPower(bmcsim.Off, transition)
	c.eventually("Off", func() bool { return c.Power() == bmcsim.Off })
	c.equal(len(c.PowerHistory()), 4)
}

func TestAfterWrite_RunsBeforeTheReplyOfAppliedWrites(t *testing.T) {
	t.Parallel()
	c := start(t, bmcsim.Options{}, bmcsim.Machine{})
	c.AfterWrite(func(bmcsim.Write) { c.SetFaults(bmcsim.Faults{Dead: true}) })
	c.want(c.reset("ForceOff"), 409)
	c.want(c.reset("On"), 0)
	c.equal(c.Power(), bmcsim.On)
}

func TestMaxDown_CountsOverlapOnly(t *testing.T) {
	t.Parallel()
	fleet := simtest.Start(t, bmcsim.Options{})
	a, b := add(t, fleet, bmcsim.Machine{Power: bmcsim.On}), add(t, fleet, bmcsim.Machine{Power: bmcsim.On})
	a.SetPower(bmcsim.Off)
	a.SetPower(bmcsim.On)
	b.SetPower(bmcsim.Off)
	a.equal(simtest.MaxDown(fleet.BMCs()...), 1)
	a.SetPower(bmcsim.PoweringOff)
	a.equal(simtest.MaxDown(fleet.BMCs()...), 2)
}

func TestOS_AnswersOnlyOnceBooted(t *testing.T) {
	t.Parallel()
	for _, mode := range []bmcsim.OSMode{bmcsim.OSOwnPort, bmcsim.OSSharedPort} {
		fleet := simtest.Start(t, bmcsim.Options{OS: mode, BootDelay: time.Hour})
		running, c := add(t, fleet, bmcsim.Machine{Power: bmcsim.On}), add(t, fleet, bmcsim.Machine{})
		answers := func(c client) bool {
			conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", net.JoinHostPort(c.Host(), strconv.Itoa(c.OSPort())))
			if err == nil {
				_ = conn.Close()
			} else if !errors.Is(err, syscall.ECONNREFUSED) {
				t.Fatal(err)
			}
			return err == nil
		}
		c.equal(running.OSPort() == c.OSPort(), mode == bmcsim.OSSharedPort)
		c.equal(answers(running), true)
		c.equal(answers(c), false)
		c.SetPower(bmcsim.On)
		c.equal(answers(c), false)
		c.SetBootDelay(time.Millisecond)
		c.want(c.reset("ForceRestart"), 204)
		c.eventually("the operating system", c.OSUp)
		c.equal(answers(c), true)
		c.SetFaults(bmcsim.Faults{OSNeverUp: true})
		c.equal(answers(c), false)
		running.SetPower(bmcsim.Off)
		c.equal(answers(running), false)
	}
}

// A process that this one is starting has a copy of each socket, so a port can stay taken for a moment after it was closed.
func TestOS_WaitsForAPortThatIsStillTaken(t *testing.T) {
	t.Parallel()
	c := start(t, bmcsim.Options{OS: bmcsim.OSOwnPort}, bmcsim.Machine{})
	lingering, err := new(net.ListenConfig).Listen(t.Context(), "tcp", net.JoinHostPort(c.Host(), strconv.Itoa(c.OSPort())))
	c.equal(err, nil)
	time.AfterFunc(50*time.Millisecond, func() { _ = lingering.Close() })
	c.SetPower(bmcsim.On)
	c.equal(c.OSUp(), true)
}
