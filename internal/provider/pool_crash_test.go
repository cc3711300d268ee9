package provider_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

// poolCrash is a change to a pool that has three machines of its own, which it takes in order.
type poolCrash struct {
	// from and to are the replicas, with -1 for no pool.
	from, to int
	change   string
	// The kill comes at this write to this machine.
	machine, write int
	// members and boots are the outcome: the machines by index, and those that booted from the network.
	members, boots []int
}

var poolCrashes = map[string]poolCrash{
	"create":      {from: -1, to: 3, machine: 1, write: 1, members: []int{0, 1, 2}, boots: []int{0, 1, 2}},
	"grow":        {from: 1, to: 3, machine: 2, write: 2, members: []int{0, 1, 2}, boots: []int{1, 2}},
	"shrink":      {from: 3, to: 1, machine: 2, write: 1, members: []int{0}},
	"destroy":     {from: 3, to: -1, machine: 1, write: 1},
	"exclude-new": {from: 2, to: 2, change: "exclude", machine: 2, write: 2, members: []int{2, 1}, boots: []int{2}},
	"exclude-old": {from: 2, to: 2, change: "exclude", machine: 0, write: 1, members: []int{2, 1}, boots: []int{2}},
	"replace-new": {from: 2, to: 2, change: "critical", machine: 2, write: 1, members: []int{2, 1}, boots: []int{2}},
	"replace-old": {from: 2, to: 2, change: "critical", machine: 0, write: 1, members: []int{2, 1}, boots: []int{2}},
	"roll-off":    {from: 3, to: 3, change: "revision", machine: 1, write: 1, members: []int{0, 1, 2}, boots: []int{0, 1, 2}},
	"roll-armed":  {from: 3, to: 3, change: "revision", machine: 1, write: 2, members: []int{0, 1, 2}, boots: []int{0, 1, 2}},
	"roll-on":     {from: 3, to: 3, change: "revision", machine: 1, write: 3, members: []int{0, 1, 2}, boots: []int{0, 1, 2}},
}

func (c poolCrash) config(name string, changed bool) string {
	replicas, revision, exclude := c.from, "1", "[]"
	if changed {
		replicas = c.to
	}
	if changed && c.change == "revision" {
		revision = "2"
	}
	if changed && c.change == "exclude" {
		exclude = fmt.Sprintf("[%q]", name+"-0")
	}
	if replicas < 0 {
		return ""
	}
	return pool(name, replicas, bootRevision(revision), `replace_unhealthy = true`,
		"exclude = "+exclude, fmt.Sprintf("selector = { match_labels = { pool = %q } }", name))
}

func TestPool_NextApplyFinishesAfterAKillInEachKindOfChange(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{})
	r.settings = []string{acctest.LongRequestTimeout}
	machines := map[string][]*bmcsim.BMC{}
	var before, after []string
	for name, c := range poolCrashes {
		for i := range 3 {
			b := r.Add(fmt.Sprintf("%s-%d", name, i), bmcsim.Machine{MemoryGiB: 64 << i})
			machines[name] = append(machines[name], b)
		}
		before, after = append(before, c.config(name, false)), append(after, c.config(name, true))
	}
	r.RegisterWith(func(_ int, name string) map[string]string { return map[string]string{"pool": name[:len(name)-2]} })
	r.configure(before...).Apply().Quiet()

	gate := r.Gate()
	for name, c := range poolCrashes {
		gate.Hold(machines[name][c.machine], c.write)
		if c.change == "critical" {
			machines[name][0].SetHealth(bmcsim.Critical)
		}
	}
	apply := r.configure(after...).StartApply("-parallelism=20")
	gate.Await()
	apply.Kill()
	gate.Open()
	r.Apply("-parallelism=20").OK()
	r.Plan().Empty().Quiet()

	for name, c := range poolCrashes {
		var members []int
		for _, b := range r.members(name) {
			members = append(members, slices.Index(machines[name], b))
		}
		if !slices.Equal(members, c.members) {
			t.Errorf("%s has the machines %v, want %v", name, members, c.members)
		}
		for i, b := range machines[name] {
			switch {
			case slices.Contains(c.boots, i):
				wantBoots(t, b, "Pxe")
			case slices.Contains(c.members, i):
				r.wantNoWrites(b)
			default:
				wantBoots(t, b)
				r.wantPower(b, bmcsim.Off)
			}
			r.wantQuarantined(b.Name(), c.change == "critical" && i == 0)
		}
		if down := simtest.MaxDown(machines[name]...); c.change != "" && down > 1 {
			t.Errorf("%s had %d members down at once", name, down)
		}
	}
}
