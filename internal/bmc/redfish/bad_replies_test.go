package redfish_test

import (
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/drivers"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
)

func faultsNamed(t *testing.T, names string) (faults bmcsim.Faults) {
	t.Helper()
	for name := range strings.FieldsSeq(names) {
		if err := faults.Set(name); err != nil {
			t.Fatal(err)
		}
	}
	return faults
}

func TestBadReplies_GiveAClearError(t *testing.T) {
	t.Parallel()
	for fault, mention := range map[string]string{
		"truncated-json=99":   "cut short",
		"html-login-page":     "web page",
		"deep-nesting":        "nested too deeply",
		"huge-replies":        "larger than 8 MiB",
		"gzip-bomb":           "not a JSON object",
		"endless-paging":      "pages do not end",
		"redirects-elsewhere": "not part of its Redfish service",
	} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			sim, target := simulate(t, bmcsim.Machine{Faults: faultsNamed(t, fault)})
			_, err := open(target).Describe(t.Context())
			if wantFault(t, err, bmc.BadReply, mention); sim.VisitsElsewhere() > 0 || sim.RequestCount() > 130 {
				t.Errorf("%d requests, and %d elsewhere", sim.RequestCount(), sim.VisitsElsewhere())
			}
		})
	}
}

func TestBadReplies_SlowDripEndsAtTheRequestTimeout(t *testing.T) {
	t.Parallel()
	sim, target := simulate(t, bmcsim.Machine{Faults: bmcsim.Faults{SlowDrip: true}})
	_, err := drivers.NewDialer(time.Second, 0).Open(target).Health(t.Context())
	if wantFault(t, err, bmc.Unreachable, "no answer within 1s"); sim.RequestCount() > 1 {
		t.Errorf("%d requests", sim.RequestCount())
	}
}

func TestBadReplies_AnotherOriginSeesNothing(t *testing.T) {
	t.Parallel()
	for faults, wantPower := range map[string]bmc.Fault{
		"links-elsewhere":                        0,
		"actions-elsewhere":                      bmc.BadReply,
		"locations-elsewhere tasks":              0,
		"locations-elsewhere refuses-basic-auth": 0,
	} {
		t.Run(faults, func(t *testing.T) {
			t.Parallel()
			sim, target := simulate(t, bmcsim.Machine{Faults: faultsNamed(t, faults)})
			conn := open(target)
			hw := must(conn.Describe(t.Context())).Hardware
			if unknown := hw.Drives == nil && hw.MACs == nil && hw.GPUs == nil; unknown != sim.Faults().LinksElsewhere {
				t.Errorf("got %+v", hw)
			}
			must(conn.Health(t.Context()))
			wantFault(t, conn.SetPower(t.Context(), bmc.TurnOn), wantPower, "leads away")
			wantFault(t, conn.Close(t.Context()), 0, "")
			if sim.VisitsElsewhere() > 0 || sim.OpenSessions() > 0 || (sim.Power() == bmcsim.On) != (wantPower == 0) {
				t.Errorf("%d visits elsewhere, %d open sessions, power %s", sim.VisitsElsewhere(), sim.OpenSessions(), sim.Power())
			}
		})
	}
}

func TestUntidyReplies_ReadAsTidyOnes(t *testing.T) {
	t.Parallel()
	for _, fault := range []string{
		"absent-parts", "dead-links", "repeats-mac", "mac-not-available", "slashed-links", "control-characters", "escaped-links",
		"page-size=1", "bare-next-link", "ignores-expand", "baseboard-first", "redirects", "not-a-number",
	} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			sim, target := simulate(t, bmcsim.Machine{Health: bmcsim.Warning, GPUs: []bmcsim.GPU{{MemoryGiB: 80}}})
			sim.Remove(bmcsim.SystemPath, "MemorySummary") // so that the modules are read
			conn := open(target)
			wantHardware, wantReport := must(conn.Describe(t.Context())).Hardware, must(conn.Health(t.Context()))
			if fault == "not-a-number" {
				wantHardware.Drives[0].SizeGiB, wantHardware.Drives[1].SizeGiB = nil, nil
				wantReport.Sensors[0].Value, wantReport.Sensors[1].Value = nil, nil
			}
			for _, expansion := range []string{"", " no-expand"} {
				sim.SetFaults(faultsNamed(t, fault+expansion))
				conn := open(target)
				if got := must(conn.Describe(t.Context())).Hardware; !reflect.DeepEqual(got, wantHardware) {
					t.Errorf("%s: got %s\nwant %s", expansion, asJSON(got), asJSON(wantHardware))
				}
				if got := must(conn.Health(t.Context())); !reflect.DeepEqual(got, wantReport) {
					t.Errorf("%s: got %s\nwant %s", expansion, asJSON(got), asJSON(wantReport))
				}
			}
		})
	}
}

// listOf is a JSON array of n items, in which # stands for the item's number.
func listOf(n int, item string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(item, "#", fmt.Sprint(i))
	}
	return "[" + strings.Join(items, ",") + "]"
}

func TestReading_RefusesRepliesThatAddUpToTooMuch(t *testing.T) {
	t.Parallel()
	const link = `{"@odata.id": "/part/#"}`
	var (
		manyParts = `{"Members": ` + listOf(2000, link) + `}`
		wordy     = strings.Repeat("y", 500)
	)
	for name, test := range map[string]struct {
		key, list, part, mention string
		health                   bool
		maxRequests              int32
	}{
		"many large parts":  {key: "Processors", list: manyParts, part: `{"Oem": "` + strings.Repeat("x", 1<<20) + `"}`, mention: "32 MiB", maxRequests: 50},
		"many small values": {key: "Storage", list: manyParts, part: `{"Oem": [` + strings.Repeat("0,", 600_000) + `0]}`, mention: "500000 values", health: true, maxRequests: 20},
		"wordy drives": {
			key: "SimpleStorage", list: `{"Members": [{"Devices": ` + listOf(300, `{"Name": "#`+wordy+`", "Model": "`+wordy+`"}`) + `}]}`, mention: "256 KiB",
		},
		"countless drives":      {key: "SimpleStorage", list: `{"Members": [{"Devices": ` + listOf(3000, `{}`) + `}]}`, mention: "2048 devices"},
		"countless sensors":     {key: "Thermal", list: `{"Fans": ` + listOf(5000, `{}`) + `}`, mention: "4096 sensors", health: true},
		"one part elsewhere":    {key: "Processors", list: `{"Members": [{"TotalCores": 8}, {"@odata.id": "ftp:/part"}]}`, mention: "cannot be read whole"},
		"one endless link":      {key: "Processors", list: `{"Members": [{"TotalCores": 8}, {"@odata.id": "/` + strings.Repeat(wordy, 5) + `"}]}`, mention: "malformed"},
		"an error under 200 OK": {key: "Storage", list: `{"error": {"message": "Starting up."}}`, mention: "Starting up"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var requests atomic.Int32
			conn := open(scripted(t, func(w http.ResponseWriter, r *http.Request) {
				requests.Add(1)
				body := test.part
				switch r.URL.Path {
				case "/redfish/v1/", scriptedPath, "/chassis":
					body = `{"` + test.key + `": {"@odata.id": "/list"}, "Links": {"Chassis": [{"@odata.id": "/chassis"}]}}`
				case "/list":
					body = test.list
				}
				_, _ = io.WriteString(w, body)
			}))
			var err error
			if test.health {
				_, err = conn.Health(t.Context())
			} else {
				_, err = conn.Describe(t.Context())
			}
			if wantFault(t, err, bmc.BadReply, test.mention); requests.Load() > max(test.maxRequests, 10) || len(err.Error()) > 1000 {
				t.Errorf("%d requests, and an error of %d bytes", requests.Load(), len(err.Error()))
			}
		})
	}
}

func TestBadReplies_CaptureSurvivesALinkThatEscapingMakesTooLong(t *testing.T) {
	t.Parallel()
	log := scriptedPath + "/LogServices/Audit" + strings.Repeat("é", 900) + "/Entries"
	target := scripted(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `{"Members": [{"@odata.id": %q}], "Entries": {"@odata.id": %q}}`, scriptedPath, log)
	})
	if capture := must(open(target).Capture(t.Context())); capture.Replies[scriptedPath] == nil {
		t.Errorf("got %+v", capture)
	}
}
