package provider_test

import (
	"fmt"
	"hash/crc32"
	"net"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

const (
	phoneHome = `phone_home = { timeout = "2m" }`
	// secretText is in every user data and seed, so that a test can search for it.
	secretText = "hunter2-of-the-seed"
	userData   = `user_data = "#cloud-config\npassword: ` + secretText + `\nfqdn: {{baremetal.name}}.example.com\n"`
)

// isoText is large enough for reading it to count as a boot.
var isoText = strings.Repeat("0123456789abcdef", 1<<16)

// bootFile returns a boot from the workspace's os.iso, with any further attributes.
func bootFile(revision string, more ...string) string {
	return `boot = { ` + strings.Join(append([]string{`device = "cd", file = "os.iso", revision = "` + revision + `"`}, more...), ", ") + ` }`
}

// newServedRig has registered machines, and os.iso in its workspace.
func newServedRig(t *testing.T, machines int) (*testRig, []*bmcsim.BMC) {
	t.Helper()
	r := newPoolRig(t, machines, 1)
	r.File("os.iso", isoText)
	return r, r.Sim.BMCs()
}

// configureServed configures the claim "db" on the registered machines.
func (r *testRig) configureServed(lines ...string) *acctest.Workspace {
	r.t.Helper()
	return r.configure(acctest.Claim("db", append(lines, claimNoWait)...))
}

// wantInstalls checks how often a machine has read the whole of os.iso since its record was last reset.
func (r *testRig) wantInstalls(b *bmcsim.BMC, want int) {
	r.t.Helper()
	got := 0
	for _, boot := range b.Boots() {
		if boot.Fetch == (bmcsim.Fetch{Bytes: int64(len(isoText)), CRC32: crc32.ChecksumIEEE([]byte(isoText))}) {
			got++
		}
	}
	if got != want {
		r.t.Errorf("%s read the whole image %d times, want %d. Its boots: %+v", b.Name(), got, want, b.Boots())
	}
}

// wantNothingLeft checks that a machine has no media and no override.
func (r *testRig) wantNothingLeft(b *bmcsim.BMC) {
	r.t.Helper()
	if media := b.Inserted(); len(media) > 0 {
		r.t.Errorf("%s still has the media %v", b.Name(), media)
	}
	if override := b.Override(); override.Enabled != "Disabled" {
		r.t.Errorf("%s still has the override %+v", b.Name(), override)
	}
}

func (r *testRig) await(what string, happened <-chan struct{}) {
	r.t.Helper()
	select {
	case <-happened:
	case <-time.After(2 * time.Minute):
		r.t.Fatalf("gave up waiting until %s", what)
	}
}

// stopAt starts an apply, and returns when the machine has come to a point of its boot.
func (r *testRig) stopAt(b *bmcsim.BMC, point bmcsim.HoldPoint) (*acctest.Process, *bmcsim.Hold) {
	r.t.Helper()
	hold := b.Hold(point)
	apply := r.StartApply()
	r.await(b.Name()+" comes to its hold", hold.Reached())
	return apply, hold
}

// occupyPort listens on loopback until the test ends.
func occupyPort(t *testing.T) net.Listener {
	t.Helper()
	l, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	return l
}

func listenAt(address net.Addr) string { return fmt.Sprintf("file_server = { listen = %q }", address) }

func hostOf(t *testing.T, rawURL string) string {
	t.Helper()
	u, err := url.Parse(rawURL)
	if err != nil {
		t.Fatal(err)
	}
	return u.Host
}
