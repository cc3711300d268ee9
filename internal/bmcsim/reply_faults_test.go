package bmcsim_test

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
)

func init() { maps.Copy(symptoms, badReplySymptoms) }

var badReplySymptoms = map[string]func(c client){
	"truncated-json": func(c client) {
		c.equal(json.Valid([]byte(c.want(c.get(system), 200, "{").body)), false)
		c.equal(json.Valid([]byte(c.get(system).body)), true)
	},
	"deep-nesting":       func(c client) { c.want(c.get(system), 200, strings.Repeat("[", 100_000)) },
	"huge-replies":       func(c client) { c.equal(readsAtLeast(c, 9<<20), false) },
	"gzip-bomb":          func(c client) { c.equal(readsAtLeast(c, 9<<20), true) },
	"slow-drip":          func(c client) { readsAtLeast(c, 3) },
	"control-characters": func(c client) { c.want(c.get(system), 200, `\u001b`) },
	"endless-paging":     func(c client) { c.want(c.get(system+"/Memory?page=999"), 200, "page=1000") },

	"links-elsewhere":     func(c client) { visit(c, c.get(system).at("Memory", "@odata.id")) },
	"actions-elsewhere":   func(c client) { visit(c, c.get(system).at("Actions", "#ComputerSystem.Reset", "target")) },
	"redirects-elsewhere": func(c client) { visit(c, c.want(c.get(system), 307).header.Get("Location")) },
	"locations-elsewhere": func(c client) { visit(c, c.want(c.logIn(), 201).header.Get("Location")) },

	"absent-parts": func(c client) {
		for _, path := range []string{"/Memory", "/Processors", "/Storage/1", "/Storage?$expand=."} {
			c.want(c.get(system+path), 200, "Absent")
		}
	},
	"dead-links": func(c client) { c.want(c.get(c.get(system+"/Memory").at("Members", 4, "@odata.id")), 404, "Removed") },
	"repeats-mac": func(c client) {
		ports := c.get(system + "/EthernetInterfaces?$expand=.")
		c.equal(strings.ToUpper(ports.at("Members", 2, "MACAddress")), ports.at("Members", 0, "MACAddress"))
	},
	"mac-not-available": func(c client) { c.want(c.get(system+"/EthernetInterfaces"), 200, "Not Available") },
	"slashed-links":     func(c client) { c.equal(c.get(system).at("Memory", "@odata.id"), system+"/Memory/") },
	"no-boot-override":  func(c client) { c.equal(c.want(c.get(system), 200, "Boot").at("Boot", "BootSourceOverrideTarget"), "") },
}

// readsAtLeast reads the start of the system's reply, and reports whether it was compressed.
func readsAtLeast(c client, size int64) (zipped bool) {
	c.t.Helper()
	request, err := http.NewRequestWithContext(c.t.Context(), http.MethodGet, c.URL()+system, nil)
	c.equal(err, nil)
	request.SetBasicAuth(bmcsim.DefaultUsername, bmcsim.DefaultPassword)
	reply, err := c.transport.RoundTrip(request)
	c.equal(err, nil)
	defer reply.Body.Close()
	var start strings.Builder
	_, err = io.CopyN(&start, reply.Body, size)
	c.equal([]any{err, strings.TrimLeft(start.String(), " ")}, []any{nil, ""})
	return reply.Uncompressed
}

func visit(c client, url string) {
	c.t.Helper()
	c.equal([]any{strings.HasPrefix(url, "https://127.0.0.1:"), c.VisitsElsewhere()}, []any{true, 0})
	request, err := http.NewRequestWithContext(c.t.Context(), http.MethodGet, url, nil)
	c.equal(err, nil)
	if reply, err := c.transport.RoundTrip(request); err == nil {
		_ = reply.Body.Close()
	}
	c.equal(c.VisitsElsewhere(), 1)
}
