package ipmi

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/ipmi/ipmitest"
)

func TestLocator_SendsChassisIdentify(t *testing.T) {
	t.Parallel()
	const unreported, dark, timed, lit = 0x00, 0x40, 0x50, 0x60
	for name, c := range map[string]struct {
		on, refusesFlag   bool
		shows             byte
		sent, description string
		fault             bmc.Fault
	}{
		"on":              {on: true, shows: lit, sent: "[[0 1]]"},
		"off":             {shows: dark, sent: "[[0]]"},
		"only for a time": {on: true, refusesFlag: true, shows: timed, sent: "[[0 1] [255]]", description: "255 seconds"},
		"not reported":    {on: true, shows: unreported, sent: "[[0 1]]", description: "does not report"},
		"ignored":         {on: true, shows: dark, sent: "[[0 1]]", description: "stayed as it was", fault: bmc.Refused},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := ipmitest.Start(t)
			var sent []string
			server.With(func(s *state) {
				s.Answer = func(command types.Command, request, reply []byte, cc code) ([]byte, code) {
					if command == types.CommandGetChassisStatus {
						reply[2] = c.shows
					}
					if command == types.CommandChassisIdentify {
						if sent = append(sent, fmt.Sprintf("%d", request)); c.refusesFlag && len(request) > 1 {
							return nil, codeInvalidField
						}
					}
					return reply, cc
				}
			})
			evidence, err := connect(t, server, longTimeout).SetLocator(t.Context(), c.on)
			if c.fault != 0 {
				wantFault(t, err, c.fault, c.description)
			} else if err != nil || !strings.Contains(evidence, c.description) {
				t.Errorf("got %q, %v; want %q", evidence, err, c.description)
			}
			server.With(func(*state) { want(t, "the requests", fmt.Sprint(sent), c.sent) })
			want(t, "power changes", server.Count(types.CommandChassisControl), 0)
		})
	}
}
