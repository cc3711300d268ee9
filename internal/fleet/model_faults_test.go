package fleet_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// fault is what goes wrong in one apply. The zero value is nothing.
type fault struct {
	effect faultEffect
	// It strikes once so many writes of this kind have reached a BMC. An empty kind counts all.
	writes int
	kind   bmcsim.WriteKind
	// From then on, it lets so many steps pass at this target, or at any but the claim's record.
	skip   int
	target faultTarget
}

type faultEffect string

const (
	killed      faultEffect = "kill"
	interrupted faultEffect = "Ctrl-C"
	callFails   faultEffect = "one failed call"
	bmcDies     faultEffect = "a BMC dies"
	frozen      faultEffect = "the process freezes"
	// These last for the whole apply.
	neverReady    faultEffect = "the ready check never passes"
	wrongPassword faultEffect = "the password is wrong"
)

// faultTarget keeps the claim's record apart, since heartbeats make the count of its calls vary.
type faultTarget string

const (
	atBMC    faultTarget = "BMC"
	atProbe  faultTarget = "ready check"
	atHook   faultTarget = "hook"
	atClaim  faultTarget = "claim record"
	atRecord faultTarget = "other record"
)

func targetOf(s step) faultTarget {
	switch {
	case s.call == "Probe":
		return atProbe
	case s.call == "Hook":
		return atHook
	case s.server != "":
		return atBMC
	case s.record.Kind == store.KindClaim:
		return atClaim
	}
	return atRecord
}

// randomFault favours the moments just after a BMC write, when the record is behind the machine.
func randomFault(random *rand.Rand) fault {
	f := fault{effect: pickOne(random, killed, killed, killed, interrupted, interrupted, callFails, bmcDies)}
	switch random.IntN(10) {
	case 0, 1, 2:
		f.writes, f.kind, f.skip = 1, bmcsim.OverrideSet, pickOne(random, 0, 0, 1, 3, 5)
	case 3, 4, 5:
		f.writes, f.skip = 1+random.IntN(4), pickOne(random, 0, 0, 1, 2, 4, 8)
	case 6, 7:
		f.skip = random.IntN(40)
	case 8:
		f.writes, f.target, f.skip = random.IntN(2), pickOne(random, atClaim, atClaim, atProbe), random.IntN(8)
	default:
		return fault{effect: neverReady}
	}
	if f.effect == bmcDies {
		f.target = atBMC
	}
	return f
}

// injector carries out a fault in one job.
type injector struct {
	mu sync.Mutex
	fault
	// struck says where it did, once it has.
	struck    string
	lastWrite string
}

func (in *injector) sawWrite(server string, write bmcsim.Write) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.lastWrite = fmt.Sprintf(", after %s got %q", server, write)
	if in.kind == "" || in.kind == write.Kind {
		in.writes--
	}
}

// strikes returns the fault's effect if this is its step.
func (in *injector) strikes(s step) faultEffect {
	in.mu.Lock()
	defer in.mu.Unlock()
	target := targetOf(s)
	switch {
	case in.effect == "", in.effect == neverReady, in.effect == wrongPassword, in.struck != "", in.writes > 0:
		return ""
	case s.when == sending && (in.effect == bmcDies || in.effect == callFails):
		return ""
	case target != in.target && (in.target != "" || target == atClaim):
		return ""
	}
	if in.skip--; in.skip >= 0 {
		return ""
	}
	where := strings.Fields(fmt.Sprintln(s.when, cmp.Or(s.call, "a write"), s.server, s.record.Kind, s.record.Name))
	in.struck = fmt.Sprintf("%s %s%s", in.effect, strings.Join(where, " "), in.lastWrite)
	return in.effect
}

// happened describes what went wrong, or is empty if the apply ended before the fault's step.
func (in *injector) happened() string {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.effect == neverReady || in.effect == wrongPassword {
		return string(in.effect)
	}
	return in.struck
}
