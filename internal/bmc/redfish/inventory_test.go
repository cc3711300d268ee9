package redfish_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

func TestDescribe_FindsPartsWhereVendorsListThem(t *testing.T) {
	t.Parallel()
	const maxRequests = 16
	for fault, want := range map[string]string{
		"macs-on-adapter-ports": `"macs":["02:00:00:00:00:0a","02:00:00:00:00:0b"]`,
		"gpus-in-oem-list":      `"gpus":[{"model":"A100","memory_gib":null},{"model":"A100","memory_gib":null}]`,
		"service-tag-in-sku":    `"serial_number":"BOARD1","sku":"` + bmcsim.ServiceTag + `"`,
	} {
		machine := bmcsim.Machine{SerialNumber: "BOARD1", MACs: []string{"02:00:00:00:00:0B", "02:00:00:00:00:0A"}, GPUs: []bmcsim.GPU{{Model: "A100"}, {Model: "A100"}}}
		wantFault(t, machine.Faults.Set(fault), 0, "")
		sim, target := simulate(t, machine)
		if got := asJSON(must(open(target).Describe(t.Context())).Hardware); !strings.Contains(got, want) || sim.RequestCount() > maxRequests {
			t.Errorf("%s: got %s in %d requests, want %s", fault, got, sim.RequestCount(), want)
		}
	}
}

func TestCapture_KeepsGPUsThatOnlyAVendorsListHas(t *testing.T) {
	t.Parallel()
	_, target := simulate(t, bmcsim.Machine{Capture: simtest.Capture(t, "hpe-xl675d-a100-ilo5")})
	if got := strings.Count(asJSON(must(open(target).Capture(t.Context())).Replies), "NVIDIA A100-SXM4-40GB"); got != 8 {
		t.Errorf("the capture has %d GPUs, want 8", got)
	}
}

func TestHealth_FindsAFailedDriveUnderHealthyRollups(t *testing.T) {
	t.Parallel()
	_, target := simulate(t, bmcsim.Machine{Faults: bmcsim.Faults{HidesFailedDrive: true}})
	report := must(open(target).Health(t.Context()))
	if want := []string{`Drive "Disk1" (serial number DSK0001) reports critical health.`}; !slices.Equal(report.Problems, want) {
		t.Errorf("got %q", report.Problems)
	}
}

func TestHealth_StopsAtALogsRepeatedLink(t *testing.T) {
	t.Parallel()
	sim, target := simulate(t, bmcsim.Machine{Health: bmcsim.Warning, Faults: bmcsim.Faults{RepeatsLogLink: true}})
	report, err := open(target).Health(t.Context())
	if err != nil || report.Status.Health != hardware.HealthWarning || len(report.Events) != 2 || sim.RequestCount() > 25 {
		t.Errorf("got %+v, %v in %d requests", report, err, sim.RequestCount())
	}
}
