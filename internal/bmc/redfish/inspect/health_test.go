package inspect

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource/resourcetest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

func TestSystemHealth_IsTheWorstThatTheSystemTells(t *testing.T) {
	t.Parallel()
	for body, want := range map[string]hardware.Health{
		`{"Status": {"Health": "OK"}}`:                                                      hardware.HealthOK,
		`{"Status": {"Health": "OK", "HealthRollup": "Warning"}}`:                           hardware.HealthWarning,
		`{"Status": {"Health": "OK"}, "MemorySummary": {"Status": {"Health": "Critical"}}}`: hardware.HealthCritical,
		`{"Status": {"Health": null}, "MemorySummary": {"Status": {"Health": "OK"}}}`:       hardware.HealthUnknown,
		`{"Status": "N/A"}`: hardware.HealthUnknown,
	} {
		if got := systemHealth(resourcetest.New(t, map[string]string{"/s": body}).Resources["/s"]); got != want {
			t.Errorf("%s: got %s, want %s", body, got, want)
		}
	}
}

func TestHealth_ReadsTheCaptures(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]struct {
		sensor, event string
		problems      []string
	}{
		"dell-r750-idrac9":     {"PS1 Current 1: 1.4 A current", "An OEM diagnostic event", nil},
		"supermicro-sys-821ge": {"FAN9: 2240 RPM fan", "[SYS-0027]", nil},
		"intel":                {"BB Inlet Temp: 22 Cel temperature", "Invalid Username", nil},
		"cray-ex425":           {"CPU0 DIMM VDD_VPP_ABCD_S0 Temperature: 46 Cel temperature", "The power state", nil},
		"nvidia-dgx-h100-ami":  {"TEMP_GB_HSC5: 29 Cel temperature", "Event_Data_1", nil},
		"nvidia-gb200-openbmc": {"Chassis 0 FAN 1 FRONT: 6553 RPM fan", "", []string{
			`Chassis "G1:0.0" (serial number 0x00000001780CC1C72400000019FF0080) reports a critical condition: The resource property CPU_0 Firmware has detected errors of type 'EC_STRAP_MISMATCH'.`,
			`Chassis "G1:1.0" (serial number 0x00000001780CC10618000000060080C0) reports a critical condition: The resource property CPU_1 Firmware has detected errors of type 'EC_STRAP_MISMATCH'.`,
		}},
		"hpe-dl385-gen10plus-ilo5": {"Fan 1: 51 % fan", "Slot=2 Storage",
			[]string{`Drive "Box 2:Bay 5" (serial number S6C1NA0TA04209) reports critical health and is predicted to fail.`}},
		"dmtf-bladed": {"CPU Temp: 62 Cel temperature", "",
			[]string{`Fan "System Fan 2" reports critical health at 0 RPM.`, `Redundancy group "System Fans" reports warning health.`}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m, system := fakeFromCapture(t, name)
			report, err := Health(t.Context(), m, system)
			if err != nil || !slices.Equal(report.Problems, want.problems) {
				t.Errorf("problems %q, error %v", report.Problems, err)
			}
			if !slices.Contains(sensorLines(report), want.sensor) {
				t.Errorf("sensors %q", sensorLines(report))
			}
			if want.event != "" && (len(report.Events) == 0 || !strings.HasPrefix(report.Events[0].Message, want.event)) {
				t.Errorf("events %v", report.Events)
			}
		})
	}
}

func sensorLines(report bmc.Report) []string {
	var lines []string
	for _, sensor := range report.Sensors {
		if sensor.Value != nil {
			lines = append(lines, fmt.Sprintf("%s: %v %s %s", sensor.Name, *sensor.Value, sensor.Unit, sensor.Kind))
		}
	}
	return lines
}

func TestHealth_NamesTheFailingPart(t *testing.T) {
	t.Parallel()
	type tree = map[string]string
	const critical = `"Status": {"Health": "Critical"}`
	for want, parts := range map[string]tree{
		`Memory module "P1-DIMMA1" reports critical health.`: {"/dimms": `{"Members": [{"DeviceLocator": "P1-DIMMA1", ` + critical + `},
			{"Name": "Empty", "Status": {"Health": "Critical", "State": "Absent"}}]}`},
		`Processor "Processor 2" reports a critical condition: It overheated.`: {"/cpus": `{"Members": [{"Id": "2", "Name": "Processor",
			"Status": {"Health": "Critical", "Conditions": [{"Severity": "Critical", "Message": "It overheated."}]}}]}`},
		`GPU "GPU_SXM_3" reports critical health.`: {"/systems": `{"Members": [">/s", ">/board"]}`, "/board": `{"Processors": ">/gpus"}`,
			"/gpus": `{"Members": [{"Id": "GPU_SXM_3", "ProcessorType": "GPU", ` + critical + `}]}`},
		`Drive "Bay 1" reports critical health.`: {"/simple": `{"Members": [{"Devices": [{"Name": "Bay 1", ` + critical + `}]}]}`},
		`Drive "Bay 2" reports critical health.`: {"/storage": `{"Members": [{"Drives": []}]}`, "/simple": `{"Members": [{"Devices": [{"Name": "Bay 2", ` + critical + `}]}]}`},
		`Volume "Data 2" reports critical health.`: {"/storage": `{"Members": [{"Volumes": ">/volumes", "Status": {"HealthRollup": "OK"}}]}`,
			"/volumes": `{"Members": [{"Name": "Data 2", ` + critical + `}]}`},
		`Volume "Data 1" reports critical health.`: {"/storage": `{"Members": [{"Volumes": ">/volumes", ` + critical + `}]}`,
			"/volumes": `{"Members": [{"Name": "Data 1", ` + critical + `}]}`},
		`Power supply "PSU 2" reports critical health.`: {"/chassis": `{"Power": ">/power"}`,
			"/power": `{"PowerSupplies": [{"Name": "PSU"}, {"Name": "PSU", ` + critical + `}]}`},
		`Power supply "Bay 2" reports critical health.`: {"/chassis": `{"PowerSubsystem": ">/power"}`,
			"/power": `{"PowerSupplies": ">/supplies"}`, "/supplies": `{"Members": [{"Name": "Bay 2", ` + critical + `}]}`},
		`Sensor "Inlet" reports critical health at 55.5 Cel.`: {"/chassis": `{"Sensors": ">/sensors"}`,
			"/sensors": `{"Members": [{"Name": "Inlet", "Reading": 55.5, "ReadingType": "Temperature", ` + critical + `}]}`},
		`Subsystem "Battery" reports critical health.`:                                             {"/s": `{"Oem": {"Any": {"Battery": {` + critical + `}}}}`},
		`The system reports critical health, but the BMC names no part as the cause; see its log.`: nil,
	} {
		for _, rollup := range []string{"Critical", "OK"} {
			if rollup == "OK" && (parts == nil || parts["/s"] != "") {
				continue // These only explain a failing system.
			}
			m := resourcetest.New(t, smallServer, parts)
			for _, path := range []string{"/s", "/board", "/chassis"} {
				if doc := m.Resources[path]; doc != nil && (path == "/s" || rollup == "OK") {
					doc["Status"], doc["MemorySummary"] = resource.Object{"HealthRollup": rollup}, resource.Object{"Status": resource.Object{"Health": "OK"}}
				}
			}
			if report, err := Health(t.Context(), m, m.Resources["/s"]); err != nil || !slices.Equal(report.Problems, []string{want}) {
				t.Errorf("under %s: got %q, %v\nwant %s", rollup, report.Problems, err, want)
			}
		}
	}
}

func TestHealth_ListsASensorOnce(t *testing.T) {
	t.Parallel()
	m := resourcetest.New(t, smallServer, map[string]string{
		"/chassis":      `{"Thermal": ">/thermal", "Sensors": ">/sensors"}`,
		"/thermal":      `{"Temperatures": [{"Name": "CPU1 Temp", "ReadingCelsius": 0}, {"Name": "CPU2 Temp", "ReadingCelsius": "N/A"}]}`,
		"/sensors":      `{"Members": [">/sensors/CPU1_Temp", ">/sensors/Amps"]}`,
		"/sensors/Amps": `{"Name": "Amps", "Reading": 2, "ReadingType": "Current"}`,
	})
	report, err := Health(t.Context(), m, m.Resources["/s"])
	if want := []string{"CPU1 Temp: 0 Cel temperature", "Amps: 2 A current"}; err != nil || !slices.Equal(sensorLines(report), want) {
		t.Errorf("got %q, %v", sensorLines(report), err)
	}
	if slices.Contains(m.Requested, "/sensors/CPU1_Temp") {
		t.Error("read a sensor that Thermal had told")
	}
}

func TestHealth_GivesTheLatestEventsNewestFirst(t *testing.T) {
	t.Parallel()
	const logLength = 200
	var want []string
	for i := range maxEvents {
		want = append(want, fmt.Sprint("event ", logLength-i))
	}
	for name, test := range map[string]struct {
		newestFirst, slices, linksOnly, clockReset bool
		pageSize, requests                         int
		fail                                       func(string) error
	}{
		"oldest first":                {slices: true, requests: 2},
		"newest first":                {newestFirst: true, slices: true, requests: 1},
		"queries ignored":             {requests: 1},
		"queries ignored, paged":      {pageSize: 50, requests: 5},
		"queries refused, paged":      {pageSize: 50, fail: resourcetest.FailWith(bmc.Refused, "$"), requests: 7},
		"newest first, in tiny pages": {newestFirst: true, pageSize: 4, requests: 4},
		"entries are links":           {linksOnly: true, requests: 13},
		"clock reset":                 {clockReset: true, requests: 1},
	} {
		t.Run(name, func(t *testing.T) {
			tree := map[string]string{"/logs": `{"Members": [{"Id": "Journal", "Entries": ">/journal"}, {"Id": "SEL", "Entries": ">/entries"}]}`}
			var entries []string
			for i := 1; i <= logLength; i++ {
				at := time.Date(2024, 1, 1, 0, i/2, 0, 0, time.UTC)
				if test.clockReset && i > logLength-3 {
					at = time.Unix(5, 0)
				}
				entry := fmt.Sprintf(`{"Id": "%d", "Created": %q, "Message": "event %d"}`, i, at.Format(time.RFC3339), i)
				if test.linksOnly {
					tree[fmt.Sprint("/entries/", i)], entry = entry, fmt.Sprintf(`">/entries/%d"`, i)
				}
				entries = append(entries, entry)
			}
			if test.newestFirst {
				slices.Reverse(entries)
			}
			tree["/entries"] = `{"Members": [` + strings.Join(entries, ",") + `]}`
			m := resourcetest.New(t, smallServer, tree)
			m.Slices, m.PageSize, m.Fail = test.slices, test.pageSize, test.fail
			report, err := Health(t.Context(), m, m.Resources["/s"])
			var got []string
			for _, event := range report.Events {
				got = append(got, event.Message)
			}
			if err != nil || !slices.Equal(got, want) {
				t.Errorf("got %q, %v", got, err)
			}
			if requested := slices.DeleteFunc(m.Requested, func(link string) bool { return !strings.HasPrefix(link, "/entries") }); len(requested) != test.requests {
				t.Errorf("asked %q, want %d requests", requested, test.requests)
			}
		})
	}
}

func TestHealth_IsKnownWhateverIsWrongWithTheLog(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		entries string
		fault   bmc.Fault
		want    string
	}{
		"empty":          {entries: `{"Members": []}`, want: `[]`},
		"not a list":     {entries: `{}`, want: `null`},
		"a missing page": {entries: `{"Members": [{"Message": "Old"}], "Members@odata.nextLink": "/gone"}`, want: `null`},
		"a loop":         {entries: `{"Members": [{"Id": "1", "Message": "A"}], "Members@odata.count": 99, "@odata.nextLink": "/entries?p=2"}`, want: `[{"Time":"","Severity":"unknown","Message":"A"}]`},
		"withheld":       {entries: `{}`, fault: bmc.LoginRefused, want: `null`},
		"failing":        {entries: `{}`, fault: bmc.Unreachable, want: `null`},
		"garbled":        {entries: `{}`, fault: bmc.BadReply, want: `null`},
	} {
		m := resourcetest.New(t, smallServer, map[string]string{
			"/logs": `{"Members": [{"Id": "SEL", "Entries": ">/entries"}]}`, "/entries": test.entries,
			"/dimms": `{"Members": [{"Status": {"Health": "Warning"}}]}`,
		})
		if test.fault != 0 {
			m.Fail = resourcetest.FailWith(test.fault, "/entries")
		}
		if report, err := Health(t.Context(), m, m.Resources["/s"]); err != nil || len(report.Problems) != 1 || jsonText(t, report.Events) != test.want {
			t.Errorf("%s: got %s, %v", name, jsonText(t, report), err)
		}
	}
}

func TestHealth_ForgivesPartsThatAreWithheldButNotAFault(t *testing.T) {
	t.Parallel()
	for fault, want := range map[bmc.Fault]bmc.Fault{bmc.LoginRefused: 0, bmc.Refused: 0, bmc.Unreachable: bmc.Unreachable} {
		m := resourcetest.New(t, smallServer)
		m.Resources["/s"]["Status"] = resource.Object{"HealthRollup": "OK"}
		m.Fail = resourcetest.FailWith(fault, "/storage")
		if _, err := Health(t.Context(), m, m.Resources["/s"]); bmc.FaultOf(err) != want {
			t.Errorf("fault %d: got %v", fault, err)
		}
	}
}
