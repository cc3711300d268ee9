package ipmi

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/ipmi/ipmitest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

func wantSame(t *testing.T, got, wanted any) {
	t.Helper()
	if !reflect.DeepEqual(got, wanted) {
		t.Errorf("got %+v, want %+v", got, wanted)
	}
}

func TestDescribe_TellsTheNameplateAndLeavesTheRestNull(t *testing.T) {
	onEachKind(t, func(t *testing.T, _ ipmitest.Machine, r *fixture) {
		found, err := r.Describe(t.Context())
		must(t, err)
		want(t, "status", found.Status, bmc.Status{Power: hardware.PowerOff, Health: hardware.HealthOK, Identity: hardware.Identity{UUID: ipmitest.UUID, Serial: ipmitest.Serial}})
		wantSame(t, found.BootDevices, []hardware.BootDevice{hardware.BootPXE})
		wantSame(t, found.Hardware, hardware.Inventory{
			Manufacturer: new("Acme"), Model: new("R100"), SerialNumber: new(ipmitest.Serial), UUID: new(ipmitest.UUID), BMCVersion: new("9.08"),
		})
	})
}

func TestDescribe_LeavesOutPlaceholdersAndControlCharacters(t *testing.T) {
	t.Parallel()
	server := ipmitest.Start(t)
	server.With(func(s *state) {
		s.GUID, s.FRU = [16]byte{}, ipmitest.FRU(t, "To Be Filled By O.E.M.", "R\x1b1\n00 \x00", "0123456789")
	})
	found, err := connect(t, server, longTimeout).Describe(t.Context())
	must(t, err)
	wantSame(t, found.Hardware, hardware.Inventory{Manufacturer: new("Boardworks"), Model: new("R1 00"), BMCVersion: new("9.08")})
}

func TestDescribe_ABusyFRUIsAnErrorAndAMissingOneIsNull(t *testing.T) {
	t.Parallel()
	server := ipmitest.Start(t)
	answer(server, types.CommandReadFRUData, func(_, _ []byte) ([]byte, code) { return nil, codeFRUBusy })
	wantFault(t, connect(t, server, shortTimeout).status(t.Context()), bmc.Unreachable, "read the FRU")
	answer(server, types.CommandReadFRUData, func(_, _ []byte) ([]byte, code) { return nil, 0xcb })
	status, err := connect(t, server, longTimeout).Status(t.Context())
	must(t, err)
	want(t, "identity", status.Identity, hardware.Identity{UUID: ipmitest.UUID})
}

func wantLatestEvents(t *testing.T, events []bmc.LogEntry) {
	t.Helper()
	if len(events) != maxEvents {
		t.Fatalf("got %+v, want %d events", events, maxEvents)
	}
	want(t, "newest", string(events[0].Severity)+" "+events[0].Message, "critical PSU 1: Power Supply Failure detected")
	for i, event := range events[1:] {
		if subject := fmt.Sprintf("Temperature #%d: ", 99+ipmitest.LogLength-i); !strings.HasPrefix(event.Message, subject) {
			t.Errorf("got %+v, want it to be about %s", event, subject)
		}
	}
}

func TestHealth_NamesTheFailingPart(t *testing.T) {
	onEachKind(t, func(t *testing.T, _ ipmitest.Machine, r *fixture) {
		report, err := r.Health(t.Context())
		must(t, err)
		want(t, "health", report.Status.Health, hardware.HealthCritical)
		wantSame(t, report.Problems, []string{"Sensor PSU 1 reports critical health: Power Supply Failure detected."})
		wantSame(t, report.Sensors, []bmc.Sensor{
			{Name: "CPU Temp", Kind: "temperature", Value: new(41.5), Unit: "Cel", Health: hardware.HealthOK},
			{Name: "PSU 1", Kind: "other", Health: hardware.HealthCritical},
		})
		wantLatestEvents(t, report.Events)
	})
}

func TestHealth_JudgesThresholdsAndTheChassis(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		chassis, reading []byte
		health           hardware.Health
		problem          string
	}{
		{[]byte{0, 0, 0}, []byte{200, 0xc0, 0x08}, hardware.HealthWarning, "Sensor CPU Temp reports warning health: above its warning threshold."},
		{[]byte{0, 0, 0}, []byte{0, 0xc0, 0x03}, hardware.HealthCritical, "Sensor CPU Temp reports critical health: below its critical threshold."},
		{[]byte{0, 0, 0}, []byte{0, 0xe0, 0x03}, hardware.HealthOK, ""},
		{[]byte{0x08, 0, 0}, nil, hardware.HealthCritical, "The chassis reports a fault in its main power."},
		{[]byte{0, 0, 0x08}, nil, hardware.HealthWarning, "The chassis reports a cooling fault."},
	} {
		server := ipmitest.Start(t)
		server.With(func(s *state) { s.Readings = map[byte][]byte{1: tc.reading} })
		answer(server, types.CommandGetChassisStatus, func(_, _ []byte) ([]byte, code) { return tc.chassis, 0 })
		report, err := connect(t, server, longTimeout).Health(t.Context())
		must(t, err)
		want(t, "health", report.Status.Health, tc.health)
		want(t, "problems", strings.Join(report.Problems, "|"), tc.problem)
	}
}

func TestHealth_ReadsSensorRecordsInPiecesWhereItMust(t *testing.T) {
	t.Parallel()
	server := ipmitest.Start(t)
	answer(server, types.CommandGetSDR, func(request, reply []byte) ([]byte, code) {
		switch {
		case request[5] > smallRead:
			return nil, 0xca
		case len(reply) == 0:
			return nil, codeReservationLost
		}
		return reply, 0
	})
	report, err := connect(t, server, longTimeout).Health(t.Context())
	must(t, err)
	want(t, "both sensors", slices.EqualFunc(report.Sensors, []string{"CPU Temp", "PSU 1"}, func(s bmc.Sensor, name string) bool { return s.Name == name }), true)
}

func TestHealth_ReadsOnlyTheEndOfAnEvenlyNumberedLog(t *testing.T) {
	t.Parallel()
	for name, id := range map[string]func(n int) int{
		"by one": func(n int) int { return 500 + n }, "by address": func(n int) int { return 4 + 20*n }, "unevenly": func(n int) int { return 1 + n*n },
	} {
		server := ipmitest.Start(t)
		server.With(func(s *state) {
			for n := range s.LogIDs {
				s.LogIDs[n] = uint16(id(n))
			}
		})
		report, err := connect(t, server, longTimeout).Health(t.Context())
		must(t, err)
		wantLatestEvents(t, report.Events)
		want(t, "times", report.Events[0].Time+"|"+report.Events[1].Time, "2023-11-14T22:13:20Z|")
		want(t, name+" reads only the end", server.Count(types.CommandGetSELEntry) < ipmitest.LogLength/2, name != "unevenly")
	}
}

func TestHealth_IsKnownWhateverIsWrongWithTheLog(t *testing.T) {
	t.Parallel()
	failing, looping := ipmitest.Start(t), ipmitest.Start(t)
	answer(failing, types.CommandGetSELEntry, func(_, _ []byte) ([]byte, code) { return nil, codeBusy })
	answer(looping, types.CommandGetSELEntry, func(_, reply []byte) ([]byte, code) { return append([]byte{1, 0, 1, 0}, reply[4:]...), 0 })
	for server, events := range map[*ipmitest.Server]int{failing: 0, looping: 1} {
		report, err := connect(t, server, shortTimeout).Health(t.Context())
		must(t, err)
		want(t, "health", report.Status.Health, hardware.HealthCritical)
		want(t, "events", len(report.Events), events)
		want(t, "events are unknown", report.Events == nil, events == 0)
	}
}
