package fleet_test

import (
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/wiring"
)

func TestPin_OnlyANewRevisionRenewsIt(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		revision, credentials                    string
		lostState, newHardware, moved, plainHTTP bool
		renews                                   bool
	}{
		"changed hardware":              {credentials: "pinned", newHardware: true},
		"new address":                   {credentials: "pinned", moved: true},
		"lost state":                    {credentials: "pinned", lostState: true},
		"a record with no pin":          {credentials: "pinned", moved: true, plainHTTP: true},
		"changed hardware, unverified":  {credentials: "unverified", newHardware: true},
		"lost state, unverified":        {credentials: "unverified", lostState: true},
		"new revision":                  {credentials: "pinned", revision: "2", renews: true},
		"new revision after lost state": {credentials: "pinned", revision: "2", lostState: true, renews: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			machine := bmcsim.Machine{SerialNumber: "S1", UUID: "5b3c91d7-0000-4e6a-9f20-000000000001"}
			sim := simtest.Add(t, simtest.Start(t, bmcsim.Options{PlainHTTP: test.plainHTTP}), machine)
			f := wiring.NewFleet(wiring.Config{Store: teststores.SQLite(t).URL, Credentials: map[string]bmc.Credentials{
				"pinned":     {Username: bmcsim.DefaultUsername, Password: bmcsim.DefaultPassword, TrustOnFirstUse: true},
				"unverified": {Username: bmcsim.DefaultUsername, Password: bmcsim.DefaultPassword, InsecureSkipVerify: true},
			}})
			defer func() { _ = f.Close() }()
			before := store.Declared{Address: sim.Address(), Credentials: "pinned"}
			first, err := f.RegisterServer(t.Context(), "n1", before)
			if err != nil {
				t.Fatal(err)
			}
			if test.moved {
				sim = simtest.Add(t, simtest.Start(t, bmcsim.Options{}), machine)
			}
			sim.ReplaceCertificate()
			sim.ResetRecord()

			after := store.Declared{Address: sim.Address(), Credentials: test.credentials, Revision: test.revision}
			if test.lostState {
				_, err = f.RegisterServer(t.Context(), "n1", after)
			} else {
				_, err = f.UpdateServer(t.Context(), first.Ref, before, after, test.newHardware, &problem.Warnings{})
			}
			if test.renews || test.credentials == "unverified" {
				if err != nil {
					t.Error(err)
				}
			} else if bmc.FaultOf(err) != bmc.Untrusted || !strings.Contains(err.Error(), "`revision`") || sim.RequestCount() != 0 {
				t.Errorf("got %v after %d requests", err, sim.RequestCount())
			}
			want := first.Record.Facts.Profile.CertificateSHA256
			if test.renews {
				want, _ = sim.CertificateSHA256()
			}
			now, err := f.ObserveServer(t.Context(), first.Ref, 0, &problem.Warnings{})
			if err != nil || now.Record.Facts.Profile.CertificateSHA256 != want {
				t.Errorf("got %+v, %v, want the pin %s", now.Record, err, want)
			}
		})
	}
}
