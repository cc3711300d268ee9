package fleet_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// diskFault is what goes wrong in one command. The zero value is nothing.
type diskFault struct {
	fault
	// during, if set, has the effect strike when a machine reaches one of these points, and not at a call.
	during []bmcsim.HoldPoint
	// trouble is what every agent or BMC does for the whole command.
	trouble trouble
}

type trouble string

const (
	agentSilent   trouble = "the agent never calls"
	agentStalls   trouble = "the agent falls silent"
	agentRestarts trouble = "the agent restarts"
	agentStaysOn  trouble = "the agent stays on"
	diskFails     trouble = "a disk fails"
	diskHidden    trouble = "the agent misses a disk"
	eraseFails    trouble = "an erase fails"
	eraseWarns    trouble = "an erase ends with a warning"
	eraseVanishes trouble = "an erase's task is lost"
	eraseUnnamed  trouble = "an erase's reply is lost"
	eraseWaits    trouble = "erases wait for a restart"
	eraseSlow     trouble = "erases are slow, and need power"
)

var troubles = []trouble{
	agentSilent, agentStalls, agentRestarts, agentStaysOn, diskFails, diskHidden, eraseFails, eraseWarns, eraseVanishes, eraseUnnamed, eraseWaits, eraseSlow,
}

var (
	beforeJob   = []bmcsim.HoldPoint{bmcsim.BeforeReport}
	midJob      = []bmcsim.HoldPoint{bmcsim.WhileWriting, bmcsim.WhileWiping, bmcsim.WhileErasing}
	afterCommit = []bmcsim.HoldPoint{bmcsim.AfterCommit}
)

// set replaces the machine's troubles. Its disks change names at every start, whatever else happens.
func (t trouble) set(m *diskMachine) {
	agent, erase, second := bmcsim.AgentFaults{ReordersDisks: true}, bmcsim.EraseFaults{}, m.Disks()[1].Serial
	switch t {
	case agentSilent:
		agent.Silent = true
	case agentStalls:
		agent.SilentMidJob = true
	case agentRestarts:
		agent.Restarts = 1
	case agentStaysOn:
		agent.StaysOn = true
	case diskFails:
		agent.InstallFails, agent.WipeFailsOn, erase.Fails, erase.Only = true, second, true, second
	case diskHidden:
		agent.HiddenDrive = second
	case eraseFails:
		erase.Fails = true
	case eraseWarns:
		erase.EndsWith, erase.Only = bmcsim.Warning, second
	case eraseVanishes:
		erase.Vanishes, erase.Only = true, second
	case eraseUnnamed:
		erase.LoseReplies = 1
	case eraseWaits:
		erase.AwaitsRestart = true
	case eraseSlow:
		erase.Takes, erase.NeedsHostOn, erase.OneAtATime = 30*time.Millisecond, true, true
	}
	m.SetAgentFaults(agent)
	m.SetEraseFaults(erase)
}

// agentTimeout is short only where running out of it is an allowed outcome, so that a slow test machine changes no verdict.
func (f diskFault) agentTimeout() time.Duration {
	if f.trouble == agentSilent || f.trouble == agentStalls || f.effect == frozen {
		return 150 * time.Millisecond
	}
	return time.Minute
}

func randomDiskFault(random *rand.Rand) diskFault {
	f := diskFault{fault: fault{effect: pickOne(random, killed, killed, killed, interrupted, interrupted, callFails, bmcDies)}}
	switch random.IntN(10) {
	case 0, 1:
		return diskFault{trouble: pickOne(random, troubles...)}
	case 2, 3:
		f.during = pickOne(random, beforeJob, midJob, midJob, midJob, afterCommit, []bmcsim.HoldPoint{bmcsim.BeforeImage}, []bmcsim.HoldPoint{bmcsim.BeforeCommit})
	case 4, 5:
		f.writes, f.kind, f.skip = 1, bmcsim.OverrideSet, random.IntN(40)
	case 6, 7:
		f.writes, f.skip = 1+random.IntN(8), random.IntN(12)
	default:
		f.skip = random.IntN(90)
	}
	if f.effect == bmcDies {
		f.target, f.skip = atBMC, f.skip/2
	}
	if random.IntN(4) == 0 {
		f.trouble = pickOne(random, troubles...)
	}
	return f
}

// process is a job with a fault.
type process struct {
	*job
	injector
	trouble trouble
	// stuck is closed once it has frozen, and thawed once it may go on.
	stuck, thawed chan struct{}
	// leased means that it has written its claim. rechecked has the machines whose records it has asked for since the thaw.
	leased    atomic.Bool
	rechecked sync.Map
}

func isClosed(c chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (p *process) meddleWith(s step) mishap {
	if s.when == after && s.record.Kind == store.KindClaim && s.call != "Get" {
		p.leased.Store(true)
	}
	// A process that freezes before it has a lease only starts later.
	if p.effect != frozen || p.leased.Load() {
		switch effect := p.strikes(s); effect { //nolint:exhaustive // The others need no call to fail.
		case callFails:
			return failure
		default:
			p.suffer(effect, s.server)
		}
	}
	if isClosed(p.stuck) && !p.wake(s) {
		return kill
	}
	if targetOf(s) == atBMC && p.w.node(s.server).Faults().Dead {
		return failure
	}
	return nothing
}

func (p *process) suffer(effect faultEffect, machine string) {
	switch effect {
	case killed:
		p.killed.Store(true)
		p.cancel()
	case interrupted:
		p.cancel()
	case bmcDies:
		p.w.node(machine).SetFaults(bmcsim.Faults{Dead: true})
	case frozen:
		close(p.stuck)
	case callFails, neverReady, wrongPassword:
	}
}

// wake waits for the thaw. It reports false for the one late write that the design allows: one whose holder check came before the freeze.
func (p *process) wake(s step) bool {
	<-p.thawed
	if s.when == before && s.record.Kind == store.KindServer {
		machine, _, _ := strings.Cut(s.record.Name, "-")
		p.rechecked.Store(machine, true)
	}
	_, rechecked := p.rechecked.Load(s.server)
	return s.when != sending || rechecked
}

// strikeDuring has the effect strike when a machine reaches one of the points. A machine stays there until the process has ended, if that is the effect.
func (p *process) strikeDuring(points []bmcsim.HoldPoint, effect faultEffect) (end func()) {
	var (
		watchers sync.WaitGroup
		once     sync.Once
		ended    = make(chan struct{})
	)
	for _, n := range p.w.nodes {
		for _, point := range points {
			hold := n.Hold(point)
			watchers.Go(func() {
				defer hold.Release()
				select {
				case <-ended:
					return
				case <-hold.Reached():
				}
				once.Do(func() {
					p.mu.Lock()
					p.struck = fmt.Sprintf("%s with %s at hold point %d", effect, n.Name(), point)
					p.mu.Unlock()
					p.suffer(effect, n.Name())
				})
				if effect == killed || effect == interrupted {
					<-ended
				}
			})
		}
	}
	return func() { close(ended); watchers.Wait() }
}

// mishaps describes what went wrong, or is empty.
func (p *process) mishaps() string {
	return strings.Trim(p.happened()+"; "+string(p.trouble), "; ")
}
