package bmcsim_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
)

const resetTypes = "ResetType@Redfish.AllowableValues"

// reset sends a reset, and checks the reply and the true power after it.
func reset(c client, resetType string, status int, power bmcsim.PowerState) response {
	c.t.Helper()
	r := c.want(c.reset(resetType), status)
	c.equal(c.Power(), power)
	return r
}

func redirects(status int) func(client) {
	return func(c client) {
		location := reset(c, "On", status, bmcsim.Off).header.Get("Location")
		c.want(c.get(location), 405)
		c.want(c.do(http.MethodPost, location, `{"ResetType":"On"}`), 204)
	}
}

// symptoms has what a client sees of each fault, on a machine that is off. Counts are 1.
var symptoms = map[string]func(c client){
	"dead": func(c client) {
		c.want(c.get(system), 0)
		c.SetFaults(bmcsim.Faults{})
		c.want(c.get(system), 200)
		c.equal(c.Connections(), 2)
		c.SetFaults(bmcsim.Faults{Dead: true})
		reset(c, "On", 0, bmcsim.Off)
	},
	"hangs": func(c client) {
		replies := make(chan response, 2)
		for range 2 {
			go func() { replies <- c.reset("On") }()
		}
		c.eventually("both requests", func() bool { return c.RequestCount() == 2 })
		c.equal([]int{len(replies), c.MaxInFlight()}, []int{0, 2})
		c.SetFaults(bmcsim.Faults{})
		c.want(<-replies, 0)
		c.want(<-replies, 0)
		c.equal(c.Power(), bmcsim.Off)
	},
	"drop-connections": func(c client) { c.want(c.get(system), 0); c.want(c.get(system), 200) },
	"busy": func(c client) {
		c.equal(c.want(c.get(system), 503).header.Get("Retry-After"), "1")
		c.want(c.get(system), 200)
	},
	"busy-writes": func(c client) {
		c.want(c.get(system), 200)
		reset(c, "On", 503, bmcsim.Off)
		reset(c, "On", 204, bmcsim.On)
	},
	"retry-after": func(c client) {
		c.SetFaults(bmcsim.Faults{Busy: 1, RetryAfter: 7})
		c.equal(c.get(system).header.Get("Retry-After"), "7")
	},
	"fails-writes":     func(c client) { reset(c, "On", 500, bmcsim.Off); c.want(c.patch(pxeOnce), 500) },
	"html-login-page":  func(c client) { c.want(c.get(system), 200, "<html>") },
	"redirects":        redirects(301),
	"redirects-308":    redirects(308),
	"error-in-success": func(c client) { c.want(reset(c, "On", 200, bmcsim.On), 200, `"error"`) },
	"tasks": func(c client) {
		accepted := reset(c, "On", 202, bmcsim.On)
		c.want(c.get(accepted.header.Get("Location")), 202, "Running")
		c.want(c.get(accepted.header.Get("Location")), 204)
		c.want(c.get(accepted.at("@odata.id")), 200, "Completed")
	},
	"tasks-fail": func(c client) {
		task := reset(c, "On", 202, bmcsim.Off).at("@odata.id")
		c.want(c.get(task), 200, "Running")
		c.want(c.get(task), 200, "Exception", "did not respond")
	},

	"lose-reset-replies": func(c client) { reset(c, "On", 0, bmcsim.On); reset(c, "On", 409, bmcsim.On) },
	"lose-resets":        func(c client) { reset(c, "On", 0, bmcsim.Off); reset(c, "On", 204, bmcsim.On) },
	"ignores-resets":     func(c client) { reset(c, "On", 204, bmcsim.Off) },
	"ignores-graceful-shutdown": func(c client) {
		c.SetPower(bmcsim.On)
		reset(c, "GracefulShutdown", 204, bmcsim.On)
		reset(c, "ForceOff", 204, bmcsim.Off)
	},
	"shutdown-never-ends": func(c client) {
		c.SetPower(bmcsim.On)
		reset(c, "GracefulShutdown", 204, bmcsim.PoweringOff)
		reset(c, "ForceOff", 204, bmcsim.Off)
	},
	"stale-power": func(c client) {
		c.SetTransition(time.Hour)
		reset(c, "On", 204, bmcsim.PoweringOn)
		c.equal(c.get(system).at("PowerState"), "Off")
		c.SetPower(bmcsim.On)
		c.equal(c.get(system).at("PowerState"), "On")
	},
	"same-state-is-400": func(c client) { reset(c, "ForceOff", 400, bmcsim.Off) },
	"reset-types-in-action-info": func(c client) {
		body := c.get(system)
		c.equal(strings.Contains(body.body, resetTypes), false)
		c.want(c.get(body.at("Actions", "#ComputerSystem.Reset", "@Redfish.ActionInfo")), 200, "ForceOff")
	},
	"reset-types-unlisted": func(c client) {
		c.equal(strings.Contains(c.get(system).body, resetTypes), false)
		reset(c, "On", 204, bmcsim.On)
	},
	"lacks-on": func(c client) {
		c.want(c.get(system), 200, "ForceOn")
		reset(c, "On", 400, bmcsim.Off)
		reset(c, "ForceOn", 204, bmcsim.On)
	},
	"lacks-force-off":            func(c client) { c.SetPower(bmcsim.On); reset(c, "ForceOff", 400, bmcsim.On) },
	"refuses-if-match-on-action": func(c client) { c.want(c.reset("On", "If-Match", "*"), 412); reset(c, "On", 204, bmcsim.On) },
	"os-never-up": func(c client) {
		c.SetPower(bmcsim.On)
		c.equal(c.OSUp(), false)
		c.SetFaults(bmcsim.Faults{})
		c.equal(c.OSUp(), true)
	},

	"drops-override": func(c client) { c.want(c.patch(pxeOnce), 204); c.equal(c.Override().Armed(), false) },
	"refuses-boot-in-post": func(c client) {
		c.want(c.patch(pxeOnce), 204)
		c.SetPower(bmcsim.PoweringOn)
		c.want(c.patch(pxeOnce), 400, "POST")
	},
	"still-in-post": func(c client) { c.want(c.patch(pxeOnce), 400, "POST"); c.want(c.patch(pxeOnce), 204) },
	"refuses-disabled-with-none": func(c client) {
		c.want(c.patch(`{"Boot":{"BootSourceOverrideEnabled":"Disabled","BootSourceOverrideTarget":"None"}}`), 400)
		c.want(c.patch(`{"Boot":{"BootSourceOverrideEnabled":"Disabled"}}`), 204)
	},
	"mode-write-starts-job": func(c client) {
		c.want(c.patch(`{"Boot":{"BootSourceOverrideMode":"UEFI"}}`), 204)
		c.want(c.patch(pxeOnce), 409, "job")
		c.SetPower(bmcsim.On)
		c.want(c.patch(pxeOnce), 204)
	},
	"resets-omitted-mode": func(c client) { c.want(c.patch(pxeOnce), 204); c.equal(c.Override().Mode, "Legacy") },
	"boot-on-settings-only": func(c client) {
		c.want(c.patch(pxeOnce), 400)
		settings := c.get(system).at("@Redfish.Settings", "SettingsObject", "@odata.id")
		c.want(c.do(http.MethodPatch, settings, pxeOnce, "If-Match", c.get(settings).header.Get("ETag")), 204)
		c.equal(c.get(settings).at("Boot", "BootSourceOverrideTarget"), "Pxe")
		c.equal(c.get(system).at("Boot", "BootSourceOverrideTarget"), "None")
		c.SetPower(bmcsim.On)
		c.equal(simtest.Boots(c.BMC), []string{"Pxe"})
	},
	"gzip-etag": func(c client) {
		etag := c.get(system).header.Get("ETag")
		c.want(c.patch(pxeOnce, "If-Match", etag), 412)
		c.want(c.patch(pxeOnce, "If-Match", strings.Replace(etag, "-gzip", "", 1)), 204)
	},
	"requires-if-match": func(c client) { c.want(c.patch(pxeOnce), 428) },
	"stale-etags": func(c client) {
		c.want(c.patch(pxeOnce, "If-Match", c.get(system).header.Get("ETag")), 412)
		c.want(c.patch(pxeOnce, "If-Match", c.get(system).header.Get("ETag")), 204)
	},

	"refuses-basic-auth": func(c client) {
		c.equal(c.want(c.get(system), 401).header.Get("WWW-Authenticate"), "")
		c.want(c.get(system, "X-Auth-Token", c.logIn().header.Get("X-Auth-Token")), 200)
	},
	"max-sessions": func(c client) { c.want(c.logIn(), 201); c.want(c.logIn(), 503) },
	"session-requests": func(c client) {
		token := c.logIn().header.Get("X-Auth-Token")
		c.want(c.get(system, "X-Auth-Token", token), 200)
		c.want(c.get(system, "X-Auth-Token", token), 401)
	},
	"absolute-session-location": func(c client) { c.equal(c.logIn().header.Get("Location"), c.URL()+sessions+"/1") },
	"no-session-location":       func(c client) { c.equal(c.want(c.logIn(), 201, sessions+"/1").header.Get("Location"), "") },
	"sessions-at-root": func(c client) {
		c.want(c.logIn(), 404)
		c.want(c.do(http.MethodPost, c.get(root).at("Links", "Sessions", "@odata.id"), account), 201)
	},

	"macs-on-adapter-ports": func(c client) {
		c.want(c.get(system+"/EthernetInterfaces"), 200, `"Members":[]`)
		c.want(c.get(bmcsim.ChassisPath+"/NetworkAdapters/slot-1/Ports?$expand=."), 200, "AssociatedMACAddresses", "PhysicalPortMacAddress")
	},
	"gpus-in-oem-list": func(c client) {
		c.want(c.get(c.get(system).at("Oem", "Hpe", "Links", "PCIDevices", "@odata.id")+"?$expand=."), 200, "Embedded Video")
	},
	"service-tag-in-sku": func(c client) { c.equal(c.get(system).at("SKU"), bmcsim.ServiceTag) },
	"hides-failed-drive": func(c client) {
		c.equal(c.get(system+"/Storage/1").at("Status", "HealthRollup"), "OK")
		c.equal(c.get(system+"/Storage/1/Drives/Disk1").at("Status", "Health"), "Critical")
	},
	"repeats-log-link": func(c client) {
		next := c.get(bmcsim.ManagerPath + "/LogServices/SEL/Entries").at("Members@odata.nextLink")
		c.equal(c.want(c.get(next), 200, "The log was cleared.").at("Members@odata.nextLink"), next)
	},

	"no-expand": func(c client) {
		c.equal(c.get(root).at("ProtocolFeaturesSupported", "ExpandQuery"), "")
		c.want(c.get(system+"?$expand=."), 501)
	},
	"ignores-expand": func(c client) {
		c.want(c.get(root), 200, "ExpandQuery")
		c.equal(c.get(system+"?$expand=.").body, c.get(system).body)
	},
	"page-size":      pages("Members@odata.nextLink"),
	"bare-next-link": pages("@odata.nextLink"),
	"baseboard-first": func(c client) {
		c.want(c.get(c.get(root+"/Systems").at("Members", 0, "@odata.id")), 200, "GPU Baseboard")
	},
	"baseboard-busy": func(c client) { c.want(c.get(c.get(root+"/Systems").at("Members", 0, "@odata.id")), 503) },
	"not-a-number": func(c client) {
		c.want(c.get(system+"/Processors/CPU1"), 200, `"MaxSpeedMHz":"N/A"`, `"TotalCores":16`)
	},
	"escaped-links": func(c client) {
		dimm := c.want(c.get(system+"/Memory"), 200, "%23").at("Members", 0, "@odata.id")
		c.want(c.get(dimm), 200, "CapacityMiB")
		c.want(c.get(strings.Replace(dimm, "%23", "#", 1)), 404)
		c.want(c.get(strings.Replace(dimm, "%23", "%2523", 1)), 404)
	},
}

func pages(nextLink string) func(client) {
	return func(c client) {
		var ids []string
		for next := system + "/Memory?$expand=."; next != "" && len(ids) < 9; {
			page := c.get(next)
			ids, next = append(ids, page.at("Members", 0, "Id")), page.at(nextLink)
		}
		c.equal(ids, []string{"DIMM1", "DIMM2", "DIMM3", "DIMM4"})
	}
}

func TestFaults_EachShowsItsSymptom(t *testing.T) {
	t.Parallel()
	fleet := simtest.Start(t, bmcsim.Options{OS: bmcsim.OSOwnPort})
	for _, fault := range bmcsim.AllFaults() {
		t.Run(fault.Name, func(t *testing.T) {
			check, setting := symptoms[fault.Name], fault.Name
			if check == nil {
				t.Fatal("this fault has no symptom in the table")
			}
			if fault.TakesNumber {
				setting += "=1"
			}
			var faults bmcsim.Faults
			if err := faults.Set(setting); err != nil {
				t.Fatal(err)
			}
			check(add(t, fleet, bmcsim.Machine{Faults: faults}))
		})
	}
}
