package redfish_test

import (
	"reflect"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
)

func TestNICLinks_OnRealCaptures(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		capture, mac string
		want         bmc.NICLink
	}{
		{"hpe-dl385-gen10plus-ilo5", "b8:3f:d2:d7:f7:4d", bmc.NICLink{Up: new(true), SpeedMbps: new(int64(100_000))}},
		{"hpe-dl385-gen10plus-ilo5", "50:7c:6f:11:f2:a6", bmc.NICLink{}},
		{"dell-r750-idrac9", "70:b5:e8:f0:52:dc", bmc.NICLink{Up: new(false)}},
	} {
		_, conn := connect(t, machineNamed(t, c.capture), bmcsim.Override{})
		if got, listed := must(conn.NICLinks(t.Context()))[c.mac]; !listed || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s, %s: got %+v, want %+v", c.capture, c.mac, got, c.want)
		}
	}
}
