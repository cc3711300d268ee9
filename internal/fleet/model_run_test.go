package fleet_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

const changeServers = 3

// changeRun is one user's workspace, store and servers.
type changeRun struct {
	oracle
	w        *world
	newPlace func(testing.TB) teststores.Place
	tf       terraform
	injector atomic.Pointer[injector]

	// config is what is written now, and lastGood is what was last applied with success.
	config, lastGood userConfig
	// bootless means that the pool's last applied settings, or those of a failed apply since, had no boot.
	bootless bool
	// current means that the last apply succeeded, and that its state file is in place.
	current bool
	// settled means that its next plan was empty too, and that nothing has happened since.
	settled     bool
	olderStates []stateFile
	export      *store.Export

	transcript []string
	ended      bool
	// applies and failures count the applies and destroys.
	applies, failures int
}

func newChangeRun(t *testing.T, newPlace func(testing.TB) teststores.Place) *changeRun {
	r := &changeRun{w: newWorld(t, newPlace(t), changeServers), newPlace: newPlace, config: firstConfig, lastGood: firstConfig}
	r.tf = terraform{poolName: "pool", password: bmcsim.DefaultPassword, probe: r.probe}
	r.injector.Store(&injector{})
	for _, n := range r.w.nodes {
		s := &trackedServer{node: n}
		r.servers = append(r.servers, s)
		n.AfterWrite(func(write bmcsim.Write) {
			r.sawWrite(s, write)
			r.injector.Load().sawWrite(n.Name(), write)
		})
	}
	return r
}

func (r *changeRun) logf(format string, args ...any) {
	r.transcript = append(r.transcript, fmt.Sprintf(format, args...))
}

// job returns a process that meets the present fault, and finds dead BMCs dead without the driver's retries.
func (r *changeRun) job() *job {
	j, in := r.w.job("user"), r.injector.Load()
	j.store = watchedStore{j.store, &r.oracle}
	j.meddle = func(s step) mishap {
		if s.when == after && s.call == "SetBoot" {
			r.sawSetBoot(s.server)
		}
		effect := in.strikes(s)
		if effect != "" {
			r.sawFault()
		}
		switch effect {
		case killed:
			return kill
		case interrupted:
			j.cancel()
		case callFails:
			return failure
		case bmcDies:
			r.w.node(s.server).SetFaults(bmcsim.Faults{Dead: true})
		case frozen, neverReady, wrongPassword:
		}
		if targetOf(s) == atBMC && r.w.node(s.server).Faults().Dead {
			return failure
		}
		return nothing
	}
	return j
}

func (r *changeRun) probe(j *job, host string) error {
	refused := errors.New("connection refused")
	if err := j.pass(step{when: before, call: "Probe", server: host}, refused, refused); err != nil {
		return err
	}
	if r.w.node(host).Power() != bmcsim.On || r.injector.Load().effect == neverReady {
		return refused
	}
	return nil
}

// execute runs the writing half of a Terraform command under a fault, and logs what reached the BMCs.
func (r *changeRun) execute(command string, f fault, work func(*job, *injector) error) (happened string, err error) {
	writesBefore := make([]int, len(r.servers))
	for i, s := range r.servers {
		writesBefore[i] = len(s.Writes())
	}
	if !slices.Contains(r.olderStates, r.tf.state) {
		r.olderStates = append(r.olderStates, r.tf.state)
	}
	in := &injector{fault: f}
	r.injector.Store(in)
	if f.effect == wrongPassword {
		r.tf.password = "wrong"
	}
	r.planned()
	err = work(r.job(), in)
	r.injector.Store(&injector{})
	r.tf.password = bmcsim.DefaultPassword

	r.applies++
	r.current, r.settled, happened = err == nil, false, in.happened()
	outcome := "ok"
	if err != nil {
		r.failures++
		outcome, _, _ = strings.Cut(err.Error(), "\n")
	}
	if happened != "" {
		command += " [" + happened + "]"
	}
	r.logf("%s -> %.110s", command, outcome)
	for i, s := range r.servers {
		if writes := s.Writes()[writesBefore[i]:]; len(writes) > 0 {
			r.logf("    %s got %q", s.Name(), writes)
		}
	}
	return happened, err
}

// part runs one resource's share of a command.
func (r *changeRun) part(in *injector, now intent, work func() error) error {
	r.begin(now)
	err := work()
	r.end(err == nil, err != nil || in.happened() != "")
	return err
}

// apply plans and applies the configuration, and checks the result.
func (r *changeRun) apply(f fault) {
	p, happened, err := r.tryApply(f)
	if err == nil {
		r.lastGood = r.config
		r.checkApplied(p, happened != "")
	} else if happened == "" && !r.config.bothBoot {
		r.checkExplained(err)
	}
}

func (r *changeRun) tryApply(f fault) (p savedPlan, happened string, err error) {
	config := r.config.render()
	if p, err = r.tf.plan(r.job(), config); err != nil {
		r.logf("plan {%s} -> %v", r.config, err)
		r.current, r.settled = false, false
		return p, "", err
	}
	command := fmt.Sprintf("apply {%s}", r.config)
	if p.empty() {
		command += " with an empty plan"
	}
	updateFailed := false
	happened, err = r.execute(command, f, func(j *job, in *injector) error {
		pool := config.pool
		now := intent{kind: applyingPool, plan: p, power: pool.Power, boot: pool.Boot, bootAdded: r.bootless, checksReady: pool.ReadyCheck != nil}
		err := r.part(in, now, func() error { return r.tf.applyPool(j, p) })
		r.bootless = pool.Boot == nil || err != nil && r.bootless
		updateFailed = err != nil && p.prior.pool != nil && !j.killed.Load() && len(j.failedBy) == 0 && f.effect != wrongPassword
		if err != nil || config.powerState == nil {
			return err
		}
		prior := p.prior.powerState
		now = intent{
			kind: applyingPowerState, plan: p, power: config.powerState.Power, boot: config.powerState.Boot,
			bootAdded: prior != nil && prior.settings.Boot == nil, only: r.tf.state.pool.status.Members[0].Name,
		}
		return r.part(in, now, func() error { return r.tf.applyPowerState(j, p) })
	})
	if updateFailed {
		r.checkSavedProgress()
	}
	if r.tf.importing {
		// An import takes a new token, which would make an older state file another workspace's.
		r.tf.importing, r.olderStates = false, nil
	} else if problem.Of(err) == problem.NameTaken {
		r.logf("add an import block, as the error says")
		r.tf.importing = true
		return r.tryApply(f)
	}
	return p, happened, err
}

func (r *changeRun) destroy(f fault) {
	p, err := r.tf.planDestroy(r.job())
	happened := ""
	if err == nil && !p.changesPool {
		return
	}
	if err == nil {
		happened, err = r.execute("destroy", f, func(j *job, in *injector) error {
			return r.part(in, intent{kind: destroying, plan: p}, func() error { return r.tf.destroy(j, p) })
		})
	}
	if err == nil {
		r.checkDestroyed()
	} else if happened == "" {
		r.checkExplained(err)
	}
}

// checkExplained keeps an engine that refuses everything from passing.
func (r *changeRun) checkExplained(err error) {
	expected := []problem.Kind{problem.NoCapacity, problem.StartedRunning, problem.RolloutBlocked}
	if !slices.Contains(expected, problem.Of(err)) && !slices.ContainsFunc(r.servers, (*trackedServer).dead) {
		r.report(unexplainedFailure, "%v", err)
	}
}
