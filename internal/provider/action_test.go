package provider_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

func newActionRig(t *testing.T, opts bmcsim.Options) *testRig {
	t.Helper()
	acctest.RequireTerraform(t, "1.14")
	return newRig(t, opts)
}

func actionBlock(kind, name string, lines ...string) string {
	return acctest.Block(fmt.Sprintf("action \"baremetal_%s\" %q", kind, name), acctest.Block("config", lines...))
}

// actionForEach is one action for all of some machines, whose claim IDs are in local.ids.
func actionForEach(kind string, lines ...string) string {
	config := acctest.Block("config", append(lines, "server_name = each.key", "claim_id = each.value")...)
	return acctest.Block(fmt.Sprintf("action \"baremetal_%s\" \"all\"", kind), "for_each = local.ids", config)
}

func wantProgress(t *testing.T, result acctest.Result, messages ...string) {
	t.Helper()
	rest := result.Stdout
	for _, message := range messages {
		var found bool
		if _, rest, found = strings.Cut(rest, `"message":"`+message); !found {
			t.Fatalf("no progress message %q, in its turn, in:\n%s", message, result.Stdout)
		}
	}
}

func (r *testRig) editRecords(name string, edit func(*store.Server, *store.Claim)) {
	db := r.DB()
	_, serverErr := db.Servers.Change(r.t.Context(), name, func(s *store.Server) error { edit(s, &store.Claim{}); s.State = s.ImpliedState(); return nil })
	_, claimErr := db.Claims.Change(r.t.Context(), name, func(c *store.Claim) error { edit(&store.Server{Binding: &store.Binding{}}, c); return nil })
	if serverErr != nil || claimErr != nil {
		r.t.Error(serverErr, claimErr)
	}
}

func TestActions_ObeyTheHolder(t *testing.T) {
	t.Parallel()
	r := newActionRig(t, bmcsim.Options{})
	r.settings = []string{`workspace = "here"`}
	busy := func(_ *store.Server, c *store.Claim) { c.Operation = &store.Operation{ID: "another"} }
	cases := map[string]struct {
		claim, id string
		edit      func(*store.Server, *store.Claim)
		// refusal is the power cycle's. The light is switched all the same unless dark is set.
		refusal string
		dark    bool
	}{
		"no-id":    {id: "null", dark: true, refusal: "no-id is held by claim no-id. Set `claim_id` to that claim's `id`."},
		"stale":    {id: `"earlier"`, dark: true, refusal: "stale is held by claim stale, which is not the claim"},
		"imported": {dark: true, refusal: "claim imported, which has since been imported", edit: func(_ *store.Server, c *store.Claim) { c.Former = []string{"here"} }},
		"off":      {claim: `power = "off"`, refusal: `claim off with power = "off"`},
		"busy":     {edit: busy, refusal: "claim busy, and an apply is working on that claim"},
		"leaving":  {refusal: "leaving is being released", edit: func(s *store.Server, _ *store.Claim) { s.Binding.Release = &store.Release{OnRelease: "power_off"} }},
		"armed":    {refusal: "armed is in the middle of a one-time boot", edit: func(s *store.Server, _ *store.Claim) { s.Binding.Boot = &store.PendingBoot{Stage: store.BootPrepared} }},
		"sent":     {refusal: "sent is in the middle of a one-time boot", edit: func(s *store.Server, _ *store.Claim) { s.Binding.Boot = &store.PendingBoot{Stage: store.BootArmed} }},
		"booting":  {refusal: "booting is in the middle of a one-time boot", edit: func(s *store.Server, _ *store.Claim) { s.Binding.Boot = &store.PendingBoot{Stage: store.BootStarted} }},
		"due":      {claim: bootPXE, refusal: "due has not yet had the boot", edit: func(s *store.Server, _ *store.Claim) { s.Binding.Install = nil }},
		"overtaken": {refusal: "claim overtaken, and an apply is working on that claim in workspace here. " +
			"Wait for it to end. If it was killed, apply there again first.\n\nThe machine is off."},
	}
	claims := []string{r.Provider(r.settings...)}
	for name, c := range cases {
		r.Add(name, bmcsim.Machine{})
		claims = append(claims, acctest.Claim(name, fmt.Sprintf("server_name = %q", name), c.claim))
	}
	r.Register()
	r.Config(claims...).Apply().OK()

	var ids, refusals, dark []string
	for name, c := range cases {
		if c.id == "" {
			c.id = fmt.Sprintf("%q", r.Record(name).Binding.ClaimID)
		}
		if c.edit != nil {
			r.editRecords(name, c.edit)
		}
		if c.dark {
			dark = append(dark, c.refusal)
		}
		ids, refusals = append(ids, fmt.Sprintf("%q = %s", name, c.id)), append(refusals, c.refusal)
	}
	r.Sim.ResetRecord()
	w := acctest.NewWorkspace(t).Config(r.Provider(r.settings...), acctest.Block("locals", acctest.Block("ids =", ids...)), actionForEach("identify"), actionForEach("power_cycle"))

	wantProgress(t, w.Apply("-invoke=action.baremetal_identify.all").Fails(dark...), "off: the locator light is on (LocationIndicatorActive reads true)")
	for _, b := range r.Sim.BMCs() {
		if cases[b.Name()].dark {
			wantWrites(t, b)
		} else {
			wantWrites(t, b, "locator true")
		}
		b.ResetRecord()
		b.AfterWrite(func(bmcsim.Write) { r.editRecords(b.Name(), busy) })
	}

	w.Apply("-invoke=action.baremetal_power_cycle.all").Fails(refusals...)
	for _, b := range r.Sim.BMCs() {
		if b.Name() == "overtaken" {
			wantWrites(t, b, "reset GracefulShutdown")
		} else {
			wantWrites(t, b)
		}
	}
}

func TestPowerCycle_RestartsFromTheDiskWhenTriggered(t *testing.T) {
	t.Parallel()
	r := newActionRig(t, bmcsim.Options{OS: bmcsim.OSOwnPort, Transition: 100 * time.Millisecond, BootDelay: time.Second})
	held := r.Add("held", bmcsim.Machine{})
	off := r.Add("off", bmcsim.Machine{})
	hung := r.Add("hung", bmcsim.Machine{Power: bmcsim.On, Faults: bmcsim.Faults{IgnoresGracefulShutdown: true}})
	r.Register()
	// The claim has no ready check at first, so its image stays in the drive.
	claim := func(lines ...string) string {
		return acctest.Claim("db", append(lines, `server_name = "held"`, `boot = { device = "cd", image = "http://images.example.com/os.iso" }`)...)
	}
	r.Config(r.Provider(), claim()).Apply().OK()
	if _, err := r.DB().Claims.Change(t.Context(), "db", func(c *store.Claim) error {
		c.Settings.ReadyCheck = &store.ReadyCheck{Scheme: "tcp", Port: held.OSPort(), Timeout: time.Minute}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	held.SetOverride(bmcsim.Override{Enabled: "Continuous", Target: "Pxe"})
	r.Sim.ResetRecord()

	w := r.newWorkspace(
		actionBlock("power_cycle", "held", `server_name = "held"`, fmt.Sprintf("claim_id = %q", r.Record("held").Binding.ClaimID)),
		actionBlock("power_cycle", "off", `server_name = "off"`),
		actionBlock("power_cycle", "hung", bmcAt(hung.Address()), `graceful_shutdown_timeout = "100ms"`),
		actionBlock("identify", "on", bmcAt(hung.Address())),
		actionBlock("identify", "off", bmcAt(hung.Address()), `state = "off"`),
		actionTrigger("identify.on", "power_cycle.off", "power_cycle.hung", "identify.off", "power_cycle.held"))
	w.Plan().Quiet()
	for _, b := range r.Sim.BMCs() {
		wantWrites(t, b)
	}
	result := w.Apply("tfplan").Quiet()
	if !held.OSUp() {
		t.Error("the action returned before the operating system was up")
	}
	wantProgress(t, result, "off: already off, so it is only powered on", "off: on", hung.Address()+": powering off",
		"held: powering off", "held: off; powering on", "held: on; waiting for the ready check of claim db", "held: ready")
	wantWrites(t, held, "reset GracefulShutdown", "media ejected", "override cleared", "reset On")
	wantWrites(t, off, "reset On")
	wantWrites(t, hung, "locator true", "reset GracefulShutdown", "reset ForceOff", "reset On", "locator false")
	for _, b := range r.Sim.BMCs() {
		wantBoots(t, b, bmcsim.Disk)
	}
}

func actionTrigger(actions ...string) string {
	return acctest.Block(`resource "terraform_data" "trigger"`, acctest.Block("lifecycle", acctest.Block("action_trigger",
		"events = [after_create]", "actions = [action.baremetal_"+strings.Join(actions, ", action.baremetal_")+"]")))
}

func TestPowerCycle_SaysThatAnInterruptionLeftTheMachineOff(t *testing.T) {
	t.Parallel()
	r := newActionRig(t, bmcsim.Options{})
	b := r.Add("n1", bmcsim.Machine{Power: bmcsim.On})
	b.SetOverride(bmcsim.Override{Enabled: "Once", Target: "Pxe"})
	gate := r.Gate().Hold(b, 2)
	apply := r.Config(r.Provider(acctest.LongRequestTimeout), actionBlock("power_cycle", "it", bmcAt(b.Address()))).StartApply("-invoke=action.baremetal_power_cycle.it")
	gate.Await()
	// Terraform 1.15 crashes on progress that it reads after an interrupt.
	r.waitFor("Terraform has read the progress", func() bool { return apply.HasPrinted("off; powering on") })
	apply.Signal(syscall.SIGINT)
	apply.Wait().Fails("The restart was interrupted", "The machine is off")
	wantWrites(t, b, "reset GracefulShutdown", "override cleared")
	r.wantPower(b, bmcsim.Off)
}

func TestActions_RefuseBadAttributes(t *testing.T) {
	t.Parallel()
	r := newActionRig(t, bmcsim.Options{})
	b := r.Add("n1", bmcsim.Machine{})
	r.Config(r.Provider(),
		actionBlock("identify", "neither"),
		actionBlock("identify", "state", `server_name = "n1"`, `state = "blink"`),
		actionBlock("identify", "address", `bmc = { address = "ftp://127.0.0.1" }`),
		actionBlock("power_cycle", "name", `server_name = "N 1"`),
		actionBlock("power_cycle", "unguarded", bmcAt(b.Address()), `claim_id = "x"`),
		actionBlock("power_cycle", "waits", `server_name = "n1"`, `power_timeout = "0s"`, `graceful_shutdown_timeout = "soon"`),
	).Run("validate", "-json").Fails("Set either `server_name` or `bmc`", `"blink"`, "In bmc.address", "Invalid name", `"claim_id"`, `"0s" is too short`, "soon")

	// A value that the plan did not know is checked too.
	r.Config(r.Provider(), `resource "terraform_data" "late" {}`, actionTrigger("power_cycle.late"),
		actionBlock("power_cycle", "late", bmcAt(b.Address()), `claim_id = terraform_data.late.id`),
	).Apply().Fails(`"claim_id"`, `"bmc"`)
	wantWrites(t, b)
}
