package fleet_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/drivers"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/ipmi/ipmitest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/timing"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

type ipmiCase struct {
	faults     ipmitest.Faults
	options    hardware.Options
	running    bool
	readyCheck bool
}

// ipmiFaults switches on each fault for which count returns more than zero, so a new one takes part by itself.
func ipmiFaults(count func(name string) int) (faults ipmitest.Faults) {
	for field, value := range reflect.ValueOf(&faults).Elem().Fields() {
		if n := count(field.Name); value.Kind() == reflect.Bool {
			value.SetBool(n > 0)
		} else {
			value.SetInt(int64(n))
		}
	}
	return faults
}

func randomIPMICase(random *rand.Rand) ipmiCase {
	share := pickOne(random, 0.1, 0.3)
	c := ipmiCase{
		faults: ipmiFaults(func(string) int {
			if random.Float64() < share {
				return 1 + random.IntN(2)
			}
			return 0
		}),
		options: hardware.Options{KeepBootTimeout: random.IntN(2) == 0, EmulateOneTimeBoot: random.IntN(2) == 0},
		running: random.IntN(2) == 0,
	}
	c.readyCheck = c.options.EmulateOneTimeBoot || random.IntN(2) == 0
	return c
}

// mayFail lists the faults that have no remedy, or whose remedy is an option that is not set.
func (c ipmiCase) mayFail() bool {
	return c.faults.DropsFlags || c.needsEmulation() || c.faults.AbortsWithoutTimeout && !c.options.KeepBootTimeout
}

func (c ipmiCase) needsEmulation() bool {
	return (c.faults.KeepsBootDevice || c.faults.MakesFlagsPersistent) && !c.options.EmulateOneTimeBoot
}

// hasStandingDisk reports an override that the BMC shows, and that no timeout takes away.
func (c ipmiCase) hasStandingDisk() bool {
	return c.faults.StandingDisk && !c.faults.KeepsBootDevice && !c.faults.SlowRefusals
}

func TestQuirks_OverIPMIBootOnceOrFailClearly(t *testing.T) {
	t.Parallel()
	remedies := hardware.Options{KeepBootTimeout: true, EmulateOneTimeBoot: true}
	cases := map[string]ipmiCase{
		"virtualbmc":          {faults: ipmitest.VirtualBMC},
		"virtualbmc-emulated": {faults: ipmitest.VirtualBMC, options: hardware.Options{EmulateOneTimeBoot: true}, readyCheck: true},
		"supermicro-standing": {faults: ipmitest.Faults{Supermicro: true, StandingDisk: true}},
		"expires-while-busy":  {faults: ipmitest.Faults{PowerBusy: 2, SlowRefusals: true}, options: hardware.Options{KeepBootTimeout: true}},
	}
	for field := range reflect.TypeFor[ipmitest.Faults]().Fields() {
		alone := ipmiFaults(func(name string) int { return map[string]int{field.Name: 1}[name] })
		cases[field.Name] = ipmiCase{faults: alone}
		cases[field.Name+"-with-options"] = ipmiCase{faults: alone, options: remedies, readyCheck: true}
	}
	for seed := *firstQuirkSeed; seed < *firstQuirkSeed+*quirkSeeds; seed++ {
		cases[fmt.Sprint("seed-", seed)] = randomIPMICase(rand.New(rand.NewPCG(seed, 1)))
	}
	shared := (&world{t: t, place: teststores.SQLite(t)}).connect()
	var group sync.WaitGroup
	turns := make(chan struct{}, 48) // The cases mostly wait.
	for name, c := range cases {
		sim := ipmitest.Start(t) // It outlasts its case, so that no two records get one port.
		turns <- struct{}{}
		group.Go(func() {
			defer func() { <-turns }()
			t.Run(name, func(t *testing.T) { newIPMIRun(t, shared, sim, strings.ToLower(name), c).live() })
		})
	}
	group.Wait()
}

// ipmiRun is one server's life on an IPMI BMC with the case's faults.
type ipmiRun struct {
	ipmiCase
	*testing.T
	name     string
	sim      *ipmitest.Server
	db       *store.DB
	fleet    *fleet.Fleet
	settings store.Settings
}

func newIPMIRun(t *testing.T, shared store.Store, sim *ipmitest.Server, name string, c ipmiCase) *ipmiRun {
	t.Logf("%+v", c)
	r := &ipmiRun{ipmiCase: c, T: t, name: name, sim: sim, db: store.NewDB(shared), settings: pxe(1, "1")}
	r.sim.SetFaults(c.faults)
	r.sim.With(func(s *ipmitest.State) {
		s.On, s.FRU, s.GUID = c.running, ipmitest.FRU(t, "Acme", "R100", "SN-"+name), [16]byte{}
	})
	dialer := drivers.NewDialer(time.Minute, 0)
	r.fleet = fleet.New(fleet.Options{
		OpenStore:   func() (store.Store, error) { return shared, nil },
		Dial:        func(target bmc.Target) fleet.BMC { return dialer.Open(target) },
		Timers:      timing.Default().ScaledTo(time.Minute),
		Credentials: map[string]bmc.Credentials{fleet.DefaultCredentials: {Username: ipmitest.Username, Password: ipmitest.Password}},
		Probe: func(context.Context, string, store.ReadyCheck) error {
			if !r.sim.On() {
				return errors.New("the machine is off")
			}
			return nil
		},
	})
	r.settings.ServerName, r.settings.IfRunning, r.settings.PowerTimeout = name, store.IfRunningPowerOff, time.Minute
	if c.mayFail() {
		r.settings.PowerTimeout = 3 * time.Second // It may be waited out.
	}
	if c.readyCheck {
		r.settings.ReadyCheck = &store.ReadyCheck{Port: 22, Timeout: time.Minute}
	}
	declared := store.Declared{Address: r.sim.Address(), Credentials: fleet.DefaultCredentials, Host: name + ".example.com", Options: c.options}
	if _, err := r.fleet.RegisterServer(t.Context(), name, declared); err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *ipmiRun) live() {
	status, err := r.fleet.CreateClaim(r.Context(), r.name, false, r.settings, &problem.Warnings{})
	if err != nil {
		text := err.Error()
		r.Log("failed: ", text)
		if !r.mayFail() {
			r.Error("it failed, though each of its faults has a remedy")
		}
		if !strings.Contains(text, r.name) || !strings.Contains(text, r.sim.Address()) || !nextStep.MatchString(text) {
			r.Error("the error lacks the server, the address or the next step")
		}
		if r.needsEmulation() && !r.faults.DropsFlags && !strings.Contains(text, "emulate_one_time_boot") {
			r.Error("the error does not name the option that would help")
		}
		r.checkHandedBack(false)
		return
	}
	if r.checkMachine(true, "pxe"); r.record().State != store.StateProvisioned {
		r.Errorf("claimed, in the state %s", r.record().State)
	}
	r.sim.With(func(s *ipmitest.State) { s.Faults = r.faults }) // The claim has used up the counted ones.
	if err := r.fleet.ReleaseClaim(r.Context(), status, &problem.Warnings{}); err != nil {
		r.Fatalf("the release failed: %v", err)
	}
	r.checkHandedBack(r.record().Quarantine != nil && r.sim.On(), "pxe")
}

func (r *ipmiRun) record() *store.Server {
	record, err := r.db.Servers.Get(r.Context(), r.name)
	if err != nil {
		r.Fatal(err)
	}
	return record
}

// checkMachine also requires that nothing is left armed.
func (r *ipmiRun) checkMachine(on bool, boots ...string) {
	r.Helper()
	r.sim.With(func(s *ipmitest.State) {
		if s.On != on || !slices.Equal(s.Boots, boots) || s.NextBoot() != "disk" {
			r.Errorf("on: %t after the boots %q, and the next is from %s; want %t after %q", s.On, s.Boots, s.NextBoot(), on, boots)
		}
	})
}

func (r *ipmiRun) checkHandedBack(on bool, boots ...string) {
	r.Helper()
	if record := r.record(); record.Binding != nil || record.Quarantine != nil && !r.mayFail() {
		r.Errorf("held by %+v, or quarantined: %+v", record.Binding, record.Quarantine)
	}
	r.checkMachine(on, boots...)
	r.sim.With(func(s *ipmitest.State) {
		if flags := s.Options[5]; r.hasStandingDisk() && !on && !slices.Equal(flags, r.faults.StandingFlags()) {
			r.Errorf("the standing override to disk has become % x", flags)
		}
	})
}
