package fleet_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/pool"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

const (
	dirtyHandover  breach = "a server that needs a wipe got another holder"
	dirtyOffer     breach = "a server that needs a wipe is recorded as clean and free"
	eraseLeftOpen  breach = "a server got another holder while its BMC had an erase to do"
	unaskedWipe    breach = "disks were wiped unasked"
	unwarnedWipe   breach = "disks were wiped with no warning"
	rollbackWiped  breach = "a server that never became a member was wiped"
	unaskedInstall breach = "a disk was installed to unasked"
	unwarnedDisk   breach = "a member was reinstalled with no warning"
	wrongDisk      breach = "an install went to another disk"
	notWiped       breach = "a wipe with nothing wrong left data"
	leftIdling     breach = "a member was left in the agent or in set-up with no warning"
	memberDropped  breach = "a member was lost though its wipe had not begun"
)

// cleanliness orders what a wipe gives and what a server needs.
type cleanliness int

const (
	dirty cleanliness = iota
	quickClean
	fullClean
)

func (c cleanliness) String() string { return [...]string{"no", "a quick", "a full"}[c] }

func wipeAskedBy(settings store.Settings) cleanliness {
	switch {
	case settings.OnRelease != store.ReleaseWipe:
		return dirty
	case settings.Wipe.Mode == store.WipeQuick:
		return quickClean
	}
	return fullClean
}

// command is what one process was asked for. The zero value may write to no disk.
type command struct {
	// pool is set for an apply or a destroy, and request for a wipe on request.
	pool     string
	destroys bool
	plan     savedPlan
	request  *pool.WipeRequest
}

func (c *command) settings() store.Settings { return c.plan.config.pool }

func (c *command) warns(server, word string) bool {
	return slices.ContainsFunc(c.plan.warnings, func(w problem.Warning) bool {
		return strings.Contains(w.Detail, server) && strings.Contains(w.Summary+w.Detail, word)
	})
}

// diskOracle knows who may write to each machine's disks, and how clean they must be for the next holder. It goes by the simulator, and by
// the holders, members and declared fields that reach the store. It reads Release and Cleaning only as the points that the design names.
type diskOracle struct {
	mu       sync.Mutex
	machines []*diskMachine
	commands map[*job]*command
	// finished has the IDs of the claims that an apply has completed.
	finished map[string]bool
	findings []finding
}

type diskMachine struct {
	*node
	diskTenure
	// record is the latest that was written for it, under any name.
	record store.Server
	// needs outlasts holders and names.
	needs cleanliness
	// servedBy inserted the latest image, so only it can give the agent a job.
	servedBy *command
	jobsSeen int
}

// diskTenure is what holds from a server's binding until its release.
type diskTenure struct {
	// holder is a pool's name. It is empty for a wipe on request.
	holder      string
	boundBy     *command
	member, ran bool
	// policies has what the last applied on_release asks for, and what those of the failed applies since do.
	policies []cleanliness
	// doomed is the wipe of a release that can no longer be cancelled.
	doomed cleanliness

	// systemDisk is the serial number of the first drive that it was installed to.
	systemDisk string
	// revision is what it was last installed or adopted at.
	revision string
	// adoptable lists the revisions that a plan has said are only recorded for it.
	adoptable []string
	// installCut means that an apply that was to install it met a fault.
	installCut bool
	// idleWarned means that a plan has said, since its last start, that it may run the agent.
	idleWarned bool
}

func (m *diskMachine) dead() bool { return m.Faults().Dead }

func (m *diskMachine) clean() cleanliness {
	least := fullClean
	for _, disk := range m.Disks() {
		least = min(least, map[bmcsim.Content]cleanliness{bmcsim.Wiped: fullClean, bmcsim.QuickWiped: quickClean}[disk.Content])
	}
	return least
}

func (m *diskMachine) disk(serial string) bmcsim.DiskState {
	disks := m.Disks()
	return disks[slices.IndexFunc(disks, func(d bmcsim.DiskState) bool { return d.Serial == serial })]
}

func (m *diskMachine) bootable() bool {
	return slices.ContainsFunc(m.Disks(), func(d bmcsim.DiskState) bool { return d.Bootable })
}

// idles reports whether it is on, and did not start from a disk.
func (m *diskMachine) idles() bool {
	boots := m.Boots()
	return m.Power() == bmcsim.On && boots[len(boots)-1].Device != bmcsim.Disk
}

func (m *diskMachine) String() string { return fmt.Sprintf("%s %q", m.Name(), simtest.Contents(m.BMC)) }

func (m *diskMachine) noteRun() {
	if m.ran = true; m.record.Declared.RequireWipe {
		m.needs = fullClean
	}
}

func (o *diskOracle) report(b breach, format string, args ...any) {
	o.findings = append(o.findings, finding{b, fmt.Sprintf(format, args...)})
}

func (o *diskOracle) machine(name string) *diskMachine {
	return o.machines[slices.IndexFunc(o.machines, func(m *diskMachine) bool { return m.Name() == name })]
}

func (o *diskOracle) heldBy(pool string) []*diskMachine {
	return slices.DeleteFunc(slices.Clone(o.machines), func(m *diskMachine) bool { return m.holder != pool })
}

// locked is for the run's own looks at the oracle, since agents and frozen processes go on beside it.
func (o *diskOracle) locked(do func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	do()
}

func (o *diskOracle) begin(j *job, c *command) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.commands[j] = c; c.pool == "" || c.destroys {
		return
	}
	for _, m := range o.heldBy(c.pool) {
		m.noteApply(c)
	}
}

func (m *diskMachine) noteApply(c *command) {
	m.policies = append(m.policies, wipeAskedBy(c.settings()))
	m.idleWarned = m.idleWarned || c.warns(m.record.Name, "the agent")
	if boot := c.settings().Boot; boot != nil && c.plan.warnsOfAdopting(m.record.Name, c.settings().IfRunning == store.IfRunningAdopt) {
		m.adoptable = append(m.adoptable, boot.Revision)
	}
}

// applied follows a successful apply. A member that it leaves running is in use, whoever started it.
func (o *diskOracle) applied(c *command) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, m := range o.heldBy(c.pool) {
		m.policies = []cleanliness{wipeAskedBy(c.settings())}
		if m.Power() == bmcsim.On && !m.idles() && !m.dead() && c.plan.changesPool {
			m.noteRun()
		}
	}
}

func (o *diskOracle) sawClaim(c *command, claim store.Claim) {
	o.finished[claim.ID] = claim.Finished
	for _, m := range o.heldBy(claim.Name) {
		listed := slices.Contains(claim.Members, m.record.Name)
		if m.member && !listed && m.record.Binding.Release != nil && c.drops(m) {
			m.doomed = max(m.doomed, wipeAskedBy(c.settings()))
		}
		m.member = m.member || listed && claim.Members[min(m.record.Binding.Index, len(claim.Members)-1)] == m.record.Name
	}
}

// drops reports whether an apply's configuration has no place for a member.
func (c *command) drops(m *diskMachine) bool {
	return !c.destroys && (m.record.Binding.Index >= c.settings().Replicas || slices.Contains(c.settings().Exclude, m.record.Name))
}

func (o *diskOracle) sawServer(c *command, record store.Server) {
	m := o.machine(record.Declared.Host)
	was, is := m.record.Binding, record.Binding
	m.record = record
	switch {
	case was == nil && is != nil && c.pool != "":
		o.checkHandover(m)
		m.diskTenure, m.needs = diskTenure{holder: c.pool, boundBy: c}, dirty
		m.noteApply(c)
	case was != nil && is == nil:
		if m.ran {
			m.needs = max(m.needs, slices.Min(m.policies))
		}
		m.diskTenure = diskTenure{}
	case was != nil && !was.Cleaning && is.Cleaning && m.holder != "":
		m.doomed = max(m.doomed, m.wipeAskedIn(c))
	}
	if m.ran {
		m.noteRun()
	}
	if is == nil && record.NeedsWipe == "" && m.clean() < m.needs && record.Quarantine == nil {
		o.report(dirtyOffer, "%s needs %s wipe", m, m.needs)
	}
}

func (o *diskOracle) checkHandover(m *diskMachine) {
	if m.clean() < m.needs {
		o.report(dirtyHandover, "%s needs %s wipe", m, m.needs)
	}
	if m.OpenErases() > 0 {
		o.report(eraseLeftOpen, "%s", m)
	}
}

// wipeAskedIn returns the most that a command may do to a machine's disks.
func (m *diskMachine) wipeAskedIn(c *command) cleanliness {
	switch {
	case c.request != nil && c.request.Server == m.record.Name && m.holder == "" && m.record.Binding != nil:
		return wipeAskedBy(store.Settings{OnRelease: store.ReleaseWipe, Wipe: c.request.Wipe})
	case c.pool == "" || c.pool != m.holder:
		return dirty
	case m.doomed != dirty:
		return m.doomed
	case c.destroys:
		return slices.Max(m.policies)
	case c.drops(m):
		return wipeAskedBy(c.settings())
	}
	return dirty
}

func (o *diskOracle) sawWrite(m *diskMachine, write bmcsim.Write) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch c := o.commands[m.writer.Load()]; {
	case !write.Applied:
	case write.Kind == bmcsim.MediaInserted:
		m.servedBy = c
	case write.Kind == bmcsim.Erase:
		// A BMC has only the full erase, which may stand for a quick wipe.
		o.sawWipe(m, c, min(m.wipeAskedIn(c), quickClean))
	case write.Kind == bmcsim.Reset && write.ResetType == "On":
		// A start for a wipe puts nothing of the holder's on the disks.
		if m.idleWarned = false; m.holder != "" && m.record.Binding.Release == nil {
			m.noteRun()
		}
	}
}

// sawProgress is called by the agent after it has got a job, and before its first write.
func (o *diskOracle) sawProgress(b *bmcsim.BMC, _ string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	m := o.machine(b.Name())
	for _, job := range m.AgentJobs()[m.jobsSeen:] {
		switch m.jobsSeen++; job.Kind {
		case "install":
			o.sawInstall(m, m.servedBy, m.disk(job.Drives[0]))
		case "wipe":
			o.sawWipe(m, m.servedBy, fullClean)
		default:
			o.sawWipe(m, m.servedBy, quickClean)
		}
	}
}

func (o *diskOracle) sawWipe(m *diskMachine, c *command, begun cleanliness) {
	switch m.needs = max(m.needs, begun); {
	case m.wipeAskedIn(c) == dirty:
		o.report(unaskedWipe, "%s", m)
	case c.request != nil:
	case !m.member:
		o.report(rollbackWiped, "%s", m)
	case !c.warns(m.record.Name, "wipe"):
		o.report(unwarnedWipe, "%s; the plan's warnings were %q", m, c.plan.warnings)
	}
}

func (o *diskOracle) sawInstall(m *diskMachine, c *command, disk bmcsim.DiskState) {
	settings := c.settings()
	if c.pool == "" || c.pool != m.holder || !settings.Boot.Installs() || settings.Power == store.PowerOff {
		o.report(unaskedInstall, "%s", m)
		return
	}
	// A path is the kernel's name, so it can mean either disk the first time.
	if m.systemDisk == "" && settings.Boot.Install.Disk.Path == "" && disk.Bytes > systemDiskGiB<<30 || m.systemDisk != "" && m.systemDisk != disk.Serial {
		o.report(wrongDisk, "%s of %s", disk.Serial, m)
	}
	if m.revision == settings.Boot.Revision && disk.Bootable && o.finished[m.record.Binding.ClaimID] {
		o.report(installedTwice, "%s, for %s", m, m.revision)
	}
	if m.member && m.boundBy != c && c.plan.prior.pool != nil && !c.warns(m.record.Name, "overwrites") {
		o.report(unwarnedDisk, "%s; the plan's warnings were %q", m, c.plan.warnings)
	}
	m.systemDisk, m.revision, m.adoptable = disk.Serial, settings.Boot.Revision, nil
}

// judgedStore shows the oracle each write of one command, in the order in which the store took them.
type judgedStore struct {
	store.Store
	oracle  *diskOracle
	command *command
}

func (s judgedStore) Create(ctx context.Context, record store.Record) (string, error) {
	return s.write(ctx, record, s.Store.Create)
}

func (s judgedStore) Update(ctx context.Context, record store.Record) (string, error) {
	return s.write(ctx, record, s.Store.Update)
}

func (s judgedStore) write(ctx context.Context, record store.Record, send func(context.Context, store.Record) (string, error)) (string, error) {
	s.oracle.mu.Lock()
	defer s.oracle.mu.Unlock()
	version, err := send(ctx, record)
	if err == nil && record.Kind == store.KindServer {
		s.oracle.sawServer(s.command, decoded[store.Server](record))
	} else if err == nil && record.Kind == store.KindClaim {
		s.oracle.sawClaim(s.command, decoded[store.Claim](record))
	}
	return version, err
}
