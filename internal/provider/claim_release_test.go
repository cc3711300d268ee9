package provider_test

import (
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func TestClaim_Release(t *testing.T) {
	t.Parallel()
	const graceful, forced, brief = "reset GracefulShutdown", "reset ForceOff", `graceful_shutdown_timeout = "1s"`
	type lines = []string
	tests := map[string]struct {
		config      lines
		faults      bmcsim.Faults
		armed       bool
		writes      lines
		power       bmcsim.PowerState
		quarantined bool
	}{
		"default":          {writes: lines{graceful}, power: bmcsim.Off},
		"power-ignored":    {config: lines{`power = "ignore"`}, writes: lines{graceful}, power: bmcsim.Off},
		"keep-running":     {config: lines{`on_release = "keep_running"`}, power: bmcsim.On},
		"quarantine":       {config: lines{`on_release = "quarantine"`}, writes: lines{graceful}, power: bmcsim.Off, quarantined: true},
		"armed":            {armed: true, writes: lines{graceful, "override cleared"}, power: bmcsim.Off},
		"armed-running":    {config: lines{`on_release = "keep_running"`}, armed: true, writes: lines{"override cleared"}, power: bmcsim.On},
		"no-grace":         {config: lines{`graceful_shutdown_timeout = "0s"`}, writes: lines{forced}, power: bmcsim.Off},
		"shutdown-ignored": {config: lines{brief}, faults: bmcsim.Faults{IgnoresGracefulShutdown: true}, writes: lines{graceful, forced}, power: bmcsim.Off},
		"shutdown-stuck":   {config: lines{brief}, faults: bmcsim.Faults{ShutdownNeverEnds: true}, writes: lines{graceful, forced}, power: bmcsim.Off},
		"reply-lost":       {faults: bmcsim.Faults{LoseResetReplies: 1}, writes: lines{graceful}, power: bmcsim.Off},
		"never-off": {
			config: lines{brief, `power_timeout = "2s"`}, faults: bmcsim.Faults{IgnoresResets: true},
			writes: lines{graceful, forced}, power: bmcsim.On, quarantined: true,
		},
	}
	r := newRig(t, bmcsim.Options{})
	for name := range tests {
		r.Add(name, bmcsim.Machine{})
	}
	var claims []string
	for name, test := range tests {
		claims = append(claims, r.claimByName(name, append(test.config, bootPXE)...))
	}
	r.configureWithServers(claims...).Apply().Quiet()
	for _, b := range r.Sim.BMCs() {
		b.SetFaults(tests[b.Name()].faults)
		if tests[b.Name()].armed {
			b.SetOverride(bmcsim.Override{Enabled: "Once", Target: "Pxe"})
		}
	}

	r.configureWithServers().Apply().OK().Warns("quarantined", "never-off", "still reports on")
	r.wantNoClaims()
	for _, b := range r.Sim.BMCs() {
		test := tests[b.Name()]
		wantWrites(t, b, test.writes...)
		r.wantPower(b, test.power)
		r.wantQuarantined(b.Name(), test.quarantined)
		if state := r.Record(b.Name()).State; state != store.StateAvailable && state != store.StateQuarantined {
			t.Errorf("%s would count as provisioned for its next holder", b.Name())
		}
	}
}

func TestClaim_TakesAQuarantinedServerOnlyAfterItsRevisionChanges(t *testing.T) {
	t.Parallel()
	r, n1 := newSingleServerRig(t)
	r.configureWithServers(r.claim("old", bootPXE, `on_release = "quarantine"`)).Apply().Quiet()
	r.configureWithServers().Apply().OK()
	r.configureClaim(bootPXE, claimNoWait).Apply().Fails("1 is quarantined (n1)", "`revision`")
	wantWrites(t, n1)

	r.declared["n1"] = []string{`revision = "wiped"`}
	r.configureClaim(bootPXE, claimNoWait).Apply().OK()
	wantBoots(t, n1, "Pxe")
}

func TestClaim_SilentBMCBlocksNeitherPlanNorDestroy(t *testing.T) {
	t.Parallel()
	for name, faults := range map[string]bmcsim.Faults{"dead": {Dead: true}, "hanging": {Hangs: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, n1 := newSingleServerRig(t)
			const brief = `power_timeout = "1s"`
			r.configureClaim(bootPXE, brief).Apply().Quiet()
			n1.SetFaults(faults)
			r.settings = []string{`request_timeout = "500ms"`}

			r.configureClaim(bootPXE, brief).Plan().Empty().Warns("unreachable", "n1", n1.Address())
			r.Destroy("-target="+dbClaim).OK().Warns("quarantined", "n1", "`revision`")
			r.wantNoClaims()
			r.wantQuarantined("n1", true)
		})
	}
}

func TestClaim_WrongPasswordFailsTheDestroyAndKeepsTheClaim(t *testing.T) {
	t.Parallel()
	r, n1 := newSingleServerRig(t)
	r.configureClaim(bootPXE).Apply().Quiet()
	n1.SetPassword("rotated")

	r.configureClaim(bootPXE).Destroy().Fails("refused the login", "n1")
	r.wantHolders(map[string]string{"n1": "db"})
	r.wantQuarantined("n1", false)
	r.wantState(dbClaim, map[string]any{"server_name": "n1"})
	r.wantPower(n1, bmcsim.On)

	n1.SetPassword(r.Sim.Password())
	r.Plan().Empty().Quiet()
	r.Destroy().Released()
	r.wantPower(n1, bmcsim.Off)
	r.wantNoClaims()
}
