package inspect

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"net"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource/resourcetest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/fuzzseed"
)

// fuzzedTree has a little of all that is read. It maps paths to resources, and ">/path" stands for a reference.
const fuzzedTree = `{
"/redfish/v1": {"Systems": ">/systems", "ProtocolFeaturesSupported": {"ExpandQuery": {"NoLinks": true}}},
"/systems": {"Members": [">/s", ">/board"]},
"/board": {"Processors": ">/gpus"},
"/gpus": {"Members": [{"ProcessorType": "GPU", "Model": "H100", "MemorySummary": {"TotalMemorySizeMiB": 81559}}]},
"/s": {"@odata.id": "/s", "PowerState": "On", "UUID": "5B3C91D7-0000", "SerialNumber": "S1", "Model": "M", "BiosVersion": "1.2", "Boot": {},
  "Status": {"Health": "Warning", "Conditions": [{"Severity": "Warning", "Message": "Hot."}]},
  "ProcessorSummary": {"Count": 1}, "MemorySummary": {"TotalSystemMemoryGiB": 59.6},
  "Processors": ">/cpus", "Memory": ">/dimms", "Storage": ">/storage", "EthernetInterfaces": ">/nics", "LogServices": ">/logs",
  "Links": {"Chassis": [">/chassis"], "ManagedBy": [{"FirmwareVersion": "7.0"}]}},
"/cpus": {"Members": [{"TotalCores": 8}], "Members@odata.count": 2, "Members@odata.nextLink": "/cpus2"},
"/cpus2": {"Members": [{"TotalCores": 8, "Socket": "P2", "Status": {"Health": "Critical"}}]},
"/dimms": {"Members": [{"CapacityMiB": 65536}]},
"/storage": {"Members": [{"Drives": [{"Name": "Bay 1", "CapacityBytes": 2e12, "MediaType": "SSD", "SerialNumber": "D1", "FailurePredicted": true}]}]},
"/nics": {"Members": [{"MACAddress": "02-00-00-00-00-0A"}]},
"/chassis": {"Thermal": {"Fans": [{"Name": "Fan", "Reading": 1, "Status": {"Health": "Critical"}}]}, "Sensors": ">/sensors"},
"/sensors": {"Members": [{"Name": "Inlet", "Reading": 22.5, "ReadingType": "Temperature", "ReadingUnits": "Cel"}]},
"/logs": {"Members": [{"Id": "SEL", "Entries": ">/entries"}]},
"/entries": {"Members@odata.count": 30, "Members": [{"Id": "1", "Created": "2024-01-01T00:00:00Z", "Message": "A"}, {"Id": "2", "Message": "B"}]}}`

var edgeValues = []any{
	nil, true, "N/A", "", "\x1b[2J\u202e\n", strings.Repeat("é", 3000), -1, 0, 0.4, 65535, 9e15, 1e308, []any{}, []any{nil, 1}, map[string]any{},
	"/s", "/cpus", "Absent", "Critical", map[string]any{"@odata.id": "/s"}, []any{map[string]any{"@odata.id": "/chassis"}},
}

// withEdgeValues replaces a few values, as a mutation of the text would seldom leave it JSON.
func withEdgeValues(value any, random *rand.Rand) any {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if value[key] = withEdgeValues(value[key], random); random.IntN(25) == 0 {
				value[key] = edgeValues[random.IntN(len(edgeValues))]
			}
		}
	case []any:
		for _, item := range value {
			withEdgeValues(item, random)
		}
	}
	return value
}

// fuzzTrees hands check a BMC made of each input that is JSON. A seed other than zero spoils values in it.
func fuzzTrees(f *testing.F, check func(*testing.T, *resourcetest.BMC, resource.Object)) {
	tree := resourcetest.ShortReference.ReplaceAllString(fuzzedTree, `{"@odata.id": "$1"}`)
	for i, text := range fuzzseed.Texts(100, tree) {
		f.Add(text, uint64(0))
		f.Add(tree, uint64(i))
	}
	f.Fuzz(func(t *testing.T, text string, seed uint64) {
		parsed, err := resource.ParseObject([]byte(text))
		if err != nil {
			return
		}
		if seed != 0 {
			parsed, _ = resource.ParseObject([]byte(jsonText(t, withEdgeValues(map[string]any(parsed), rand.New(rand.NewPCG(seed, 0))))))
		}
		m := &resourcetest.BMC{Resources: map[string]resource.Object{}, Expands: seed%2 == 0}
		for path := range parsed {
			m.Resources[path] = parsed.Child(path)
		}
		before := jsonText(t, parsed)
		if check(t, m, m.Resources["/s"]); jsonText(t, parsed) != before {
			t.Error("reading changed the replies")
		}
	})
}

// checkPrintable fails for a text that is unsafe to print or too long, and for a negative count or size.
func checkPrintable(t *testing.T, key string, value any) {
	switch value := value.(type) {
	case string:
		if utf8.RuneCountInString(value) > 4*bmc.MaxTextLength || strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsPrint(r) }) {
			t.Errorf("%s is %q", key, value)
		}
	case float64:
		if value < 0 && key != "Value" {
			t.Errorf("%s is %v", key, value)
		}
	case []any:
		for _, item := range value {
			checkPrintable(t, key, item)
		}
	case map[string]any:
		for key, item := range value {
			checkPrintable(t, key, item)
		}
	}
}

// checkResult also shows that a store or Terraform's state can hold the result.
func checkResult(t *testing.T, result any, err error) {
	if err != nil && bmc.FaultOf(err) != bmc.BadReply {
		t.Errorf("failed with %v", err)
	}
	var decoded any
	if err := json.Unmarshal([]byte(jsonText(t, []any{result, err})), &decoded); err != nil {
		t.Fatal(err)
	}
	checkPrintable(t, "", decoded)
}

func FuzzStatus(f *testing.F) {
	fuzzTrees(f, func(t *testing.T, _ *resourcetest.BMC, system resource.Object) {
		status := Status(system)
		checkResult(t, status, nil)
		if status.Power == hardware.PowerOff && !strings.EqualFold(system.Text("PowerState"), "Off") {
			t.Errorf("%v was read as off", system["PowerState"])
		}
		if system.Raw("Status", "Health") == "Critical" && status.Health != hardware.HealthCritical {
			t.Errorf("critical was read as %s", status.Health)
		}
		if status.Summary.Outdates(status.Summary) || status.Summary.CPUs > maxCount || status.Summary.MemoryGiB > resource.MaxQuantity {
			t.Errorf("got %+v", status.Summary)
		}
	})
}

func FuzzHardware(f *testing.F) {
	fuzzTrees(f, func(t *testing.T, m *resourcetest.BMC, system resource.Object) {
		hw, erase, err := Hardware(t.Context(), m, system)
		checkResult(t, hw, err)
		if err != nil && !reflect.DeepEqual(hw, hardware.Inventory{}) {
			t.Errorf("a part of the inventory came with %v", err)
		}
		for _, count := range []*int64{hw.CPUSockets, hw.CPUCores, hw.MemoryGiB} {
			if count != nil && *count == 0 {
				t.Errorf("zero stands for unknown in %s", jsonText(t, hw))
			}
		}
		for i, text := range hw.MACs {
			if mac, err := net.ParseMAC(text); err != nil || mac.String() != text || i > 0 && hw.MACs[i-1] >= text {
				t.Errorf("got the MACs %q", hw.MACs)
			}
		}
		if again, _, _ := Hardware(t.Context(), m, system); !reflect.DeepEqual(again, hw) {
			t.Errorf("read %s, then %s", jsonText(t, hw), jsonText(t, again))
		}
		if storage, err := Storage(t.Context(), m, system); erase == hardware.SecureEraseAll && storage.SecureErase() != erase {
			t.Errorf("all drives can be erased, yet the storage is %+v, %v", storage, err)
		}
	})
}

func FuzzHealth(f *testing.F) {
	fuzzTrees(f, func(t *testing.T, m *resourcetest.BMC, system resource.Object) {
		report, err := Health(t.Context(), m, system)
		checkResult(t, report, err)
		failing := isFailing(systemHealth(system)) || slices.ContainsFunc(report.Sensors, func(s bmc.Sensor) bool { return isFailing(s.Health) })
		if err == nil && failing && len(report.Problems) == 0 || len(report.Problems) > maxProblems+1 || len(report.Events) > maxEvents {
			t.Errorf("got %s", jsonText(t, report))
		}
	})
}
