package redfish_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"reflect"
	"slices"
	"sync"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
)

var sweepCaptures = flag.Bool("sweep.captures", false, "also fail each request to every capture, which is slow")

func asJSON(value any) string { return string(must(json.Marshal(value))) }

// recording passes requests on to a simulated BMC, and answers a repeated one from memory.
type recording struct {
	source  http.Handler
	replies sync.Map
}

func (c *recording) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	kept, found := c.replies.Load(r.RequestURI)
	if !found {
		fresh := httptest.NewRecorder()
		c.source.ServeHTTP(fresh, r)
		kept, _ = c.replies.LoadOrStore(r.RequestURI, fresh)
	}
	reply := kept.(*httptest.ResponseRecorder)
	w.WriteHeader(reply.Code)
	_, _ = w.Write(reply.Body.Bytes()) //nolint:gosec // No browser reads it.
}

var transientFaults = map[string]http.HandlerFunc{
	"500":       answer(500, ""),
	"503":       answer(503, "", "Retry-After", "0"),
	"dropped":   dropConnection,
	"truncated": func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"Members": [`) },
}

// Each request in turn fails for as long as the reading lasts. A fallback may still get the whole machine.
func TestDescribe_IsWholeOrAnErrorWhicheverRequestFails(t *testing.T) {
	t.Parallel()
	machines := map[string]bmcsim.Machine{
		"expanding":        {Power: bmcsim.On, GPUs: []bmcsim.GPU{{MemoryGiB: 80}}},
		"paged":            {Faults: bmcsim.Faults{NoExpand: true, PageSize: 1}},
		"off, a baseboard": {Faults: bmcsim.Faults{BaseboardFirst: true}},
	}
	if *sweepCaptures {
		for _, name := range simtest.CaptureNames(t) {
			machines[name] = bmcsim.Machine{Capture: simtest.Capture(t, name), Power: bmcsim.On}
		}
	}
	for name, machine := range machines {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sim := simtest.Add(t, simtest.Start(t, bmcsim.Options{PlainHTTP: true}), machine)
			replies := &recording{source: httputil.NewSingleHostReverseProxy(must(url.Parse(sim.URL())))}
			describe := func(failing string, fault http.HandlerFunc) (bmc.Description, error) {
				server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					if r.RequestURI == failing {
						fault(w, r)
					} else {
						replies.ServeHTTP(w, r)
					}
				}))
				defer server.Close()
				address := "redfish+" + server.URL
				if machine.Capture != nil {
					address += sim.Path()
				}
				return open(bmc.Target{
					Address:     must(bmc.ParseAddress(address)),
					Credentials: bmc.Credentials{Username: bmcsim.DefaultUsername, Password: bmcsim.DefaultPassword},
				}).Describe(t.Context())
			}
			whole := must(describe("", nil))
			requests := slices.Collect(maps.Keys(maps.Collect(replies.replies.Range)))
			var group sync.WaitGroup
			turns := make(chan struct{}, 32) // The cases mostly wait between retries.
			for _, request := range requests {
				for kind, fault := range transientFaults {
					turns <- struct{}{}
					group.Go(func() {
						defer func() { <-turns }()
						got, err := describe(fmt.Sprint(request), fault)
						want := whole
						if kind == "503" && request == "/redfish/v1/Systems/GPU_Baseboard_0" {
							want.Hardware.GPUs = nil // A baseboard says this for as long as its host is off.
						}
						if fault := bmc.FaultOf(err); fault != bmc.Unreachable && fault != bmc.BadReply && !reflect.DeepEqual(got, want) {
							t.Errorf("%s at %s: got %s, %v\nwant %s", kind, request, asJSON(got), err, asJSON(want))
						}
					})
				}
			}
			group.Wait()
			t.Logf("%d requests", len(requests))
		})
	}
}
