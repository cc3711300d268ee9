package fleet_test

import (
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// checkApplied judges a successful apply. If it met a fault and went on, the next plan may have work left.
func (r *changeRun) checkApplied(applied savedPlan, metFault bool) {
	config := applied.config
	next, err := r.tf.plan(r.job(), config)
	switch {
	case r.config.bothBoot:
		return
	case err != nil:
		r.report(planNotEmpty, "it fails: %v", err)
		return
	case next.prior.pool == nil:
		r.report(planNotEmpty, "it creates the pool")
		return
	}
	members := next.prior.pool.status.Members
	// Creating a baremetal_power_state never reinstalls: a revision that differs shows in the next plan.
	putOff := false
	if power := config.powerState; power != nil && power.Boot != nil && applied.prior.powerState == nil {
		putOff = members[0].BootRevision != nil && *members[0].BootRevision != power.Boot.Revision
	}
	workLeft := !next.empty() && (metFault || putOff && !next.changesPool)
	if !next.empty() && !workLeft {
		r.report(planNotEmpty, "its warnings are %q", next.warnings)
	}

	var names []string
	for i, member := range members {
		names = append(names, member.Name)
		power, boot := config.pool.Power, config.pool.Boot
		if i == 0 && config.powerState != nil {
			power, boot = config.powerState.Power, config.powerState.Boot
		}
		if s := r.server(member.Name); !s.dead() && !workLeft {
			r.checkMember(s, member, power, boot)
		}
	}
	slices.Sort(names)
	excluded := slices.ContainsFunc(names, func(name string) bool { return slices.Contains(config.pool.Exclude, name) })
	if held := r.w.held(); len(names) != config.pool.Replicas || excluded || !slices.Equal(names, held) {
		r.report(notConverged, "the members are %v, and %v are held", names, held)
	}
	r.checkFreeServers()
	r.settled = next.empty()
}

func (r *changeRun) checkMember(s *trackedServer, member plan.Member, power store.Power, boot *store.Boot) {
	recorded := ""
	if member.BootRevision != nil {
		recorded = *member.BootRevision
	}
	if recorded != s.revision && !slices.Contains(s.adoptable, recorded) {
		r.report(wrongRevision, "%s is recorded at %q, and has %q", s.Name(), recorded, s.revision)
		return
	}
	s.revision, s.adoptable, s.foundRunning = recorded, nil, s.foundRunning && recorded == ""
	s.troubled, s.usedByHand, s.overrideInDoubt = false, false, false

	if s.lacks(boot) && power != store.PowerOff || power != store.PowerIgnore && s.running() != (power == store.PowerOn) {
		r.report(notConverged, "%s is %s at revision %q", s.Name(), s.Power(), s.revision)
	}
	image, inserted := s.Media()
	// A server that was powered off before it passed its ready check has yet to do so.
	awaitsReady := member.Progress == lifecycle.ProgressBooting && !s.running()
	strayImage := inserted && (!s.imageBooted || !s.imageMayStay && !awaitsReady)
	if !s.lacks(boot) && (s.Override().Armed() || strayImage) {
		r.report(leftArmed, "%s has override %q and image %q", s.Name(), s.Override().Target, image)
	}
}

func (r *changeRun) checkDestroyed() {
	if held := r.w.held(); held != nil {
		r.report(notConverged, "%v are still held", held)
	}
	r.checkFreeServers()
}

func (r *changeRun) checkFreeServers() {
	for _, s := range r.servers {
		if image, inserted := s.Media(); !s.held && (inserted || s.Override().Armed()) && r.w.record(s.Name()).Quarantine == nil {
			r.report(leftArmed, "%s is available, with override %q and image %q", s.Name(), s.Override().Target, image)
		}
	}
}

// checkSavedProgress judges the state that a failed update saved, when no BMC failed a call.
func (r *changeRun) checkSavedProgress() {
	for _, member := range r.tf.state.pool.status.Members {
		if member.Progress != lifecycle.ProgressLost && !member.Reachable && !r.server(member.Name).dead() {
			r.report(savedUnreachable, "%s", member.Name)
		}
	}
}
