package provider_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

// addSecondAddress stands for another name or network port of b's BMC: the same machine at another address.
func addSecondAddress(lab *acctest.Lab, b *bmcsim.BMC) *bmcsim.BMC {
	serial, uuid := b.Identity()
	return lab.Add(b.Name()+"-twin", bmcsim.Machine{SerialNumber: serial, UUID: strings.ToUpper(uuid)})
}

var placeholderMachine = bmcsim.Machine{SerialNumber: "To Be Filled By O.E.M.", UUID: "03000200-0400-0500-0006-000700080009"}

func wantRegistered(t *testing.T, lab *acctest.Lab, want int) {
	t.Helper()
	if servers, err := lab.DB().Servers.List(t.Context(), store.Filter{}); err != nil || len(servers) != want {
		t.Errorf("the store has %d servers (%v), want %d", len(servers), err, want)
	}
}

func TestServer_IsNeverRegisteredTwice(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	b, nameless := lab.Add("n1", bmcsim.Machine{}), lab.Add("n2", placeholderMachine)
	config := []string{lab.Provider(), serverAt("twin", addSecondAddress(lab, b).Address())}
	for _, machine := range []*bmcsim.BMC{b, nameless} {
		host := strings.TrimPrefix(machine.URL(), "https://")
		for i, address := range []string{machine.Address(), host, machine.URL() + "/redfish/v1/", "IDRAC-Redfish://" + host + bmcsim.SystemPath + "/"} {
			config = append(config, serverAt(fmt.Sprintf("%s-%d", machine.Name(), i), address))
		}
	}
	result := acctest.NewWorkspace(t).Config(config...).Apply().Fails("already registered as")
	if len(result.Errors) != 7 {
		t.Errorf("want 7 of the 9 refused, got:\n%s", result)
	}
	wantRegistered(t, lab, 2)
}

func TestServer_IsKnownByEitherHalfOfItsIdentity(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	config := []string{lab.Provider()}
	for _, untold := range []string{"UUID", "SerialNumber"} {
		b := lab.Add(strings.ToLower(untold), bmcsim.Machine{})
		twin := addSecondAddress(lab, b)
		twin.Remove(bmcsim.SystemPath, untold)
		config = append(config, acctest.Server(b), acctest.Server(twin))
	}
	acctest.NewWorkspace(t).Config(config...).Apply().Fails("already registered as")
	wantRegistered(t, lab, 2)
}

func TestServer_SharedSerialsAndUUIDsDoNotMakeTwoMachinesOne(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	for i, machine := range []bmcsim.Machine{
		placeholderMachine,
		{SerialNumber: "0123456789", UUID: "00000000-0000-0000-0000-000000000000"},
		{SerialNumber: "ONE-CHASSIS"},
		{UUID: "7d1c6f0e-52b4-4c1a-9e57-3a8f20c4d6b1"},
	} {
		lab.Add(fmt.Sprintf("a%d", i), machine)
		lab.Add(fmt.Sprintf("b%d", i), machine)
	}
	acctest.NewWorkspace(t).Config(lab.Provider(), lab.Servers()).Apply().Quiet()
	wantRegistered(t, lab, 8)
}

func TestServer_TwoNodesOfOneChassisAreTwoServers(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	b := lab.Add("cray", bmcsim.Machine{Capture: simtest.Capture(t, "cray-ex425")})
	first, second := b.Systems()[0], b.Systems()[1]
	w := acctest.NewWorkspace(t).Config(lab.Provider(), serverAt("node0", first.Address()), serverAt("node1", second.Address()), acctest.Server(b))
	w.Apply().Fails(first.Address(), second.Address())
	wantRegistered(t, lab, 2)

	w.Config(lab.Provider(), serverAt("node0", second.Address())).Apply("-target=baremetal_server.node0").Fails("already registered as node1")
	if got := lab.Record("node0").Facts.Profile.SystemPath; got != first.Path() {
		t.Errorf("node0 is now the system %s", got)
	}
	wantWrites(t, b)
}

func TestServer_IsTakenUpAfterLostState(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	bmcs := append(lab.AddMany(3), lab.Add("n4", placeholderMachine))
	acctest.NewWorkspace(t).Config(lab.Provider(), lab.Servers(),
		acctest.Claim("db", `server_name = baremetal_server.n1.name`, `boot = { device = "pxe" }`)).Apply().OK()
	editRecord(t, lab, "n2", func(s *store.Server) { s.Quarantine = &store.Quarantine{Reason: "a bad DIMM"} })
	identity := lab.Record("n3").Facts.Identity
	// Some BMCs tell no identity while the machine is off.
	bmcs[2].Remove(bmcsim.SystemPath, "UUID")
	bmcs[2].Remove(bmcsim.SystemPath, "SerialNumber")
	lab.Sim.ResetRecord()

	w := acctest.NewWorkspace(t).Config(lab.Provider(), lab.Servers())
	w.Apply().OK()
	wantFields(t, w, "baremetal_server.n1", fields{"phase": "reserved", "claimed_by": "db"})
	wantFields(t, w, "baremetal_server.n2", fields{"phase": "quarantined"})
	if lab.Record("n1").State != store.StateProvisioned || lab.Record("n3").Facts.Identity != identity {
		t.Errorf("the store has %+v and %+v", lab.Record("n1"), lab.Record("n3"))
	}
	wantWrites(t, bmcs[0])

	stranger, nameless := lab.Add("stranger", bmcsim.Machine{}), lab.Add("nameless", placeholderMachine)
	acctest.NewWorkspace(t).Config(lab.Provider(), serverAt("n1", stranger.Address()), serverAt("n4", nameless.Address())).
		Apply().Fails("n1 is already registered", "n4 is already registered", "Choose another `name`")
	for _, b := range bmcs {
		if got := lab.Record(b.Name()).Declared.Address; got != b.Address() {
			t.Errorf("%s is now at %s", b.Name(), got)
		}
	}
}

func TestServer_NewAddressMustLeadToTheSameMachine(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	b, nameless := lab.Add("n1", bmcsim.Machine{}), lab.Add("n2", placeholderMachine)
	w := acctest.NewWorkspace(t).Config(lab.Provider(), lab.Servers())
	w.Apply().OK()
	stranger, other, moved := lab.Add("stranger", bmcsim.Machine{}), lab.Add("other", placeholderMachine), addSecondAddress(lab, b)

	w.Config(lab.Provider(), serverAt("n1", stranger.Address()), serverAt("n2", other.Address())).
		Apply().Fails("n1 was registered as", "n2 was registered as", "`revision`")
	if lab.Record("n1").Declared.Address != b.Address() || lab.Record("n2").Declared.Address != nameless.Address() {
		t.Errorf("the store has %+v and %+v", lab.Record("n1"), lab.Record("n2"))
	}

	id := lab.Record("n1").ID
	w.Config(lab.Provider(), serverAt("n1", moved.Address()), serverAt("n2", other.Address(), `revision = "moved"`), acctest.Server(stranger)).
		Apply().Plans("baremetal_server.n1", "update")
	if s := lab.Record("n1"); s.ID != id || s.Declared.Address != moved.Address() || lab.Record("n2").Declared.Address != other.Address() {
		t.Errorf("the store has %+v and %+v", s, lab.Record("n2"))
	}
}

func TestServer_AnotherIdentityBlocksPowerUntilTheRevisionChanges(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	b := lab.Add("n1", bmcsim.Machine{})
	w := acctest.NewWorkspace(t).Config(lab.Provider(), acctest.Server(b))
	w.Apply().OK()
	b.SetIdentity("NEW-BOARD", "")
	on := powerStateOf("on", `server_name = baremetal_server.n1.name`)

	w.Config(lab.Provider(), acctest.Server(b), on).Apply().Warns("Another machine", "NEW-BOARD").Fails("NEW-BOARD", "`revision`")
	wantWrites(t, b)

	w.Config(lab.Provider(), acctest.Server(b, `revision = "new board"`), on).Apply().OK()
	wantFields(t, w, "baremetal_server.n1", fields{"hardware.serial_number": "NEW-BOARD", "reachable": true})
	wantWrites(t, b, "reset On")
}
