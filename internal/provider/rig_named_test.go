package provider_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

// These resources have their server's name, so that one run can try a table of cases. They rely on Lab.Register.

const (
	powerOn     = `power = "on"`
	powerOff    = `power = "off"`
	powerIgnore = `power = "ignore"`
)

func claimAddress(name string) string { return "baremetal_server_claim." + name }

func poolAddress(name string) string { return "baremetal_server_pool." + name }

func namedClaim(name string, lines ...string) string {
	return acctest.Claim(name, append([]string{fmt.Sprintf("server_name = %q", name)}, lines...)...)
}

// namedPool is a pool of one.
func namedPool(name string, lines ...string) string {
	return pool(name, 1, append([]string{selectServers(name)}, lines...)...)
}

// namedPowerState comes with a claim that leaves the power to it.
func namedPowerState(name string, lines ...string) string {
	return namedClaim(name, powerIgnore) + powerStateForClaim(name, name, lines...)
}

func selectServers(names ...string) string {
	return fmt.Sprintf(`selector = { label_query = "name in (%s)" }`, strings.Join(names, ","))
}

// bootFrom is a boot from "pxe", or from "cd" with an image named after the revision.
func bootFrom(device, revision string) string {
	if device == "pxe" {
		return bootRevision(revision)
	}
	return bootImage(device, revision+".iso", fmt.Sprintf("revision = %q", revision))
}

// wantBootFrom checks that a machine's only boot was the one that bootFrom configures.
func wantBootFrom(t *testing.T, b *bmcsim.BMC, device, revision string) {
	t.Helper()
	if device == "pxe" {
		wantBoots(t, b, "Pxe")
	} else {
		wantImageBoot(t, b, "Cd", revision+".iso")
	}
}

func wantMedia(t *testing.T, b *bmcsim.BMC, want bool) {
	t.Helper()
	if image, inserted := b.Media(); inserted != want {
		t.Errorf("%s has the image %q inserted: %t, want %t", b.Name(), image, inserted, want)
	}
}

// newNamedRig starts and registers machines that are off.
func newNamedRig(t *testing.T, names ...string) (*testRig, map[string]*bmcsim.BMC) {
	t.Helper()
	r, bmcs := newRig(t, bmcsim.Options{OS: bmcsim.OSSharedPort}), map[string]*bmcsim.BMC{}
	for _, name := range names {
		bmcs[name] = r.Add(name, bmcsim.Machine{})
	}
	r.Register()
	return r, bmcs
}
