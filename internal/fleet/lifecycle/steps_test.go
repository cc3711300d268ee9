package lifecycle

import (
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func describe(work Work) string {
	var words []string
	for _, task := range work.Tasks {
		if task.Undo {
			words = append(words, "undo:"+string(task.Step))
		} else {
			words = append(words, string(task.Step))
		}
	}
	return strings.Join(words, " ")
}

func TestDue_BootsOnlyWhenTheConfigurationAsks(t *testing.T) {
	plain := func(power store.Power) Goal { return Goal{Power: power} }
	boots := func(power store.Power, revision string) Goal {
		return Goal{Power: power, Boot: &store.Boot{Device: hardware.BootPXE, Revision: revision}}
	}
	const (
		on, off, ignore  = store.PowerOn, store.PowerOff, store.PowerIgnore
		up, down, dead   = hardware.PowerOn, hardware.PowerOff, hardware.PowerUnknown
		fromDisk         = "wait_turn eject_media clear_override power_on"
		install          = "wait_turn insert_media set_override power_on restore_override finish_boot"
		reinstall        = "power_off " + install
		cancel           = "undo:set_override undo:insert_media"
		nothing, adopted = "", "adopt"
	)
	at := func(revision string, progress Progress) Provisioning {
		return Provisioning{Provisioned: true, BootRevision: &revision, Progress: progress}
	}
	never, noRevision := Provisioning{Progress: ProgressSettled}, Provisioning{Provisioned: true, Progress: ProgressSettled}
	at1, booting, armed := at("1", ProgressSettled), at("1", ProgressBooting), at("1", ProgressArmed)
	leaving := at1
	leaving.State = store.StateDeprovisioning

	for name, c := range map[string]struct {
		before, after Goal
		power         hardware.PowerState
		history       Provisioning
		want          string
	}{
		"nothing changed":                {boots(on, "1"), boots(on, "1"), up, at1, nothing},
		"drifted off":                    {boots(on, "1"), boots(on, "1"), down, at1, fromDisk},
		"drifted on":                     {plain(off), plain(off), up, never, "power_off"},
		"drift is ignored":               {boots(ignore, "1"), boots(ignore, "1"), down, at1, nothing},
		"new revision":                   {boots(on, "1"), boots(on, "2"), up, at1, reinstall},
		"new revision, power ignored":    {boots(ignore, "1"), boots(ignore, "2"), up, at1, reinstall},
		"new revision while held off":    {boots(off, "1"), boots(off, "2"), down, at1, nothing},
		"new revision, dead BMC":         {boots(on, "1"), boots(on, "2"), dead, at1, nothing},
		"revision removed":               {boots(on, "1"), boots(on, ""), up, at1, nothing},
		"boot removed":                   {boots(on, "1"), plain(on), up, at1, nothing},
		"first on":                       {boots(off, "1"), boots(on, "1"), down, never, install},
		"boot added while running":       {plain(on), boots(on, "1"), up, never, adopted},
		"boot added again, running":      {plain(on), boots(on, "2"), up, at1, adopted},
		"boot added, dead BMC":           {plain(on), boots(on, "1"), dead, never, adopted},
		"boot added to an adopted one":   {plain(on), boots(on, "1"), down, noRevision, "adopt " + fromDisk},
		"boot added while off":           {plain(off), boots(on, "1"), down, never, install},
		"dead BMC":                       {plain(on), plain(on), dead, never, nothing},
		"dead BMC, power changed":        {plain(on), plain(off), dead, never, "power_off"},
		"boot added, then unfinished":    {plain(on), boots(on, "1"), up, booting, "restore_override finish_boot"},
		"boot added, unfinished, new":    {plain(on), boots(on, "2"), up, booting, reinstall},
		"unfinished boot":                {boots(on, "1"), boots(on, "1"), up, booting, "restore_override finish_boot"},
		"unfinished boot, held off":      {boots(on, "1"), boots(off, "1"), up, booting, "power_off restore_override finish_boot"},
		"armed and reverted":             {boots(on, "1"), boots(on, "1"), down, armed, cancel + " " + fromDisk},
		"armed and reverted, ignored":    {boots(ignore, "1"), boots(ignore, "1"), down, armed, cancel},
		"armed, and now held off":        {boots(on, "1"), boots(off, "2"), down, armed, cancel},
		"armed and still wanted":         {boots(on, "1"), boots(on, "2"), down, armed, reinstall},
		"armed and reverted, dead BMC":   {boots(on, "1"), boots(on, "1"), dead, armed, nothing},
		"a release that was not carried": {boots(on, "1"), boots(on, "1"), dead, leaving, "cancel_release"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := describe(Due(c.after.After(c.before), c.power, c.history)); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

// situations yields every combination of what the rules tell apart.
func situations(yield func(goal Goal, power hardware.PowerState, p Provisioning)) {
	var goals []Goal
	for _, power := range []store.Power{store.PowerOn, store.PowerOff, store.PowerIgnore} {
		for _, boot := range []*store.Boot{nil, {}, {Revision: "1"}, {Revision: "2"}} {
			goals = append(goals, Goal{Power: power, Boot: boot})
		}
	}
	for _, before := range goals {
		for _, goal := range goals {
			for _, goal.IfRunning = range []store.IfRunning{store.IfRunningSkip, store.IfRunningAdopt, store.IfRunningPowerOff} {
				for _, power := range []hardware.PowerState{hardware.PowerOn, hardware.PowerOff, hardware.PoweringOff, hardware.PowerUnknown} {
					for _, p := range []Provisioning{{}, {Provisioned: true}, {Provisioned: true, BootRevision: new("1")}} {
						for _, p.Progress = range []Progress{ProgressSettled, ProgressArmed, ProgressBooting} {
							yield(goal.After(before), power, p)
						}
					}
				}
			}
		}
	}
}

func TestDue_KeepsThePromisesInEverySituation(t *testing.T) {
	situations(func(goal Goal, power hardware.PowerState, p Provisioning) {
		work := Due(goal, power, p)
		fail := func(promise string) { t.Fatalf("%s: %q for %+v, %s, %+v", promise, describe(work), goal, power, p) }
		newRevision := goal.Boot != nil && goal.Boot.Revision != "" && p.BootRevision != nil && *p.BootRevision != goal.Boot.Revision
		switch {
		case work.Boots() && p.Provisioned && !newRevision:
			fail("a reinstall needs a new revision")
		case work.Has(Disrupts) && goal.Power != store.PowerOff && !work.Boots():
			fail("a power-off needs power = off or a boot")
		case work.Runs(PowerOn) && goal.Power == store.PowerOff:
			fail("a server that is held off is not started")
		case work.Runs(PowerOn) && !work.Boots() && !work.Runs(ClearOverride):
			fail("a start from the disk clears the override first")
		case work.Runs(PowerOn) && !work.Boots() && goal.Boot != nil && !p.Provisioned && !work.Runs(AdoptServer):
			fail("the last holder's disk is not booted")
		case p.Progress == ProgressArmed && power != hardware.PowerUnknown && !work.Boots() && !work.Undoes():
			fail("an armed boot is carried out or undone")
		}
		// Whatever the power turns out to be at apply, no boot is added to the plan's.
		for _, now := range []hardware.PowerState{hardware.PowerOn, hardware.PowerOff} {
			if applied := Due(goal.Within(work), now, p); applied.Boots() && !work.Boots() {
				fail("the apply boots more than the plan")
			}
		}
	})
}
