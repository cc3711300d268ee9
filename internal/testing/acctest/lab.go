package acctest

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store/storeurl"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

// Lab is one test's simulated BMCs and store.
type Lab struct {
	t   testing.TB
	Sim *bmcsim.Fleet
	// Store is the store's URL: a new SQLite file, unless the test sets another.
	Store      string
	Kubeconfig string
}

// NewLab starts a fleet with no machines.
func NewLab(t testing.TB, opts bmcsim.Options) *Lab {
	t.Helper()
	Require(t)
	return &Lab{t: t, Sim: simtest.Start(t, opts), Store: teststores.SQLite(t).URL}
}

// On makes the lab use another store.
func (l *Lab) On(place teststores.Place) *Lab {
	l.Store, l.Kubeconfig = place.URL, place.Kubeconfig
	return l
}

// Add starts a machine. Its name is also its server's name and its resource's.
func (l *Lab) Add(name string, machine bmcsim.Machine) *bmcsim.BMC {
	l.t.Helper()
	machine.Name = name
	return simtest.Add(l.t, l.Sim, machine)
}

// AddMany starts n default machines, named n1, n2 and so on.
func (l *Lab) AddMany(n int) []*bmcsim.BMC {
	l.t.Helper()
	bmcs := make([]*bmcsim.BMC, n)
	for i := range bmcs {
		bmcs[i] = l.Add(fmt.Sprintf("n%d", i+1), bmcsim.Machine{})
	}
	return bmcs
}

// Provider returns the provider block, with any further lines.
func (l *Lab) Provider(lines ...string) string {
	if l.Kubeconfig != "" {
		lines = append([]string{fmt.Sprintf("kubeconfig = %q", l.Kubeconfig)}, lines...)
	}
	credentials := fmt.Sprintf("credentials = { default = { username = %q, password = %q, ca_cert_pem = %q } }",
		l.Sim.Username(), l.Sim.Password(), l.Sim.CACertPEM())
	return Block(`provider "baremetal"`, append([]string{fmt.Sprintf("store = %q", l.Store), credentials}, lines...)...)
}

// Server returns the resource that registers a machine, with any further lines.
func Server(b *bmcsim.BMC, lines ...string) string {
	return Resource("server", b.Name(), append([]string{
		fmt.Sprintf("name = %q", b.Name()), fmt.Sprintf("bmc = { address = %q }", b.Address()), fmt.Sprintf("host = %q", b.Host()),
	}, lines...)...)
}

// Servers returns the resources that register every machine of the lab.
func (l *Lab) Servers() string {
	var all strings.Builder
	for _, b := range l.Sim.BMCs() {
		all.WriteString(Server(b))
	}
	return all.String()
}

// DependsOnServers returns the line that orders a claim after Servers.
func (l *Lab) DependsOnServers() string {
	var addresses []string
	for _, b := range l.Sim.BMCs() {
		addresses = append(addresses, "baremetal_server."+b.Name())
	}
	return "depends_on = [" + strings.Join(addresses, ", ") + "]"
}

// Set returns a baremetal_server_set whose name is its resource's.
func Set(name string, entries ...string) string {
	return Resource("server_set", name, fmt.Sprintf("name = %q", name), "servers = {", strings.Join(entries, "\n"), "}")
}

// SetEntry returns a machine as an entry of a set, with any further arguments.
func SetEntry(b *bmcsim.BMC, arguments ...string) string {
	return fmt.Sprintf("%s = { %s }", b.Name(), strings.Join(append([]string{fmt.Sprintf("bmc = { address = %q }", b.Address())}, arguments...), ", "))
}

// Claim returns a baremetal_server_claim whose name is its resource's.
func Claim(name string, lines ...string) string {
	return Resource("server_claim", name, append([]string{fmt.Sprintf("name = %q", name)}, lines...)...)
}

// Resource returns a resource of type baremetal_KIND.
func Resource(kind, name string, lines ...string) string {
	return Block(fmt.Sprintf("resource \"baremetal_%s\" %q", kind, name), lines...)
}

// Block returns an HCL block.
func Block(header string, lines ...string) string {
	return header + " {\n  " + strings.Join(lines, "\n  ") + "\n}\n"
}

// DB opens the lab's store until the test ends.
func (l *Lab) DB() *store.DB {
	l.t.Helper()
	db := l.open()
	l.t.Cleanup(func() { _ = db.Close() })
	return db
}

func (l *Lab) open() *store.DB {
	l.t.Helper()
	s, err := storeurl.Open(l.Store, storeurl.Options{Kubeconfig: l.Kubeconfig})
	if err != nil {
		l.t.Fatal(err)
	}
	return store.NewDB(s)
}

// Record returns a server's record, or nil.
func (l *Lab) Record(name string) *store.Server {
	l.t.Helper()
	db := l.open()
	defer func() { _ = db.Close() }()
	server, err := db.Servers.Get(l.t.Context(), name)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		l.t.Fatal(err)
	}
	return server
}

// Holders maps each held server to its claim's name, as the store has it.
func (l *Lab) Holders() map[string]string {
	l.t.Helper()
	db := l.open()
	defer func() { _ = db.Close() }()
	servers, err := db.Servers.List(l.t.Context(), store.Filter{})
	if err != nil {
		l.t.Fatal(err)
	}
	holders := map[string]string{}
	for _, server := range servers {
		if server.Binding != nil {
			holders[server.Name] = server.Binding.ClaimName
		}
	}
	return holders
}
