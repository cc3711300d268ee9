package inspect

import (
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource/resourcetest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// captureLabels is what expected.json says of one capture.
type captureLabels struct {
	hardware.Inventory
	System string          `json:"system"`
	Drives *int            `json:"drives"`
	GPUs   *int            `json:"gpus"`
	Health hardware.Health `json:"health"`
}

func decodeCapture[T any](t *testing.T, name string) T {
	t.Helper()
	body, err := os.ReadFile(simtest.CapturePath(t, name))
	if err != nil {
		t.Fatal(err)
	}
	var decoded T
	if err := json.Unmarshal(body, &decoded); err != nil {
		t.Fatal(err)
	}
	return decoded
}

func fakeFromCapture(t *testing.T, name string) (m *resourcetest.BMC, system resource.Object) {
	t.Helper()
	m = &resourcetest.BMC{Resources: decodeCapture[map[string]resource.Object](t, name), Expands: true}
	return m, m.Resources[decodeCapture[map[string]captureLabels](t, "expected")[name].System]
}

func countUnlessNil[T any](items []T) *int {
	if items == nil {
		return nil
	}
	return new(len(items))
}

func jsonText(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestHardware_MatchesEveryCapture(t *testing.T) {
	t.Parallel()
	for name, want := range decodeCapture[map[string]captureLabels](t, "expected") {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m, system := fakeFromCapture(t, name)
			for _, m.Expands = range []bool{true, false} {
				hw, _, err := Hardware(t.Context(), m, system)
				if err != nil {
					t.Fatal(err)
				}
				got := captureLabels{hw, want.System, countUnlessNil(hw.Drives), countUnlessNil(hw.GPUs), systemHealth(system)}
				got.UUID, got.SKU, got.Inventory.Drives, got.Inventory.GPUs = nil, nil, nil, nil
				if !reflect.DeepEqual(got, want) {
					t.Errorf("expands %t:\n got %s\nwant %s", m.Expands, jsonText(t, got), jsonText(t, want))
				}
			}
		})
	}
}

func TestHardware_FindsTheGPUsOfAnILO5(t *testing.T) {
	t.Parallel()
	m, _ := fakeFromCapture(t, "hpe-xl675d-a100-ilo5")
	hw, _, err := Hardware(t.Context(), m, m.Resources["/redfish/v1/Systems/1"])
	if want := slices.Repeat([]hardware.GPU{{Model: new("NVIDIA A100-SXM4-40GB")}}, 8); err != nil || !reflect.DeepEqual(hw.GPUs, want) {
		t.Errorf("got %s, %v", jsonText(t, hw.GPUs), err)
	}
}

// Where a capture has both, its adapters must name the MACs that its EthernetInterfaces do.
func TestHardware_FindsTheSameMACsOnTheAdaptersOfCaptures(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"dell-r750-idrac9", "supermicro-sys-821ge"} {
		m, system := fakeFromCapture(t, name)
		delete(system, "EthernetInterfaces")
		hw, _, err := Hardware(t.Context(), m, system)
		if want := simtest.Expected(t, name).MACs; err != nil || !slices.Equal(hw.MACs, want) {
			t.Errorf("%s: got %q, %v\nwant %q", name, hw.MACs, err, want)
		}
	}
}

func TestHardware_CostsFewRequestsWithExpansion(t *testing.T) {
	t.Parallel()
	// The Dell's drives offer an erase, so its chassis and the volumes of its three controllers are listed too.
	for name, most := range map[string]int{"dell-r750-idrac9": 8 + 4, "supermicro-sys-821ge": 8} {
		m, system := fakeFromCapture(t, name)
		if _, _, err := Hardware(t.Context(), m, system); err != nil || len(m.Requested) > most {
			t.Errorf("%s: %v after %q", name, err, m.Requested)
		}
	}
}

func TestHardware_DescribesDrivesAndGPUsOfCaptures(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{
		"dell-r750-idrac9": `[{"name":"PCIe SSD in Slot 0 in Bay 1","size_gib":1788,"media":"ssd","model":"Dell Ent NVMe CM6 RI 1.92TB","serial_number":"61X0A002TCD8"},` +
			`{"model":"NVIDIA H100 PCIe","memory_gib":null}]`,
		"nvidia-dgx-h100-ami": `[{"name":"NVMe_Device0_NSID1","size_gib":1788,"media":null,"model":"SAMSUNG MZ1L21T9HCLS-00A07","serial_number":null},` +
			`{"model":"H100 80GB HBM3","memory_gib":80}]`,
	} {
		m, system := fakeFromCapture(t, name)
		hw, _, err := Hardware(t.Context(), m, system)
		if err != nil {
			t.Fatal(err)
		}
		if got := jsonText(t, []any{hw.Drives[0], hw.GPUs[0]}); got != want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want)
		}
	}
}

func TestHardware_IsNeverSmallerAfterAFault(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"dell-r750-idrac9", "supermicro-sys-821ge", "nvidia-dgx-h100-ami"} {
		m, system := fakeFromCapture(t, name)
		m.Expands = false
		whole, _, err := Hardware(t.Context(), m, system)
		if err != nil {
			t.Fatal(err)
		}
		for _, link := range slices.Clone(m.Requested) {
			path, _, _ := strings.Cut(link, "?")
			m.Fail = resourcetest.FailWith(bmc.Unreachable, path)
			hw, erase, err := Hardware(t.Context(), m, system)
			if onlyEraseUnknown := erase == hardware.SecureEraseUnknown && jsonText(t, hw) == jsonText(t, whole); !onlyEraseUnknown && bmc.FaultOf(err) != bmc.Unreachable {
				t.Errorf("%s with %s failing: got %v", name, path, err)
			}
		}
	}
}
