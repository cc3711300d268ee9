package fleet_test

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

const (
	planNotEmpty       breach = "the plan after a successful apply is not empty"
	notConverged       breach = "a successful apply did not carry out the configuration"
	leftArmed          breach = "an override or image was left with no step due"
	wrongRevision      breach = "the recorded revision is not what was booted"
	installedTwice     breach = "a server was installed twice for one revision"
	unwarnedUpdate     breach = "an update stopped a running server with no warning"
	unwarnedPowerState breach = "a power state stopped a running server with no warning"
	unwarnedDestroy    breach = "a destroy stopped a running server with no warning"
	notQuarantined     breach = "a server booted under quarantine became available"
	wrongRelease       breach = "a release ignored the last applied on_release"
	olderStoreUsed     breach = "an apply used a store that is older than the state"
	badRecovery        breach = "the recovery of a restored store failed or wrote to a BMC"
	twoBootWriters     breach = "two resources reinstall one server in turn"
	savedUnreachable   breach = "a failed update saved a live BMC as unreachable"
	restartRefused     breach = "a settled member cannot be restarted"
	unexplainedFailure breach = "an apply failed with nothing wrong"
)

type finding struct {
	breach breach
	detail string
}

// operationKind says which part of an apply is running. The zero value is none.
type operationKind string

const (
	applyingPool       operationKind = "pool"
	applyingPowerState operationKind = "power state"
	destroying         operationKind = "destroy"
)

// intent is what the running part of an apply was asked for.
type intent struct {
	kind  operationKind
	plan  savedPlan
	power store.Power
	boot  *store.Boot
	// bootAdded means that the resource may last have been applied with no boot.
	bootAdded, checksReady bool
	// only names the one server that a baremetal_power_state acts on.
	only string
}

// oracle knows what really happened to each server, from the simulator and from the bindings
// and quarantines that reach the store. It knows nothing of how the fleet records progress.
type oracle struct {
	mu       sync.Mutex
	servers  []*trackedServer
	now      intent
	findings []finding
}

type trackedServer struct {
	*node
	tenure
	// bootsSeen counts the simulator's boots that have been looked at.
	bootsSeen int
	// A PXE boot has no image, so its revision is the one that its override was last set for.
	pxeRevision string
	armedBy     operationKind
	// imageBooted and imageMayStay are about the image in the drive. Without a ready check it is never ejected.
	imageBooted, imageMayStay bool

	// These are about the present apply.
	runningAtPlan, armedAtStart, newlyBound, touched, stopped bool

	// No engine can tell what became of an override once one of these is set and the power is changed by hand:
	// usedByHand, if the server is powered off again before an apply has seen it on, and
	// overrideInDoubt, if an apply stopped between recording a change of override and making it.
	usedByHand, overrideInDoubt bool
}

// tenure is what holds from a server's binding until its release.
type tenure struct {
	held, member bool
	// revision is what it last booted or was adopted at, or empty.
	revision  string
	installed bool
	// unfinishedBy is the resource that installed it, until an apply of that resource succeeds.
	unfinishedBy operationKind
	// adoptable lists the revisions at which the documented rules have since let it be adopted.
	adoptable []string
	// foundRunning means that if_running may have adopted it, so that it takes any first revision.
	foundRunning bool
	// policies has the last applied on_release, and those of the failed applies since.
	policies []store.OnRelease
	// troubled means that a fault may have left its BMC's state in doubt, which justifies a quarantine.
	troubled bool
}

func (o *oracle) report(b breach, format string, args ...any) {
	o.findings = append(o.findings, finding{b, fmt.Sprintf(format, args...)})
}

func (o *oracle) server(name string) *trackedServer {
	return o.servers[slices.IndexFunc(o.servers, func(s *trackedServer) bool { return s.Name() == name })]
}

func (s *trackedServer) running() bool { return s.Power() == bmcsim.On }
func (s *trackedServer) dead() bool    { return s.Faults().Dead }

func (s *trackedServer) lacks(boot *store.Boot) bool {
	return boot != nil && s.revision != boot.Revision
}

func imageURL(revision string) string { return "http://images.invalid/" + revision + ".iso" }
func imageRevision(url string) string { return strings.TrimSuffix(path.Base(url), ".iso") }

// armedRevision is what a power-on would install now, or empty.
func (s *trackedServer) armedRevision() string {
	image, inserted := s.Media()
	switch override := s.Override(); {
	case override.Armed() && override.Target == "Pxe":
		return s.pxeRevision
	case override.Armed() && inserted:
		return imageRevision(image)
	}
	return ""
}

// planned starts an apply.
func (o *oracle) planned() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, s := range o.servers {
		s.runningAtPlan, s.newlyBound, s.stopped = s.running(), false, false
	}
}

func (o *oracle) begin(now intent) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.now = now
	for _, s := range o.servers {
		s.armedAtStart, s.touched = s.Override().Armed(), false
		if !s.held || now.kind == destroying || now.only != "" && now.only != s.Name() {
			continue
		}
		s.policies = append(s.policies, now.plan.config.pool.OnRelease)
		s.imageMayStay = s.imageMayStay || !now.checksReady
		o.allowAdoption(s, now.bootAdded && s.unfinishedBy != now.kind)
	}
}

// allowAdoption follows the table in docs/resources/server_claim.md. A revision that is not booted needs the plan's warning.
func (o *oracle) allowAdoption(s *trackedServer, bootAdded bool) {
	if o.now.plan.config.pool.IfRunning == store.IfRunningAdopt && s.running() && s.revision == "" {
		s.foundRunning = true
	}
	if o.now.boot != nil && (s.foundRunning || bootAdded && (s.running() || s.dead())) && o.now.plan.warnsOfAdopting(s.Name(), s.foundRunning) {
		s.adoptable = append(s.adoptable, o.now.boot.Revision)
	}
}

// end closes a part of an apply. cutShort means that it failed or met a fault.
func (o *oracle) end(succeeded, cutShort bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, s := range o.servers {
		if succeeded && s.unfinishedBy == o.now.kind {
			s.unfinishedBy = ""
		}
		if succeeded && s.held && o.now.kind == applyingPool {
			s.member, s.policies = true, []store.OnRelease{o.now.plan.config.pool.OnRelease}
		}
		s.troubled = s.troubled || cutShort
		switch wantsBoot := s.lacks(o.now.boot) && o.now.power != store.PowerOff; {
		case !cutShort || !s.touched || s.running():
		case wantsBoot:
			s.overrideInDoubt = s.armedRevision() != o.now.boot.Revision
		case s.armedAtStart:
			s.overrideInDoubt = true
		}
	}
	o.now = intent{}
}

// sawFault is called when a call fails or a BMC dies in an apply that goes on.
func (o *oracle) sawFault() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, s := range o.servers {
		s.troubled = true
	}
}

// sawSetBoot is for a PXE override that was already set, which the driver does not write again.
func (o *oracle) sawSetBoot(name string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.noteArmed(o.server(name))
}

func (o *oracle) noteArmed(s *trackedServer) {
	if o.now.boot != nil && s.Override().Armed() {
		s.armedBy = o.now.kind
		if o.now.boot.Image == "" {
			s.pxeRevision = o.now.boot.Revision
		}
	}
}

func (o *oracle) sawWrite(s *trackedServer, write bmcsim.Write) {
	o.mu.Lock()
	defer o.mu.Unlock()
	s.touched = true
	switch {
	case write.Kind == bmcsim.OverrideSet:
		o.noteArmed(s)
	case write.Kind == bmcsim.MediaInserted:
		s.imageBooted, s.imageMayStay = false, !o.now.checksReady
	case write.Kind == bmcsim.Reset && write.Power == bmcsim.On && o.now.kind != "":
		o.checkWarned(s)
		s.stopped, s.runningAtPlan = true, false
	}
	o.noteBoots(s)
}

func (o *oracle) checkWarned(s *trackedServer) {
	p := o.now.plan
	// A plan cannot name a server that is chosen during the apply, nor one that a killed create left out of the state.
	unknown := s.newlyBound && p.config.pool.IfRunning != store.IfRunningSkip || !s.newlyBound && p.prior.pool == nil
	if s.runningAtPlan && !unknown && !p.warnsOf(s.Name()) {
		kinds := map[operationKind]breach{applyingPool: unwarnedUpdate, applyingPowerState: unwarnedPowerState, destroying: unwarnedDestroy}
		o.report(kinds[o.now.kind], "%s; the plan's warnings were %q", s.Name(), p.warnings)
	}
}

func (o *oracle) noteBoots(s *trackedServer) {
	boots := s.Boots()[s.bootsSeen:]
	s.bootsSeen += len(boots)
	for _, boot := range boots {
		if boot.Device == bmcsim.Disk {
			continue
		}
		revision := s.pxeRevision
		if boot.Image != "" {
			revision, s.imageBooted = imageRevision(boot.Image), true
		}
		if revision == s.revision && !slices.ContainsFunc(s.adoptable, func(r string) bool { return r != revision }) {
			o.report(installedTwice, "%s, for %s", s.Name(), revision)
		}
		if s.held {
			s.revision, s.installed, s.unfinishedBy, s.adoptable, s.foundRunning = revision, true, s.armedBy, nil, false
		}
	}
}

func (o *oracle) sawRecord(record store.Server) {
	o.mu.Lock()
	defer o.mu.Unlock()
	s := o.server(record.Name)
	s.touched = true
	switch held := record.Binding != nil; {
	case o.now.kind == "":
	case held && !s.held:
		s.tenure, s.newlyBound = tenure{held: true, policies: []store.OnRelease{o.now.plan.config.pool.OnRelease}}, true
		o.allowAdoption(s, false)
	case !held && s.held:
		o.checkRelease(s, record.Quarantine != nil)
		s.tenure, s.usedByHand, s.overrideInDoubt = tenure{}, false, false
	}
}

func (o *oracle) checkRelease(s *trackedServer, quarantined bool) {
	honoured := map[store.OnRelease]bool{
		store.ReleasePowerOff:    !quarantined && !s.running(),
		store.ReleaseKeepRunning: !quarantined && !s.stopped,
		store.ReleaseQuarantine:  quarantined && !s.running(),
	}
	policies := slices.Compact(slices.Sorted(slices.Values(s.policies)))
	switch {
	case quarantined && (s.troubled || s.dead()):
	case s.member && !slices.ContainsFunc(policies, func(policy store.OnRelease) bool { return honoured[policy] }):
		o.report(wrongRelease, "%s is %s, with quarantined = %t, under %q", s.Name(), s.Power(), quarantined, policies)
	case s.installed && !quarantined && slices.Equal(policies, []store.OnRelease{store.ReleaseQuarantine}):
		o.report(notQuarantined, "%s", s.Name())
	}
}

// setPowerByHand refuses a change after which no engine could know what was booted.
func (o *oracle) setPowerByHand(s *trackedServer, power bmcsim.PowerState) (done bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if power == bmcsim.Off && s.usedByHand || power == bmcsim.On && s.overrideInDoubt {
		return false
	}
	s.usedByHand = s.usedByHand || power == bmcsim.On && s.Override().Armed()
	s.SetPower(power)
	o.noteBoots(s)
	return true
}

// watchedStore shows the oracle each write to a server's record.
type watchedStore struct {
	store.Store
	oracle *oracle
}

func (s watchedStore) Update(ctx context.Context, record store.Record) (string, error) {
	version, err := s.Store.Update(ctx, record)
	if err == nil && record.Kind == store.KindServer {
		s.oracle.sawRecord(decoded[store.Server](record))
	}
	return version, err
}
