package fleet_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/drivers"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/timing"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

const endless = 1 << 20

// outageRig is one server, whose BMC can fail for longer than its driver's own retries last.
type outageRig struct {
	*testing.T
	name  string
	sim   *bmcsim.BMC
	db    *store.DB
	fleet *fleet.Fleet
	// onRetry runs when the fleet decides to try a call again, and onPowerOn just before it sends one.
	onRetry, onPowerOn func()
	restartProvider    func()
}

// runOutageCases runs them all at once, since they mostly wait.
func runOutageCases(t *testing.T, cases map[string]func(*outageRig)) {
	shared, sims := (&world{t: t, place: teststores.SQLite(t)}).connect(), simtest.Start(t, bmcsim.Options{})
	var group sync.WaitGroup
	for name, run := range cases {
		group.Go(func() {
			t.Run(name, func(t *testing.T) {
				r := &outageRig{T: t, name: name, sim: simtest.Add(t, sims, bmcsim.Machine{}), db: store.NewDB(shared), onRetry: func() {}, onPowerOn: func() {}}
				r.restartProvider = func() {
					dialer := drivers.NewDialer(time.Minute, 0)
					r.fleet = fleet.New(fleet.Options{
						OpenStore: func() (store.Store, error) { return shared, nil },
						Dial:      func(target bmc.Target) fleet.BMC { return dialer.Open(target) },
						Timers:    timing.Default().ScaledTo(time.Minute),
						Log: func(_ context.Context, message string) {
							if strings.Contains(message, "trying again") {
								r.onRetry()
							} else if strings.HasSuffix(message, "sending power "+string(bmc.TurnOn)) {
								r.onPowerOn()
							}
						},
						Credentials: map[string]bmc.Credentials{fleet.DefaultCredentials: {Username: sims.Username(), Password: sims.Password(), InsecureSkipVerify: true}},
					})
				}
				r.restartProvider()
				r.must(errorOf(r.fleet.RegisterServer(t.Context(), name, store.Declared{Address: r.sim.Address(), Credentials: fleet.DefaultCredentials})))
				run(r)
			})
		})
	}
	group.Wait()
}

func (r *outageRig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatalf("%v\nwrites: %q", err, simtest.Writes(r.sim))
	}
}

func (r *outageRig) settings(revision string, powerTimeout time.Duration) store.Settings {
	settings := pxe(1, revision)
	settings.ServerName, settings.Boot.Device, settings.Boot.Image = r.name, hardware.BootCD, imageURL(revision)
	settings.PowerWaits = store.PowerWaits{PowerTimeout: powerTimeout, GracefulShutdownTimeout: powerTimeout}
	return settings
}

func (r *outageRig) create(powerTimeout time.Duration) plan.ClaimStatus {
	status, err := r.fleet.CreateClaim(r.Context(), r.name, false, r.settings("A", powerTimeout), &problem.Warnings{})
	r.must(err)
	return status
}

// restartBMC loses the override and the image.
func (r *outageRig) restartBMC() { (&trackedServer{node: &node{BMC: r.sim}}).disarm() }

func (r *outageRig) record() *store.Server {
	record, err := r.db.Servers.Get(r.Context(), r.name)
	r.must(err)
	return record
}

func (r *outageRig) wantBoots(revisions ...string) {
	r.Helper()
	var got []string
	for _, boot := range r.sim.Boots() {
		got = append(got, strings.Replace(imageRevision(boot.Image), ".", "disk", 1))
	}
	if !slices.Equal(got, revisions) {
		r.Errorf("booted %q, want %q, after the writes %q", got, revisions, simtest.Writes(r.sim))
	}
}

func (r *outageRig) wantNothingArmed() {
	r.Helper()
	if image, inserted := r.sim.Media(); inserted || r.sim.Override().Armed() {
		r.Errorf("left with the override %v and the image %q", r.sim.Override(), image)
	}
}

func TestOutage_ThatPassesAfterAnyWriteFailsNothing(t *testing.T) {
	t.Parallel()
	// A create, a reinstall and a release take this many writes.
	const writes = 10
	cases := map[string]func(*outageRig){}
	for name, faults := range map[string]bmcsim.Faults{
		"restart": {Dead: true}, "busy": {Busy: endless, RetryAfter: 3600}, "web-page": {HTMLLoginPage: true},
		"conflict": {ResetConflicts: endless}, "busy-writes": {BusyWrites: endless, RetryAfter: 3600}, "post": {ResetsNotReady: endless},
	} {
		for after := int32(1); after < writes; after++ {
			cases[fmt.Sprint(name, "-", after)] = func(r *outageRig) {
				var seen atomic.Int32
				r.sim.AfterWrite(func(bmcsim.Write) {
					if seen.Add(1) == after {
						r.sim.SetFaults(faults)
					}
				})
				retried := false
				r.onRetry = func() {
					if retried = true; faults.Dead {
						r.restartBMC()
					}
					r.sim.SetFaults(bmcsim.Faults{})
				}
				status, err := r.fleet.UpdateClaim(r.Context(), r.create(time.Minute), r.settings("B", time.Minute), &problem.Warnings{})
				r.must(err)
				r.must(r.fleet.ReleaseClaim(r.Context(), status, &problem.Warnings{}))

				r.wantBoots("A", "B")
				r.wantNothingArmed()
				if state := r.record().State; state != store.StateAvailable || r.sim.Power() != bmcsim.Off {
					r.Errorf("it is %s and %s", state, r.sim.Power())
				}
				if got := simtest.Writes(r.sim); slices.Contains(got, "reset ForceOff") || !retried && after < writes-1 {
					r.Errorf("the power was cut, or the fault was never met: %q", got)
				}
			}
		}
	}
	runOutageCases(t, cases)
}

func TestOutage_ThatTakesThePowerOnAndTheOverrideWithItIsNoBoot(t *testing.T) {
	t.Parallel()
	crashesAtPowerOn := func(r *outageRig, times int32) {
		var seen atomic.Int32
		r.sim.AfterWrite(func(write bmcsim.Write) {
			if write.Kind == bmcsim.OverrideSet && seen.Add(1) <= times {
				r.sim.SetFaults(bmcsim.Faults{LoseResets: 1})
			}
		})
		r.onPowerOn = func() {
			if r.sim.Faults().LoseResets > 0 {
				r.restartBMC()
			}
		}
	}
	reinstall := func(r *outageRig, status plan.ClaimStatus) (plan.ClaimStatus, error) {
		return r.fleet.UpdateClaim(r.Context(), status, r.settings("B", time.Second), &problem.Warnings{})
	}
	runOutageCases(t, map[string]func(*outageRig){
		"once": func(r *outageRig) {
			status := r.create(time.Minute)
			crashesAtPowerOn(r, 1)
			r.must(errorOf(reinstall(r, status)))
			r.wantBoots("A", "B")
		},
		"twice": func(r *outageRig) {
			status := r.create(time.Minute)
			crashesAtPowerOn(r, 2)
			status, err := reinstall(r, status)
			if problem.Of(err) != problem.PowerTimedOut {
				r.Errorf("got %v", err)
			}
			r.wantNothingArmed()
			r.must(errorOf(reinstall(r, status)))
			r.wantBoots("A", "B")
		},
	})
}

func TestOutage_ThatLastsEndsSafely(t *testing.T) {
	t.Parallel()
	const short = 200 * time.Millisecond
	cases := map[string]func(*outageRig){
		"destroy-with-a-time-limit": func(r *outageRig) {
			status := r.create(time.Hour)
			r.sim.SetFaults(bmcsim.Faults{Dead: true})
			ctx, cancel := context.WithTimeout(r.Context(), 20*time.Second)
			defer cancel()
			r.must(r.fleet.ReleaseClaim(ctx, status, &problem.Warnings{}))
			if r.record().Quarantine == nil {
				r.Error("it is not quarantined")
			}
		},
		"interrupted-while-waiting": func(r *outageRig) {
			status := r.create(time.Minute)
			r.sim.AfterWrite(func(write bmcsim.Write) {
				if write.Kind == bmcsim.OverrideSet {
					r.sim.SetFaults(bmcsim.Faults{ResetConflicts: endless})
				}
			})
			ctx, cancel := context.WithCancel(r.Context())
			r.onRetry = cancel
			defer cancel()
			status, _ = r.fleet.UpdateClaim(ctx, status, r.settings("B", time.Minute), &problem.Warnings{})
			r.sim.AfterWrite(func(bmcsim.Write) {})
			r.sim.SetFaults(bmcsim.Faults{})
			r.restartBMC()
			r.must(errorOf(r.fleet.UpdateClaim(r.Context(), status, r.settings("B", time.Minute), &problem.Warnings{})))
			r.wantBoots("A", "B")
		},
		"old-power-on": func(r *outageRig) {
			status := r.create(short)
			r.must(errorOf(r.db.Servers.Change(r.Context(), r.name, func(s *store.Server) error {
				s.Step = &store.Step{Name: "power_on", Since: time.Now().AddDate(0, 0, -1)}
				return nil
			})))
			r.sim.SetPower(bmcsim.Off)
			r.must(r.fleet.ReleaseClaim(r.Context(), status, &problem.Warnings{}))
			if quarantine := r.record().Quarantine; quarantine != nil {
				r.Errorf("quarantined: %s", quarantine.Reason)
			}
		},
	}
	// The fault starts once the new image is in. Someone then starts the server by hand, and the change is reverted.
	for name, faults := range map[string]bmcsim.Faults{
		"conflict": {ResetConflicts: endless}, "ignored": {IgnoresResets: true}, "busy": {BusyWrites: endless, RetryAfter: 3600}, "failing": {FailsWrites: true},
	} {
		cases["failed-reinstall-"+name] = func(r *outageRig) {
			status := r.create(short)
			r.sim.AfterWrite(func(write bmcsim.Write) {
				if write.Kind == bmcsim.MediaInserted {
					r.sim.SetFaults(faults)
				}
			})
			status, err := r.fleet.UpdateClaim(r.Context(), status, r.settings("B", short), &problem.Warnings{})
			if err == nil || r.sim.Override().Armed() {
				r.Fatalf("it ended with the error %v and the override %v", err, r.sim.Override())
			}
			r.sim.AfterWrite(func(bmcsim.Write) {})
			r.sim.SetFaults(bmcsim.Faults{})
			r.sim.SetPower(bmcsim.On)
			status, err = r.fleet.ObserveClaim(r.Context(), status, 0, &problem.Warnings{})
			r.must(err)
			r.must(errorOf(r.fleet.UpdateClaim(r.Context(), status, r.settings("A", short), &problem.Warnings{})))
			r.wantBoots("A", "disk")
			r.wantNothingArmed()
		}
	}
	runOutageCases(t, cases)
}

func TestOutage_RefusalOfAnApplysFirstLoginFailsNothing(t *testing.T) {
	t.Parallel()
	cases := map[string]func(*outageRig){}
	for _, login := range []string{"basic", "session"} {
		// Every tenth login is refused, so one of these counts of refreshes makes it the apply's first.
		for refreshes := range 10 {
			cases[fmt.Sprint(login, "-", refreshes)] = func(r *outageRig) {
				r.sim.SetFaults(bmcsim.Faults{RefusesBasicAuth: login == "session"})
				r.must(errorOf(r.db.Servers.Change(r.Context(), r.name, func(s *store.Server) error { s.Facts.Profile.Login = login; return nil })))
				r.restartProvider()
				status := r.create(time.Minute)
				r.sim.SetFaults(bmcsim.Faults{RefusesBasicAuth: login == "session", Occasional401: true})
				for range refreshes {
					r.restartProvider()
					r.must(errorOf(r.fleet.ObserveClaim(r.Context(), status, 0, &problem.Warnings{})))
				}
				r.restartProvider()
				r.must(r.fleet.ReleaseClaim(r.Context(), status, &problem.Warnings{}))
			}
		}
	}
	runOutageCases(t, cases)
}
