package main

import (
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/amt/amttest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func TestRelease_KeepsToPinsAndSpeaksOldTLS(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	r.claim("db", "n1", store.ReleasePowerOff)
	r.claim("web", "n2", store.ReleasePowerOff)
	r.bmcs[0].ReplaceCertificate()
	r.bmcs[1].SetFaults(bmcsim.Faults{TLS10Only: true})

	r.run("release", "db", "--yes", "--pinned", "--insecure").ends(2, "Keep one of them")
	r.run("release", "db", "--yes", "--pinned-for", "default", "--insecure-for", "default").ends(2, "Keep one of them")
	r.run("release", "db", "--yes", "--pinned").ends(1, "certificate has changed")
	equal(t, "requests under another certificate", r.bmcs[0].RequestCount(), 0)
	r.run("release", "web", "--yes", "--pinned", "--legacy-tls").ends(0, "n2 is available")
	equal(t, "power", power(r.bmcs[1]), bmcsim.Off)
}

func TestLogins_AreSentOnlyWhereTheFlagsAllow(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	b, other := r.bmcs[0], amttest.Start(t, "amt")
	r.claim("db", b.Name(), store.ReleasePowerOff)
	for _, command := range [][]string{{"check", b.Address()}, {"capture", b.Address()}, {"release", "db", "--yes"}} {
		r.run(append(command, "--insecure", "--allowed-addresses", "127.0.1.0/24, *.bmc.test")...).ends(1, "127.0.0.1 is not in", "127.0.1.0/24 *.bmc.test")
		r.run(append(command, "--allowed-addresses", "127.0.0.1/8")...).ends(2, "write 127.0.0.0/8")
		r.run(append(command, "--allowed-addresses", "")...).ends(2, "not a CIDR range")
	}
	r.run("check", other.Address, "--require-tls").ends(1, "has no TLS", "use --require-tls here")
	equal(t, "requests", []int{b.RequestCount(), other.State().Requests}, []int{0, 0})
	r.run("release", "db", "--yes", "--insecure", "--require-tls", "--allowed-addresses", "127.0.0.0/24", "--allowed-addresses", "*.bmc.test").ends(0)
	equal(t, "power", power(b), bmcsim.Off)
}
