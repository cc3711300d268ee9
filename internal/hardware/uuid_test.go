package hardware_test

import (
	"encoding/hex"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

func TestUUID_IsOneMachineInEveryByteOrder(t *testing.T) {
	const uuid = "7d1c6f0e-52b4-4c1a-9e57-3a8f20c4d6b1"
	for raw, want := range map[string]string{
		"7d1c6f0e52b44c1a9e573a8f20c4d6b1": "",
		"0e6f1c7db4521a4c9e573a8f20c4d6b1": uuid,
		"b1d6c4208f3a579e1a4cb4520e6f1c7d": uuid,
	} {
		guid, _ := hex.DecodeString(raw)
		got := hardware.UUIDFromGUID([16]byte(guid))
		// The first is well-formed in two orders.
		if want != "" && got != want {
			t.Errorf("%s reads as %s, want %s", raw, got, want)
		}
		for _, read := range []hardware.Identity{{UUID: got}, {UUID: raw}} {
			if read.Contradicts(hardware.Identity{UUID: uuid}) || !read.Contradicts(hardware.Identity{UUID: uuid[:32] + "b1d6"}) {
				t.Errorf("%s must be %s and no other", read.UUID, uuid)
			}
		}
	}
}
