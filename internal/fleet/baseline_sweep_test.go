package fleet_test

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/drivers"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/timing"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

var baselineStride = flag.Int("baseline.stride", 23, "kill a change of firmware and settings at every nth write; 1 tries them all")

// scene is what the server is, and what else happens to it, when its baseline changes.
type scene string

const (
	newServer    scene = "new"
	restarted    scene = "running"
	powerIgnored scene = "ignored"
	reinstalled  scene = "reinstalled"
)

// killRig is a pool on one server, whose applies can be killed at any write to the store or the BMC.
// A kill at a read leaves the same behind as one at the next write.
type killRig struct {
	*poolRig
	sim   *bmcsim.BMC
	scene scene
	// installs means that the configuration asks for a boot of the installer.
	installs bool
	// maxRounds is how many boots may apply changes.
	maxRounds int

	lock sync.Mutex
	// writes counts those of the present apply. The one numbered killAt is not made, and neither is any after it.
	writes, killAt int
	cancel         context.CancelFunc
	// Firmware stays at its work until an apply has polled it for a while, so that one which does not wait cuts its power.
	holds     map[bmcsim.HoldPoint]*bmcsim.Hold
	polls     int
	firstPoll time.Time
}

func newKillRig(t *testing.T, scene scene, faults bmcsim.SettingsFaults) *killRig {
	r := &killRig{poolRig: newPoolRig(t, 1, 0, bmcsim.Machine{SettingsFaults: faults, Drives: []bmcsim.Drive{}, MACs: []string{}, Sockets: 1}).withHooks()}
	r.sim, r.maxRounds, r.holds = r.sims[0], 1, map[bmcsim.HoldPoint]*bmcsim.Hold{}
	if r.settings.PrepareTimeout, r.settings.PowerTimeout = 4*time.Second, 4*time.Second; scene != newServer {
		r.settings.Replicas = 1
	}
	if r.scene, r.installs = scene, scene == newServer || scene == reinstalled; scene == powerIgnored {
		r.settings.Power = store.PowerIgnore
	}
	r.must(r.apply())
	r.begin()
	r.keepsRecords, r.settings.Replicas = true, 1

	for _, point := range []bmcsim.HoldPoint{bmcsim.WhileFlashing, bmcsim.WhileApplying} {
		r.holds[point] = r.sim.Hold(point)
	}
	shared, err := r.options.OpenStore()
	r.must(err)
	r.options.OpenStore = func() (store.Store, error) { return mortalStore{shared, r}, nil }
	r.options.Dial = r.dial
	r.options.Timers = timing.Default().ScaledTo(shortLease)
	r.options.Timers.TaskPollInterval = time.Millisecond
	return r
}

func (r *killRig) write() error {
	r.lock.Lock()
	defer r.lock.Unlock()
	if r.writes++; r.killAt == 0 || r.writes < r.killAt {
		return nil
	}
	r.cancel()
	return errKilled
}

// applyKilledAt saves no state, and reports how many writes were tried. Zero kills nothing.
func (r *killRig) applyKilledAt(write int) int {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	status, timers := r.status, r.options.Timers
	// Heartbeats and progress would make the count depend on the time.
	r.options.Timers.HeartbeatInterval, r.options.Timers.LeaseDuration, r.options.Timers.ProgressDelay = noHeartbeat, 5*noHeartbeat, noHeartbeat
	r.writes, r.killAt, r.cancel = 0, write, cancel
	if err := r.applyUntil(ctx); ctx.Err() == nil {
		r.must(err)
	} else {
		r.status = status
	}
	r.lock.Lock()
	defer r.lock.Unlock()
	r.killAt, r.polls, r.options.Timers = 0, 0, timers
	return r.writes
}

type mortalStore struct {
	store.Store
	rig *killRig
}

func (s mortalStore) Update(ctx context.Context, record store.Record) (string, error) {
	if err := s.rig.write(); err != nil {
		return "", err
	}
	return s.Store.Update(ctx, record)
}

type watchedBMC struct {
	fleet.BMC
	rig *killRig
}

func (r *killRig) dial(target bmc.Target) fleet.BMC {
	guard := target.BeforeWrite
	target.BeforeWrite = func(ctx context.Context) error {
		if err := guard(ctx); err != nil {
			return err
		}
		return r.write()
	}
	return watchedBMC{drivers.NewDialer(time.Minute, 0).Open(target), r}
}

func (b watchedBMC) Status(ctx context.Context) (bmc.Status, error) {
	b.rig.letFirmwareGoOn()
	return b.BMC.Status(ctx)
}

func (r *killRig) letFirmwareGoOn() {
	r.lock.Lock()
	defer r.lock.Unlock()
	for point, hold := range r.holds {
		select {
		case <-hold.Reached():
		default:
			continue
		}
		if r.polls++; r.polls == 1 {
			r.firstPoll = time.Now()
		}
		if r.killAt > 0 && r.polls > 1 || r.polls > 7 || time.Since(r.firstPoll) > r.settings.PrepareTimeout/8 {
			r.holds[point], r.polls = r.sim.Hold(point), 0
			hold.Release()
		}
	}
}

func (r *killRig) change() {
	r.setBIOS("LogicalProc", "Disabled")
	r.settings.SecureBoot = new(true)
	r.addUpdate("bios", "2.12.0")
	r.addUpdate("bmc", "7.1.0")
	if r.scene == reinstalled {
		r.revise("2")
	}
}

// unsent reports whether the kill came between the record of an image and its upload.
func (r *killRig) unsent() bool { return len(r.record("n0").Flashes) > len(r.sim.Flashes()) }

// mayYetStart reports whether it came between the record of a power-on and its request. A release then ends in a quarantine.
func (r *killRig) mayYetStart() bool {
	return lifecycle.PowerOnSent(r.record("n0")) && r.sim.Power() == bmcsim.Off
}

func (r *killRig) clearQuarantine() {
	r.must(errorOf(r.db.Servers.Change(r.Context(), "n0", func(s *store.Server) error { return lifecycle.ClearQuarantine(s, lifecycle.Actor{}, "") })))
}

func (r *killRig) applyAgain() {
	if r.unsent() {
		err := r.apply()
		r.fails(err, "may not have received the image", "not flashed twice", "`revision`")
		if r.scene != newServer && r.sim.Power() == bmcsim.Off {
			r.fails(err, "It stays off")
		}
		r.must(errorOf(r.db.Servers.Change(r.Context(), "n0", func(s *store.Server) error { lifecycle.ForgetEndedFlashes(s); return nil })))
		r.maxRounds++
	}
	r.must(r.apply())
	r.wantServing()
	boots := r.sim.Boots()
	last := boots[len(boots)-1]
	if got := fmt.Sprintf("%v %t %s %s", last.BIOS["LogicalProc"], last.SecureBoot, r.sim.FirmwareVersion("bios"), r.sim.FirmwareVersion("bmc")); got != "Disabled true 2.12.0 7.1.0" {
		r.Errorf("it runs with %s", got)
	}
	if r.installs && len(boots) < 2 {
		r.Errorf("its installer's boot was the one to apply the settings")
	}
}

func (r *killRig) revert() {
	applied, installed := len(r.sim.Boots()) > 0, slices.Contains(simtest.Boots(r.sim), "Pxe")
	r.settings.BIOS, r.settings.SecureBoot, r.settings.Firmware = nil, nil, nil
	if r.revise("1"); r.scene == reinstalled {
		r.installs, r.maxRounds = false, r.maxRounds+1
	}
	if r.scene == newServer && r.mayYetStart() {
		r.fails(r.apply(), "1 is quarantined")
		r.clearQuarantine()
	}
	r.must(r.apply())
	if installed {
		// A new server is handed back and taken afresh, and a member gets its old revision again.
		r.wantBoots(r.sim, "BiosSetup Pxe Pxe")
		r.wantSettled()
		return
	}
	r.wantServing()
	for _, boot := range r.sim.Boots() {
		if !applied && (boot.SecureBoot || boot.BIOS["LogicalProc"] != "Enabled") {
			r.Errorf("settings that were reverted were applied: secure boot %t, LogicalProc %v", boot.SecureBoot, boot.BIOS["LogicalProc"])
		}
	}
}

// destroyAndClaim gives the server to a holder that asks for no baseline.
func (r *killRig) destroyAndClaim() {
	mayYetStart := r.mayYetStart()
	r.must(r.destroy())
	r.wantOn("")
	r.wantNothingPending(r.sim)
	if mayYetStart {
		r.clearQuarantine()
	}
	r.wantQuarantined("")
	earlier := len(r.sim.Boots())
	r.status.Ref.ID, r.settings.BIOS, r.settings.SecureBoot, r.settings.Firmware = "", nil, nil, nil
	r.must(r.apply())
	if got := strings.Join(simtest.Boots(r.sim)[earlier:], " "); got != "Pxe" && got != "BiosSetup Pxe" {
		r.Errorf("the next holder booted %q", got)
	}
	r.wantSettled()
}

func (r *killRig) wantServing() {
	r.Helper()
	boots := simtest.Boots(r.sim)
	others := slices.DeleteFunc(slices.Clone(boots), func(device string) bool { return device == bmcsim.Setup })
	if !r.installs && (len(boots) > r.maxRounds || slices.Contains(boots, "Pxe")) || r.installs && (len(boots) > r.maxRounds+1 || !slices.Equal(others, []string{"Pxe"})) {
		r.Errorf("it booted %q", boots)
	}
	r.wantOn("n0")
	if len(r.drained) > 0 || r.record("n0").State != store.StateProvisioned {
		r.Errorf("it is %s, and these are drained: %v", r.record("n0").State, r.drained)
	}
	r.wantSettled()
}

func TestBaseline_SurvivesAKillAtEveryWrite(t *testing.T) {
	t.Parallel()
	sequels := []struct {
		name string
		play func(*killRig)
	}{{"again", (*killRig).applyAgain}, {"revert", (*killRig).revert}, {"destroy", (*killRig).destroyAndClaim}}
	for kind, faults := range []bmcsim.SettingsFaults{{}, {DellJobs: true}} {
		for place, scene := range []scene{newServer, restarted, powerIgnored, reinstalled} {
			t.Run(fmt.Sprintf("%s,jobs=%t", scene, faults.DellJobs), func(t *testing.T) {
				whole := newKillRig(t, scene, faults)
				whole.change()
				writes := whole.applyKilledAt(0)
				for i, sequel := range sequels {
					// Each series starts elsewhere, so that together they cover more of the writes.
					for write := 1 + (8*i+4*kind+place)%*baselineStride; write <= writes; write += *baselineStride {
						t.Run(fmt.Sprint(sequel.name, "@", write), func(t *testing.T) {
							r := newKillRig(t, scene, faults)
							r.change()
							r.applyKilledAt(write)
							killed := simtest.Writes(r.sim)
							defer func() {
								if t.Failed() {
									t.Logf("before the kill: %q\nafter it: %q", killed, simtest.Writes(r.sim)[len(killed):])
								}
							}()
							sequel.play(r)
							r.wantFlashes(r.sim, len(r.sim.Flashes()))
							r.wantNothingPending(r.sim)
						})
					}
				}
			})
		}
	}
}
