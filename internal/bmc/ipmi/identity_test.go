package ipmi

import (
	"errors"
	"testing"

	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/ipmi/ipmitest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

func TestCheckIdentity_StopsWritesInASessionWithAnotherMachine(t *testing.T) {
	t.Parallel()
	errOtherMachine := errors.New("another machine answers")
	server := ipmitest.Start(t)
	r := connect(t, server, longTimeout, func(target *bmc.Target) {
		target.CheckIdentity = func(found hardware.Identity) error {
			if found.UUID != ipmitest.UUID {
				return errOtherMachine
			}
			return nil
		}
	})
	must(t, r.SetPower(t.Context(), bmc.CutPower))
	must(t, r.SetPower(t.Context(), bmc.CutPower))
	want(t, "identity reads in one session", server.Count(types.CommandGetSystemGUID), 1)

	must(t, r.Close(t.Context()))
	server.With(func(s *state) { s.GUID[15]++; s.Commands = nil })
	_, locatorErr := r.SetLocator(t.Context(), true)
	for _, err := range []error{locatorErr, r.SetBoot(t.Context(), pxe), r.SetPower(t.Context(), bmc.TurnOn)} {
		want(t, "error", err, errOtherMachine)
	}
	for _, write := range []types.Command{types.CommandChassisIdentify, types.CommandSetSystemBootOptions, types.CommandChassisControl} {
		want(t, write.Name, server.Count(write), 0)
	}
}
