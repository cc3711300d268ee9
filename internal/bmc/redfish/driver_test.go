package redfish_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/drivers"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// simulate starts a BMC, and returns it with the target that a first contact would use.
func simulate(t *testing.T, machine bmcsim.Machine) (*bmcsim.BMC, bmc.Target) {
	t.Helper()
	fleet := simtest.Start(t, bmcsim.Options{})
	sim := simtest.Add(t, fleet, machine)
	return sim, bmc.Target{
		Address:     must(bmc.ParseAddress(sim.Address())),
		Credentials: bmc.Credentials{Username: fleet.Username(), Password: fleet.Password(), CACertPEM: fleet.CACertPEM()},
	}
}

func open(target bmc.Target) *bmc.Conn { return drivers.NewDialer(timeout, 0).Open(target) }

// connect returns a Conn that has just read the status, and a BMC with an empty record.
func connect(t *testing.T, machine bmcsim.Machine, override bmcsim.Override) (*bmcsim.BMC, *bmc.Conn) {
	t.Helper()
	sim, target := simulate(t, machine)
	sim.SetOverride(override)
	conn := open(target)
	must(conn.Status(t.Context()))
	sim.ResetRecord()
	return sim, conn
}

func wantRecord(t *testing.T, sim *bmcsim.BMC, requests int, writes ...string) {
	t.Helper()
	if got := simtest.Writes(sim); !slices.Equal(got, writes) || sim.RequestCount() != requests {
		t.Errorf("got writes %q in %d requests, want %q in %d: %v", got, sim.RequestCount(), writes, requests, sim.Requests())
	}
}

func TestStatus_IsOneRequestOnOneConnection(t *testing.T) {
	t.Parallel()
	for name, faults := range map[string]bmcsim.Faults{"plain": {}, "trailing slashes": {Redirects: true}, "baseboard": {BaseboardFirst: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sim, target := simulate(t, bmcsim.Machine{
				Faults: faults, Power: bmcsim.On, Health: bmcsim.Warning, BIOSVersion: "2.1", Sockets: 4, MemoryGiB: 256,
				SerialNumber: "Default string", UUID: "B11DD4F2-BFDE-1000-02BC-5CFF35FBE6E9",
			})
			target.Profile = must(open(target).Describe(t.Context())).Profile
			if target.Profile.SystemPath != bmcsim.SystemPath || target.Profile.Login != "basic" {
				t.Errorf("got profile %+v", target.Profile)
			}
			sim.ResetRecord()
			want := bmc.Status{
				Power: hardware.PowerOn, Health: hardware.HealthWarning,
				Identity: hardware.Identity{UUID: "b11dd4f2-bfde-1000-02bc-5cff35fbe6e9"},
				Summary:  hardware.Summary{BIOSVersion: "2.1", CPUs: 4, MemoryGiB: 256},
			}
			dialer := drivers.NewDialer(timeout, 0)
			for range 3 {
				conn := dialer.Open(target)
				if got := must(conn.Status(t.Context())); got != want {
					t.Errorf("got %+v", got)
				}
				wantFault(t, conn.Close(t.Context()), 0, "")
			}
			if wantRecord(t, sim, 3); sim.Connections() != 1 {
				t.Errorf("%d connections", sim.Connections())
			}
		})
	}
}

func TestDescribe_ReadsTheSameThroughQuirks(t *testing.T) {
	t.Parallel()
	for _, fault := range []string{
		"drop-connections=2", "busy=1", "redirects", "redirects-308", "baseboard-first", "baseboard-busy", "escaped-links",
		"no-expand", "ignores-expand", "bare-next-link", "refuses-basic-auth", "boot-on-settings-only",
	} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			sim, target := simulate(t, bmcsim.Machine{})
			want := must(open(target).Describe(t.Context()))
			var faults bmcsim.Faults
			wantFault(t, faults.Set(fault), 0, "")
			sim.SetFaults(faults)
			got := must(open(target).Describe(t.Context()))
			if got.Status != want.Status || got.Profile.SystemPath != bmcsim.SystemPath || !slices.Equal(got.BootDevices, []hardware.BootDevice{hardware.BootCD, hardware.BootHTTP, hardware.BootPXE}) ||
				!reflect.DeepEqual(got.Hardware.MACs, want.Hardware.MACs) || *got.Hardware.CPUCores != 32 || len(got.Hardware.Drives) != 2 {
				t.Errorf("got %+v, want %+v", got, want)
			}
			if len(sim.Writes()) > 0 || sim.MaxInFlight() > 4 {
				t.Errorf("writes %q, with %d requests in flight", simtest.Writes(sim), sim.MaxInFlight())
			}
		})
	}
}

func TestDescribe_FindsASystemThatMoved(t *testing.T) {
	t.Parallel()
	sim, target := simulate(t, bmcsim.Machine{})
	target.Profile.SystemPath = "/redfish/v1/Systems/old"
	_, err := open(target).Status(t.Context())
	wantFault(t, err, bmc.BadAddress, sim.System.Address())
	if got := must(open(target).Describe(t.Context())).Profile.SystemPath; got != bmcsim.SystemPath {
		t.Errorf("found %s", got)
	}
	target.Address = must(bmc.ParseAddress(sim.Address() + target.Profile.SystemPath))
	_, err = open(target).Describe(t.Context())
	wantFault(t, err, bmc.BadAddress, sim.System.Address())
}

func TestHealth_NamesTheFailingPart(t *testing.T) {
	t.Parallel()
	sim, target := simulate(t, bmcsim.Machine{})
	sim.SetHealth(bmcsim.Critical)
	report := must(open(target).Health(t.Context()))
	if report.Status.Health != hardware.HealthCritical || report.Status.Power != hardware.PowerOff || !strings.Contains(strings.Join(report.Problems, " "), "Fan 1") {
		t.Errorf("got %+v", report)
	}
}

func TestConn_ChecksTheCertificate(t *testing.T) {
	t.Parallel()
	sim, target := simulate(t, bmcsim.Machine{})
	trusted := target.Credentials.CACertPEM
	dialer := drivers.NewDialer(timeout, 0) // Shared: no connection may carry another's trust.
	for _, test := range []struct {
		name, ca    string
		skip        bool
		fault       bmc.Fault
		connections int
	}{
		{name: "not verified", skip: true, connections: 1},
		{name: "pasted untidily", ca: "\ufeff  " + strings.ReplaceAll(trusted, "\n", "\r\n  "), connections: 1},
		{name: "unknown", fault: bmc.Untrusted, connections: 1},
		{name: "a file's name", ca: "ca.pem", fault: bmc.Untrusted},
	} {
		t.Run(test.name, func(t *testing.T) {
			sim.ResetRecord()
			target.Credentials.CACertPEM, target.Credentials.InsecureSkipVerify = test.ca, test.skip
			_, err := dialer.Open(target).Status(t.Context())
			wantFault(t, err, test.fault, "ca_cert_pem")
			if sim.Connections() != test.connections || test.fault != 0 && sim.RequestCount() > 0 {
				t.Errorf("%d connections, %d requests", sim.Connections(), sim.RequestCount())
			}
		})
	}
}

func TestCaptures_AreFoundBootedAndPoweredOff(t *testing.T) {
	t.Parallel()
	hosts := map[string]int{"cray-ex425": 2, "dmtf-bladed": 4}
	for _, name := range simtest.CaptureNames(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, labels := t.Context(), simtest.Expected(t, name)
			sim, target := simulate(t, bmcsim.Machine{Capture: simtest.Capture(t, name), Power: bmcsim.Off})
			if hosts[name] > 1 {
				_, err := open(target).Describe(ctx)
				for _, system := range sim.Systems()[:hosts[name]] {
					wantFault(t, err, bmc.BadAddress, system.Address())
				}
				target.Address = must(bmc.ParseAddress(sim.Address() + labels.System))
			}
			conn := open(target)
			found := must(conn.Describe(ctx))
			if found.Profile.SystemPath != labels.System || string(found.Status.Health) != labels.Health || !reflect.DeepEqual(found.Hardware.CPUCores, labels.CPUCores) {
				t.Errorf("got %+v", found)
			}
			boots := []string{"Pxe", bmcsim.Disk}
			if err := conn.SetBoot(ctx, pxe); name == "cray-ex425" {
				wantFault(t, err, bmc.Unsupported, "no boot override")
				boots[0] = bmcsim.Disk
			} else if wantFault(t, err, 0, ""); !must(conn.BootPending(ctx)) {
				t.Error("the boot is not pending")
			}
			if slices.Contains(found.BootDevices, hardware.BootPXE) != (boots[0] == "Pxe") {
				t.Errorf("got boot devices %q", found.BootDevices)
			}
			for _, action := range []bmc.PowerAction{bmc.TurnOn, bmc.ShutDown, bmc.TurnOn, bmc.CutPower} {
				wantFault(t, conn.SetPower(ctx, action), 0, "")
				if on := must(conn.Status(ctx)).Power == hardware.PowerOn; on != (action == bmc.TurnOn) || must(conn.BootPending(ctx)) {
					t.Errorf("after %s: power %s, override %v", action, sim.Power(), sim.Override())
				}
			}
			if got := simtest.Boots(sim); !slices.Equal(got, boots) {
				t.Errorf("booted %q", got)
			}
			for _, write := range sim.Writes() {
				if !write.Applied || write.System != labels.System {
					t.Errorf("got %s on %s, with status %d", write, write.System, write.Status)
				}
			}
		})
	}
}
