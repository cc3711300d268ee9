//go:debug x509negativeserial=1

package fleet_test

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/drivers"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/timing"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

// quirkRun is one server's life on a BMC with the case's faults.
type quirkRun struct {
	quirkCase
	*testing.T
	name  string
	sim   *bmcsim.BMC
	db    *store.DB
	fleet *fleet.Fleet
}

func runQuirkCases(t *testing.T, cases map[string]quirkCase) {
	w := &world{t: t, place: teststores.SQLite(t)}
	shared, sims := w.connect(), simtest.Start(t, bmcsim.Options{})
	var group sync.WaitGroup
	turns := make(chan struct{}, 48) // The cases mostly wait, so many more run at once than -parallel allows.
	for name, c := range cases {
		turns <- struct{}{}
		group.Go(func() {
			defer func() { <-turns }()
			t.Run(name, func(t *testing.T) {
				t.Logf("%+v", c)
				dialer := drivers.NewDialer(c.requestTimeout(), 0)
				sim := simtest.Add(t, sims, bmcsim.Machine{Power: c.power, Faults: c.switches(c.brokenFromTheStart)})
				run := quirkRun{
					quirkCase: c, T: t, name: name, db: store.NewDB(shared),
					sim: sim,
					fleet: fleet.New(fleet.Options{
						OpenStore: func() (store.Store, error) { return shared, nil },
						Dial:      func(target bmc.Target) fleet.BMC { return dialer.Open(target) },
						Probe: func(context.Context, string, store.ReadyCheck) error {
							if sim.Power() != bmcsim.On {
								return errors.New("no answer")
							}
							return nil
						},
						Timers: timing.Default().ScaledTo(time.Minute),
						Credentials: map[string]bmc.Credentials{
							fleet.DefaultCredentials: {Username: sims.Username(), Password: sims.Password(), InsecureSkipVerify: true, LegacyTLS: true},
						},
					}),
				}
				run.live()
				if run.sim.OpenSessions() > 0 || run.sim.VisitsElsewhere() > 0 || run.sim.FailedLogins() > 0 {
					t.Errorf("%d open sessions, %d visits elsewhere, %d failed logins", run.sim.OpenSessions(), run.sim.VisitsElsewhere(), run.sim.FailedLogins())
				}
				if t.Failed() {
					t.Logf("writes: %q", simtest.Writes(run.sim))
				}
			})
		})
	}
	group.Wait()
}

func (r quirkRun) live() {
	ctx := r.Context()
	if r.standing {
		r.sim.SetOverride(bmcsim.Override{Enabled: "Continuous", Target: "Hdd"})
	}
	declared := store.Declared{Address: r.sim.Address(), Credentials: fleet.DefaultCredentials, Host: r.sim.Host()}
	declared.Options.EmulateOneTimeBoot = r.has("always-continuous") && !r.lacksOption
	if _, err := r.fleet.RegisterServer(ctx, r.name, declared); err != nil {
		r.checkFailure(err)
		if _, err := r.db.Servers.Get(ctx, r.name); !errors.Is(err, store.ErrNotFound) || len(r.sim.Writes()) > 0 {
			r.Errorf("a failed registration left a record (%v) or wrote to the BMC", err)
		}
		return
	}
	r.sim.SetFaults(r.switches(true)) // Registering has used up the counted ones.
	r.sim.SetTransition(r.transition)
	settings := r.settings(r.name)
	status, err := r.fleet.CreateClaim(ctx, r.name, false, settings, &problem.Warnings{})
	if err != nil {
		r.checkFailure(err)
		// A rollback powers off only what the claim powered on, so one that was found running may run on.
		stopped := slices.ContainsFunc(r.sim.PowerHistory(), func(change bmcsim.PowerChange) bool { return change.To == bmcsim.Off })
		r.checkHandedBack(r.power == bmcsim.On && !stopped)
		return
	}
	if record := r.record(); len(r.sim.Boots()) != 1 || r.sim.Power() != bmcsim.On || r.armed() || record.Binding == nil || record.State != store.StateProvisioned {
		r.Errorf("claimed, with boots %v, power %s, override %v and record %+v", r.sim.Boots(), r.sim.Power(), r.sim.Override(), record)
	}
	if r.has("halted", "sleeping") || r.standing && !r.mayFail() && !r.sim.Override().Armed() {
		r.Errorf("claimed, though it is not running, or has lost its standing override: %v", r.sim.Override())
	}
	again := r.switches(true)
	again.SlowMedia = 0 // The image has been mounted by now.
	r.sim.SetFaults(again)
	if err := r.fleet.ReleaseClaim(ctx, status, &problem.Warnings{}); err != nil {
		r.Fatalf("the release failed: %v", err)
	}
	r.checkHandedBack(false)
}

// armed reports an override that leads anywhere but to the disk.
func (r quirkRun) armed() bool { return r.sim.Override().Armed() && r.sim.Override().Target != "Hdd" }

func (r quirkRun) record() *store.Server {
	record, err := r.db.Servers.Get(r.Context(), r.name)
	if err != nil {
		r.Fatal(err)
	}
	return record
}

var nextStep = regexp.MustCompile(`(?m)(^|[.:] )(Change|Check|Restart|Look|Use|Set|Choose|Update|Give|Close|Try|Free|Find|check|try) `)

func (r quirkRun) checkFailure(err error) {
	text := err.Error()
	r.Log("failed: ", text)
	if !r.mayFail() {
		r.Error("it failed, though each of its faults has a remedy")
	}
	// A server that cannot boot that way is turned down by its record, with no word to its BMC.
	contacted := problem.Of(err) != problem.NoCapacity || strings.Contains(text, "could not")
	if !strings.Contains(text, r.name) || contacted && !strings.Contains(text, r.sim.Address()) || !nextStep.MatchString(text) {
		r.Error("the error lacks the server, the address or the next step")
	}
	if strings.Contains(text, bmcsim.DefaultPassword) || strings.ContainsFunc(text, func(c rune) bool { return c != '\n' && !unicode.IsPrint(c) }) {
		r.Error("the error holds the password or a control character")
	}
}

func (r quirkRun) checkHandedBack(neverStopped bool) {
	record := r.record()
	if _, err := r.db.Claims.Get(r.Context(), r.name); !errors.Is(err, store.ErrNotFound) || record.Binding != nil {
		r.Errorf("still held by %+v (the claim: %v)", record.Binding, err)
	}
	boots := r.sim.Boots()
	for i, boot := range boots {
		if i > 0 || !slices.Contains(quirkTargets[r.device], boot.Device) || boot.Image != r.image(r.name) || boot.Mode != "UEFI" {
			r.Errorf("boot %d was %+v", i+1, boot)
		}
	}
	if record.Quarantine != nil {
		if !r.mayFail() {
			r.Errorf("quarantined: %s", record.Quarantine.Reason)
		}
		return
	}
	if _, inserted := r.sim.Media(); inserted || r.armed() || r.sim.Power() != bmcsim.Off && !neverStopped {
		r.Errorf("free, with power %s, override %v and media inserted: %t", r.sim.Power(), r.sim.Override(), inserted)
	}
}
