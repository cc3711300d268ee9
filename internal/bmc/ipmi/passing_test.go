package ipmi

import (
	"testing"

	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/ipmi/ipmitest"
)

// refuse answers the next n of a command with a code.
func refuse(server *ipmitest.Server, command types.Command, cc code, n int) {
	answer(server, command, func(_, reply []byte) ([]byte, code) {
		if n--; n >= 0 {
			return nil, cc
		}
		return reply, 0
	})
}

func wantTemporary(t *testing.T, err error) {
	t.Helper()
	if !bmc.IsTemporary(err) {
		t.Errorf("got %v, want a failure that may pass", err)
	}
}

func TestStatus_MayPassWhenTheBMCCouldNotFindOut(t *testing.T) {
	t.Parallel()
	for _, cc := range []code{0xc3, 0xce, 0xff} {
		server, r := startWith(t, faults{})
		refuse(server, types.CommandGetChassisStatus, cc, 1)
		wantTemporary(t, r.status(t.Context()))
		must(t, r.status(t.Context()))
	}
}

func TestLogIn_IsNotBlockedByARefusalThatMayPass(t *testing.T) {
	t.Parallel()
	for _, cc := range []code{0xc0, 0xc3, 0xd1, 0xd5} {
		server, r := startWith(t, faults{})
		refuse(server, types.CommandSetSessionPrivilegeLevel, cc, 2)
		for range 2 {
			if err := r.status(t.Context()); err != nil {
				wantTemporary(t, err)
			}
		}
		if err := r.status(t.Context()); err != nil {
			t.Errorf("after %s: %v", cc, err)
		}
	}
}

func TestDiskOverride_OutlastsARefusalThatMayPass(t *testing.T) {
	t.Parallel()
	ctx, f := t.Context(), faults{StandingDisk: true, Supermicro: true}
	server, r := startWith(t, f)
	must(t, r.status(ctx))

	refuse(server, types.CommandGetSystemBootOptions, 0xc3, 1)
	_, err := r.DiskOverride(ctx)
	wantTemporary(t, err)

	// Only its maker shows that the flags name the disk.
	refuse(server, types.CommandGetDeviceID, 0xd5, 2)
	_, err = r.DiskOverride(ctx)
	wantTemporary(t, err)
	wantTemporary(t, r.ClearBoot(ctx))
	wantFlags(t, server, f.StandingFlags()...)

	// With the timeout left on, the override would be gone in a minute.
	must(t, r.SetBoot(ctx, pxe))
	refuse(server, types.CommandSetSystemBootOptions, 0xd5, 1)
	wantTemporary(t, r.SetDiskOverride(ctx, ""))
	wantFlags(t, server, f.StandingFlags()...)
	must(t, r.SetDiskOverride(ctx, ""))
}
