package redfish_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

var (
	erasable   = []bmcsim.Drive{{SizeGiB: 10, SecureErase: true}, {SizeGiB: 20, SecureErase: true}}
	firstDrive = bmcsim.DrivePath(0)
)

func awaitErases(t *testing.T, sim *bmcsim.BMC) {
	t.Helper()
	wantFault(t, bmc.Poll(t.Context(), time.Minute, func() (bool, error) { return sim.OpenErases() == 0, nil }), 0, "")
}

// wantTask reads a task on a connection of its own.
func wantTask(t *testing.T, target bmc.Target, id string, want bmc.TaskState) {
	t.Helper()
	if got, err := open(target).Task(t.Context(), id); err != nil || got.State != want || got.ID != id {
		t.Errorf("task %q: got %+v, %v; want state %d", id, got, err, want)
	}
}

func TestEraseDrive_IsFollowedToItsEnd(t *testing.T) {
	t.Parallel()
	const running, lost, succeeded, failed = bmc.TaskRunning, bmc.TaskLost, bmc.TaskSucceeded, bmc.TaskFailed
	for name, test := range map[string]struct {
		faults         bmcsim.EraseFaults
		during, atLast bmc.TaskState
		content        bmcsim.Content
	}{
		"a task":              {bmcsim.EraseFaults{}, running, succeeded, bmcsim.Wiped},
		"fails":               {bmcsim.EraseFaults{Fails: true}, running, failed, bmcsim.Partial},
		"another drive fails": {bmcsim.EraseFaults{Fails: true, Only: "DSK0002"}, running, succeeded, bmcsim.Wiped},
		"a warning":           {bmcsim.EraseFaults{EndsWith: bmcsim.Warning}, running, failed, bmcsim.Partial},
		"critical":            {bmcsim.EraseFaults{EndsWith: bmcsim.Critical}, running, failed, bmcsim.Partial},
		"vanishes":            {bmcsim.EraseFaults{Vanishes: true}, lost, lost, bmcsim.Partial},
		"expires":             {bmcsim.EraseFaults{TaskExpires: true}, running, lost, bmcsim.Wiped},
		"no task":             {bmcsim.EraseFaults{NoTask: true}, lost, lost, bmcsim.Wiped},
		"monitor, 200":        {bmcsim.EraseFaults{MonitorEndsWith: 200}, running, succeeded, bmcsim.Wiped},
		"monitor, 204":        {bmcsim.EraseFaults{MonitorEndsWith: 204}, running, succeeded, bmcsim.Wiped},
		"monitor, 404":        {bmcsim.EraseFaults{MonitorEndsWith: 404}, running, lost, bmcsim.Wiped},
		"monitor, fails":      {bmcsim.EraseFaults{MonitorEndsWith: 204, Fails: true}, running, failed, bmcsim.Partial},
		"monitor, a warning":  {bmcsim.EraseFaults{MonitorEndsWith: 200, EndsWith: bmcsim.Warning}, running, failed, bmcsim.Partial},
		"job":                 {bmcsim.EraseFaults{DellJobs: true}, running, succeeded, bmcsim.Wiped},
		"job, expires":        {bmcsim.EraseFaults{DellJobs: true, TaskExpires: true}, running, succeeded, bmcsim.Wiped},
		"job, expires failed": {bmcsim.EraseFaults{DellJobs: true, TaskExpires: true, Fails: true}, running, failed, bmcsim.Partial},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sim, target := simulate(t, bmcsim.Machine{Drives: erasable, EraseFaults: test.faults})
			hold := sim.Hold(bmcsim.WhileErasing)
			task := must(open(target).EraseDrive(t.Context(), firstDrive))
			if test.faults.NoTask != (task == bmc.Task{Message: task.Message}) || !test.faults.NoTask && task.State != running {
				t.Errorf("got %+v", task)
			}
			wantTask(t, target, task.ID, test.during)
			hold.Release()
			awaitErases(t, sim)
			wantTask(t, target, task.ID, test.atLast)
			if got := simtest.Contents(sim); !slices.Equal(got, []bmcsim.Content{test.content, bmcsim.OldData}) || !slices.Equal(simtest.Writes(sim), []string{"erase DSK0001"}) {
				t.Errorf("the drives are %q after %q", got, simtest.Writes(sim))
			}
		})
	}
}

func TestEraseDrive_OnTheCapturesThatOfferIt(t *testing.T) {
	t.Parallel()
	for name, body := range map[string]string{
		"dell-r750-idrac9": `{"@Redfish.OperationApplyTime":"Immediate"}`, "nvidia-gb200-openbmc": `{"SanitizationType":"CryptographicErase"}`,
	} {
		sim, target := simulate(t, bmcsim.Machine{Capture: simtest.Capture(t, name), Power: bmcsim.Off})
		conn := open(target)
		for _, drive := range must(conn.Storage(t.Context())).Drives {
			if task := must(conn.Task(t.Context(), must(conn.EraseDrive(t.Context(), drive.ID)).ID)); task.State != bmc.TaskSucceeded {
				t.Errorf("%s: got %+v", drive.ID, task)
			}
		}
		var disks []bmcsim.DiskState
		for _, system := range sim.Systems() {
			disks = append(disks, system.Disks()...)
		}
		if len(disks) == 0 || slices.ContainsFunc(disks, func(d bmcsim.DiskState) bool {
			return d.Content != bmcsim.Wiped || d.Wipes != 1 || d.By != bmcsim.ByBMC
		}) ||
			sim.Writes()[0].Body != body {
			t.Errorf("%s: sent %s, and left %+v", name, sim.Writes()[0].Body, disks)
		}
	}
}

func TestEraseDrive_AnswersThatNeedNoTask(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		machine bmcsim.Machine
		state   bmc.TaskState
		fault   bmc.Fault
		writes  int
	}{
		"synchronous":     {bmcsim.Machine{EraseFaults: bmcsim.EraseFaults{Synchronous: true}}, bmc.TaskSucceeded, 0, 1},
		"with a warning":  {bmcsim.Machine{EraseFaults: bmcsim.EraseFaults{Synchronous: true, EndsWith: bmcsim.Warning}}, bmc.TaskFailed, 0, 1},
		"a lost reply":    {bmcsim.Machine{EraseFaults: bmcsim.EraseFaults{LoseReplies: 1}}, 0, bmc.ReplyLost, 1},
		"a server error":  {bmcsim.Machine{Faults: bmcsim.Faults{FailsWrites: true}}, 0, bmc.ReplyLost, 1},
		"the host is off": {bmcsim.Machine{EraseFaults: bmcsim.EraseFaults{NeedsHostOn: true}}, 0, bmc.Refused, 1},
		"in a volume":     {bmcsim.Machine{Volumes: []bmcsim.Volume{{Drives: []int{0, 1}}}}, 0, bmc.Refused, 1},
		"no action":       {bmcsim.Machine{Drives: []bmcsim.Drive{{SizeGiB: 1}}}, 0, bmc.Unsupported, 0},
		"elsewhere":       {bmcsim.Machine{Faults: bmcsim.Faults{ActionsElsewhere: true}}, 0, bmc.BadReply, 0},
		"task elsewhere":  {bmcsim.Machine{Faults: bmcsim.Faults{LocationsElsewhere: true}, EraseFaults: bmcsim.EraseFaults{DellJobs: true}}, bmc.TaskLost, 0, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if test.machine.Drives == nil {
				test.machine.Drives = erasable
			}
			sim, target := simulate(t, test.machine)
			task, err := open(target).EraseDrive(t.Context(), firstDrive)
			wantFault(t, err, test.fault, "erase a drive")
			if task.State != test.state || task.ID != "" || len(sim.Writes()) != test.writes || sim.VisitsElsewhere() > 0 {
				t.Errorf("got %+v after %q", task, simtest.Writes(sim))
			}
		})
	}
}

func TestEraseDrive_IsCheckedLikeAnyWrite(t *testing.T) {
	t.Parallel()
	sim, target := simulate(t, bmcsim.Machine{Drives: erasable, Faults: bmcsim.Faults{BusyWrites: 1}})
	stop := errors.New("stop")
	other := target
	other.CheckIdentity = func(hardware.Identity) error { return stop }
	if _, err := open(other).EraseDrive(t.Context(), firstDrive); !errors.Is(err, stop) || len(sim.Writes()) > 0 {
		t.Errorf("got %v after %q", err, simtest.Writes(sim))
	}
	target.BeforeWrite = func(context.Context) error {
		if len(sim.Writes()) > 0 {
			return stop
		}
		return nil
	}
	if _, err := open(target).EraseDrive(t.Context(), firstDrive); !errors.Is(err, stop) || sim.Disks()[0].Content != bmcsim.OldData {
		t.Errorf("got %v after %q", err, simtest.Writes(sim))
	}

	const neighbours = "/redfish/v1/Systems/2/Storage/1/Drives/1"
	sim.Set(neighbours, firstDrive+"/Actions/Drive.SecureErase", "Actions", "#Drive.SecureErase", "target")
	_, err := open(target).EraseDrive(t.Context(), neighbours)
	wantFault(t, err, bmc.Refused, "another system")
}

func TestEraseDrive_WaitsForItsTurnAndForPower(t *testing.T) {
	t.Parallel()
	sim, target := simulate(t, bmcsim.Machine{Drives: erasable, EraseFaults: bmcsim.EraseFaults{OneAtATime: true, NeedsHostOn: true, Takes: time.Hour}})
	conn := open(target)
	sim.SetPower(bmcsim.On)
	task := must(conn.EraseDrive(t.Context(), firstDrive))
	if _, err := conn.EraseDrive(t.Context(), bmcsim.DrivePath(1)); !bmc.IsTemporary(err) {
		t.Errorf("a second erase gave %v", err)
	}
	sim.SetPower(bmcsim.Off)
	wantTask(t, target, task.ID, bmc.TaskFailed)

	sim.SetEraseFaults(bmcsim.EraseFaults{AwaitsRestart: true})
	task = must(conn.EraseDrive(t.Context(), firstDrive))
	sim.SetEraseFaults(bmcsim.EraseFaults{StaysPending: true})
	stuck := must(conn.EraseDrive(t.Context(), bmcsim.DrivePath(1)))
	wantTask(t, target, task.ID, bmc.TaskAwaitsRestart)
	wantFault(t, conn.SetBoot(t.Context(), bmc.Boot{Device: hardware.BootSetup}), 0, "")
	wantFault(t, conn.SetPower(t.Context(), bmc.TurnOn), 0, "")
	wantTask(t, target, task.ID, bmc.TaskSucceeded)
	wantTask(t, target, stuck.ID, bmc.TaskRunning)
	if got := simtest.Contents(sim); !slices.Equal(got, []bmcsim.Content{bmcsim.Wiped, bmcsim.OldData}) || sim.Boots()[1].Device != bmcsim.Setup {
		t.Errorf("the drives are %q after the boots %q", got, simtest.Boots(sim))
	}
}

func TestTask_TrustsNoStoredID(t *testing.T) {
	t.Parallel()
	sim, target := simulate(t, bmcsim.Machine{Drives: erasable})
	other, _ := simulate(t, bmcsim.Machine{})
	done := must(open(target).EraseDrive(t.Context(), firstDrive)).ID
	link, _, _ := strings.Cut(done, "#")
	for _, id := range []string{
		"", other.URL() + link, strings.TrimPrefix(other.URL(), "https:") + link, "/redfish/../logout", bmcsim.SystemPath,
		link + "#" + bmcsim.DrivePath(1) + "/Actions/Drive.SecureErase", // As after a restart that reuses the number.
	} {
		wantTask(t, target, id, bmc.TaskLost)
	}
	if other.Connections() > 0 || slices.ContainsFunc(sim.Requests(), func(r bmcsim.Request) bool { return strings.Contains(r.Path, "logout") }) {
		t.Errorf("%d connections to another BMC, and the requests %v", other.Connections(), sim.Requests())
	}

	target.Profile = must(open(target).Describe(t.Context())).Profile
	sim.SetStarting(100)
	if task, err := open(target).Task(t.Context(), done); !bmc.IsTemporary(err) {
		t.Errorf("a BMC that is starting gave %+v, %v", task, err)
	}
}

func TestTask_SucceedsOnlyIfTheBMCSaysSo(t *testing.T) {
	t.Parallel()
	const task, monitor, unread = "/redfish/v1/TaskService/Tasks/1", "/redfish/v1/TaskMonitors/1", -1
	for _, test := range []struct {
		id     string
		status int
		body   string
		want   bmc.TaskState
	}{
		{task, 200, `{"TaskState":"Completed","TaskStatus":"Ok"}`, bmc.TaskSucceeded},
		{task, 200, `{"TaskState":"Completed","TaskStatus":"Unknown"}`, bmc.TaskFailed},
		{task, 200, `{"TaskState":"Completed","Messages":[{"MessageSeverity":"Critical"}]}`, bmc.TaskFailed},
		{task, 200, `{"TaskState":"Completed","TaskStatus":"OK","Oem":{"Dell":{"JobState":"Failed"}}}`, bmc.TaskFailed},
		{task, 200, `{"TaskState":"Completed","TaskStatus":"OK","Oem":{"Dell":{"JobState":"Running"}}}`, bmc.TaskRunning},
		{task, 202, `{"TaskState":"Starting","Oem":{"Dell":{"JobState":"Scheduled","JobType":"RealTimeNoRebootConfiguration"}}}`, bmc.TaskRunning},
		{task, 200, `{"TaskState":"Killed","TaskStatus":"OK"}`, bmc.TaskFailed},
		{task, 200, `{"TaskState":"Polishing","PercentComplete":100}`, bmc.TaskRunning},
		{task, 200, `{}`, bmc.TaskLost},
		{task, 204, ``, bmc.TaskLost},
		{monitor, 200, ``, bmc.TaskSucceeded},
		{monitor, 200, `{"error":{"code":"Base.1.0.GeneralError"}}`, bmc.TaskLost},
		{monitor, 200, `{"TaskState":"Exc`, unread},
		{monitor, 200, `<html>`, unread},
		{monitor, 403, `{"error":{"code":"Base.1.0.InsufficientPrivilege"}}`, unread},
	} {
		got, err := open(scripted(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == test.id {
				answer(test.status, test.body)(w, r)
			} else {
				_, _ = io.WriteString(w, scriptedSystem)
			}
		})).Task(t.Context(), test.id)
		if (err != nil) != (test.want == unread) || err == nil && got.State != test.want {
			t.Errorf("%+v: got %+v, %v", test, got, err)
		}
	}
}

func TestSetBoot_StopsInTheSetup(t *testing.T) {
	t.Parallel()
	setup := bmc.Boot{Device: hardware.BootSetup}
	sim, conn := connect(t, bmcsim.Machine{}, bmcsim.Override{})
	wantFault(t, conn.SetBoot(t.Context(), setup), 0, "")
	if !must(conn.BootPending(t.Context())) || sim.Override().Target != bmcsim.Setup {
		t.Errorf("the override is %v", sim.Override())
	}
	if wantFault(t, conn.ClearBoot(t.Context()), 0, ""); sim.Override().Armed() {
		t.Errorf("the override is still %v", sim.Override())
	}

	sim, conn = connect(t, bmcsim.Machine{NoSetup: true}, bmcsim.Override{})
	wantFault(t, conn.SetBoot(t.Context(), setup), bmc.Unsupported, "BiosSetup")
	sim.Remove(bmcsim.SystemPath, "Boot", "BootSourceOverrideTarget@Redfish.AllowableValues")
	must(conn.Status(t.Context()))
	if wantFault(t, conn.SetBoot(t.Context(), setup), bmc.Unsupported, "BiosSetup"); len(sim.Writes()) > 0 {
		t.Errorf("wrote %q", simtest.Writes(sim))
	}
}
