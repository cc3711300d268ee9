package bmcsim_test

import (
	"maps"
	"net/http"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
)

func init() { maps.Copy(symptoms, controlSymptoms) }

func refusesOneReset(status int) func(client) {
	return func(c client) { reset(c, "On", status, bmcsim.Off); reset(c, "On", 204, bmcsim.On) }
}

func stopsOnceOn(reading string) func(client) {
	return func(c client) {
		c.equal(c.get(system).at("PowerState"), "Off")
		c.SetPower(bmcsim.On)
		c.equal([]any{c.get(system).at("PowerState"), c.OSUp()}, []any{reading, false})
	}
}

func insertInto(c client, slot, parameters string) response {
	return c.do(http.MethodPost, bmcsim.MediaPath+"/"+slot+"/Actions/VirtualMedia.InsertMedia", `{"Image":"http://images.example/os.iso"`+parameters+"}")
}

// boot starts the machine, stops it again, and returns what it booted from.
func boot(c client) string {
	c.SetPower(bmcsim.On)
	c.SetPower(bmcsim.Off)
	return c.Boots()[len(c.Boots())-1].Device
}

func bootImageBy(c client, target string) string {
	c.SetMedia(bmcsim.MediaPath+"/2", "http://images.example/os.iso")
	c.SetOverride(bmcsim.Override{Enabled: "Once", Target: target})
	return boot(c)
}

var controlSymptoms = map[string]func(c client){
	"reset-conflicts":  refusesOneReset(409),
	"resets-not-ready": refusesOneReset(400),
	"resets-busy":      refusesOneReset(500),

	"errors-in-message-only": func(c client) {
		refusal := c.reset("ForceOff")
		c.equal(refusal.at("error", "message"), "ForceOff is not possible while power is Off.")
		c.equal(refusal.at("error", "@Message.ExtendedInfo", 0, "Message"), "")
	},
	"plain-text-errors": func(c client) { c.equal(c.reset("ForceOff").body, "ForceOff is not possible while power is Off.") },
	"halted":            stopsOnceOn("Paused"),
	"sleeping":          stopsOnceOn("Sleeping"),

	"refuses-own-etag": func(c client) {
		c.want(c.patch(pxeOnce, "If-Match", c.get(system).header.Get("ETag")), 412)
		c.want(c.patch(pxeOnce, "If-Match", "*"), 412)
		c.want(c.patch(pxeOnce), 204)
	},
	"needs-boot-mode": func(c client) {
		c.want(c.patch(pxeOnce), 400, "BootSourceOverrideMode")
		c.want(c.patch(`{"Boot":{"BootSourceOverrideTarget":"Pxe","BootSourceOverrideMode":"UEFI"}}`), 204)
	},
	"always-continuous": func(c client) {
		c.want(c.patch(pxeOnce), 204)
		c.want(c.patch(`{"Boot":{"BootSourceOverrideEnabled":"Disabled"}}`), 400)
		c.want(c.patch(`{"Boot":{"BootSourceOverrideTarget":"None"}}`), 500)
		c.equal([]string{boot(c), boot(c)}, []string{"Pxe", "Pxe"})
		c.want(c.patch(`{"Boot":{"BootSourceOverrideTarget":"Hdd"}}`), 204)
		c.equal(boot(c), bmcsim.Disk)
	},

	"occasional-401": func(c client) {
		for _, offer := range []string{`Basic realm="Redfish"`, ""} {
			for range 9 {
				c.want(c.get(system), 200)
			}
			c.equal(c.want(c.get(system), 401).header.Get("WWW-Authenticate"), offer)
		}
	},
	"password-expired": func(c client) { c.want(c.get(system), 403, "PasswordChangeRequired"); c.want(c.logIn(), 201) },

	"needs-share-login": func(c client) {
		c.want(insertInto(c, "2", ""), 400, "UserName")
		c.want(insertInto(c, "2", `,"UserName":"u","Password":"p"`), 204)
	},
	"console-slots-first": func(c client) { c.want(insertInto(c, "2", ""), 400); c.want(insertInto(c, "3", ""), 204) },
	"fails-inserts":       func(c client) { c.want(insertInto(c, "2", ""), 500); c.want(insertInto(c, "2", ""), 204) },
	"one-medium":          func(c client) { c.want(insertInto(c, "2", ""), 204); c.want(insertInto(c, "1", ""), 400, "Only one") },
	"swaps-media": func(c client) {
		c.want(insertInto(c, "2", ""), 204)
		c.want(insertInto(c, "1", ""), 204)
		c.want(c.get(cdSlot), 200, `"Inserted":false`)
	},
	"cd-needs-attributes": func(c client) {
		c.equal(bootImageBy(c, "Cd"), bmcsim.Disk)
		attributes := c.get(bmcsim.ManagerPath).at("Links", "Oem", "Dell", "DellAttributes", 0, "@odata.id")
		c.want(c.do(http.MethodPatch, attributes, `{"Attributes":{"ServerBoot.1.FirstBootDevice":"VCD-DVD"}}`), 204)
		c.equal([]string{boot(c), boot(c)}, []string{"Cd", bmcsim.Disk})
	},
	"cd-never-virtual": func(c client) { c.equal(bootImageBy(c, "Cd"), bmcsim.Disk); c.want(c.get(bmcsim.AttributesPath), 404) },
	"media-detached": func(c client) {
		c.equal(bootImageBy(c, "Cd"), bmcsim.Disk)
		c.want(c.get(bmcsim.AttributesPath), 200, "Detached")
	},
	"usb-cd-is-physical": func(c client) {
		c.want(c.get(system), 200, "ARS-111GL-NHR", "UsbCd")
		c.equal([]string{bootImageBy(c, "UsbCd"), bootImageBy(c, "Cd")}, []string{bmcsim.Disk, "Cd"})
	},
}
