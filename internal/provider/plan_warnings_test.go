package provider_test

import (
	"fmt"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

func TestWarnings_DestroyAndDeletedBlockNameTheServers(t *testing.T) {
	t.Parallel()
	r, bmcs := newNamedRig(t, "n1", "n2", "n3")
	r.configure(acctest.Claim("db", `server_name = "n1"`), pool("web", 2, selectServers("n2", "n3"))).Apply().Quiet()
	for _, plan := range []acctest.Result{r.Plan("-destroy"), r.Plan("-destroy", "-refresh=false"), r.configure().Plan()} {
		plan.Plans(dbClaim, "delete").Plans(webPool, "delete")
		for name := range bmcs {
			plan.WantWarning("releases servers", name)
		}
	}
}

func TestWarnings_RenamingOrRemovingAHeldServerSaysHowToDoItSafely(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{})
	renamed := r.AddMany(2)[0]
	r.configureWithServers(pool("web", 2, bootPXE, r.DependsOnServers())).Apply().Quiet()
	r.RefreshBeforeRemoval()

	plan := r.configure(acctest.Resource("server", "n1", `name = "new-name"`, bmcAt(renamed.Address())), pool("web", 2, bootPXE)).Plan().OK()
	apply := r.Apply("tfplan")
	for _, b := range r.Sim.BMCs() {
		plan.WantWarning("is held by claim", b.Name(), "exclude")
		apply.WantError("is held by claim", b.Name(), "exclude")
		wantWrites(t, b)
	}
	r.wantHolders(map[string]string{"n1": "web", "n2": "web"})
}

func TestWarnings_ReplacedClaimSaysThatItReinstalls(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{})
	bmcs := r.AddMany(3)
	configure := func(suffix string) *acctest.Workspace {
		named := func(kind, name string, lines ...string) string {
			return acctest.Resource(kind, name, append(lines, fmt.Sprintf("name = %q", name+suffix))...)
		}
		return r.configure(
			named("server", "n1", bmcAt(bmcs[0].Address())), acctest.Claim("db", `server_name = baremetal_server.n1.name`, bootPXE),
			acctest.Server(bmcs[1], `labels = { name = "n2" }`), named("server_pool", "web", `replicas = 1`, selectServers("n2"), bootPXE, r.DependsOnServers()),
			acctest.Server(bmcs[2]), named("server_claim", "plain", `server_name = baremetal_server.n3.name`),
		)
	}
	configure("").Apply().Quiet()

	plan := configure("-new").Plan().Plans(dbClaim, "replace").Plans(webPool, "replace").Plans(claimAddress("plain"), "replace")
	plan.WantWarning("is held by claim", "n1")
	plan.WantWarning("reinstall", "db")
	plan.WantWarning("reinstall", "web")
	plan.WantNoWarning("reinstall", "plain")
}

func TestWarnings_PowerStateNamesTheServerThatItWillPowerOff(t *testing.T) {
	t.Parallel()
	r, bmcs := newNamedRig(t, "updated", "drifted", "created", "deleted", "kept", "direct")
	powerState := func(name string, lines ...string) string {
		return acctest.Resource("power_state", name, append(lines, fmt.Sprintf("server_name = %q", name))...)
	}
	direct := func(power string) string {
		return acctest.Resource("power_state", "direct", bmcAt(bmcs["direct"].Address()), power)
	}
	r.configure(powerState("updated", powerOn), powerState("drifted", powerOff), powerState("deleted", powerOn, `on_destroy = "power_off"`),
		powerState("kept", powerOn), direct(powerOn)).Apply().OK()
	bmcs["drifted"].SetPower(bmcsim.On)
	bmcs["created"].SetPower(bmcsim.On)

	plan := r.configure(powerState("updated", powerOff), powerState("drifted", powerOff), powerState("created", powerOff), direct(powerOff)).Plan().OK()
	for _, name := range []string{"updated", "drifted", "created", "deleted", bmcs["direct"].Address()} {
		plan.WantWarning("This change", "power", " off ", name)
	}
	plan.WantNoWarning(" off ", "kept")
}

func TestWarnings_SwapPromisesNoReadinessWhenPowerIsIgnored(t *testing.T) {
	t.Parallel()
	r, bmcs := newNamedRig(t, "n1", "n2", "n3")
	web := func(lines ...string) *acctest.Workspace {
		return r.configurePool(2, append(lines, selectServers("n1", "n2"), powerIgnore, `replace_unhealthy = true`)...)
	}
	web().Apply().Quiet()
	bmcs["n2"].SetHealth(bmcsim.Critical)

	plan := web(`exclude = ["n1"]`).Plan().Plans(webPool, "update")
	plan.WantWarning("swaps servers", "n1")
	plan.WantWarning("swaps unhealthy servers", "n2")
	plan.WantNoWarning("swaps", "ready")
}

func TestWarnings_ReadyCheckThatPassesWhileTheServerIsOffLeavesTheImageIn(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{OS: bmcsim.OSSharedPort})
	running, sound := r.Add("running", bmcsim.Machine{Power: bmcsim.On}), r.Add("sound", bmcsim.Machine{})
	config := []string{acctest.Server(running), acctest.Server(sound)}
	var mistaken []*bmcsim.BMC
	for _, name := range []string{"claimed", "pooled"} {
		b := r.Add(name, bmcsim.Machine{Faults: bmcsim.Faults{OSNeverUp: true}})
		mistaken = append(mistaken, b)
		config = append(config, serverAt(name, b.Address(), fmt.Sprintf("host = %q", running.Host()), fmt.Sprintf("labels = { name = %q }", name)))
	}
	install := []string{bootFrom("cd", "A"), r.readyCheck("1m"), r.DependsOnServers()}

	apply := r.configure(append(config, namedClaim("claimed", install...), namedPool("pooled", install...), namedClaim("sound", install...))...).Apply().OK()
	apply.WantNoWarning("while it was off", "sound")
	wantMedia(t, sound, false)
	r.Apply().OK()
	for _, b := range mistaken {
		apply.WantWarning("while it was off", b.Name())
		wantBootFrom(t, b, "cd", "A")
		wantMedia(t, b, true)
	}
}
