package provider_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

// testRig is a lab with one workspace.
type testRig struct {
	*acctest.Lab
	*acctest.Workspace
	t *testing.T
	// settings are further lines for the provider, and declared for each server by name.
	settings []string
	declared map[string][]string
}

const (
	dbClaim = "baremetal_server_claim.db"

	bootPXE     = `boot = { device = "pxe" }`
	claimNoWait = `wait_for_capacity = "0s"`
)

func bootRevision(revision string) string {
	return `boot = { device = "pxe", revision = "` + revision + `" }`
}

func newRig(t *testing.T, opts bmcsim.Options) *testRig {
	t.Helper()
	return &testRig{Lab: acctest.NewLab(t, opts), Workspace: acctest.NewWorkspace(t), t: t, declared: map[string][]string{}}
}

// newSingleServerRig has one healthy machine, n1, which is off.
func newSingleServerRig(t *testing.T) (*testRig, *bmcsim.BMC) {
	t.Helper()
	r := newRig(t, bmcsim.Options{})
	return r, r.Add("n1", bmcsim.Machine{})
}

// configureWithServers configures the inventory and these resources, and starts the BMCs' records afresh.
func (r *testRig) configureWithServers(resources ...string) *acctest.Workspace {
	r.t.Helper()
	parts := []string{r.Provider(r.settings...)}
	for _, b := range r.Sim.BMCs() {
		parts = append(parts, acctest.Server(b, r.declared[b.Name()]...))
	}
	r.Sim.ResetRecord()
	return r.Config(append(parts, resources...)...)
}

func (r *testRig) claim(name string, lines ...string) string {
	return acctest.Claim(name, append([]string{r.DependsOnServers()}, lines...)...)
}

// claimByName claims a machine under its own name, so that one apply can try a whole table.
func (r *testRig) claimByName(name string, lines ...string) string {
	return r.claim(name, append([]string{`server_name = "` + name + `"`}, lines...)...)
}

// configureClaim configures the inventory and the one claim "db".
func (r *testRig) configureClaim(lines ...string) *acctest.Workspace {
	r.t.Helper()
	return r.configureWithServers(r.claim("db", lines...))
}

// newWorkspace returns another workspace on the same store.
func (r *testRig) newWorkspace(resources ...string) *acctest.Workspace {
	r.t.Helper()
	return acctest.NewWorkspace(r.t).Config(append([]string{r.Provider()}, resources...)...)
}

// wantHolders checks the store's whole map of servers to claims.
func (r *testRig) wantHolders(want map[string]string) {
	r.t.Helper()
	if got := r.Holders(); !maps.Equal(got, want) {
		r.t.Errorf("the store has the holders %v, want %v", got, want)
	}
}

// wantNoClaims checks that no server is held and no claim's name is locked.
func (r *testRig) wantNoClaims() {
	r.t.Helper()
	r.wantHolders(nil)
	for _, claim := range r.claims() {
		r.t.Errorf("the store still has claim %s", claim.Name)
	}
}

func (r *testRig) claims() []*store.Claim {
	r.t.Helper()
	db := r.DB()
	defer func() { _ = db.Close() }()
	claims, err := db.Claims.List(r.t.Context(), store.Filter{})
	if err != nil {
		r.t.Fatal(err)
	}
	return claims
}

func (r *testRig) wantQuarantined(name string, want bool) {
	r.t.Helper()
	if got := r.Record(name).Quarantine; (got != nil) != want {
		r.t.Errorf("%s has the quarantine %+v, want one: %t", name, got, want)
	}
}

func (r *testRig) wantPower(b *bmcsim.BMC, want bmcsim.PowerState) {
	r.t.Helper()
	if got := b.Power(); got != want {
		r.t.Errorf("%s is %s, want %s", b.Name(), got, want)
	}
}

func (r *testRig) wantState(address string, want map[string]any) {
	r.t.Helper()
	state := r.State(address)
	for name, value := range want {
		if state[name] != value {
			r.t.Errorf("%s.%s is %v, want %v", address, name, state[name], value)
		}
	}
}

// wantArmedOnlyWhileOff checks the true power state at every override that was written.
func (r *testRig) wantArmedOnlyWhileOff(b *bmcsim.BMC) {
	r.t.Helper()
	for _, write := range b.Writes() {
		if write.Kind == bmcsim.OverrideSet && write.Power != bmcsim.Off {
			r.t.Errorf("%s got %q while it was %s", b.Name(), write, write.Power)
		}
	}
}

func (r *testRig) waitFor(what string, happened func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !happened(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// waitForAllocation returns once a claim is looking for a server.
func (r *testRig) waitForAllocation(name string) {
	r.t.Helper()
	r.waitFor("claim "+name+" looks for a server", func() bool {
		return slices.ContainsFunc(r.claims(), func(c *store.Claim) bool {
			return c.Name == name && c.Operation != nil && c.Operation.Gathering
		})
	})
}
