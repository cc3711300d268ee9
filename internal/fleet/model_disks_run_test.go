package fleet_test

import (
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fileserver"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

const systemDiskGiB = 100

// diskRun is two workspaces and an operator, who share three machines. The BMCs of n1 and n2 can erase their drives.
type diskRun struct {
	diskOracle
	w          *world
	workspaces [2]*diskWorkspace
	// operator has no pool.
	operator terraform
	// running has the processes that have not ended, and images each revision's path. The oracle's lock guards both, and the transcript.
	running    map[*process]bool
	images     map[string]string
	transcript []string
	// thaws wakes the frozen processes, and waits for their end.
	thaws  []func()
	racing bool
}

type diskWorkspace struct {
	tf               terraform
	config, lastGood diskConfig
}

// diskConfig is what a user has written.
type diskConfig struct {
	replicas int
	power    store.Power
	// revision is empty for no install.
	revision   string
	disk       store.DiskSelector
	readyCheck bool
	onRelease  store.OnRelease
	wipe       store.Wipe
	ifRunning  store.IfRunning
	// exclude has names with commas between.
	exclude string
}

var quickWaits = store.PowerWaits{PowerTimeout: 4 * time.Millisecond, GracefulShutdownTimeout: 2 * time.Millisecond}

func newDiskRun(t *testing.T, place teststores.Place) *diskRun {
	r := &diskRun{running: map[*process]bool{}, images: map[string]string{}}
	r.commands, r.finished = map[*job]*command{}, map[string]bool{}
	drives := func(erasable bool) []bmcsim.Drive {
		return []bmcsim.Drive{{SizeGiB: systemDiskGiB, SecureErase: erasable}, {SizeGiB: 2 * systemDiskGiB, SecureErase: erasable}}
	}
	r.w = newWorldOf(t, place, [][]bmcsim.Drive{drives(true), drives(true), drives(false)}, r.sawProgress)
	for _, n := range r.w.nodes {
		m := &diskMachine{node: n, record: *r.w.record(n.Name())}
		r.machines = append(r.machines, m)
		trouble("").set(m)
		n.AfterWrite(func(write bmcsim.Write) {
			r.sawWrite(m, write)
			r.locked(func() {
				for p := range r.running {
					if p.job == n.writer.Load() {
						p.sawWrite(n.Name(), write)
					}
				}
			})
		})
	}
	// Without a certificate, each process would spend most of its time making an RSA key.
	certificate, key, err := teststores.Certificate()
	r.w.must(err)
	r.operator = terraform{
		fileServer: fileserver.Config{BMCAddress: "127.0.0.1", HostAddress: "127.0.0.1", PlainHTTP: true, CertPEM: string(certificate), KeyPEM: string(key)},
		password:   bmcsim.DefaultPassword, probe: r.probe, agentImage: simtest.File(t, "agent.iso", simtest.AgentISO(simtest.AgentVersion)),
	}
	config := diskConfig{replicas: 1, power: store.PowerOn, revision: "A", onRelease: store.ReleaseWipe, ifRunning: store.IfRunningSkip}
	for i, name := range []string{"a", "b"} {
		r.workspaces[i] = &diskWorkspace{tf: r.operator, config: config, lastGood: config}
		r.workspaces[i].tf.poolName = name
	}
	return r
}

func (r *diskRun) probe(_ *job, host string) error {
	if m := r.machine(host); m.Power() != bmcsim.On || m.idles() || !m.bootable() {
		return errors.New("connection refused")
	}
	return nil
}

func (r *diskRun) render(c diskConfig) configuration {
	settings := store.Settings{Replicas: c.replicas, Power: c.power, IfRunning: c.ifRunning, OnRelease: c.onRelease, MaxUnavailable: 2, PowerWaits: quickWaits}
	if c.onRelease == store.ReleaseWipe {
		settings.Wipe = c.wipe
	}
	if c.exclude != "" {
		settings.Exclude = strings.Split(strings.TrimSuffix(c.exclude, ","), ",")
	}
	if c.revision == "" {
		return configuration{pool: settings}
	}
	r.locked(func() {
		if r.images[c.revision] == "" {
			r.images[c.revision] = simtest.File(r.w.t, "disk.raw", simtest.DiskImage(c.revision))
		}
		settings.Boot = &store.Boot{Device: hardware.BootCD, Revision: c.revision, Install: &store.DiskImage{Location: r.images[c.revision], Disk: c.disk}}
	})
	if c.readyCheck {
		settings.ReadyCheck = &store.ReadyCheck{Scheme: "tcp", Port: 22, Timeout: time.Millisecond}
	}
	return configuration{pool: settings}
}

func (c diskConfig) String() string {
	text := fmt.Sprintf("replicas=%d power=%s install=%s disk=%s%.0d on_release=%s method=%s mode=%s if_running=%s exclude=%s ready_check=%t",
		c.replicas, c.power, c.revision, c.disk.Path, c.disk.MaxGiB, c.onRelease, c.wipe.Method, c.wipe.Mode, c.ifRunning, c.exclude, c.readyCheck)
	return strings.Join(slices.DeleteFunc(strings.Fields(text), func(part string) bool {
		return strings.HasSuffix(part, "=") || part == "ready_check=false" || part == "if_running=skip"
	}), " ")
}

func (r *diskRun) logf(format string, args ...any) {
	r.locked(func() { r.transcript = append(r.transcript, fmt.Sprintf(format, args...)) })
}

func (r *diskRun) fail(b breach, format string, args ...any) {
	r.locked(func() { r.report(b, format, args...) })
}

func (r *diskRun) process(c *command, f diskFault) *process {
	p := &process{job: r.w.job("user"), trouble: f.trouble, stuck: make(chan struct{}), thawed: make(chan struct{})}
	if f.during == nil {
		p.fault = f.fault
	}
	p.store, p.meddle = judgedStore{p.store, &r.diskOracle, c}, p.meddleWith
	r.begin(p.job, c)
	return p
}

// reader is a job that only plans.
func (r *diskRun) reader() *job { return r.process(&command{}, diskFault{}).job }

var errFrozen = errors.New("the process is frozen")

// execute runs a command under a fault, and logs what it did. It reports whether nothing was wrong, with it or around it.
// work gets a copy of tf, so that a frozen process, which the user has given up, saves no state.
func (r *diskRun) execute(name string, c *command, f diskFault, tf *terraform, work func(*terraform, *job) error) (calm bool, err error) {
	p, own, marks := r.process(c, f), *tf, map[*diskMachine][2]int{}
	own.agentTimeout = f.agentTimeout()
	for _, m := range r.machines {
		marks[m] = [2]int{len(m.Writes()), len(m.AgentJobs())}
		if f.trouble != "" {
			f.trouble.set(m)
			defer trouble("").set(m)
		}
	}
	r.locked(func() { r.running[p] = true })
	endHolds, done := p.strikeDuring(f.during, f.effect), make(chan error, 1)
	go func() { done <- work(&own, p.job) }()
	select {
	case err = <-done:
		if *tf = own; p.killed.Load() {
			err = errKilled
		}
		close(p.thawed)
	case <-p.stuck:
		err = errFrozen
		r.thaws = append(r.thaws, func() { close(p.thawed); r.logf("the frozen %s wakes -> %s", name, firstLine(<-done)) })
	}
	endHolds()
	r.locked(func() { delete(r.running, p) })

	// Even a freeze that never came has shortened the wait for the agent.
	calm = p.mishaps() == "" && f.effect != frozen && !r.racing && r.thaws == nil && !slices.ContainsFunc(r.machines, (*diskMachine).dead)
	if p.mishaps() != "" {
		name += " [" + p.mishaps() + "]"
	}
	r.logf("%s -> %s", name, firstLine(err))
	for _, m := range r.machines {
		var jobs []string
		for _, job := range m.AgentJobs()[marks[m][1]:] {
			jobs = append(jobs, job.Kind+" "+strings.Join(job.Drives, " "))
		}
		if writes := m.Writes()[marks[m][0]:]; len(writes)+len(jobs) > 0 {
			r.logf("    %s got %q, and the jobs %q", m, writes, jobs)
		}
	}
	return calm, err
}

func firstLine(err error) string {
	if err == nil {
		return "ok"
	}
	line, _, _ := strings.Cut(err.Error(), "\n")
	return fmt.Sprintf("%.200s", line)
}

func (r *diskRun) thaw() {
	for _, wake := range r.thaws {
		wake()
	}
	r.thaws = nil
}

// race plays moves at the same time. None may freeze, and no two may use one workspace.
func (r *diskRun) race(moves ...diskMove) {
	r.logf("at the same time:")
	r.racing = true
	var all sync.WaitGroup
	for _, play := range moves {
		all.Go(func() { play(r) })
	}
	all.Wait()
	r.racing = false
}

// tenures returns a copy of what the oracle knows of a pool's servers.
func (r *diskRun) tenures(pool string) map[*diskMachine]diskTenure {
	held := map[*diskMachine]diskTenure{}
	r.locked(func() {
		for _, m := range r.heldBy(pool) {
			held[m] = m.diskTenure
		}
	})
	return held
}

func (r *diskRun) apply(ws *diskWorkspace, f diskFault) error {
	name := ws.tf.poolName
	p, err := ws.tf.plan(r.reader(), r.render(ws.config))
	if err != nil {
		r.fail(unexplainedFailure, "the plan of %s: %v", name, err)
		return err
	}
	c := &command{pool: name, plan: p}
	r.locked(func() { r.checkNoneDropped(c) })
	calm, err := r.execute(fmt.Sprintf("apply %s {%s}", name, ws.config), c, f, &ws.tf, func(tf *terraform, j *job) error { return tf.applyPool(j, p) })
	if ws.tf.importing = problem.Of(err) == problem.NameTaken; ws.tf.importing {
		return r.apply(ws, f)
	}
	r.locked(func() {
		for _, m := range r.heldBy(name) {
			m.installCut = m.installCut || !calm && c.settings().Boot != nil
		}
	})
	if err == nil {
		ws.lastGood = ws.config
		r.applied(c)
	}
	if calm && err == nil {
		r.checkApplied(ws, c)
	} else if calm && !r.explains(name, err) {
		r.fail(unexplainedFailure, "%v", err)
	}
	return err
}

// checkNoneDropped makes sure that a plan keeps each member that is held, unless its wipe has begun.
func (o *diskOracle) checkNoneDropped(c *command) {
	if c.plan.prior.pool == nil {
		return
	}
	for _, member := range c.plan.prior.pool.status.Members {
		for _, m := range o.heldBy(c.pool) {
			if m.record.Name == member.Name && m.member && member.Lost() && m.doomed == dirty {
				o.report(memberDropped, "%s", m)
			}
		}
	}
}

// explains keeps an engine that refuses everything from passing.
func (r *diskRun) explains(pool string, err error) bool {
	held := slices.Collect(maps.Values(r.tenures(pool)))
	switch problem.Of(err) { //nolint:exhaustive // Nothing else may fail.
	case problem.NoCapacity, problem.StartedRunning, problem.RolloutBlocked:
		return true
	case problem.NoDisk:
		return slices.ContainsFunc(held, func(t diskTenure) bool { return t.systemDisk == "" })
	case problem.BootUnconfirmed:
		return slices.ContainsFunc(held, func(t diskTenure) bool { return t.installCut })
	case problem.NotReady:
		return slices.ContainsFunc(r.machines, func(m *diskMachine) bool { return !m.bootable() || m.idles() })
	}
	return false
}

func (r *diskRun) checkApplied(ws *diskWorkspace, c *command) {
	next, err := ws.tf.plan(r.reader(), c.plan.config)
	if err != nil || !next.empty() {
		r.fail(planNotEmpty, "its error is %v, and its warnings are %q", err, next.warnings)
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	members, held := next.prior.pool.status.Members, r.heldBy(c.pool)
	for _, m := range held {
		i := slices.IndexFunc(members, func(member plan.Member) bool { return member.Name == m.record.Name })
		if i < 0 || len(held) != c.settings().Replicas || c.drops(m) {
			r.report(notConverged, "%v are held", held)
			return
		}
		r.checkMember(m, members[i], c.settings())
	}
}

func (o *diskOracle) checkMember(m *diskMachine, member plan.Member, settings store.Settings) {
	if settings.Power != store.PowerIgnore && (m.Power() == bmcsim.On) != (settings.Power == store.PowerOn) {
		o.report(notConverged, "%s is %s", m, m.Power())
	}
	if member.Progress == lifecycle.ProgressUnconfirmed && m.installCut {
		return
	}
	if m.idles() && !m.idleWarned {
		o.report(leftIdling, "%s", m)
	}
	if image, inserted := m.Media(); inserted || m.Override().Armed() {
		o.report(leftArmed, "%s has override %q and image %q", m, m.Override().Target, image)
	}
	switch boot := settings.Boot; {
	case boot == nil || settings.Power == store.PowerOff:
	case slices.Contains(m.adoptable, boot.Revision):
		m.revision = boot.Revision
	case m.systemDisk == "" || m.disk(m.systemDisk).CRC32 != crc32.ChecksumIEEE(simtest.DiskImage(boot.Revision)):
		o.report(notConverged, "%s lacks revision %s", m, boot.Revision)
	}
}

func (r *diskRun) destroy(ws *diskWorkspace, f diskFault) {
	name := ws.tf.poolName
	p, err := ws.tf.planDestroy(r.reader())
	if err != nil {
		r.fail(unexplainedFailure, "the plan of %s: %v", name, err)
	}
	if err != nil || !p.changesPool {
		return
	}
	held := r.tenures(name)
	calm, err := r.execute("destroy "+name, &command{pool: name, destroys: true, plan: p}, f, &ws.tf, func(tf *terraform, j *job) error { return tf.destroy(j, p) })
	if !calm {
		return
	}
	if left := len(r.tenures(name)); err != nil || left > 0 {
		r.fail(unexplainedFailure, "%d servers are still held: %v", left, err)
	}
	for m, was := range held {
		asked := was.doomed
		if asked == dirty && was.member {
			asked = slices.Min(was.policies)
		}
		if m.clean() < asked {
			r.fail(notWiped, "%s, with quarantine %v", m, r.recordOf(m).Quarantine)
		}
	}
}

func (r *diskRun) recordOf(m *diskMachine) (record store.Server) {
	r.locked(func() { record = m.record })
	return record
}
