package fleet_test

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fileserver"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/power"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/timing"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hook"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// terraform plays Terraform and the provider for one workspace, which has a pool and perhaps a
// baremetal_power_state for its first member. It treats state as internal/provider does, and
// makes all of a workspace's calls to the fleet.
type terraform struct {
	poolName string
	state    stateFile
	// importing means that the configuration has an import block for the pool.
	importing bool
	password  string
	probe     func(j *job, host string) error
	runHook   func(ctx context.Context, j *job, call hook.Call) error
	// lease is zero for a short one.
	lease time.Duration
	// These are set only where something installs or wipes.
	fileServer   fileserver.Config
	agentImage   string
	agentTimeout time.Duration
}

type configuration struct {
	pool store.Settings
	// powerState lacks the Access, which comes from the pool.
	powerState *power.Settings
}

// stateFile is safe to copy, since its resources are replaced and never edited.
type stateFile struct {
	pool       *poolResource
	powerState *powerStateResource
}

type poolResource struct{ status plan.ClaimStatus }

type powerStateResource struct {
	settings power.Settings
	status   power.Status
}

type savedPlan struct {
	config configuration
	// prior is the refreshed state, less a baremetal_power_state that is removed or replaced.
	prior                          stateFile
	changesPool, changesPowerState bool
	warnings                       []problem.Warning
}

func (p savedPlan) empty() bool { return !p.changesPool && !p.changesPowerState }

// disruptive matches the headings of the warnings that tell a user that a server may go down.
var disruptive = regexp.MustCompile(`reinstalls|provisions|powers? off|release|swaps|adding servers`)

func (p savedPlan) warnsOf(server string) bool {
	return slices.ContainsFunc(p.warnings, func(w problem.Warning) bool {
		return disruptive.MatchString(w.Summary) && strings.Contains(w.Detail, server)
	})
}

// warnsOfAdopting reports whether the plan says that a revision is only recorded. It cannot name a server that if_running finds.
func (p savedPlan) warnsOfAdopting(server string, foundRunning bool) bool {
	return slices.ContainsFunc(p.warnings, func(w problem.Warning) bool {
		return strings.Contains(w.Summary+w.Detail, "only recorded") && (foundRunning || strings.Contains(w.Detail, server))
	})
}

// provider starts a provider process, as each plan and each apply does.
func (tf *terraform) provider(j *job) *fleet.Fleet {
	f := fleet.New(fleet.Options{
		OpenStore: func() (store.Store, error) { return tappedStore{j.store, j}, nil },
		Dial:      j.dial, Workspace: "workspace", Timers: timing.Default().ScaledTo(cmp.Or(tf.lease, 60*time.Millisecond)),
		RunHook:     func(ctx context.Context, call hook.Call) (string, error) { return "", tf.runHook(ctx, j, call) },
		Probe:       func(_ context.Context, host string, _ store.ReadyCheck) error { return tf.probe(j, host) },
		Credentials: map[string]bmc.Credentials{fleet.DefaultCredentials: {Username: bmcsim.DefaultUsername, Password: tf.password}},
		FileServer:  tf.fileServer, AgentImage: tf.agentImage, AgentTimeout: tf.agentTimeout,
	})
	j.w.t.Cleanup(func() { _ = f.Close() })
	return f
}

func (tf *terraform) refresh(j *job, f *fleet.Fleet) (stateFile, []problem.Warning, error) {
	state := tf.state
	var warnings problem.Warnings
	if state.pool == nil && tf.importing {
		found, err := f.FindClaim(j.ctx, tf.poolName, true)
		if err != nil {
			return state, nil, err
		}
		state.pool = &poolResource{plan.ClaimStatus{Ref: found.Ref, Settings: found.Settings}}
	}
	if pool := state.pool; pool != nil {
		status, err := f.ObserveClaim(j.ctx, pool.status, 0, &warnings)
		status.Settings.Hooks = pool.status.Settings.Hooks
		if state.pool = (&poolResource{status}); errors.Is(err, problem.ErrGone) {
			state.pool = nil
		} else if err != nil {
			return state, nil, err
		}
	}
	if held := state.powerState; held != nil {
		status, err := f.ObservePowerState(j.ctx, held.settings, held.status, 0, &warnings)
		if err != nil {
			return state, nil, err
		}
		state.powerState = newPowerStateResource(held.settings, status)
	}
	return state, warnings.List(), nil
}

func newPowerStateResource(settings power.Settings, status power.Status) *powerStateResource {
	settings.Grant = status.Grant
	return &powerStateResource{settings, status}
}

// powerSettings resolves the baremetal_power_state's references to the pool.
func (c configuration) powerSettings(pool *poolResource) power.Settings {
	settings := *c.powerState
	settings.ServerName, settings.ClaimID = pool.status.Members[0].Name, pool.status.Ref.ID
	return settings
}

func (tf *terraform) plan(j *job, config configuration) (savedPlan, error) {
	f := tf.provider(j)
	state, warnings, err := tf.refresh(j, f)
	p := savedPlan{config: config, prior: state, warnings: warnings, changesPool: true, changesPowerState: config.powerState != nil}
	if err != nil {
		return p, err
	}
	p.prior.powerState = nil
	if state.pool == nil {
		p.warnings = append(p.warnings, plan.Create(tf.poolName, config.pool)...)
		f.NoteClaimBoot(plan.ClaimRef{Name: tf.poolName}, config.pool)
		return p, p.planNewPowerState(f)
	}
	f.NoteClaimBoot(state.pool.status.Ref, config.pool)
	update := plan.Update(state.pool.status, config.pool)
	p.changesPool = !update.Empty() || !state.pool.status.Settings.Equal(config.pool)
	p.warnings = append(p.warnings, update.Warnings...)
	if config.powerState == nil || update.Changes[0].Action.NewServer() {
		return p, p.planNewPowerState(f)
	}

	wanted, held := config.powerSettings(state.pool), state.powerState
	if err := f.CheckPowerPlan(wanted); err != nil {
		return p, err
	}
	// The user replaces a revoked resource, since it would never write again.
	if held == nil || held.settings.ServerName != wanted.ServerName || held.status.Revoked {
		p.warnings = append(p.warnings, power.PlanCreate(wanted)...)
		return p, nil
	}
	wanted.Grant = held.status.Grant
	work, warnings := power.PlanUpdate(held.settings, wanted, held.status)
	p.prior.powerState, p.warnings = held, append(p.warnings, warnings...)
	p.changesPowerState = !work.Empty() || !reflect.DeepEqual(held.settings, wanted)
	return p, nil
}

// planNewPowerState plans the baremetal_power_state, if there is one, of a server that the pool has yet to take.
func (p *savedPlan) planNewPowerState(f *fleet.Fleet) error {
	if p.config.powerState == nil {
		return nil
	}
	wanted := *p.config.powerState
	wanted.ServerName = p.config.pool.ServerName
	p.warnings = append(p.warnings, power.PlanCreate(wanted)...)
	return f.CheckPowerPlan(wanted)
}

func (tf *terraform) planDestroy(j *job) (savedPlan, error) {
	state, warnings, err := tf.refresh(j, tf.provider(j))
	if err == nil && state.pool != nil {
		warnings = append(warnings, plan.Destroy(state.pool.status, nil)...)
	}
	return savedPlan{prior: stateFile{pool: state.pool}, warnings: warnings, changesPool: state.pool != nil}, err
}

// save writes the state file, unless the process has been killed.
func (tf *terraform) save(j *job, state stateFile, err error) error {
	if j.killed.Load() {
		return errKilled
	}
	tf.state = state
	return err
}

func (tf *terraform) applyPool(j *job, p savedPlan) (err error) {
	state, wanted := p.prior, p.config.pool
	var status plan.ClaimStatus
	switch {
	case !p.changesPool:
		return tf.save(j, state, nil)
	case state.pool == nil:
		status, err = tf.provider(j).CreateClaim(j.ctx, tf.poolName, true, wanted, &problem.Warnings{})
	default:
		status, err = tf.provider(j).UpdateClaim(j.ctx, state.pool.status, wanted, &problem.Warnings{})
	}
	if err != nil && state.pool != nil {
		status.Settings.Hooks = state.pool.status.Settings.Hooks
	}
	// A failed update saves the progress made. A failed create saves nothing.
	if err == nil || state.pool != nil {
		state.pool = &poolResource{status}
	}
	return tf.save(j, state, err)
}

// applyPowerState follows a successful applyPool. If it fails, the prior state stays.
func (tf *terraform) applyPowerState(j *job, p savedPlan) (err error) {
	if !p.changesPowerState {
		return nil
	}
	state, wanted := tf.state, p.config.powerSettings(tf.state.pool)
	var status power.Status
	if prior := state.powerState; prior == nil {
		status, err = tf.provider(j).CreatePowerState(j.ctx, wanted, &problem.Warnings{})
	} else {
		wanted.Grant = prior.status.Grant
		status, err = tf.provider(j).UpdatePowerState(j.ctx, prior.settings, wanted, prior.status, &problem.Warnings{})
	}
	if err == nil {
		state.powerState = newPowerStateResource(wanted, status)
	}
	return tf.save(j, state, err)
}

func (tf *terraform) destroy(j *job, p savedPlan) (err error) {
	state := p.prior
	if p.changesPool {
		if err = tf.provider(j).ReleaseClaim(j.ctx, state.pool.status, &problem.Warnings{}); err == nil {
			state.pool = nil
		}
	}
	return tf.save(j, state, err)
}

// powerCycle invokes the baremetal_power_cycle action on a member.
func (tf *terraform) powerCycle(j *job, server string) error {
	access := power.Access{Subject: power.Subject{ServerName: server}, ClaimID: tf.state.pool.status.Ref.ID}
	return tf.provider(j).PowerCycle(j.ctx, access, tf.state.pool.status.Settings.PowerWaits, func(string) {}, &problem.Warnings{})
}

// stored returns the pool as the store has it, whatever the state says, or nil.
func (tf *terraform) stored(j *job) (*poolResource, error) {
	other := terraform{poolName: tf.poolName, importing: true, password: tf.password, probe: tf.probe}
	state, _, err := other.refresh(j, other.provider(j))
	if problem.Of(err) == problem.NoSuchClaim {
		return nil, nil
	}
	return state.pool, err
}

func (tf *terraform) clearQuarantine(j *job, server string) error {
	return errorOf(tf.provider(j).Clear(j.ctx, server, false))
}

// recoverStore brings a store that is older than the state up to date.
func (tf *terraform) recoverStore(j *job) error {
	ref := tf.state.pool.status.Ref
	resources := []fleet.Saved{{Address: tf.poolName, StoreID: ref.StoreID, Checkpoint: ref.Checkpoint}}
	if held := tf.state.powerState; held != nil {
		resources = append(resources, fleet.Saved{Address: "power state", StoreID: held.status.Grant.StoreID, Checkpoint: held.status.Grant.Checkpoint})
	}
	_, err := tf.provider(j).Recover(j.ctx, resources, false)
	if problem.Of(err) == problem.RecoveryConflict {
		// The backup has a claim that was released since. The error says to force it in that case.
		_, err = tf.provider(j).Recover(j.ctx, resources, true)
	}
	return err
}
