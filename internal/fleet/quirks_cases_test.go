package fleet_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

var (
	firstQuirkSeed = flag.Uint64("quirks.seed", 1, "the first seed of the random quirks")
	quirkSeeds     = flag.Uint64("quirks.seeds", 24, "how many random sets of quirks to try")
)

// With these a claim may fail. Every other fault must be overcome, so a new one is until it is listed here.
var (
	beyondRemedy = []string{
		"dead", "hangs", "fails-writes", "html-login-page", "tasks-fail", "ignores-resets", "drops-override", "no-boot-override",
		"truncated-json", "deep-nesting", "huge-replies", "gzip-bomb", "slow-drip", "endless-paging", "actions-elsewhere", "redirects-elsewhere",
		"media-busy", "password-expired", "sleeping", "halted",
	}
	beyondRemedyFor = map[hardware.BootDevice][]string{
		hardware.BootCD:   {"refuses-images", "drops-images", "media-unlicensed", "media-read-only", "cd-never-virtual", "media-detached"},
		hardware.BootHTTP: {"refuses-images", "drops-images"},
	}

	quirkTargets = map[hardware.BootDevice][]string{hardware.BootPXE: {"Pxe"}, hardware.BootHTTP: {"UefiHttp"}, hardware.BootCD: {"Cd", "UsbCd"}}
)

func TestQuirks_EachAloneBootsOnceOrFailsClearly(t *testing.T) {
	t.Parallel()
	aboutMedia := regexp.MustCompile(`(?i)media|image|eject|transfer`)
	cases := map[string]quirkCase{}
	for _, fault := range bmcsim.AllFaults() {
		c := quirkCase{faults: map[string]int{fault.Name: 2}, device: hardware.BootPXE, power: bmcsim.Off}
		switch {
		case aboutMedia.MatchString(fault.Help):
			c.device = hardware.BootCD
		case strings.Contains(fault.Name, "session"), fault.Name == "locations-elsewhere":
			c.faults["refuses-basic-auth"] = 1
		case fault.Name == "stale-power", fault.Name == "refuses-boot-in-post":
			c.power, c.transition = bmcsim.On, quirkTransition
		}
		cases[fault.Name] = c
	}
	runQuirkCases(t, cases)
}

func TestQuirks_CombinedBootOnceOrFailClearly(t *testing.T) {
	t.Parallel()
	cases := map[string]quirkCase{
		"not-emulated":    {faults: map[string]int{"always-continuous": 1}, device: hardware.BootCD, power: bmcsim.Off, lacksOption: true},
		"unseen-shutdown": {faults: map[string]int{"stale-power": 1, "lacks-force-off": 1}, device: hardware.BootPXE, power: bmcsim.On, transition: time.Second},
	}
	for seed := *firstQuirkSeed; seed < *firstQuirkSeed+*quirkSeeds; seed++ {
		cases[fmt.Sprint("seed-", seed)] = randomQuirks(rand.New(rand.NewPCG(seed, 0)))
	}
	runQuirkCases(t, cases)
}

const quirkTransition = 50 * time.Millisecond

type quirkCase struct {
	// faults has each one's number, for those that take one.
	faults     map[string]int
	device     hardware.BootDevice
	power      bmcsim.PowerState
	transition time.Duration
	// brokenFromTheStart has the faults that are beyond remedy on while the server is registered too.
	brokenFromTheStart bool
	// standing starts with an override to disk. lacksOption leaves out the option that always-continuous needs.
	standing, lacksOption bool
}

func pickOne[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func randomQuirks(random *rand.Rand) quirkCase {
	c := quirkCase{
		faults: map[string]int{}, device: pickOne(random, hardware.BootPXE, hardware.BootCD, hardware.BootHTTP),
		power: pickOne(random, bmcsim.Off, bmcsim.On), brokenFromTheStart: random.IntN(4) == 0,
		standing: random.IntN(3) == 0, lacksOption: random.IntN(4) == 0,
	}
	share := pickOne(random, 0.05, 0.15, 0.4)
	for _, fault := range bmcsim.AllFaults() {
		if !c.isBeyondRemedy(fault.Name) && random.Float64() < share {
			c.faults[fault.Name] = 1 + random.IntN(2)
		}
	}
	if random.IntN(3) == 0 {
		c.faults["refuses-basic-auth"] = 1 // The quirks of sessions show only then.
	}
	if random.IntN(3) == 0 {
		c.faults[pickOne(random, slices.Concat(beyondRemedy, beyondRemedyFor[c.device])...)] = 1 + random.IntN(2)
	}
	// A lost reset is waited out for half of the power timeout, which a transition needs long.
	// So is a failure.
	if random.IntN(2) == 0 && !c.has("lose-resets") && !c.mayFail() {
		c.transition = quirkTransition
	}
	return c
}

func (c quirkCase) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return c.faults[name] > 0 })
}

func (c quirkCase) isBeyondRemedy(name string) bool {
	return slices.Contains(beyondRemedy, name) || slices.Contains(beyondRemedyFor[c.device], name)
}

// blocksItself: each of several writes needs the boot mode, and so blocks the next.
func (c quirkCase) blocksItself() bool {
	return c.has("mode-write-starts-job") && c.has("needs-boot-mode", "resets-omitted-mode") && (c.standing || c.has("always-continuous"))
}

func (c quirkCase) mayFail() bool {
	cannotStop := c.has("lacks-force-off") && c.has("ignores-graceful-shutdown", "shutdown-never-ends")
	// With its host on, a busy baseboard hides GPUs that are there.
	hidesGPUs := c.has("baseboard-busy") && c.power == bmcsim.On
	retriesUseUpSession := c.has("baseboard-busy") && c.has("session-requests") && c.has("refuses-basic-auth")
	cannotStandAside := c.has("always-continuous") && c.has("cd-needs-attributes") && c.device == hardware.BootCD
	return c.blocksItself() || cannotStandAside || c.has("always-continuous") && c.lacksOption || cannotStop || hidesGPUs || retriesUseUpSession || c.has(beyondRemedy...) || c.has(beyondRemedyFor[c.device]...)
}

func (c quirkCase) switches(all bool) (faults bmcsim.Faults) {
	for _, fault := range bmcsim.AllFaults() {
		setting := fault.Name
		if fault.TakesNumber {
			setting += fmt.Sprint("=", c.faults[fault.Name])
		}
		if c.has(fault.Name) && (all || !c.isBeyondRemedy(fault.Name)) {
			if err := faults.Set(setting); err != nil {
				panic(err)
			}
		}
	}
	return faults
}

// requestTimeout is short only where it will be waited out, so that a slow test machine fails nothing.
func (c quirkCase) requestTimeout() time.Duration {
	if c.has("hangs", "slow-drip", "media-busy") || c.device == hardware.BootCD && c.has("drops-images", "tasks-fail") || c.blocksItself() {
		return 3 * time.Second
	}
	return time.Minute
}

func (c quirkCase) image(name string) string {
	if c.device == hardware.BootPXE {
		return ""
	}
	return "https://images.example.com/" + name + ".iso"
}

func (c quirkCase) settings(name string) store.Settings {
	settings := pxe(1, "")
	settings.ServerName, settings.IfRunning = name, store.IfRunningPowerOff
	settings.Boot = &store.Boot{Device: c.device, Image: c.image("{name}")}
	if c.standing || c.has("always-continuous") {
		settings.ReadyCheck = &store.ReadyCheck{Timeout: time.Minute}
	}
	switch refusesResets := c.has("reset-conflicts", "resets-not-ready", "resets-busy"); {
	case c.mayFail():
	case refusesResets && c.has("lose-resets"):
		// The refusals must pass within it on a busy test machine too, but each lost reset is watched for half of it.
		settings.PowerTimeout = 30 * time.Second
	case refusesResets || c.transition > 0:
		settings.PowerTimeout = time.Minute
	}
	return settings
}
