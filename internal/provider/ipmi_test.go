package provider_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/ipmi/ipmitest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/wiring"
)

func TestIPMI_RegistersBootsOnceRepairsDriftAndReleases(t *testing.T) {
	t.Parallel()
	for name, start := range ipmitest.Kinds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, machine := newRig(t, bmcsim.Options{}), start(t)
			inventory := acctest.Block(`provider "baremetal"`, fmt.Sprintf("store = %q", r.Store),
				fmt.Sprintf("credentials = { default = { username = %q, password = %q } }", ipmitest.Username, ipmitest.Password)) +
				acctest.Resource("server", "n1", `name = "n1"`, fmt.Sprintf("bmc = { address = %q }", machine.Address()))
			claim := func(name, line string) string {
				return acctest.Claim(name, "depends_on = [baremetal_server.n1]", claimNoWait, line)
			}
			wantMachine := func(on bool, boots ...string) {
				t.Helper()
				if machine.On() != on || !slices.Equal(machine.Boots(), boots) {
					t.Fatalf("got on = %t after the boots %q, want %t after %q", machine.On(), machine.Boots(), on, boots)
				}
			}

			r.Config(inventory, claim("big", "selector = { min_memory_gib = 1 }"),
				claim("cd", `boot = { device = "cd", image = "http://127.0.0.1/install.iso" }`)).Apply().Fails("1 GiB of memory", "unable to boot from cd")
			wantFields(t, r.Workspace, "baremetal_server.n1", fields{
				"hardware.serial_number": ipmitest.Serial, "hardware.uuid": ipmitest.UUID, "hardware.memory_gib": nil, "power_state": "off",
			})
			r.wantNoClaims()
			wantMachine(false)

			r.Config(inventory, claim("db", bootPXE)).Apply().Quiet()
			r.wantState(dbClaim, map[string]any{"provisioned": true, "power_state": "on"})
			wantMachine(true, "pxe")

			machine.PullPlug()
			r.Apply().Plans(dbClaim, "update")
			wantMachine(true, "pxe", "disk")

			r.Destroy().Released()
			r.wantNoClaims()
			wantMachine(false, "pxe", "disk")
		})
	}
}

func TestIPMI_AMachineCannotAlsoBeRegisteredOverRedfish(t *testing.T) {
	t.Parallel()
	for _, first := range []int{0, 1} {
		lab := acctest.NewLab(t, bmcsim.Options{})
		// Redfish tells another serial number, and the UUID in another byte order.
		twin := lab.Add("twin", bmcsim.Machine{SerialNumber: "BOARD-1", UUID: "0e6f1c7d-b452-1a4c-9e57-3a8f20c4d6b1"})
		f := wiring.NewFleet(wiring.Config{Store: lab.Store, Credentials: map[string]bmc.Credentials{
			"redfish": {Username: lab.Sim.Username(), Password: lab.Sim.Password(), CACertPEM: lab.Sim.CACertPEM()},
			"ipmi":    {Username: ipmitest.Username, Password: ipmitest.Password},
		}})
		t.Cleanup(func() { _ = f.Close() })
		ways := []store.Declared{{Address: twin.Address(), Credentials: "redfish"}, {Address: ipmitest.Start(t).Address(), Credentials: "ipmi"}}
		if _, err := f.RegisterServer(t.Context(), "n1", ways[first]); err != nil {
			t.Fatal(err)
		}
		_, err := f.RegisterServer(t.Context(), "n2", ways[1-first])
		if problem.Of(err) != problem.AlreadyRegistered || !strings.Contains(err.Error(), "as n1") || lab.Record("n2") != nil {
			t.Errorf("after %s: got %v, want it refused as n1", ways[first].Address, err)
		}
	}
}
