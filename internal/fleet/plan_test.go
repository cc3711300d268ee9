package fleet

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func TestPlan_BootsOnlyWhenTheConfigurationAsks(t *testing.T) {
	plain := func(power store.Power) goal { return goal{power: power} }
	boots := func(power store.Power, revision string) goal {
		return goal{power: power, boot: &store.Boot{Device: hardware.BootPXE, Revision: revision}}
	}
	const on, off, ignore = store.PowerOn, store.PowerOff, store.PowerIgnore
	up, down := Observed{Power: hardware.PowerOn, Reachable: true}, Observed{Power: hardware.PowerOff, Reachable: true}
	never, adopted := Provisioning{}, Provisioning{Provisioned: true}
	at1 := Provisioning{Provisioned: true, BootRevision: new("1")}
	booting := Provisioning{Provisioned: true, BootRevision: new("1"), Progress: ProgressBooting}

	for name, c := range map[string]struct {
		before, after goal
		live          Observed
		history       Provisioning
		want          Action
	}{
		"nothing changed":              {boots(on, "1"), boots(on, "1"), up, at1, Stay},
		"drifted off":                  {boots(on, "1"), boots(on, "1"), down, at1, PowerOn},
		"drifted on":                   {plain(off), plain(off), up, never, PowerOff},
		"drift is ignored":             {boots(ignore, "1"), boots(ignore, "1"), down, at1, Stay},
		"new revision":                 {boots(on, "1"), boots(on, "2"), up, at1, Reinstall},
		"new revision, power ignored":  {boots(ignore, "1"), boots(ignore, "2"), up, at1, Reinstall},
		"new revision while held off":  {boots(off, "1"), boots(off, "2"), down, at1, Stay},
		"new revision, dead BMC":       {boots(on, "1"), boots(on, "2"), notSeen, at1, Stay},
		"revision removed":             {boots(on, "1"), boots(on, ""), up, at1, Stay},
		"boot removed":                 {boots(on, "1"), plain(on), up, at1, Stay},
		"first on":                     {boots(off, "1"), boots(on, "1"), down, never, Provision},
		"boot added while running":     {plain(on), boots(on, "1"), up, never, Adopt},
		"boot added again, running":    {plain(on), boots(on, "2"), up, at1, Adopt},
		"boot added, dead BMC":         {plain(on), boots(on, "1"), notSeen, never, Adopt},
		"boot added to an adopted one": {plain(on), boots(on, "1"), down, adopted, Adopt},
		"boot added while off":         {plain(off), boots(on, "1"), down, never, Provision},
		"dead BMC":                     {plain(on), plain(on), notSeen, never, Stay},
		"dead BMC, power changed":      {plain(on), plain(off), notSeen, never, PowerOff},
		"boot added, then unfinished":  {plain(on), boots(on, "1"), up, booting, Await},
		"unfinished boot":              {boots(on, "1"), boots(on, "1"), up, booting, Await},
	} {
		t.Run(name, func(t *testing.T) {
			if got := memberAction(c.before, c.after, c.live, c.history); got != c.want {
				t.Errorf("got action %d, want %d", got, c.want)
			}
		})
	}
}

func TestPlan_SaysWhatHappensToAMemberWhenChangesMeet(t *testing.T) {
	type edit = func(*store.Settings)
	boot := func(s *store.Settings) { s.Boot = &store.Boot{Device: hardware.BootPXE, Revision: "2"} }
	off := func(s *store.Settings) { s.Power = store.PowerOff }
	skew := func(s *store.Settings) {
		s.Kubernetes = &store.Kubernetes{Version: "1.30", ControlPlaneVersions: []string{"1.34"}}
	}
	inCluster := func(version string) edit {
		return func(s *store.Settings) { s.Kubernetes = &store.Kubernetes{Version: version, Cluster: "prod"} }
	}
	up, down := Observed{Power: hardware.PowerOn, Reachable: true}, Observed{Power: hardware.PowerOff, Reachable: true}
	critical := Observed{Power: hardware.PowerOn, Health: hardware.HealthCritical, Reachable: true}
	at1, lost := Provisioning{Provisioned: true, BootRevision: new("1")}, Provisioning{Progress: ProgressLost}

	for name, c := range map[string]struct {
		before, changes []edit
		live            Observed
		history         Provisioning
		want            Action
		says            string
	}{
		"boot added and powered off":   {nil, []edit{boot, off}, up, Provisioning{}, Adopt, "will be powered off"},
		"boot added, adopted and off":  {nil, []edit{boot}, down, Provisioning{Provisioned: true}, Adopt, "will be powered on"},
		"swap held back, powered off":  {[]edit{skew}, []edit{off}, critical, at1, PowerOff, "will be powered off"},
		"swap held back, boot added":   {[]edit{skew}, []edit{boot}, critical, Provisioning{}, Adopt, "held back"},
		"boot held back, drifted off":  {[]edit{skew, boot}, nil, down, at1, PowerOn, "will be powered on"},
		"first boot held back":         {[]edit{skew, boot}, nil, down, Provisioning{}, Stay, "held back"},
		"lost, in skew":                {[]edit{inCluster("1.30")}, nil, notSeen, lost, Vacant, "held back"},
		"lost, and moving out of skew": {[]edit{inCluster("1.30")}, []edit{inCluster("1.31")}, notSeen, lost, Add, "made up for"},
	} {
		t.Run(name, func(t *testing.T) {
			settings := func(edits []edit) store.Settings {
				s := store.Settings{Replicas: 2, MaxUnavailable: 1, Power: store.PowerOn, ReplaceUnhealthy: true}
				for _, apply := range edits {
					apply(&s)
				}
				return s
			}
			plan := PlanUpdate(settings(c.before), settings(slices.Concat(c.before, c.changes)), ClaimStatus{
				Ref:        ClaimRef{Name: "web", ID: "WEB", Token: "T"},
				Members:    []Member{{Name: "n1", Observed: c.live, Provisioning: c.history}, {Name: "n2", Observed: up, Provisioning: at1}},
				Conditions: map[string]Condition{ConditionPreflight: {Reason: "KubernetesVersionSkew"}},
			})
			said := slices.ContainsFunc(plan.Warnings, func(w problem.Warning) bool {
				return strings.Contains(fmt.Sprint(w), c.says) && strings.Contains(fmt.Sprint(w), "n1")
			})
			if got := plan.Steps[0].Action; got != c.want || !said {
				t.Errorf("got action %d and %v, want %d and %q of n1", got, plan.Warnings, c.want, c.says)
			}
		})
	}
}
