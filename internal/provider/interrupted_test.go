package provider_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

// interruptedBoot is a change from revision A to B that is stopped once the override is set.
type interruptedBoot struct {
	*bmcsim.BMC
	// resource is a claim, a pool or a power state. Its power is for revision A.
	resource, power, device string
	// started means that someone then powers the server on.
	started bool
	// next is the revision that is applied afterwards.
	next string
}

func addInterruptedBoots(r *testRig) (cases []interruptedBoot) {
	for _, holder := range []interruptedBoot{
		{resource: "server_claim", power: "ignore"}, {resource: "server_claim", power: "on"}, {resource: "server_claim", power: "off"},
		{resource: "server_pool", power: "ignore"}, {resource: "power_state", power: "on"},
	} {
		for _, device := range []string{"pxe", "cd"} {
			for outcome, c := range map[string]interruptedBoot{"reverted": {next: "A"}, "started": {started: true, next: "B"}, "undone": {started: true, next: "A"}} {
				if c.started && holder.power == "off" {
					continue
				}
				c.resource, c.power, c.device = holder.resource, holder.power, device
				_, kind, _ := strings.Cut(c.resource, "_")
				c.BMC = r.Add(strings.Join([]string{kind, c.power, device, outcome}, "-"), bmcsim.Machine{})
				cases = append(cases, c)
			}
		}
	}
	r.Register()
	return cases
}

func (c interruptedBoot) address() string { return "baremetal_" + c.resource + "." + c.Name() }

func (c interruptedBoot) config(revision string, lines ...string) string {
	power := c.power
	if power == "off" && revision == "B" {
		power = "on"
	}
	resource := map[string]func(string, ...string) string{"server_claim": namedClaim, "server_pool": namedPool, "power_state": namedPowerState}[c.resource]
	return resource(c.Name(), append(lines, fmt.Sprintf("power = %q", power), bootFrom(c.device, revision))...)
}

// wantMember checks the attributes of the case's server, wherever its resource has them.
func (c interruptedBoot) wantMember(r *testRig, want fields) {
	r.t.Helper()
	for name, value := range want {
		if c.resource == "server_pool" {
			name = "members.0." + name
		}
		if c.resource != "power_state" || name != "state" {
			wantFields(r.t, r.Workspace, c.address(), fields{name: value})
		}
	}
}

func (c interruptedBoot) wantOutcome(r *testRig, apply acctest.Result) {
	t := r.t
	t.Helper()
	switch {
	case c.started && c.next == "B":
		apply.WantNoWarning("reinstalls servers", c.Name())
		wantWrites(t, c.BMC)
	case c.started:
		apply.WantWarning("reinstalls servers", c.Name())
		wantBootFrom(t, c.BMC, c.device, "A")
	default:
		if action := apply.Changes[c.address()]; action != "update" {
			t.Errorf("the plan for %s is %q, want an update", c.address(), action)
		}
		apply.WantWarning("cancels an unfinished", c.Name())
		wantMedia(t, c.BMC, false)
		if c.power == "on" {
			wantBoots(t, c.BMC, bmcsim.Disk)
		} else {
			wantBoots(t, c.BMC)
		}
	}
	r.wantClean(c.BMC)
	if c.power == "off" {
		c.wantMember(r, fields{"progress": "settled", "state": "reserved", "boot_revision": nil})
	} else {
		c.wantMember(r, fields{"progress": "settled", "state": "provisioned", "boot_revision": c.next})
	}
}

func TestInterrupted_BootIsCancelledOrCountedIfItStarted(t *testing.T) {
	t.Parallel()
	for _, stop := range []string{"kill", "failure"} {
		t.Run(stop, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, bmcsim.Options{PlainHTTP: true})
			r.settings = []string{acctest.LongRequestTimeout}
			cases := addInterruptedBoots(r)
			configure := func(config func(interruptedBoot) string) *acctest.Workspace {
				var all []string
				for _, c := range cases {
					all = append(all, config(c))
				}
				return r.configure(all...)
			}
			configure(func(c interruptedBoot) string { return c.config("A") }).Apply(crashParallelism).OK()

			if stop == "kill" {
				gate := r.Gate()
				for _, c := range cases {
					gate.HoldOverride(c.BMC)
				}
				apply := configure(func(c interruptedBoot) string { return c.config("B") }).StartApply(crashParallelism)
				gate.Await()
				apply.Kill()
				gate.Open()
			} else {
				for _, c := range cases {
					c.SetPower(bmcsim.Off)
					// A BMC that still answered would have its override cleared when the apply fails.
					c.AfterWrite(func(write bmcsim.Write) { c.SetFaults(bmcsim.Faults{Dead: write.Kind == bmcsim.OverrideSet}) })
				}
				configure(func(c interruptedBoot) string { return c.config("B", `power_timeout = "1s"`) }).Apply(crashParallelism).Fails("power_timeout")
				for _, c := range cases {
					c.AfterWrite(func(bmcsim.Write) {})
					c.SetFaults(bmcsim.Faults{})
				}
			}

			r.Apply(crashParallelism, "-refresh-only").OK()
			for _, c := range cases {
				if !c.Override().Armed() || c.Power() != bmcsim.Off {
					t.Fatalf("%s was not stopped between its override and its power-on: %v", c.Name(), c.Writes())
				}
				c.wantMember(r, fields{"progress": "armed", "state": "provisioning"})
				if c.started {
					c.SetPower(bmcsim.On)
				}
			}

			apply := configure(func(c interruptedBoot) string { return c.config(c.next) }).Apply(crashParallelism).OK()
			for _, c := range cases {
				c.wantOutcome(r, apply)
			}
			r.Plan(crashParallelism).Empty().Quiet()
		})
	}
}

func TestInterrupted_NewRevisionIsBootedAfterAFirstBootThatWasNotReady(t *testing.T) {
	t.Parallel()
	r, bmcs := newNamedRig(t, "network", "image", "pooled")
	configure := func(revision, timeout string) *acctest.Workspace {
		check := r.readyCheck(timeout)
		return r.configure(namedClaim("network", bootFrom("pxe", revision), check), namedClaim("image", powerIgnore, bootFrom("cd", revision), check),
			namedPool("pooled", bootFrom("pxe", revision), check))
	}
	r.configure(namedClaim("network", powerOff), namedClaim("image", powerIgnore), namedPool("pooled", powerOff)).Apply().OK()
	for _, b := range bmcs {
		b.SetBootDelay(time.Hour)
	}
	configure("A", "1s").Apply().Fails("did not pass")
	for _, b := range bmcs {
		b.SetBootDelay(0)
		// The system of revision A comes up after all.
		b.SetPower(bmcsim.Off)
		b.SetPower(bmcsim.On)
	}

	apply := configure("B", "1m").Apply().OK()
	for name, device := range map[string]string{"network": "pxe", "image": "cd", "pooled": "pxe"} {
		apply.WantWarning("reinstalls servers", name)
		wantBootFrom(t, bmcs[name], device, "B")
	}
	wantFields(t, r.Workspace, claimAddress("network"), fields{"boot_revision": "B"})
	r.Plan().Empty().Quiet()
}

func TestInterrupted_FailedDestroyLeavesTheClaimUsable(t *testing.T) {
	t.Parallel()
	acctest.RequireTerraform(t, "1.14")
	r, bmcs := newNamedRig(t, "db", "web")
	ids := acctest.Block("locals", "ids = { db = "+dbClaim+".id, web = "+webPool+".id }")
	r.configure(namedClaim("db", bootPXE), namedPool("web", bootPXE), ids, actionForEach("power_cycle")).Apply().OK()
	for _, b := range bmcs {
		b.SetPassword("rotated")
	}
	r.Destroy().Fails("refused the login")
	for _, b := range bmcs {
		b.SetPassword(r.Sim.Password())
		b.ResetRecord()
	}

	r.Plan().Empty().Quiet()
	r.Apply("-invoke=action.baremetal_power_cycle.all").OK()
	for _, b := range bmcs {
		wantWrites(t, b, writeShutDown, writeOn)
		wantBoots(t, b, bmcsim.Disk)
	}
	r.wantHolders(map[string]string{"db": "db", "web": "web"})
}

func TestInterrupted_FailedRolloutKeepsItsMembersReachable(t *testing.T) {
	t.Parallel()
	r, bmcs := newNamedRig(t, "db", "n1", "n2")
	configure := func(revision, timeout string) *acctest.Workspace {
		return r.configure(namedClaim("db", bootRevision(revision), r.readyCheck(timeout)),
			pool("web", 2, selectServers("n1", "n2"), bootRevision(revision), r.readyCheck(timeout)))
	}
	configure("A", "1m").Apply().OK()
	for _, b := range bmcs {
		b.SetBootDelay(time.Hour)
	}
	configure("B", "1s").Apply().Fails("did not pass")
	wantFields(t, r.Workspace, dbClaim, fields{"reachable": true, "power_state": "on", "ready": false})
	wantFields(t, r.Workspace, webPool, fields{
		"members.0.reachable": true, "members.0.power_state": "on", "members.0.ready": false, "members.0.boot_revision": "B",
		"members.1.reachable": true, "members.1.power_state": "on", "members.1.boot_revision": "A",
	})
}

func TestInterrupted_PowerStateLeavesItsClaimsReadyCheckToTheClaim(t *testing.T) {
	t.Parallel()
	r, bmcs := newNamedRig(t, "db")
	configure := func(revision, timeout string) *acctest.Workspace {
		return r.configure(namedClaim("db", powerIgnore, bootFrom("cd", revision), r.readyCheck(timeout)))
	}
	configure("A", "20s").Apply().OK()
	bmcs["db"].SetFaults(bmcsim.Faults{OSNeverUp: true})
	configure("B", "100ms").Apply().Fails("did not pass")

	other := r.newWorkspace(acctest.Resource("power_state", "db", `server_name = "db"`, fmt.Sprintf("claim_id = %q", r.State(dbClaim)["id"]), powerOn))
	other.Apply().OK()
	other.Plan().Empty()
	r.Apply().Fails("did not pass")
}
