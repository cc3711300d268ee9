package acctest

import (
	"golang.org/x/sync/errgroup"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/wiring"
)

// Register registers every machine without the cost of an apply. Each gets its name as the label "name".
func (l *Lab) Register() {
	l.t.Helper()
	l.RegisterWith(func(_ int, name string) map[string]string { return map[string]string{"name": name} })
}

// RegisterWith is Register with other labels, by the machine's position and name.
func (l *Lab) RegisterWith(labels func(int, string) map[string]string) {
	l.t.Helper()
	f := l.fleet()
	defer func() { _ = f.Close() }()
	var group errgroup.Group
	group.SetLimit(200)
	for i, b := range l.Sim.BMCs() {
		declared := store.Declared{Address: b.Address(), Credentials: fleet.DefaultCredentials, Host: b.Host(), Labels: labels(i, b.Name())}
		group.Go(func() error {
			_, err := f.RegisterServer(l.t.Context(), b.Name(), declared)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		l.t.Fatal(err)
	}
}

// Unregister removes a server, as another workspace would.
func (l *Lab) Unregister(name string) {
	l.t.Helper()
	f := l.fleet()
	defer func() { _ = f.Close() }()
	ref, err := f.FindServer(l.t.Context(), name)
	if err == nil {
		err = f.UnregisterServer(l.t.Context(), ref, &problem.Warnings{})
	}
	if err != nil {
		l.t.Fatal(err)
	}
}

func (l *Lab) fleet() *fleet.Fleet {
	return wiring.NewFleet(wiring.Config{Store: l.Store, Kubeconfig: l.Kubeconfig, Credentials: map[string]bmc.Credentials{
		fleet.DefaultCredentials: {Username: l.Sim.Username(), Password: l.Sim.Password(), CACertPEM: l.Sim.CACertPEM()},
	}})
}
