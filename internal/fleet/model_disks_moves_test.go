package fleet_test

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/inventory"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/pool"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// diskMove is a move of the disk model. One that makes no sense at its point in a run does nothing.
type diskMove func(*diskRun)

// tenant is an index of diskRun.workspaces.
type tenant int

func (t tenant) edit(change func(*diskConfig)) diskMove {
	return func(r *diskRun) { change(&r.workspaces[t].config) }
}

func (t tenant) apply(f diskFault) diskMove {
	return func(r *diskRun) { _ = r.apply(r.workspaces[t], f) }
}

func (t tenant) destroy(f diskFault) diskMove {
	return func(r *diskRun) { r.destroy(r.workspaces[t], f) }
}

func (t tenant) revert(r *diskRun) { r.workspaces[t].config = r.workspaces[t].lastGood }

func (t tenant) exclude(s slot) diskMove {
	return func(r *diskRun) { r.workspaces[t].config.exclude = r.recordOf(s.in(r)).Name }
}

// grab applies with every other machine excluded.
func (t tenant) grab(s slot) diskMove {
	return func(r *diskRun) {
		ws, wanted := r.workspaces[t], s.in(r)
		was := ws.config
		ws.config.replicas, ws.config.ifRunning, ws.config.exclude = 1, store.IfRunningPowerOff, ""
		for _, m := range r.machines {
			if m != wanted {
				ws.config.exclude += r.recordOf(m).Name + ","
			}
		}
		_ = r.apply(ws, diskFault{})
		ws.config = was
	}
}

// slot chooses a machine when a move is played: the first from this index on that is of the kind, or else the one at the index.
type slot struct {
	index int
	kind  func(*diskMachine) bool
}

func anyMachine(*diskMachine) bool       { return true }
func heldMachine(m *diskMachine) bool    { return m.holder != "" }
func unwipedMachine(m *diskMachine) bool { return m.holder == "" && m.clean() < m.needs }

func (s slot) in(r *diskRun) *diskMachine {
	r.mu.Lock()
	defer r.mu.Unlock()
	order := slices.Concat(r.machines[s.index:], r.machines[:s.index])
	return order[max(0, slices.IndexFunc(order, s.kind))]
}

func (s slot) pressPower(r *diskRun) {
	m, power := s.in(r), bmcsim.On
	if m.Power() == bmcsim.On {
		power = bmcsim.Off
	}
	m.SetPower(power)
	r.logf("power %s %s by hand", m.Name(), power)
}

func (r *diskRun) reviveBMCs() {
	for _, m := range r.machines {
		if m.dead() {
			m.SetFaults(bmcsim.Faults{})
			r.logf("the BMC of %s returns", m.Name())
		}
	}
}

// operate runs one of the operator's commands that writes to no disk.
func (r *diskRun) operate(name string, f diskFault, work func(*terraform, *job) error) error {
	return errorOf(r.execute(name, &command{}, f, new(r.operator), work))
}

func (s slot) clear(r *diskRun) {
	name := r.recordOf(s.in(r)).Name
	_ = r.operate("clear "+name, diskFault{}, func(tf *terraform, j *job) error { return tf.clearQuarantine(j, name) })
}

// assumeWiped is not said of a machine whose BMC is still erasing, nor in a race.
func (s slot) assumeWiped(r *diskRun) {
	m := s.in(r)
	record := r.recordOf(m)
	if record.Binding != nil || m.OpenErases() > 0 {
		return
	}
	r.locked(func() { m.needs = dirty })
	_ = r.operate("clear --assume-wiped "+record.Name, diskFault{}, func(tf *terraform, j *job) error {
		return errorOf(tf.provider(j).Clear(j.ctx, record.Name, true))
	})
}

// redeclare refreshes a baremetal_server, and updates it.
func (s slot) redeclare(what string, f diskFault, change func(*store.Declared)) diskMove {
	return func(r *diskRun) {
		m := s.in(r)
		_ = r.operate(what+" of "+m.ref.Name, f, func(tf *terraform, j *job) error {
			provider := tf.provider(j)
			found, err := provider.ObserveServer(j.ctx, m.ref, 0, &problem.Warnings{})
			if err != nil {
				return err
			}
			declared := found.Record.Declared
			change(&declared)
			return errorOf(provider.UpdateServer(j.ctx, found.Ref, found.Record.Declared, declared, false, &problem.Warnings{}))
		})
	}
}

func (s slot) requireWipe(on bool) diskMove {
	return s.redeclare(fmt.Sprintf("set require_wipe = %t", on), diskFault{}, func(d *store.Declared) { d.RequireWipe = on })
}

func (s slot) newRevision(f diskFault) diskMove {
	return s.redeclare("change the revision", f, func(d *store.Declared) { d.Revision += "+" })
}

// reregister destroys a baremetal_server and creates it again, without require_wipe. Each half is run again if its fault stops it.
func (s slot) reregister(rename bool, destroyFault, createFault diskFault) diskMove {
	return func(r *diskRun) {
		m := s.in(r)
		r.reviveBMCs()
		name := m.ref.Name
		twice := func(what string, f diskFault, work func(*terraform, *job) error) {
			if r.operate(what, f, work) != nil {
				r.reviveBMCs()
				if err := r.operate(what, diskFault{}, work); err != nil {
					r.fail(unexplainedFailure, "%v", err)
				}
			}
		}
		// A held server stays registered, so a new resource takes its record over.
		if r.recordOf(m).Binding == nil {
			twice("unregister "+name, destroyFault, func(tf *terraform, j *job) error {
				return tf.provider(j).UnregisterServer(j.ctx, m.ref, &problem.Warnings{})
			})
			if rename {
				name = m.Name() + "-" + strconv.Itoa(len(r.transcript))
			}
		}
		twice("register "+name, createFault, func(tf *terraform, j *job) (err error) {
			var registration inventory.Registration
			registration, err = tf.provider(j).RegisterServer(j.ctx, name, m.declared(0))
			m.ref = registration.Ref
			return err
		})
	}
}

func (s slot) wipe(wipe store.Wipe, force bool, f diskFault) diskMove {
	return func(r *diskRun) { r.wipe(s.in(r), wipe, force, f) }
}

func (r *diskRun) wipe(m *diskMachine, wipe store.Wipe, force bool, f diskFault) {
	before, wasOn, writes := r.recordOf(m), m.Power() == bmcsim.On, len(m.Writes())
	request := pool.WipeRequest{Server: before.Name, Wipe: wipe, Waits: quickWaits, Force: force}
	name := fmt.Sprintf("wipe %s {method=%s mode=%s force=%t}", before.Name, wipe.Method, wipe.Mode, force)
	calm, err := r.execute(name, &command{request: &request}, f, new(r.operator), func(tf *terraform, j *job) error {
		return errorOf(tf.provider(j).Wipe(j.ctx, request, &problem.Warnings{}))
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	asked := wipeAskedBy(store.Settings{OnRelease: store.ReleaseWipe, Wipe: wipe})
	switch mustWork := calm && m.holder == "" && (force || !wasOn) && wipe.Method != store.WipeByBMC && asked == fullClean; {
	case r.racing || r.thaws != nil:
	case wasOn && !force && before.Binding == nil && len(m.Writes()) > writes:
		r.report(unaskedWipe, "%s was running", m)
	case err == nil && m.clean() < asked:
		r.report(notWiped, "%s", m)
	case err == nil && (m.record.Quarantine != nil || m.record.NeedsWipe != "" || m.record.Binding != nil):
		r.report(notConverged, "%s is %s", m, m.record.State)
	case err != nil && mustWork:
		r.report(unexplainedFailure, "%v", err)
	}
}

// repair does what an operator would with the servers that no pool holds, so that a run does not starve.
func (r *diskRun) repair() {
	r.reviveBMCs()
	for _, m := range r.machines {
		record, held := r.recordOf(m), false
		r.locked(func() { held = m.holder != "" })
		if !held && (record.Binding != nil || record.Quarantine != nil || record.NeedsWipe != "" || m.Power() == bmcsim.On) {
			r.wipe(m, store.Wipe{}, true, diskFault{})
		}
	}
}

// settle shows that any history can be got out of: by applying a new revision, with the disk named, and wiping what is left over.
func (r *diskRun) settle() {
	r.thaw()
	// One pool may need the servers that the other is about to give up.
	for round := range 2 {
		for _, ws := range r.workspaces {
			r.repair()
			ws.config.exclude, ws.config.ifRunning, ws.config.readyCheck = "", store.IfRunningPowerOff, false
			if ws.config.revision != "" {
				ws.config.revision = "last"
			}
			if ws.config.disk.Path == "" {
				ws.config.disk.MaxGiB = systemDiskGiB
			}
			if err := r.apply(ws, diskFault{}); err != nil && round == 1 {
				r.fail(notConverged, "%v", err)
			}
		}
	}
	for _, ws := range r.workspaces {
		r.destroy(ws, diskFault{})
	}
}
