package provider_test

import (
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

// Each row is one claim, taken through three configurations.
func TestClaim_BootsFromTheNetworkOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	const off, ignore, arm, on, stop = `power = "off"`, `power = "ignore"`, "override set Pxe", "reset On", "reset GracefulShutdown"
	type lines = []string
	type stage struct {
		config, writes lines
		provisioned    bool
	}
	one, two := bootRevision("1"), bootRevision("2")
	install, reinstall := lines{arm, on}, lines{stop, arm, on}
	tests := map[string][3]stage{
		"once-per-revision":    {{lines{one}, install, true}, {lines{two}, reinstall, true}, {lines{two, `power_timeout = "9m"`}, nil, true}},
		"revision-removed":     {{lines{one}, install, true}, {lines{bootPXE}, nil, true}, {lines{one}, nil, true}},
		"revision-added":       {{lines{bootPXE}, install, true}, {lines{one}, reinstall, true}, {lines{one}, nil, true}},
		"boot-removed":         {{lines{one}, install, true}, {nil, nil, true}, {lines{two}, nil, true}},
		"boot-added-running":   {{nil, lines{on}, false}, {lines{one}, nil, true}, {lines{two}, reinstall, true}},
		"boot-added-off":       {{lines{off}, nil, false}, {lines{off, one}, nil, false}, {lines{one}, install, true}},
		"off-waits-for-on":     {{lines{off, one}, nil, false}, {lines{one}, install, true}, {lines{off, one}, lines{stop}, true}},
		"off-and-on-again":     {{lines{one}, install, true}, {lines{off, one}, lines{stop}, true}, {lines{one}, lines{on}, true}},
		"revision-while-off":   {{lines{one}, install, true}, {lines{off, two}, lines{stop}, true}, {lines{two}, install, true}},
		"ignore-still-boots":   {{lines{ignore, one}, install, true}, {lines{ignore, two}, reinstall, true}, {lines{ignore}, nil, true}},
		"ignore-without-boot":  {{lines{ignore}, nil, false}, {nil, lines{on}, false}, {lines{ignore}, nil, false}},
		"boot-added-and-off":   {{nil, lines{on}, false}, {lines{off, one}, lines{stop}, true}, {lines{one}, lines{on}, true}},
		"boot-withdrawn-early": {{lines{off, one}, nil, false}, {nil, lines{on}, false}, {lines{one}, nil, true}},
	}
	r := newRig(t, bmcsim.Options{})
	for name := range tests {
		r.Add(name, bmcsim.Machine{})
	}
	for i := range 3 {
		var claims []string
		for name, stages := range tests {
			claims = append(claims, r.claimByName(name, stages[i].config...))
		}
		r.configureWithServers(claims...).Apply().OK()
		r.Plan().Empty().Quiet()
		for _, b := range r.Sim.BMCs() {
			want := tests[b.Name()][i]
			wantWrites(t, b, want.writes...)
			r.wantArmedOnlyWhileOff(b)
			r.wantState("baremetal_server_claim."+b.Name(), map[string]any{"provisioned": want.provisioned})
		}
		if t.Failed() {
			t.Fatalf("that was configuration %d", i+1)
		}
	}
}

func TestClaim_PlanWarnsOfEveryBoot(t *testing.T) {
	t.Parallel()
	r, n1 := newSingleServerRig(t)
	r.configureClaim(bootRevision("1"), `power = "off"`).Apply().Quiet()
	r.configureClaim(bootRevision("1")).Apply().Warns("provisions servers", "n1", "may erase its disks")

	r.configureClaim(bootRevision("2")).Plan().Plans(dbClaim, "update").Warns("reinstalls servers", "n1", `"2"`, "may erase its disks")
	wantWrites(t, n1)

	for _, test := range []struct {
		revision string
		boots    []string
	}{{"1", nil}, {"2", []string{"Pxe"}}} {
		image := acctest.Block(`resource "terraform_data" "image"`, `input = "`+test.revision+`"`)
		r.configureWithServers(image, r.claim("db", bootRevision("${terraform_data.image.output}"))).Apply().OK().Warns("may reinstall servers")
		wantBoots(t, n1, test.boots...)
	}
}

func TestClaim_IfRunning(t *testing.T) {
	t.Parallel()
	tests := map[string]struct {
		config, writes []string
		power          bmcsim.PowerState
		provisioned    bool
	}{
		"adopt":          {[]string{`if_running = "adopt"`}, nil, bmcsim.On, true},
		"adopt-boot":     {[]string{`if_running = "adopt"`, bootRevision("1")}, nil, bmcsim.On, true},
		"power-off":      {[]string{`if_running = "power_off"`}, []string{"reset GracefulShutdown", "reset On"}, bmcsim.On, false},
		"power-off-hold": {[]string{`if_running = "power_off"`, `power = "ignore"`}, []string{"reset GracefulShutdown"}, bmcsim.Off, false},
		"power-off-boot": {[]string{`if_running = "power_off"`, bootPXE}, []string{"reset GracefulShutdown", "override set Pxe", "reset On"}, bmcsim.On, true},
	}
	r := newRig(t, bmcsim.Options{})
	var claims []string
	for name, test := range tests {
		r.Add(name, bmcsim.Machine{Power: bmcsim.On})
		claims = append(claims, r.claimByName(name, test.config...))
	}
	r.configureWithServers(claims...).Apply().QuietExcept("may power off a running server (power-off", "may adopt a running server (adopt-boot)").Warns("powers off server power-off-boot")
	r.Plan().Empty()
	for _, b := range r.Sim.BMCs() {
		test := tests[b.Name()]
		wantWrites(t, b, test.writes...)
		r.wantArmedOnlyWhileOff(b)
		r.wantPower(b, test.power)
		r.wantState("baremetal_server_claim."+b.Name(), map[string]any{"provisioned": test.provisioned})
	}
}

func TestClaim_DoesNotInstallOverAServerThatSomeoneStarted(t *testing.T) {
	t.Parallel()
	r, n1 := newSingleServerRig(t)
	r.configureClaim(bootPXE, `power = "off"`).Apply().Quiet()
	r.configureClaim(bootPXE).Plan().Plans(dbClaim, "update")
	n1.SetPower(bmcsim.On)

	r.Apply("tfplan").Fails("n1", "has started running", "if_running")
	r.Plan().Plans(dbClaim, "update").Warns("n1", "is running", "if_running")
	wantWrites(t, n1)
	r.wantHolders(map[string]string{"n1": "db"})

	adopted := r.configureClaim(bootPXE, `if_running = "adopt"`).Apply().OK()
	if len(adopted.Warnings) > 0 {
		t.Errorf("adopting boots nothing, yet the plan warned:\n%s", adopted)
	}
	wantWrites(t, n1)
	r.wantState(dbClaim, map[string]any{"provisioned": true})
}

func TestClaim_FailedReinstallKeepsTheServerAndCanBeCalledOff(t *testing.T) {
	t.Parallel()
	r, n1 := newSingleServerRig(t)
	r.configureClaim(bootRevision("1")).Apply().Quiet()
	n1.SetPower(bmcsim.Off)
	n1.SetFaults(bmcsim.Faults{IgnoresResets: true})

	r.configureClaim(bootRevision("2"), `power_timeout = "1s"`).Apply().Fails("n1", "power_timeout")
	r.wantHolders(map[string]string{"n1": "db"})

	n1.SetFaults(bmcsim.Faults{})
	r.configureClaim(bootRevision("1")).Apply().OK()
	wantBoots(t, n1, bmcsim.Disk)
}
