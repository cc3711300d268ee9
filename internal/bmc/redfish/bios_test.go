package redfish_test

import (
	"context"
	"errors"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/bios"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

var (
	sriovOn   = bmc.BIOSValues{"SriovGlobalEnable": "Enabled"}
	biosKinds = map[string]bmcsim.SettingsFaults{"empty": {}, "full copy": {FullCopy: true}, "dell": {DellJobs: true}}
)

func connectWith(t *testing.T, faults bmcsim.SettingsFaults) (*bmcsim.BMC, *bmc.Conn) {
	t.Helper()
	return connect(t, bmcsim.Machine{SettingsFaults: faults}, bmcsim.Override{})
}

const builtIn = "built-in"

func machineNamed(t *testing.T, capture string) bmcsim.Machine {
	t.Helper()
	if capture == builtIn {
		return bmcsim.Machine{}
	}
	return bmcsim.Machine{Capture: simtest.Capture(t, capture)}
}

func reboot(sim *bmcsim.BMC) {
	sim.SetPower(bmcsim.Off)
	sim.SetPower(bmcsim.On)
}

func failureOf[T any](_ T, err error) error { return err }

func TestSetBIOS_ChangesARealAttributeOnEachCapture(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ capture, name, value, path, body string }{
		{"dell-r750-idrac9", "LogicalProc", "Disabled", "/redfish/v1/Systems/System.Embedded.1/Bios/Settings",
			`{"@Redfish.SettingsApplyTime":{"ApplyTime":"OnReset"},"Attributes":{"LogicalProc":"Disabled"}}`},
		{"dell-r750-idrac9", "FailSafeBaud", "57600", "/redfish/v1/Systems/System.Embedded.1/Bios/Settings",
			`{"@Redfish.SettingsApplyTime":{"ApplyTime":"OnReset"},"Attributes":{"FailSafeBaud":"57600"}}`},
		{"hpe-dl385-gen10plus-ilo5", "NetworkBootRetryCount", "7", "/redfish/v1/systems/1/bios/settings", `{"Attributes":{"NetworkBootRetryCount":7}}`},
		{"supermicro-sys-821ge", "Hyper_Threading_ALL__F27F", "Disable", "/redfish/v1/Systems/1/Bios/SD", `{"Attributes":{"Hyper_Threading_ALL__F27F":"Disable"}}`},
		{"nvidia-dgx-h100-ami", "ARIEnable", "Disable", "/redfish/v1/Systems/DGX/Bios/SD", `{"Attributes":{"ARIEnable":"Disable"}}`},
		{"nvidia-gb200-openbmc", "EGM", "true", "/redfish/v1/Systems/System_0/Bios/Settings", `{"Attributes":{"EGM":true}}`},
	} {
		t.Run(c.capture+" "+c.name, func(t *testing.T) {
			t.Parallel()
			sim, conn := connect(t, bmcsim.Machine{Capture: simtest.Capture(t, c.capture), Faults: bmcsim.Faults{RequiresIfMatch: true}}, bmcsim.Override{})
			host := sim.Systems()[slices.IndexFunc(sim.Systems(), func(s *bmcsim.System) bool { return s.Path() == simtest.Expected(t, c.capture).System })]
			wanted, state, registry := map[string]string{c.name: c.value}, must(conn.BIOS(t.Context())), must(conn.BIOSRegistry(t.Context()))
			if len(state.Pending) > 0 || state.Job != nil || len(registry) < 200 {
				t.Fatalf("pending %v, job %v, %d attributes in the registry", state.Pending, state.Job, len(registry))
			}
			changes := must(bios.Plan(wanted, state.Current, registry))
			must(conn.SetBIOS(t.Context(), changes.Now))
			if writes := sim.Writes(); len(writes) != 1 || writes[0].Path != c.path || writes[0].Body != c.body || !writes[0].Applied {
				t.Fatalf("got %+v", writes)
			}
			if got := must(conn.BIOS(t.Context())).Pending; !reflect.DeepEqual(got, changes.Now) {
				t.Errorf("pending: %v", got)
			}
			host.SetPower(bmcsim.Off)
			host.SetPower(bmcsim.On)
			if state = must(conn.BIOS(t.Context())); len(bios.Differing(wanted, host.BIOS())) > 0 || len(bios.Differing(wanted, state.Current))+len(state.Pending) > 0 || state.Job != nil {
				t.Errorf("after a boot it is %v, with %v pending and the job %v", state.Current[c.name], state.Pending, state.Job)
			}
		})
	}
}

func TestBIOS_ExplainsWhatACaptureCannotTake(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ capture, name, value, want string }{
		{"openbmc-stock", "Any", "x", "shows no BIOS attributes"},
		{"dmtf-bladed", "Any", "x", "shows no BIOS attributes"},
		{"cray-ex425", "Continue On Error", "Enabled", "objects or lists as values"},
		{"supermicro-sys-821ge", "Hyper_Threading_ALL__F27F", "1", `it takes "Enable", "Disable"`},
		{"supermicro-sys-821ge", "Hyper_Threading", "Disable", `Did you mean "Hyper_Threading_ALL__F27F"`},
		{"dell-r750-idrac9", "ProcCStates", "Enabled", `read-only with the current value of "SysProfile"`},
		{"dell-r750-idrac9", "SystemServiceTag", "X", "it is read-only. Remove it"},
		{"dell-r750-idrac9", "SHA256SetupPassword", "X", "holds a password"},
		{"nvidia-dgx-h100-ami", "AdminPassword", "X", "holds a password"},
	} {
		t.Run(c.capture+" "+c.name, func(t *testing.T) {
			t.Parallel()
			_, target := simulate(t, bmcsim.Machine{Capture: simtest.Capture(t, c.capture)})
			target.Profile.SystemPath = simtest.Expected(t, c.capture).System
			conn := open(target)
			current, err := conn.BIOSValues(t.Context())
			if err == nil {
				_, err = bios.Plan(map[string]string{c.name: c.value}, current, must(conn.BIOSRegistry(t.Context())))
			}
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func TestSetBIOS_WritesOnceThoughItsReplyIsLost(t *testing.T) {
	t.Parallel()
	for name, faults := range biosKinds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			faults.LoseSettingsReplies = 1
			sim, conn := connectWith(t, faults)
			wantFault(t, failureOf(conn.SetBIOS(t.Context(), sriovOn)), bmc.ReplyLost, "")
			task := must(conn.SetBIOS(t.Context(), sriovOn))
			if wantWrites(t, sim, "bios set"); task.State != bmc.TaskAwaitsRestart || (task.ID != "") != faults.DellJobs || sim.BIOS()["SriovGlobalEnable"] != "Disabled" {
				t.Errorf("got %+v, with %v", task, sim.BIOS())
			}
			if reboot(sim); sim.Boots()[0].BIOS["SriovGlobalEnable"] != "Enabled" || faults.DellJobs && must(conn.Task(t.Context(), task.ID)).State != bmc.TaskSucceeded {
				t.Errorf("it booted with %v", sim.Boots()[0].BIOS)
			}
		})
	}
}

func TestSetBIOS_UnlocksAnAttributeForASecondRound(t *testing.T) {
	t.Parallel()
	for _, name := range []string{builtIn, "dell-r750-idrac9"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sim, conn := connect(t, machineNamed(t, name), bmcsim.Override{})
			wantFault(t, failureOf(conn.SetBIOS(t.Context(), bmc.BIOSValues{"SysProfile": "Custom", "ProcCStates": "Enabled"})), bmc.Refused, "read-only")
			wanted := map[string]string{"SysProfile": "Custom", "ProcCStates": "Enabled"}
			for _, later := range [][]string{{"ProcCStates"}, nil} {
				changes := must(bios.Plan(wanted, must(conn.BIOSValues(t.Context())), must(conn.BIOSRegistry(t.Context()))))
				if len(changes.Now) != 1 || !slices.Equal(changes.Later, later) {
					t.Fatalf("got %+v", changes)
				}
				must(conn.SetBIOS(t.Context(), changes.Now))
				reboot(sim)
			}
			if left := bios.Differing(wanted, sim.BIOS()); len(left) > 0 {
				t.Errorf("%q still differ", left)
			}
		})
	}
}

func TestBIOS_FollowsADellsJob(t *testing.T) {
	t.Parallel()
	sim, conn := connectWith(t, bmcsim.SettingsFaults{DellJobs: true, JobLingers: 1})
	must(conn.SetBIOS(t.Context(), sriovOn))
	err := failureOf(conn.SetBIOS(t.Context(), bmc.BIOSValues{"QuietBoot": false}))
	if wantFault(t, err, bmc.Refused, "has not ended"); !bmc.IsTemporary(err) {
		t.Error("a job in the way should be temporary")
	}
	reboot(sim)
	if state := must(conn.BIOS(t.Context())); state.Current["SriovGlobalEnable"] != "Enabled" || state.Job == nil || state.Job.State != bmc.TaskRunning {
		t.Errorf("the job should linger: %+v", state.Job)
	}
	if state := must(conn.BIOS(t.Context())); state.Job != nil {
		t.Errorf("the job should be over: %+v", state.Job)
	}

	sim.SetSettingsFaults(bmcsim.SettingsFaults{DellJobs: true, JobFails: true})
	task := must(conn.SetBIOS(t.Context(), bmc.BIOSValues{"QuietBoot": false}))
	reboot(sim)
	if task, state := must(conn.Task(t.Context(), task.ID)), must(conn.BIOS(t.Context())); task.State != bmc.TaskFailed || state.Current["QuietBoot"] != true || !strings.Contains(state.LastFailure, "Unable to apply") {
		t.Errorf("got %+v and %q", task, state.LastFailure)
	}
}

func TestSetBIOS_GetsAJobForValuesThatArePendingWithoutOne(t *testing.T) {
	t.Parallel()
	sim, conn := connectWith(t, bmcsim.SettingsFaults{})
	must(conn.SetBIOS(t.Context(), sriovOn))
	sim.SetSettingsFaults(bmcsim.SettingsFaults{DellJobs: true})
	sim.ResetRecord()
	must(conn.SetBIOS(t.Context(), sriovOn))
	if wantWrites(t, sim, "pending cleared", "bios set"); !sim.OpenJob() {
		t.Error("there is no job")
	}
}

func TestWithdrawBIOS_TakesBackOnlyOurs(t *testing.T) {
	t.Parallel()
	for name, faults := range biosKinds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sim, conn := connectWith(t, faults)
			must(conn.SetBIOS(t.Context(), sriovOn))
			wantFault(t, conn.WithdrawBIOS(t.Context(), sriovOn), 0, "")
			if reboot(sim); sim.BIOS()["SriovGlobalEnable"] != "Disabled" || sim.OpenJob() || len(sim.PendingBIOS()) > 0 {
				t.Fatalf("got %v, with %v pending", sim.BIOS(), sim.PendingBIOS())
			}

			must(conn.SetBIOS(t.Context(), sriovOn))
			sim.SetPendingBIOS("QuietBoot", false)
			sim.ResetRecord()
			err, want := conn.WithdrawBIOS(t.Context(), sriovOn), map[string]any{"QuietBoot": false}
			if faults.DellJobs {
				wantFault(t, err, bmc.Refused, "someone else's")
				wantWrites(t, sim)
				want["SriovGlobalEnable"] = "Enabled"
			} else {
				wantFault(t, err, 0, "")
			}
			if got := sim.PendingBIOS(); !reflect.DeepEqual(got, want) {
				t.Errorf("pending: %v, want %v", got, want)
			}
		})
	}
}

func TestSetSecureBoot_IsActiveFromTheNextBoot(t *testing.T) {
	t.Parallel()
	for name, faults := range biosKinds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sim, conn := connectWith(t, faults)
			must(conn.SetSecureBoot(t.Context(), false))
			for _, enable := range []bool{true, false} {
				task := must(conn.SetSecureBoot(t.Context(), enable))
				if state := must(conn.SecureBoot(t.Context())); *state.Active == enable || (state.Enabled != enable) != faults.DellJobs || (task.ID != "") != faults.DellJobs {
					t.Errorf("before the boot: %+v, %+v", state, task)
				}
				reboot(sim)
				if state, boots := must(conn.SecureBoot(t.Context())), sim.Boots(); *state.Active != enable || state.Enabled != enable || boots[len(boots)-1].SecureBoot != enable {
					t.Errorf("after the boot: %+v", state)
				}
			}
			wantWrites(t, sim, "secure boot set", "secure boot set")
		})
	}
}

func TestSetSecureBoot_RefusesSetupMode(t *testing.T) {
	t.Parallel()
	sim, conn := connect(t, bmcsim.Machine{Capture: simtest.Capture(t, "supermicro-sys-821ge")}, bmcsim.Override{})
	wantFault(t, failureOf(conn.SetSecureBoot(t.Context(), true)), bmc.Refused, "SetupMode")
	wantWrites(t, sim)
}

func TestSettings_ARefreshCostsThreeRequests(t *testing.T) {
	t.Parallel()
	for _, name := range []string{builtIn, "dell-r750-idrac9", "hpe-dl385-gen10plus-ilo5"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sim, target := simulate(t, machineNamed(t, name))
			target.Profile = must(open(target).Describe(t.Context())).Profile
			conn := open(target)
			must(conn.Status(t.Context()))
			sim.ResetRecord()
			must(conn.BIOSValues(t.Context()))
			must(conn.SecureBoot(t.Context()))
			if got := must(conn.Firmware(t.Context(), bmc.FirmwareQuery{BIOS: true, BMC: true})); got.BIOSVersion == "" || got.BMCVersion == "" {
				t.Errorf("got %+v", got)
			}
			wantRecord(t, sim, 3)
		})
	}
}

func TestSettings_NoWritePassesAFailedCheck(t *testing.T) {
	t.Parallel()
	stop := errors.New("stop")
	for _, guard := range []bmc.Target{{BeforeWrite: func(context.Context) error { return stop }}, {CheckIdentity: func(hardware.Identity) error { return stop }}} {
		sim, target := simulate(t, bmcsim.Machine{SettingsFaults: bmcsim.SettingsFaults{DellJobs: true}})
		target.BeforeWrite, target.CheckIdentity = guard.BeforeWrite, guard.CheckIdentity
		conn, ctx := open(target), t.Context()
		errs := []error{
			failureOf(conn.SetBIOS(ctx, sriovOn)), failureOf(conn.SetSecureBoot(ctx, true)),
			failureOf(conn.UpdateFirmware(ctx, bmc.FirmwareUpdate{File: io.NewSectionReader(strings.NewReader("x"), 0, 1)})),
			failureOf(conn.UpdateFirmware(ctx, bmc.FirmwareUpdate{URL: "http://127.0.0.1:1/x"})),
		}
		sim.SetPendingBIOS("SriovGlobalEnable", "Enabled")
		for i, err := range append(errs, conn.WithdrawBIOS(ctx, sriovOn)) {
			if !errors.Is(err, stop) {
				t.Errorf("write %d: got %v", i, err)
			}
		}
		wantWrites(t, sim)
	}
}
