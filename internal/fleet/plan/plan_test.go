package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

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
	up, down := lifecycle.Observed{Power: hardware.PowerOn, Reachable: true}, lifecycle.Observed{Power: hardware.PowerOff, Reachable: true}
	critical := lifecycle.Observed{Power: hardware.PowerOn, Health: hardware.HealthCritical, Reachable: true}
	never := lifecycle.Provisioning{Progress: lifecycle.ProgressSettled}
	at1, lost := lifecycle.Provisioning{Progress: lifecycle.ProgressSettled, Provisioned: true, BootRevision: new("1")}, lifecycle.Provisioning{Progress: lifecycle.ProgressLost}

	for name, c := range map[string]struct {
		before, changes []edit
		live            lifecycle.Observed
		history         lifecycle.Provisioning
		want            Action
		step            store.StepName
		says            string
	}{
		"boot added and powered off":   {nil, []edit{boot, off}, up, never, Keep, lifecycle.AdoptServer, "powers off servers"},
		"boot added, adopted and off":  {nil, []edit{boot}, down, lifecycle.Provisioning{Provisioned: true}, Keep, lifecycle.AdoptServer, "powers on servers"},
		"swap held back, powered off":  {[]edit{skew}, []edit{off}, critical, at1, Keep, lifecycle.PowerOff, "powers off servers"},
		"swap held back, boot added":   {[]edit{skew}, []edit{boot}, critical, never, Keep, lifecycle.AdoptServer, "are blocked"},
		"boot held back, drifted off":  {[]edit{skew, boot}, nil, down, at1, Keep, lifecycle.PowerOn, "powers on servers"},
		"first boot held back":         {[]edit{skew, boot}, nil, down, never, Keep, "", "are blocked"},
		"lost, in skew":                {[]edit{inCluster("1.30")}, nil, lifecycle.Unobserved, lost, Vacant, "", "are blocked"},
		"lost, and moving out of skew": {[]edit{inCluster("1.30")}, []edit{inCluster("1.31")}, lifecycle.Unobserved, lost, Add, "", "replaces missing members"},
	} {
		t.Run(name, func(t *testing.T) {
			settings := func(edits []edit) store.Settings {
				s := store.Settings{Replicas: 2, MaxUnavailable: 1, Power: store.PowerOn, ReplaceUnhealthy: true}
				for _, apply := range edits {
					apply(&s)
				}
				return s
			}
			plan := Update(ClaimStatus{
				Settings:   settings(c.before),
				Ref:        ClaimRef{Name: "web", ID: "WEB", Token: "T"},
				Members:    []Member{{Name: "n1", Observed: c.live, Provisioning: c.history}, {Name: "n2", Observed: up, Provisioning: at1}},
				Conditions: map[string]Condition{ConditionPreflight: {Reason: "KubernetesVersionSkew"}},
			}, settings(slices.Concat(c.before, c.changes)))
			said := slices.ContainsFunc(plan.Warnings, func(w problem.Warning) bool {
				return strings.Contains(fmt.Sprint(w), c.says) && strings.Contains(fmt.Sprint(w), "n1")
			})
			if got := plan.Changes[0]; got.Action != c.want || !said || !got.Work.Runs(c.step) && (c.step != "" || !got.Work.Empty()) {
				t.Errorf("got %+v and %v, want action %d, step %q and %q of n1", got, plan.Warnings, c.want, c.step, c.says)
			}
		})
	}
}
