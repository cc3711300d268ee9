package fleet_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

var (
	firstSeed = flag.Uint64("model.seed", 1, "the model test's first seed")
	seedCount = flag.Uint64("model.seeds", 1, "how many seeds the model test runs on each store")
)

// A seed fixes each workspace's choices and mishaps. The scheduler decides how they interleave.
func TestModel_KeepsThePromisesWhateverFails(t *testing.T) {
	t.Parallel()
	for kind, place := range teststores.Kinds {
		for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
			t.Run(fmt.Sprintf("%s/seed=%d", kind, seed), func(t *testing.T) {
				t.Parallel()
				runModel(newWorld(t, place(t), 7), seed)
			})
		}
	}
}

const modelRounds = 12

func runModel(w *world, seed uint64) {
	names := []string{"a", "b", "c"}
	editions := make([]int, len(w.nodes))
	var running sync.WaitGroup
	// The last workspace wants the name that the first does.
	for i, name := range append(names, names[0]) {
		ws := &workspace{w: w, name: name, store: w.connect(), random: rand.New(rand.NewPCG(seed, uint64(i))), running: &running}
		running.Go(func() {
			for range modelRounds {
				ws.apply()
			}
		})
	}
	inventory := &workspace{w: w, name: "inventory", store: w.connect(), random: rand.New(rand.NewPCG(seed, 99)), running: &running}
	running.Go(func() {
		for edition := 1; edition <= 3*modelRounds; edition++ {
			i := inventory.random.IntN(len(w.nodes))
			if j, _ := inventory.troubledJob(12); j.relabel(w.nodes[i], edition) == nil {
				editions[i] = edition
			}
			time.Sleep(shortLease / 3)
		}
	})
	running.Wait()

	w.recoverAndRelease(names)
	a := w.audit().checkNothingLeft()
	for i, n := range w.nodes {
		if got, _ := strconv.Atoi(w.record(n.Name()).Declared.Labels["edition"]); got < editions[i] {
			a.report(lostUpdate, "%s has label %d, after %d was written", n.Name(), got, editions[i])
		}
	}
	a.require()
	w.t.Logf("-model.seed=%d: %d jobs, %d store calls, %d BMC writes, %d takeovers, %d servers with a late write",
		seed, len(w.jobs), len(w.calls), len(w.sent), w.takeovers(), len(a.disturbed))
}

// recoverAndRelease brings each finished claim up with nothing going wrong, and then releases all.
func (w *world) recoverAndRelease(names []string) {
	for _, name := range names {
		claim, err := w.db.Claims.Get(w.t.Context(), name)
		if errors.Is(err, store.ErrNotFound) {
			continue
		}
		w.must(err)
		if claim.Finished {
			settings := claim.Settings
			settings.Power, settings.WaitForCapacity = store.PowerOn, 0
			status, err := w.job("recovery").update(w.imported(name), claim.Settings, settings)
			// A frozen process's one late write can start a member that waits for its first boot. That must be refused.
			startedLate := problem.Of(err) == problem.StartedRunning && slices.ContainsFunc(claim.Members, func(name string) bool {
				return w.audit().disturbed[name] && strings.Contains(err.Error(), "server "+name+":")
			})
			if startedLate {
				w.t.Logf("recovering %s after a late write: %v", name, err)
			} else if err != nil && problem.Of(err) != problem.NoCapacity {
				w.t.Errorf("recovering %s: %v", name, err)
			}
			for _, member := range status.Members {
				if binding := w.record(member.Name).Binding; err == nil && (binding == nil || binding.ClaimID != claim.ID || w.node(member.Name).Power() != bmcsim.On) {
					w.t.Errorf("%s of %s is %s, with binding %+v", member.Name, name, w.node(member.Name).Power(), binding)
				}
			}
		}
		w.must(w.job("recovery").release(w.imported(name)))
	}
	// A claim that runs short frees what a frozen process bound to a claim that was gone.
	if _, err := w.job("recovery").claim("too-many", pxe(len(w.nodes)+1, "")); problem.Of(err) != problem.NoCapacity {
		w.t.Errorf("claiming more than there is: %v", err)
	}
}

func (w *world) takeovers() (n int) {
	leases := map[string]string{}
	for _, c := range w.calls {
		if c.wrote() && c.method != "Delete" && c.given.Kind == store.KindClaim {
			if lease := decoded[store.Claim](c.got).Operation; lease != nil {
				if leases[c.got.Version] = lease.ID; leases[c.given.Version] != "" && leases[c.given.Version] != lease.ID {
					n++
				}
			}
		}
	}
	return n
}

// workspace is one user's configuration and state.
type workspace struct {
	w       *world
	name    string
	store   store.Store
	random  *rand.Rand
	running *sync.WaitGroup

	ref             plan.ClaimRef
	applied, wanted store.Settings
	failed          bool
}

// troubledJob returns a job that meets mishaps within about so many steps, and a context that ends if it freezes.
func (ws *workspace) troubledJob(steps int) (*job, context.Context) {
	j := ws.w.job(ws.name)
	j.store = ws.store
	frozen, noteFrozen := context.WithCancel(context.Background())
	freezeFor := 2*shortLease + time.Duration(ws.random.Int64N(int64(4*shortLease)))
	freeze := func() mishap {
		j.frozen.Lock()
		defer j.frozen.Unlock()
		noteFrozen()
		time.Sleep(freezeFor)
		return nothing
	}
	troubles := []func() mishap{
		func() mishap { return glitch }, func() mishap { return glitch }, func() mishap { return failure },
		func() mishap { return kill }, func() mishap { j.cancel(); return nothing }, freeze,
	}
	// Most steps are the store's, so those just before a BMC write are also counted on their own.
	due := map[bool]map[int]func() mishap{false: {}, true: {}}
	for range ws.random.IntN(4) {
		due[false][ws.random.IntN(steps)] = troubles[ws.random.IntN(len(troubles))]
	}
	due[true][ws.random.IntN(16)] = troubles[3+ws.random.IntN(3)]
	var mu sync.Mutex
	taken := map[bool]int{}
	j.meddle = func(s step) mishap {
		mu.Lock()
		trouble := due[s.when == sending][taken[s.when == sending]]
		taken[s.when == sending]++
		mu.Unlock()
		if trouble == nil {
			return nothing
		}
		return trouble()
	}
	return j, frozen
}

// edit changes the configuration. After a failure it mostly stays as it was.
func (ws *workspace) edit() {
	if ws.failed && ws.random.IntN(3) > 0 {
		return
	}
	next := pxe(1+ws.random.IntN(3), strconv.Itoa(ws.random.Int()))
	if ws.ref.ID != "" && ws.random.IntN(2) == 0 {
		next.Boot = ws.wanted.Boot
	}
	if ws.random.IntN(4) == 0 {
		next.Power = store.PowerOff
	}
	next.WaitForCapacity = time.Duration(ws.random.IntN(2)) * shortLease / 2
	ws.wanted = next
}

// apply runs one operation. If that freezes, the user gives it up and goes on, and it wakes later.
func (ws *workspace) apply() {
	ws.edit()
	ref, applied, wanted, destroy := ws.ref, ws.applied, ws.wanted, ws.random.IntN(3) == 0
	j, frozen := ws.troubledJob(50 * wanted.Replicas)
	var status plan.ClaimStatus
	done := make(chan error, 1)
	ws.running.Go(func() {
		var err error
		switch {
		case ref.ID == "":
			status, err = j.claim(ws.name, wanted)
		case destroy:
			err = j.release(ref)
		default:
			status, err = j.update(ref, applied, wanted)
		}
		done <- err
	})
	ws.failed = true
	select {
	case <-frozen.Done():
	case err := <-done:
		switch kind := problem.Of(err); {
		case j.killed.Load():
		case err == nil:
			ws.ref, ws.applied, ws.failed = status.Ref, wanted, false
		case kind == problem.NameTaken:
			ws.ref, ws.applied = ws.w.imported(ws.name), wanted
		case kind == problem.Superseded, kind == problem.NoSuchClaim, errors.Is(err, problem.ErrGone):
			ws.ref = plan.ClaimRef{}
		case status.Ref.ID != "":
			ws.ref = status.Ref
		}
	}
}
