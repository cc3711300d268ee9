package store_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/drivers"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/ipmi/ipmitest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/inventory"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store/sqlstore"
)

// A fixture stands for the stores that users have, so one that exists is never written again.
var update = flag.Bool("update", false, "write the fixtures of the present store.Format, if they are missing")

func fixturePath(format int, extension string) string {
	return filepath.Join("testdata", fmt.Sprintf("format-%d.%s", format, extension))
}

func missing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

func writeMissingFixtures(t *testing.T) {
	database, export := fixturePath(store.Format, "db"), fixturePath(store.Format, "json")
	if missing(database) {
		made := filepath.Join(t.TempDir(), "fleet.db")
		runFixtureFleet(t, made)
		copyFile(t, made, database)
	}
	if missing(export) {
		must(t, os.WriteFile(export, []byte(exportFile(t, openFixture(t, store.Format))), 0o644))
	}
}

func copyFile(t *testing.T, from, to string) {
	t.Helper()
	data, err := os.ReadFile(from)
	must(t, err)
	must(t, os.WriteFile(to, data, 0o644))
}

// fixtureWorkspaces registers simulated BMCs behind made-up addresses, and returns a way to open the store as a workspace.
func fixtureWorkspaces(t *testing.T, path string) func(workspace string) *fleet.Fleet {
	sims, legacy, dialer := simtest.Start(t, bmcsim.Options{}), ipmitest.Start(t), drivers.NewDialer(time.Minute, 8)
	legacy.With(func(s *ipmitest.State) { s.Options[5] = []byte{0xc0, 2 << 2, 0, 0, 0} })
	simulated := map[string]string{fixtureLegacy.Address: legacy.Address()}
	declared := map[string]store.Declared{"legacy": fixtureLegacy}
	for i, name := range fixtureRedfishNames {
		want := fixtureFacts(i)
		declared[name] = fixtureDeclared(name)
		simulated[declared[name].Address] = simtest.Add(t, sims, bmcsim.Machine{
			SerialNumber: want.Identity.Serial, UUID: want.Identity.UUID, MACs: want.Hardware.MACs, MemoryGiB: 256,
			Drives: []bmcsim.Drive{{SizeGiB: 960}}, GPUs: []bmcsim.GPU{{MemoryGiB: 80}}, Faults: bmcsim.Faults{Redirects: true},
		}).Address()
	}
	cut := new(error)
	open := func(workspace string) *fleet.Fleet {
		options := fleet.Options{
			OpenStore: func() (store.Store, error) { return sqlstore.NewSQLite(path) },
			Dial: func(target bmc.Target) fleet.BMC {
				target.Address, _ = bmc.ParseAddress(simulated[target.Address.String()])
				if target.Address.String() == simulated[fixtureDeclared("stuck").Address] {
					return cutOff{dialer.Open(target), target.BeforeWrite, cut}
				}
				return dialer.Open(target)
			},
			Probe: func(_ context.Context, _ string, check store.ReadyCheck) error {
				if check.Port == deadPort {
					return errors.New("connection refused")
				}
				return nil
			},
			Workspace: workspace,
		}
		if workspace != withoutLogins {
			options.Credentials = map[string]bmc.Credentials{
				"default": {Username: sims.Username(), Password: sims.Password(), TrustOnFirstUse: true},
				"lab":     {Username: ipmitest.Username, Password: ipmitest.Password},
			}
		}
		return fleet.New(options)
	}
	f := open("acme/prod")
	_, err := f.ApplySet(t.Context(), inventory.Set{}, fixtureSet, map[string]store.Declared{fixtureSetServer: declared[fixtureSetServer]}, new(problem.Warnings))
	must(t, err)
	delete(declared, fixtureSetServer)
	for name, server := range declared {
		_, err := f.RegisterServer(t.Context(), name, server)
		must(t, err)
	}
	must(t, f.Close())
	return open
}

// cutOff fails from its first power change on, in a way that is no fault of the machine's.
type cutOff struct {
	fleet.BMC
	beforeWrite func(context.Context) error
	err         *error
}

func (c cutOff) SetPower(ctx context.Context, _ bmc.PowerAction) error {
	*c.err = errors.Join(c.beforeWrite(ctx), errors.New("cut off"))
	return *c.err
}

func (c cutOff) Status(ctx context.Context) (bmc.Status, error) {
	status, err := c.BMC.Status(ctx)
	return status, errors.Join(err, *c.err)
}

const (
	deadPort      = 9
	withoutLogins = "acme/audit"
	// Since format 2, one server belongs to a set.
	fixtureSet, fixtureSetServer = "site", "pooled"
)

// runFixtureFleet has the real rules write a store.
func runFixtureFleet(t *testing.T, path string) {
	ctx, open, warnings := t.Context(), fixtureWorkspaces(t, path), new(problem.Warnings)
	staging, f, audit := open("acme/staging"), open("acme/prod"), open(withoutLogins)

	// An import takes a claim from another workspace.
	db := fixtureSettings("held", store.ReleasePowerOff)
	_, err := staging.CreateClaim(ctx, "db", false, db, warnings)
	must(t, err)
	found, err := f.FindClaim(ctx, "db", false)
	must(t, err)
	status, err := f.ObserveClaim(ctx, plan.ClaimStatus{Ref: found.Ref}, 0, warnings)
	must(t, err)
	_, err = f.UpdateClaim(ctx, status, db, warnings)
	must(t, err)

	suspect := fixtureSettings("quarantined", store.ReleaseQuarantine)
	status, err = f.CreateClaim(ctx, "old", false, suspect, warnings)
	must(t, err)
	must(t, f.ReleaseClaim(ctx, status, warnings))

	// A power-on is in doubt, and so is its undoing.
	_, err = f.CreateClaim(ctx, "batch", false, fixtureSettings("stuck", store.ReleasePowerOff), warnings)
	fails(t, err, "cut off")

	// A release fails.
	cache := fixtureSettings("leaving", store.ReleaseKeepRunning)
	status, err = f.CreateClaim(ctx, "cache", false, cache, warnings)
	must(t, err)
	fails(t, audit.ReleaseClaim(ctx, status, warnings), "credentials")

	// A pool's upgrade stops at a member that never gets ready.
	status, err = f.CreateClaim(ctx, "workers", true, fixturePool("1.33.4"), warnings)
	must(t, err)
	upgrade := fixturePool("1.34.1")
	upgrade.Boot.Revision, upgrade.ReadyCheck = "2", &store.ReadyCheck{Scheme: "tcp", Port: deadPort, Timeout: time.Millisecond}
	upgrade.GracefulShutdownTimeout = 0
	_, err = f.UpdateClaim(ctx, status, upgrade, warnings)
	fails(t, err, "ready check")

	_, err = f.CreateClaim(ctx, "skewed", true, fixturePool("1.35.0"), warnings)
	fails(t, err, "KubernetesVersionSkew")

	// This claim waits for a held server until its store is closed under it, which leaves what a kill would.
	ended := make(chan error)
	go func() {
		_, err := f.CreateClaim(ctx, "web", false, fixtureSettings("held", store.ReleaseKeepRunning), warnings)
		ended <- err
	}()
	must(t, bmc.Poll(ctx, time.Minute, func() (bool, error) {
		holders, err := f.Holders(ctx)
		return len(holders) == 5 && holders[3].Record.Operation.Heartbeat > 0, err
	}))
	must(t, errors.Join(staging.Close(), audit.Close(), f.Close()))
	fails(t, <-ended, "closed")
}
