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

// claimRig is a lab with one workspace, which registers the lab's machines and claims them.
type claimRig struct {
	*acctest.Lab
	*acctest.Workspace
	t *testing.T
	// settings are further lines for the provider, and declared for each server by name.
	settings []string
	declared map[string][]string
}

const (
	dbClaim = "baremetal_server_claim.db"

	claimPXE    = `boot = { device = "pxe" }`
	claimNoWait = `wait_for_capacity = "0s"`
)

func claimRevision(revision string) string {
	return `boot = { device = "pxe", revision = "` + revision + `" }`
}

func newClaimRig(t *testing.T, opts bmcsim.Options) *claimRig {
	t.Helper()
	return &claimRig{Lab: acctest.NewLab(t, opts), Workspace: acctest.NewWorkspace(t), t: t, declared: map[string][]string{}}
}

// oneServerRig has one healthy machine, n1, which is off.
func oneServerRig(t *testing.T) (*claimRig, *bmcsim.BMC) {
	t.Helper()
	r := newClaimRig(t, bmcsim.Options{})
	return r, r.Add("n1", bmcsim.Machine{})
}

// with configures the inventory and these resources, and starts the BMCs' records afresh.
func (r *claimRig) with(resources ...string) *acctest.Workspace {
	r.t.Helper()
	parts := []string{r.Provider(r.settings...)}
	for _, b := range r.Sim.BMCs() {
		parts = append(parts, acctest.Server(b, r.declared[b.Name()]...))
	}
	r.Sim.ResetRecord()
	return r.Config(append(parts, resources...)...)
}

func (r *claimRig) claim(name string, lines ...string) string {
	return acctest.Claim(name, append([]string{r.DependsOnServers()}, lines...)...)
}

// claimOf claims a machine under its own name, so that one apply can try a whole table.
func (r *claimRig) claimOf(name string, lines ...string) string {
	return r.claim(name, append([]string{`server_name = "` + name + `"`}, lines...)...)
}

// db configures the inventory and the one claim "db".
func (r *claimRig) db(lines ...string) *acctest.Workspace {
	r.t.Helper()
	return r.with(r.claim("db", lines...))
}

// elsewhere is another workspace on the same store.
func (r *claimRig) elsewhere(resources ...string) *acctest.Workspace {
	r.t.Helper()
	return acctest.NewWorkspace(r.t).Config(append([]string{r.Provider()}, resources...)...)
}

// wantHeld checks the store's whole map of servers to claims.
func (r *claimRig) wantHeld(want map[string]string) {
	r.t.Helper()
	if got := r.Holders(); !maps.Equal(got, want) {
		r.t.Errorf("the store has the holders %v, want %v", got, want)
	}
}

// wantNoClaims checks that no server is held and no claim's name is locked.
func (r *claimRig) wantNoClaims() {
	r.t.Helper()
	r.wantHeld(nil)
	for _, claim := range r.claims() {
		r.t.Errorf("the store still has claim %s", claim.Name)
	}
}

func (r *claimRig) claims() []*store.Claim {
	r.t.Helper()
	db := r.DB()
	defer func() { _ = db.Close() }()
	claims, err := db.Claims.List(r.t.Context(), store.Filter{})
	if err != nil {
		r.t.Fatal(err)
	}
	return claims
}

func (r *claimRig) wantQuarantined(name string, want bool) {
	r.t.Helper()
	if got := r.Record(name).Quarantine; (got != nil) != want {
		r.t.Errorf("%s has the quarantine %+v, want one: %t", name, got, want)
	}
}

func (r *claimRig) wantPower(b *bmcsim.BMC, want bmcsim.PowerState) {
	r.t.Helper()
	if got := b.Power(); got != want {
		r.t.Errorf("%s is %s, want %s", b.Name(), got, want)
	}
}

func (r *claimRig) wantState(address string, want map[string]any) {
	r.t.Helper()
	state := r.State(address)
	for name, value := range want {
		if state[name] != value {
			r.t.Errorf("%s.%s is %v, want %v", address, name, state[name], value)
		}
	}
}

// wantArmedOnlyWhileOff checks the true power state at every override that was written.
func (r *claimRig) wantArmedOnlyWhileOff(b *bmcsim.BMC) {
	r.t.Helper()
	for _, write := range b.Writes() {
		if write.Kind == bmcsim.OverrideSet && write.Power != bmcsim.Off {
			r.t.Errorf("%s got %q while it was %s", b.Name(), write, write.Power)
		}
	}
}

func (r *claimRig) until(what string, happened func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !happened(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// untilWaiting returns once a claim is looking for a server.
func (r *claimRig) untilWaiting(name string) {
	r.t.Helper()
	r.until("claim "+name+" looks for a server", func() bool {
		return slices.ContainsFunc(r.claims(), func(c *store.Claim) bool {
			return c.Name == name && c.Operation != nil && c.Operation.Gathering
		})
	})
}
