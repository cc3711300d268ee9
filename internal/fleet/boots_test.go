package fleet_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/power"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

// singleServer applies configurations that the model's user cannot write, to a world of one server.
type singleServer struct {
	*world
	*node
	tf terraform
	// meddle is given to each apply's job.
	meddle func(step) mishap
}

func newSingleServer(t *testing.T) *singleServer {
	w := newWorld(t, teststores.SQLite(t), 1)
	return &singleServer{world: w, node: w.nodes[0], tf: terraform{password: bmcsim.DefaultPassword}}
}

func (w *singleServer) apply(config configuration) error {
	j := w.job("user")
	j.meddle = w.meddle
	p, err := w.tf.plan(j, config)
	if err == nil {
		err = w.tf.applyPool(j, p)
	}
	if err == nil {
		err = w.tf.applyPowerState(j, p)
	}
	return err
}

func (w *singleServer) wantInstalls(want int) {
	w.t.Helper()
	if got := slices.DeleteFunc(w.Boots(), func(boot bmcsim.Boot) bool { return boot.Device == bmcsim.Disk }); len(got) != want {
		w.t.Errorf("got the one-time boots %+v, want %d", got, want)
	}
}

func pxeBoot(revision string) *store.Boot { return pxe(1, revision).Boot }

// claimAlone is a claim that leaves the power as it is.
func claimAlone(boot *store.Boot) configuration {
	settings := pxe(1, "")
	settings.Power, settings.Boot = store.PowerIgnore, boot
	return configuration{pool: settings}
}

func claimAndPowerState(claimBoot, powerBoot *store.Boot) configuration {
	config := claimAlone(claimBoot)
	config.powerState = &power.Settings{Power: store.PowerOn, Boot: powerBoot, PowerWaits: config.pool.PowerWaits}
	return config
}

func TestBoot_AddedWithoutARevisionKeepsTheOtherResourcesRevision(t *testing.T) {
	t.Parallel()
	for name, configure := range map[string]func(added *store.Boot) configuration{
		"to the claim":       func(added *store.Boot) configuration { return claimAndPowerState(added, pxeBoot("A")) },
		"to the power state": func(added *store.Boot) configuration { return claimAndPowerState(pxeBoot("A"), added) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newSingleServer(t)
			for _, added := range []*store.Boot{nil, pxeBoot(""), pxeBoot("")} {
				w.must(w.apply(configure(added)))
			}
			w.wantInstalls(1)
		})
	}
}

func TestBoot_APowerStateDoesNotRepeatTheBootOfAClaimWithoutARevision(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		serverName string
		installs   int
	}{"chosen at apply": {"", 1}, "named in the plan": {"n1", 0}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, config := newSingleServer(t), claimAndPowerState(pxeBoot(""), pxeBoot("A"))
			config.pool.ServerName = c.serverName
			for range 2 {
				if err := w.apply(config); problem.Of(err) != problem.TwoBoots {
					t.Errorf("got %v", err)
				}
			}
			w.wantInstalls(c.installs)
		})
	}
}

func TestBoot_TheNextHolderDoesNotInheritOneThatIsArmed(t *testing.T) {
	t.Parallel()
	for _, boot := range []*store.Boot{pxeBoot("A"), {Device: hardware.BootCD, Revision: "A", Image: imageURL("A")}} {
		t.Run(string(boot.Device), func(t *testing.T) {
			t.Parallel()
			w := newSingleServer(t)
			w.must(w.apply(claimAlone(nil)))
			w.killWhenArmed(claimAlone(boot))

			j := w.job("user")
			p, err := w.tf.planDestroy(j)
			w.must(err)
			j.meddle = func(s step) mishap {
				if targetOf(s) == atBMC {
					return failure
				}
				return nothing
			}
			w.must(w.tf.destroy(j, p))
			w.must(w.tf.clearQuarantine(w.job("operator"), "n1"))
			if !w.Override().Armed() {
				t.Fatal("the release cleared the override")
			}

			w.must(w.apply(claimAlone(nil)))
			if image, inserted := w.Media(); inserted || w.Override().Armed() {
				t.Errorf("got the override %+v and the image %q", w.Override(), image)
			}
		})
	}
}

// killWhenArmed leaves the server off, with its override set.
func (w *singleServer) killWhenArmed(config configuration) {
	w.t.Helper()
	w.SetPower(bmcsim.Off)
	w.meddle = func(s step) mishap {
		if s.when == after && s.call == "SetBoot" {
			return kill
		}
		return nothing
	}
	if err := w.apply(config); err == nil || !w.Override().Armed() {
		w.t.Fatalf("got %v and the override %+v", err, w.Override())
	}
	w.meddle = nil
}

func TestBoot_AStartThatOnlyARefreshSawCountsForThatBootAlone(t *testing.T) {
	t.Parallel()
	for name, configure := range map[string]func(revision string) configuration{
		"claim":       func(revision string) configuration { return claimAlone(pxeBoot(revision)) },
		"power state": func(revision string) configuration { return claimAndPowerState(nil, pxeBoot(revision)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newSingleServer(t)
			w.must(w.apply(configure("A")))
			w.killWhenArmed(configure("B"))
			w.SetPower(bmcsim.On)
			j := w.job("user")
			refreshed, _, err := w.tf.refresh(j, w.tf.provider(j))
			w.must(err)
			w.tf.state = refreshed
			w.SetPower(bmcsim.Off)
			w.must(w.apply(configure("B")))
			w.must(w.apply(configure("B")))
			w.wantInstalls(2)

			w.must(w.apply(configure("A")))
			w.killWhenArmed(configure("B"))
			w.tf.state = refreshed
			w.must(w.apply(configure("B")))
			w.wantInstalls(4)
		})
	}
}

func TestBoot_TheImageStaysInWhenTwoServersShareAReadyCheck(t *testing.T) {
	t.Parallel()
	for name, ports := range map[string][]int{"one port": {22, 22}, "a port each": {22, 23}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, teststores.SQLite(t), 2)
			// Nothing answers until both have been started.
			tf := terraform{password: bmcsim.DefaultPassword, probe: func(*job, string) error {
				for _, n := range w.nodes {
					if n.Power() != bmcsim.On {
						return fmt.Errorf("%s is off", n.Name())
					}
				}
				return nil
			}}
			j, warnings := w.job("user"), &problem.Warnings{}
			f := tf.provider(j)
			var claims []func() error
			for i, n := range w.nodes {
				shared := n.declared(0)
				shared.Host = "shared.example.com"
				w.must(errorOf(f.UpdateServer(j.ctx, n.ref, n.declared(0), shared, false, warnings)))
				settings := pxe(1, "A")
				settings.ServerName, settings.Boot.Device, settings.Boot.Image = n.Name(), hardware.BootCD, imageURL("A")
				settings.ReadyCheck = &store.ReadyCheck{Scheme: "tcp", Port: ports[i], Timeout: time.Minute}
				claims = append(claims, inBackground(func() error { return errorOf(f.CreateClaim(j.ctx, n.Name(), false, settings, warnings)) }))
			}
			for i, n := range w.nodes {
				w.must(claims[i]())
				_, inserted := n.Media()
				if want := ports[0] == ports[1]; inserted != want || mentions(warnings.List(), "ready check of server "+n.Name()) != want {
					t.Errorf("%s has its image: %t, with the warnings %v", n.Name(), inserted, warnings.List())
				}
			}
		})
	}
}

func mentions(warnings []problem.Warning, text string) bool {
	return slices.ContainsFunc(warnings, func(w problem.Warning) bool { return strings.Contains(w.Summary+": "+w.Detail, text) })
}
