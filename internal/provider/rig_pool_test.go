package provider_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

const webPool = "baremetal_server_pool.web"

// newPoolRig starts and registers n1, n2 and so on, which take turns over the racks r1, r2 and so on.
func newPoolRig(t *testing.T, machines, racks int) *testRig {
	t.Helper()
	r := newRig(t, bmcsim.Options{OS: bmcsim.OSSharedPort})
	r.AddMany(machines)
	r.RegisterWith(func(i int, _ string) map[string]string { return map[string]string{"rack": fmt.Sprint("r", i%racks+1)} })
	return r
}

func pool(name string, replicas any, lines ...string) string {
	return acctest.Resource("server_pool", name, append([]string{fmt.Sprintf("name = %q", name), fmt.Sprint("replicas = ", replicas)}, lines...)...)
}

// configure configures these resources, and starts the BMCs' records afresh.
func (r *testRig) configure(resources ...string) *acctest.Workspace {
	r.t.Helper()
	r.Sim.ResetRecord()
	return r.Config(append(resources, r.Provider(r.settings...))...)
}

func (r *testRig) configurePool(replicas any, lines ...string) *acctest.Workspace {
	r.t.Helper()
	return r.configure(pool("web", replicas, lines...))
}

func (r *testRig) readyCheck(timeout string) string {
	return fmt.Sprintf(`ready_check = { port = %d, timeout = %q }`, r.Sim.OSPort(), timeout)
}

// members returns the machines that the store gives to a pool, by index.
func (r *testRig) members(name string) (members []*bmcsim.BMC) {
	r.t.Helper()
	servers, err := r.DB().Servers.List(r.t.Context(), store.Filter{})
	if err != nil {
		r.t.Fatal(err)
	}
	servers = slices.DeleteFunc(servers, func(s *store.Server) bool { return s.Binding == nil || s.Binding.ClaimName != name })
	slices.SortFunc(servers, func(a, b *store.Server) int { return a.Binding.Index - b.Binding.Index })
	bmcs := r.Sim.BMCs()
	for _, server := range servers {
		members = append(members, bmcs[slices.IndexFunc(bmcs, func(b *bmcsim.BMC) bool { return b.Name() == server.Name })])
	}
	return members
}

// wantMembers checks the store and the state. A nil member is any server that was not one before.
func (r *testRig) wantMembers(before []*bmcsim.BMC, want ...*bmcsim.BMC) []*bmcsim.BMC {
	r.t.Helper()
	got, inState := r.members("web"), r.State(webPool)["members"].([]any)
	if len(got) != len(want) || len(inState) != len(want) {
		r.t.Fatalf("the pool has %d members in the store and %d in state, want %d", len(got), len(inState), len(want))
	}
	for i, wanted := range want {
		b := got[i]
		if wanted == nil && slices.Contains(before, b) || wanted != nil && wanted != b || inState[i].(map[string]any)["server_name"] != b.Name() {
			r.t.Errorf("index %d has %s in the store and %v in state, which is not the member wanted", i, b.Name(), inState[i].(map[string]any)["server_name"])
		}
	}
	return got
}

func (r *testRig) wantNoWrites(bmcs ...*bmcsim.BMC) {
	r.t.Helper()
	for _, b := range bmcs {
		wantWrites(r.t, b)
	}
}

// reassign gives a member to another holder behind its pool's back.
func (r *testRig) reassign(b *bmcsim.BMC) {
	r.t.Helper()
	_, err := r.DB().Servers.Change(r.t.Context(), b.Name(), func(s *store.Server) error {
		s.Binding, s.State = &store.Binding{ClaimName: "other", ClaimID: "OTHER"}, store.StateReserved
		return nil
	})
	if err != nil {
		r.t.Fatal(err)
	}
}

func wantCondition(t *testing.T, state map[string]any, name string, ok bool, reason string) {
	t.Helper()
	if got := state["conditions"].(map[string]any)[name].(map[string]any); got["ok"] != ok || got["reason"] != reason {
		t.Errorf("the condition %s is %v, want %t for the reason %s", name, got, ok, reason)
	}
}
