package fleet_test

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/power"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// userConfig is what the user has written.
type userConfig struct {
	replicas int
	power    store.Power
	// device is empty for no boot.
	device     hardware.BootDevice
	revision   string
	readyCheck bool
	onRelease  store.OnRelease
	ifRunning  store.IfRunning
	exclude    string
	// viaPowerState gives power and boot to a baremetal_power_state, under a pool with power = "ignore".
	viaPowerState bool
	// bothBoot gives that pool a boot as well, with another revision.
	bothBoot bool
}

var firstConfig = userConfig{
	replicas: 1, power: store.PowerOn, device: hardware.BootPXE, revision: "A", onRelease: store.ReleasePowerOff, ifRunning: store.IfRunningSkip,
}

// render uses the shortest waits: the simulator changes power at once, and every wait polls at least once.
func (c userConfig) render() configuration {
	boot := func(revision string) *store.Boot {
		if c.device == "" {
			return nil
		}
		if c.device == hardware.BootCD {
			return &store.Boot{Device: c.device, Revision: revision, Image: imageURL(revision)}
		}
		return &store.Boot{Device: c.device, Revision: revision}
	}
	waits := store.PowerWaits{PowerTimeout: 4 * time.Millisecond, GracefulShutdownTimeout: 2 * time.Millisecond}
	config := configuration{pool: store.Settings{
		Replicas: c.replicas, Power: c.power, Boot: boot(c.revision), IfRunning: c.ifRunning, OnRelease: c.onRelease, MaxUnavailable: 1, PowerWaits: waits,
	}}
	if c.readyCheck {
		config.pool.ReadyCheck = &store.ReadyCheck{Scheme: "tcp", Port: 22, Timeout: time.Millisecond}
	}
	if c.exclude != "" {
		config.pool.Exclude = []string{c.exclude}
	}
	if !c.viaPowerState {
		return config
	}
	if c.replicas > 0 && c.power != store.PowerIgnore {
		config.powerState = &power.Settings{Power: c.power, Boot: config.pool.Boot, PowerWaits: waits}
	}
	config.pool.Power, config.pool.Boot = store.PowerIgnore, nil
	if c.bothBoot {
		config.pool.Boot = boot(c.revision + "2")
	}
	return config
}

// String leaves out the defaults.
func (c userConfig) String() string {
	config := c.render()
	describe := func(power store.Power, boot *store.Boot) string {
		if boot == nil {
			return fmt.Sprintf("power=%s", power)
		}
		return fmt.Sprintf("power=%s boot=%s:%s", power, boot.Device, boot.Revision)
	}
	parts := []string{describe(config.pool.Power, config.pool.Boot)}
	add := func(wanted bool, format string, args ...any) {
		if wanted {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	add(c.replicas != 1, "replicas=%d", c.replicas)
	add(c.readyCheck, "ready_check")
	add(c.onRelease != store.ReleasePowerOff, "on_release=%s", c.onRelease)
	add(c.ifRunning != store.IfRunningSkip, "if_running=%s", c.ifRunning)
	add(c.exclude != "", "exclude=%s", c.exclude)
	if power := config.powerState; power != nil {
		parts = append(parts, "+ power_state{"+describe(power.Power, power.Boot)+"}")
	}
	return strings.Join(parts, " ")
}

// move is one thing that the user does, or that happens to the servers. One that makes no sense
// at its point in a run does nothing, so that any part of a list of moves can be played.
type move func(*changeRun)

func editMove(change func(*userConfig)) move { return func(r *changeRun) { change(&r.config) } }
func applyMove(f fault) move                 { return func(r *changeRun) { r.apply(f) } }
func destroyMove(f fault) move               { return func(r *changeRun) { r.destroy(f) } }

func (r *changeRun) revert() { r.config = r.lastGood }

// serverAt numbers the held servers by index, and then the free ones.
func (r *changeRun) serverAt(position int) *trackedServer {
	order := map[*trackedServer]int{}
	for _, s := range r.servers {
		if order[s] = changeServers; s.held {
			order[s] = r.w.record(s.Name()).Binding.Index
		}
	}
	return slices.SortedStableFunc(slices.Values(r.servers), func(a, b *trackedServer) int { return cmp.Compare(order[a], order[b]) })[position]
}

func excludeMove(position int) move {
	return func(r *changeRun) { r.config.exclude = r.serverAt(position).Name() }
}

func powerButtonMove(position int) move {
	return func(r *changeRun) {
		s, power := r.serverAt(position), bmcsim.On
		if s.running() {
			power = bmcsim.Off
		}
		if r.setPowerByHand(s, power) {
			r.settled = false
			r.logf("power %s %s by hand", s.Name(), power)
		}
	}
}

func bmcDiesMove(position int) move {
	return func(r *changeRun) {
		s := r.serverAt(position)
		s.SetFaults(bmcsim.Faults{Dead: true})
		r.settled = false
		r.logf("the BMC of %s dies", s.Name())
	}
}

func (r *changeRun) reviveBMCs() {
	for _, s := range r.servers {
		if s.dead() {
			s.SetFaults(bmcsim.Faults{})
			r.settled = false
			r.logf("the BMC of %s returns", s.Name())
		}
	}
}

// reclaimFreeServers does what an operator would, so that a run does not starve.
func (r *changeRun) reclaimFreeServers() {
	for _, s := range r.servers {
		if !s.held && (s.running() || r.w.record(s.Name()).Quarantine != nil) {
			s.SetPower(bmcsim.Off)
			s.disarm()
			r.w.must(r.tf.clearQuarantine(r.job(), s.Name()))
			r.logf("power off, disarm and clear the free server %s by hand", s.Name())
		}
	}
}

func (s *trackedServer) disarm() {
	s.SetOverride(bmcsim.Override{Enabled: "Disabled", Target: "None"})
	s.SetMedia(bmcsim.MediaPath+"/2", "")
	s.SetMedia(bmcsim.MediaPath+"/3", "")
}

func olderStateMove(age int) move {
	return func(r *changeRun) {
		if age <= len(r.olderStates) {
			r.tf.state, r.current, r.settled = r.olderStates[len(r.olderStates)-age], false, false
			r.logf("put back the state file that is %d older", age)
		}
	}
}

func (r *changeRun) restartMember() {
	if !r.settled || r.lastGood.replicas == 0 || r.lastGood.power == store.PowerOff {
		return
	}
	if s := r.serverAt(0); s.running() && !s.dead() {
		r.logf("invoke baremetal_power_cycle on %s", s.Name())
		if err := r.tf.powerCycle(r.job(), s.Name()); err != nil {
			r.report(restartRefused, "%v", err)
		}
	}
}

// bootFromBothResources gives the pool and its baremetal_power_state different revisions. The first
// apply may boot either, or fail. The second has no change to make, so it must not boot the server again.
func (r *changeRun) bootFromBothResources() {
	was, lastGood := r.config, r.lastGood
	defer func() { r.config, r.lastGood, r.current = was, lastGood, false }()
	r.config.viaPowerState, r.config.bothBoot, r.config.power = true, true, store.PowerOn
	r.config.device, r.config.replicas = cmp.Or(r.config.device, hardware.BootPXE), max(r.config.replicas, 1)
	if r.apply(fault{}); !r.current {
		return
	}
	s := r.serverAt(0)
	boots := len(s.Boots())
	r.apply(fault{})
	if slices.ContainsFunc(s.Boots()[boots:], func(boot bmcsim.Boot) bool { return boot.Device != bmcsim.Disk }) {
		r.report(twoBootWriters, "%s", s.Name())
	}
}

func (r *changeRun) exportStore() {
	if r.current || r.applies == 0 {
		export, _, err := r.w.db.Export(r.w.t.Context())
		r.w.must(err)
		r.export = export
		r.logf("export the store")
	}
}

// restoreStore moves to a new store that is filled from the export, and applies. It needs a state
// file that knows all that was done, since nothing else could show what the store has lost.
func (r *changeRun) restoreStore() {
	unseen := func(s *trackedServer) bool {
		return s.held && (s.dead() || s.troubled || s.usedByHand || s.Override().Armed())
	}
	if r.export == nil || !r.current || r.tf.state.pool == nil || slices.ContainsFunc(r.servers, unseen) {
		return
	}
	w, latest := r.w, r.storedPool()
	w.place = r.newPlace(w.t)
	w.shared = w.connect()
	w.db = store.NewDB(w.shared)
	w.must(errorOf(w.db.Import(w.t.Context(), r.export)))
	older := !reflect.DeepEqual(latest, r.storedPool())
	r.logf("restore the export into a new store (older than the state: %t)", older)
	// What the state does not list cannot be recovered, such as a free server's quarantine.
	for _, s := range r.servers {
		if !s.held {
			s.disarm()
		}
	}
	r.olderStates = nil

	writes, known := w.bmcWrites(), len(r.findings)
	p, _, err := r.tryApply(fault{})
	switch {
	case older && (problem.Of(err) != problem.StoreBehind || w.bmcWrites() > writes):
		r.findings = r.findings[:known] // The others only follow from this one.
		r.report(olderStoreUsed, "it made %d BMC writes", w.bmcWrites()-writes)
	case err == nil:
		r.lastGood = r.config
		r.checkApplied(p, false)
	default:
		r.recoverStore()
	}
}

func (r *changeRun) recoverStore() {
	writes := r.w.bmcWrites()
	err := r.tf.recoverStore(r.job())
	r.logf("recover the store from the state")
	if err != nil || r.w.bmcWrites() > writes {
		r.report(badRecovery, "it made %d BMC writes, with error %v", r.w.bmcWrites()-writes, err)
		return
	}
	for _, s := range r.servers {
		if !s.member {
			s.tenure = tenure{held: r.w.record(s.Name()).Binding != nil}
		}
	}
	r.olderStates = nil
	r.apply(fault{})
}

// storedPool sums up what a restore must not lose: the claim, its settings, and its members' revisions.
func (r *changeRun) storedPool() []any {
	pool, err := r.tf.stored(r.job())
	r.w.must(err)
	if pool == nil {
		return nil
	}
	id, _, _ := strings.Cut(pool.status.Ref.ID, ".") // an import adds a suffix
	summary := []any{id, pool.status.Settings}
	for _, member := range pool.status.Members {
		summary = append(summary, member.Name, member.BootRevision)
	}
	return summary
}
