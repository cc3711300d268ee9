package fleet_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hook"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

// poolRun is one workspace with the pool "web", and an operator.
type poolRun struct {
	poolOracle
	tf               terraform
	config, lastGood poolConfig
	// protected means that deletion_protection was applied, and that no apply has tried to lift it since.
	protected bool
	// trouble is the running command's.
	trouble poolFault
}

// poolConfig is what the user has written.
type poolConfig struct {
	replicas, maxUnavailable, partition int
	// spare is how many members min_ready_replicas can do without.
	spare                   int
	revision                string
	off, hooks, protected   bool
	exclude, scaleDownFirst []string
}

func (c poolConfig) settings() store.Settings {
	s := store.Settings{
		Replicas: c.replicas, MaxUnavailable: c.maxUnavailable, Partition: c.partition, Exclude: c.exclude, ScaleDownFirst: c.scaleDownFirst, DeletionProtection: c.protected,
		Power: store.PowerOn, IfRunning: store.IfRunningSkip, OnRelease: store.ReleasePowerOff, PowerWaits: quickWaits,
		Boot: &store.Boot{Device: hardware.BootPXE, Revision: c.revision}, ReadyCheck: &store.ReadyCheck{Scheme: "tcp", Port: 22, Timeout: time.Millisecond},
	}
	if c.off {
		s.Power = store.PowerOff
	}
	if c.hooks {
		s.Hooks = store.Hooks{BeforeShutdown: []string{"before_shutdown"}, AfterReady: []string{"after_ready"}}
	}
	if c.spare > 0 {
		s.MinReadyReplicas = new(max(0, c.replicas-c.spare))
	}
	return s
}

// poolFault is what goes wrong in one command.
type poolFault struct {
	fault
	// maintenanceInHook has the first server to be drained go into maintenance during its hook.
	maintenanceInHook bool
	// killAfterWrite counts the writes to the store and to BMCs, and the hooks, from 1.
	killAfterWrite int
}

func newPoolRun(t *testing.T, servers int, config poolConfig) *poolRun {
	r := &poolRun{config: config, lastGood: config}
	r.w = newWorld(t, teststores.SQLite(t), servers)
	r.tf = terraform{poolName: "web", password: bmcsim.DefaultPassword, probe: r.probe, runHook: r.runHook}
	for _, n := range r.w.nodes {
		r.machines = append(r.machines, &member{node: n})
	}
	t.Cleanup(func() {
		t.Log("\n" + strings.Join(r.log, "\n"))
		for _, found := range r.findings {
			t.Errorf("!!! %s: %s", found.breach, found.detail)
		}
	})
	return r
}

func (r *poolRun) probe(j *job, host string) error {
	err := errors.New("connection refused")
	if lost := j.pass(step{when: before, call: "Probe", server: host}, err, err); lost != nil {
		return lost
	}
	r.locked(func() {
		if r.machine(host).ready() {
			err = nil
		}
	})
	return err
}

// runHook can be killed, or fail, either before or after it has done its work.
func (r *poolRun) runHook(ctx context.Context, j *job, call hook.Call) error {
	if j.killed.Load() || ctx.Err() != nil {
		return errKilled
	}
	m, drains, failed := r.machine(call.Server), call.Command[0] == "before_shutdown", errors.New("exit status 1")
	r.locked(func() {
		r.logf("    %s: %s %s", call.Server, call.Command[0], call.Reason)
		if r.sawHookStart(m, drains); drains && r.trouble.maintenanceInHook {
			r.trouble.maintenanceInHook, r.command.stuckOn = false, true
			r.setMaintenance(m, true)
		}
	})
	err := errors.Join(j.pass(step{when: before, call: "Hook", server: call.Server}, failed, failed), ctx.Err())
	r.locked(func() { r.sawHookEnd(m, drains, err) })
	if err != nil {
		return err
	}
	return j.pass(step{when: after, call: "Hook", server: call.Server}, nil, nil)
}

func (r *poolRun) setMaintenance(m *member, on bool) {
	r.logf("maintenance of %s: %t", m.Name(), on)
	_, err := r.w.db.Servers.Change(r.w.t.Context(), m.Name(), func(s *store.Server) error {
		s.Declared.Maintenance = map[bool]string{true: "new fans"}[on]
		return nil
	})
	if m.maintenance = on; err != nil {
		r.w.t.Error(err)
	}
}

func (r *poolRun) breakDown(m *member) {
	r.logf("%s stops passing its check", m.Name())
	m.broken = true
}

// recordedStore shows the oracle each server record that was written.
type recordedStore struct {
	store.Store
	oracle *poolOracle
}

func (s recordedStore) Update(ctx context.Context, record store.Record) (string, error) {
	version, err := s.Store.Update(ctx, record)
	if err == nil && record.Kind == store.KindServer {
		s.oracle.locked(func() { s.oracle.sawRecord(decoded[store.Server](record)) })
	}
	return version, err
}

// execute runs a command under a fault, and reports whether that struck.
func (r *poolRun) execute(c *poolCommand, f poolFault, work func(*job) error) (struck bool, err error) {
	j, in, dead, writes := r.w.job("user"), &injector{fault: f.fault}, "", 0
	j.store, r.trouble = recordedStore{j.store, &r.poolOracle}, f
	j.meddle = func(s step) mishap {
		r.mu.Lock()
		defer r.mu.Unlock()
		if s.when == after && !slices.Contains([]string{"Get", "List", "Status", "BootPending"}, s.call) {
			if writes++; writes == f.killAfterWrite {
				return kill
			}
		}
		effect := in.strikes(s)
		if effect == bmcDies {
			dead = s.server
		}
		switch {
		case effect == killed:
			return kill
		case effect == interrupted:
			j.cancel()
		case effect == callFails, targetOf(s) == atBMC && s.server == dead:
			c.stuckOn = c.stuckOn || targetOf(s) == atBMC
			return failure
		}
		return nothing
	}
	for _, m := range r.machines {
		m.AfterWrite(func(write bmcsim.Write) {
			in.sawWrite(m.Name(), write)
			r.locked(func() { r.sawWrite(m, write) })
		})
	}
	r.begin(c)
	if f.killAfterWrite > 0 {
		// A heartbeat would count as a write.
		r.tf.lease = noHeartbeat
	}
	err = work(j)
	r.tf.lease = 0
	r.logf("  -> %s [%s]", firstLine(err), in.happened())
	if c.refused && err == nil {
		r.report(protectionBroken, "the command succeeded")
	}
	return j.killed.Load() || in.happened() != "", err
}

func (r *poolRun) apply(f poolFault) error {
	r.logf("apply %+v to %v", r.config, r.members())
	p, err := r.tf.plan(r.w.job("plan"), configuration{pool: r.config.settings()})
	r.w.must(err)
	c := &poolCommand{settings: p.config.pool, refused: r.protected && r.config.replicas == 0 && len(r.members()) > 0}
	r.protected = r.protected && (r.config.protected || c.refused)
	struck, err := r.execute(c, f, func(j *job) error { return r.tf.applyPool(j, p) })
	if r.tf.importing = problem.Of(err) == problem.NameTaken; r.tf.importing {
		return r.apply(f)
	}
	if err == nil {
		r.lastGood, r.protected = r.config, r.config.protected
	}
	if err == nil && !struck {
		r.checkApplied()
	}
	return err
}

func (r *poolRun) destroy(f poolFault) error {
	p, err := r.tf.planDestroy(r.w.job("plan"))
	if r.w.must(err); !p.changesPool {
		return nil
	}
	r.logf("destroy %v", r.members())
	c := &poolCommand{settings: p.prior.pool.status.Settings, destroys: true, refused: r.protected}
	_, err = r.execute(c, f, func(j *job) error { return r.tf.destroy(j, p) })
	return err
}

// repair undoes all that is wrong with the machines.
func (r *poolRun) repair() {
	r.logf("everything is repaired")
	for _, m := range r.machines {
		if m.broken = false; m.maintenance {
			r.setMaintenance(m, false)
		}
		record := r.w.record(m.Name())
		if record.Binding == nil {
			m.SetPower(bmcsim.Off)
		}
		if record.Quarantine != nil {
			r.w.must(r.tf.clearQuarantine(r.w.job("operator"), m.Name()))
		}
	}
}

// converge keeps an engine that refuses everything from passing. It does only what the errors advise.
func (r *poolRun) converge() {
	r.repair()
	if r.config.off, r.config.replicas = false, max(1, r.config.replicas); r.config.revision == badRevision || slices.ContainsFunc(r.machines, func(m *member) bool { return m.revision == badRevision }) {
		r.config.revision, r.config.partition = "good", 0
	}
	err := r.apply(poolFault{})
	if problem.Of(err) == problem.RolloutBlocked {
		r.config.maxUnavailable = len(r.machines)
		err = r.apply(poolFault{})
	}
	if problem.Of(err) == problem.NoCapacity {
		r.repair()
		r.config.exclude = nil
		err = r.apply(poolFault{})
	}
	if err != nil {
		r.report(unexplainedFailure, "%v", err)
	} else if p, err := r.tf.plan(r.w.job("plan"), configuration{pool: r.config.settings()}); err != nil || !p.empty() {
		r.report(planNotEmpty, "%s", fmt.Sprint(err, p.warnings))
	}
}
