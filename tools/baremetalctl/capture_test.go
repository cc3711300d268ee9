package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/drivers"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

var simLogin = map[string]string{"BAREMETAL_USERNAME": bmcsim.DefaultUsername, "BAREMETAL_PASSWORD": bmcsim.DefaultPassword}

func lone(t *testing.T, machine bmcsim.Machine) *bmcsim.BMC {
	t.Helper()
	return simtest.Add(t, simtest.Start(t, bmcsim.Options{PlainHTTP: true}), machine)
}

func connect(t *testing.T, address string) *bmc.Conn {
	t.Helper()
	parsed, err := bmc.ParseAddress(address)
	must(t, err)
	login := bmc.Credentials{Username: bmcsim.DefaultUsername, Password: bmcsim.DefaultPassword}
	return drivers.NewDialer(0, 0).Open(bmc.Target{Address: parsed, Credentials: login})
}

func leftAlone(t *testing.T, b *bmcsim.BMC) {
	t.Helper()
	equal(t, "writes", simtest.Writes(b), []string(nil))
	equal(t, "open sessions", b.OpenSessions(), 0)
}

// captureOf returns the text of b's capture, and a BMC that replays it.
func captureOf(t *testing.T, b *bmcsim.BMC, phrases ...string) (string, *bmcsim.BMC) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "bmc.json")
	o := runTool(t, simLogin, nil, "capture", b.Address(), file).ends(0, append(phrases, "Read the capture before you share it")...)
	equal(t, "gaps in "+o.stderr, strings.Contains(o.stderr, "incomplete"), len(phrases) > 0)
	leftAlone(t, b)
	text, err := os.ReadFile(file)
	must(t, err)
	loaded, err := bmcsim.LoadCapture(file)
	must(t, err)
	return string(text), lone(t, bmcsim.Machine{Capture: loaded})
}

var (
	digits, smallLetters, capitals = regexp.MustCompile(`\d`), regexp.MustCompile(`[a-z]`), regexp.MustCompile(`[A-Z]`)
	namedSerial                    = regexp.MustCompile(`\(serial number [^)]*\)`)
)

func formOf(text string) string {
	return capitals.ReplaceAllString(smallLetters.ReplaceAllString(digits.ReplaceAllString(text, "9"), "a"), "A")
}

// readings returns all that the provider makes of a system, with only the form of its identifiers.
func readings(t *testing.T, address string) (all map[string]string, events []bmc.LogEntry) {
	t.Helper()
	conn := connect(t, address)
	found, err := conn.Describe(t.Context())
	must(t, err)
	report, err := conn.Health(t.Context())
	must(t, err)
	methods, err := conn.Explain(t.Context())
	must(t, err)
	storage, err := conn.Storage(t.Context())
	must(t, err)
	settings := settingsOf(t, conn)
	must(t, conn.Close(t.Context()))
	hw := &found.Hardware
	identifiers := []*string{hw.SerialNumber, hw.SKU, hw.UUID, &found.Status.Identity.Serial, &found.Status.Identity.UUID}
	for i := range hw.MACs {
		identifiers = append(identifiers, &hw.MACs[i])
	}
	for _, drive := range hw.Drives {
		identifiers = append(identifiers, drive.SerialNumber)
	}
	for i := range storage.Drives {
		identifiers = append(identifiers, &storage.Drives[i].Serial)
	}
	for _, volume := range storage.Volumes {
		for i := range volume.Identifiers {
			identifiers = append(identifiers, &volume.Identifiers[i])
		}
	}
	for _, identifier := range identifiers {
		if identifier != nil {
			*identifier = formOf(*identifier)
		}
	}
	slices.Sort(hw.MACs)
	found.Profile, methods.Expand = hardware.Profile{}, ""
	all = map[string]string{}
	for name, value := range map[string]any{"description": found, "problems": report.Problems, "sensors": report.Sensors, "methods": methods, "storage": storage, "settings": settings} {
		text, err := json.Marshal(value)
		must(t, err)
		all[name] = namedSerial.ReplaceAllStringFunc(string(text), formOf)
	}
	return all, report.Events
}

// settingsOf returns what a capture must keep of BIOS settings, secure boot and firmware. What is unsupported is zero.
func settingsOf(t *testing.T, conn *bmc.Conn) []any {
	t.Helper()
	state, _ := conn.BIOS(t.Context())
	registry, _ := conn.BIOSRegistry(t.Context())
	secureBoot, _ := conn.SecureBoot(t.Context())
	installed, _ := conn.Firmware(t.Context(), bmc.FirmwareQuery{Inventory: true})
	methods, _ := conn.UpdateMethods(t.Context())
	var attributes, versions []string
	for name, value := range state.Current {
		if attribute := registry[name]; len(attribute.Choices) > 0 && !bmc.IsSecretAttribute(name, value) {
			attributes = append(attributes, fmt.Sprint(name, len(attribute.Choices), attribute.ReadOnly, attribute.LockedBy, formOf(fmt.Sprint(value))))
		} else {
			attributes = append(attributes, fmt.Sprintf("%s %T", name, value))
		}
	}
	for _, component := range installed.Components {
		versions = append(versions, formOf(component.Version))
	}
	slices.Sort(attributes)
	slices.Sort(versions)
	return []any{attributes, state.Writable, state.UsesJobs, len(registry), secureBoot, versions, methods}
}

func behavesAlike(t *testing.T, original, replay *bmcsim.BMC, system int) {
	t.Helper()
	want, wantEvents := readings(t, original.Systems()[system].Address())
	got, gotEvents := readings(t, replay.Systems()[system].Address())
	for name := range want {
		equal(t, name, got[name], want[name])
	}
	for i := range min(len(gotEvents), len(wantEvents)) {
		if strings.Contains(gotEvents[i].Message, "redacted") || strings.Contains(gotEvents[i].Message, "198.18.") {
			wantEvents[i].Message = gotEvents[i].Message
		}
		gotEvents[i].Message, wantEvents[i].Message = formOf(gotEvents[i].Message), formOf(wantEvents[i].Message)
	}
	equal(t, "events", gotEvents, wantEvents)

	for _, b := range []*bmcsim.BMC{original, replay} {
		conn := connect(t, b.Systems()[system].Address())
		must(t, conn.SetPower(t.Context(), bmc.CutPower))
		if err := conn.SetBoot(t.Context(), bmc.Boot{Device: hardware.BootPXE}); bmc.FaultOf(err) != bmc.Unsupported {
			must(t, err)
		}
		must(t, conn.SetPower(t.Context(), bmc.TurnOn))
	}
	equal(t, "boots", simtest.Boots(replay), simtest.Boots(original))
	equal(t, "booted from the network", slices.Equal(simtest.Boots(replay), []string{"Pxe"}), strings.Contains(want["description"], `"pxe"`))
}

func TestCapture_KeepsWhatAWipeNeeds(t *testing.T) {
	t.Parallel()
	drive := bmcsim.Drive{SizeGiB: 1, SecureErase: true}
	b := lone(t, bmcsim.Machine{Drives: []bmcsim.Drive{drive, drive, drive}, Volumes: []bmcsim.Volume{{Drives: []int{1, 2}}}})
	storage, err := connect(t, b.Address()).Storage(t.Context())
	must(t, err)
	text, replay := captureOf(t, b)
	lacksAll(t, text, []string{storage.Drives[0].Serial, storage.Volumes[0].Identifiers[0]})
	task, err := connect(t, replay.Address()).EraseDrive(t.Context(), storage.Drives[0].ID)
	must(t, err)
	equal(t, "the erase", []any{task.State, replay.Disks()[0].Content}, []any{bmc.TaskRunning, bmcsim.Wiped})
	behavesAlike(t, b, replay, 0)
}

func lacksAll(t *testing.T, text string, private []string) {
	t.Helper()
	text = strings.ToLower(text)
	for _, value := range slices.Compact(slices.Sorted(slices.Values(private))) {
		if at := strings.Index(text, strings.ToLower(value)); at >= 0 {
			t.Errorf("%q is still there: %s", value, text[max(0, at-60):at+len(value)])
		}
	}
}

var labelledIdentifier = regexp.MustCompile(`"\w*(?:SerialNumber|[UG]UID|ServiceTag|MACAddress|DurableName|HostName|FQDN|WW[NP]N|Address|Gateway)": ?"([^"]{7,})"`)

func TestCapture_OfEveryVendorReplaysAlikeWithoutItsIdentifiers(t *testing.T) {
	t.Parallel()
	for _, name := range simtest.CaptureNames(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			original := lone(t, bmcsim.Machine{Capture: simtest.Capture(t, name)})
			text, replay := captureOf(t, original)
			source, err := os.ReadFile(simtest.CapturePath(t, name))
			must(t, err)
			var private []string
			for _, found := range labelledIdentifier.FindAllStringSubmatch(string(source), -1) {
				if value := hardware.NewIdentity("", found[1]).Serial; value != "" && value != "127.0.0.1" {
					private = append(private, value)
				}
			}
			equal(t, "the source has identifiers", len(private) > 0, true)
			lacksAll(t, text, private)
			host := simtest.Expected(t, name).System
			behavesAlike(t, original, replay, slices.IndexFunc(original.Systems(), func(s *bmcsim.System) bool { return s.Path() == host }))
		})
	}
}

type doc = map[string]any

func TestCapture_TakesOutPlantedSecretsAndKeepsTheRest(t *testing.T) {
	t.Parallel()
	const mac, serial, uuid = "3C:EC:EF:A1:B2:C3", "CZ24510K7Q", "7d1e55c2-90ab-4c1f-8e21-5f6a7b8c9d0e"
	b := lone(t, bmcsim.Machine{SerialNumber: serial, UUID: uuid, MACs: []string{mac}, BMCVersion: "7.10.30.5", Health: bmcsim.Critical,
		Faults: bmcsim.Faults{ServiceTagInSKU: true}})
	b.Set(bmcsim.SystemPath, "zeus.corp.acme.test", "HostName")
	b.Set(bmcsim.SystemPath, "To Be Filled By O.E.M.", "AssetTag")
	b.Set(bmcsim.ChassisPath, serial, "SerialNumber")
	b.Set(bmcsim.ChassisPath, "ACME-004217", "AssetTag")
	b.Set(bmcsim.ChassisPath, doc{"PostalAddress": doc{"Street": "Harbour Lane"}, "Contacts": []any{doc{"ContactName": "Facilities"}}}, "Location")
	b.Set(bmcsim.ManagerPath, doc{"@odata.id": b.URL() + bmcsim.ManagerPath + "/Nic-" + serial}, "Uplink")
	b.Set(bmcsim.ManagerPath+"/Nic-"+serial, doc{
		"Address": "10.44.3.17", "SubnetMask": "255.255.254.0", "IPv6": "fd00:44::17/64", "WWPN": "20:00:00:25:b5:0a:1b:2c",
		"SNMP": doc{"CommunityStrings": []any{"not-public"}}, "LicenseKey": "35DPH-SVSXJ", "UserName": "opsbot", "AuthToken": "tok-55aa",
		"Image": "https://files.acme.test/os.iso?sig=s3cr3t", "ImageName": "golden.iso", "Blob": "-----BEGIN CERTIFICATE-----MIIB",
		"DevicePath": "MAC(3CECEFA1B2C3,0x1)", "Echo": "sent " + bmcsim.DefaultPassword, "Alerts": "noc@acme.test",
		"SKU": "9XK2LM3", "OriginOfCondition": doc{"@odata.id": "/redfish/v1/AccountService/Accounts/dayshift"},
	}, "Planted")
	for _, path := range []string{"/redfish/v1/AccountService", bmcsim.ManagerPath + "/Certificates", bmcsim.BIOSPath + "/iSCSI", bmcsim.SecureBootPath + "/SecureBootDatabases"} {
		b.Set(bmcsim.ManagerPath, doc{"@odata.id": path}, "Links", "To"+fmt.Sprint(len(path)))
		b.Set(path, "behind-a-private-link", "Name")
	}
	b.SetBIOS("AdminName", "Margarethe")
	b.SetBIOS("SerialBaudRate", "PXE on "+mac)
	b.SetPendingBIOS("AssetTag", "pending-tag")
	entries := []any{doc{"Id": "0", "Message": "An old entry."}}
	for i, message := range slices.Concat(slices.Repeat([]string{"Fan 1 is slow."}, 4), []string{
		"Firmware 7.10.30.5 was installed by opsbot.", "Link down on 3c-ec-ef-a1-b2-c3 of zeus (10.44.3.17).", "nightshift logged in.",
		"Board " + strings.ToLower(serial) + " replaced serial number OLD77123X.", "No reply from ntp1.other.test or 172.16.9.9.", "Mounted nfs://10.1.1.1/isos/x.iso",
	}) {
		entries = append(entries, doc{"Id": fmt.Sprint(i + 1), "Severity": "OK", "Message": message})
	}
	const logs = bmcsim.SystemPath + "/LogServices"
	b.Set(bmcsim.SystemPath, doc{"@odata.id": logs}, "LogServices")
	b.Set(logs, []any{doc{"@odata.id": logs + "/SEL"}}, "Members")
	b.Set(logs+"/SEL", doc{"@odata.id": logs + "/SEL/Entries"}, "Entries")
	b.Set(logs+"/SEL/Entries", entries, "Members")
	b.Set(logs+"/SEL/Entries", len(entries), "Members@odata.count")

	text, replay := captureOf(t, b)
	lacksAll(t, text, []string{
		bmcsim.ServiceTag,
		mac, "3c-ec-ef-a1-b2-c3", "3CECEFA1B2C3", serial, uuid, "zeus", "acme", "004217", "Harbour", "Facilities", "10.44.3.17", "fd00:44", "b5:0a:1b:2c",
		"not-public", "35DPH", "opsbot", "tok-55aa", "s3cr3t", "golden", "MIIB", bmcsim.DefaultPassword, "behind-a-private-link", "nightshift", "OLD77123X",
		"other.test", "172.16.9.9", "10.1.1.1", "An old entry", b.URL(), "9XK2LM3", "dayshift",
		"Margarethe", "pending-tag", "simulated-password-hash", "simulated-chap-secret",
	})
	var replies map[string]doc
	must(t, json.Unmarshal([]byte(text), &replies))
	found, err := connect(t, replay.Address()).Describe(t.Context())
	must(t, err)
	newSerial := found.Status.Identity.Serial
	equal(t, "the duplicate serial", replies[bmcsim.ChassisPath]["SerialNumber"], newSerial)
	planted := replies[bmcsim.ManagerPath+"/Nic-"+newSerial]["Planted"].(doc)
	host, _, _ := strings.Cut(replies[bmcsim.SystemPath]["HostName"].(string), ".")
	for _, kept := range []string{
		"To Be Filled By O.E.M.", "255.255.254.0", "Firmware 7.10.30.5 was", "Board " + strings.ToLower(newSerial), `"` + bmcsim.ManagerPath + "/Nic-" + newSerial + `"` + "\n",
		fmt.Sprintf("Link down on %s of %s (%s).", strings.ReplaceAll(found.Hardware.MACs[0], ":", "-"), host, planted["Address"]),
	} {
		equal(t, "the capture has "+kept, strings.Contains(text, kept), true)
	}
	behavesAlike(t, b, replay, 0)
}

func TestCapture_ReplaysABMCWithQuirks(t *testing.T) {
	t.Parallel()
	for name, faults := range map[string]bmcsim.Faults{
		"sessions and pages": {RefusesBasicAuth: true, SessionsAtRoot: true, PageSize: 1, NoExpand: true},
		"redirects":          {Redirects: true, ResetTypesInActionInfo: true, LacksOn: true},
		"escaped links":      {EscapedLinks: true, BareNextLink: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := lone(t, bmcsim.Machine{Faults: faults})
			_, replay := captureOf(t, b)
			behavesAlike(t, b, replay, 0)
		})
	}
}

func TestCapture_SaysWhenItStopsShort(t *testing.T) {
	t.Parallel()
	b := lone(t, bmcsim.Machine{})
	var links []any
	for i := range 6000 {
		links = append(links, doc{"@odata.id": fmt.Sprintf("%s/Part%d", bmcsim.ChassisPath, i)})
	}
	b.Set(bmcsim.ChassisPath, links, "Parts")
	captureOf(t, b, "stopped at its limit of 5000 resources")
	equal(t, "requests stay near the limit", b.RequestCount() < 5010, true)
}

func TestCapture_GoesOnPastAFailingResource(t *testing.T) {
	t.Parallel()
	captureOf(t, lone(t, bmcsim.Machine{Faults: bmcsim.Faults{BaseboardBusy: true}}), "GPU_Baseboard_0", http.StatusText(http.StatusServiceUnavailable))
}

func TestCapture_WritesOnlyANewPrivateFile(t *testing.T) {
	t.Parallel()
	b, file := lone(t, bmcsim.Machine{}), filepath.Join(t.TempDir(), "bmc.json")
	runTool(t, map[string]string{"BAREMETAL_USERNAME": "admin", "BAREMETAL_PASSWORD": "wrong"}, nil, "capture", b.Address(), file).ends(1, "could not log in")
	runTool(t, simLogin, nil, "capture", strings.Replace(b.Address(), "redfish+http", "ipmi", 1), file).ends(1, "Use the BMC's redfish:// address")
	view := decoded[captureView](runTool(t, simLogin, nil, "capture", b.Address(), file, "--json"))
	info, err := os.Stat(file)
	must(t, err)
	equal(t, "the mode", info.Mode().Perm(), os.FileMode(0o600))
	equal(t, "resources on standard output", len(decoded[doc](runTool(t, simLogin, nil, "capture", b.Address()))), view.Resources)

	b.ResetRecord()
	runTool(t, simLogin, nil, "capture", b.Address(), file).ends(1, "exists, and was left as it is")
	runTool(t, simLogin, nil, "capture", b.Address(), filepath.Join(file+".d", "bmc.json")).ends(1, "a folder that exists")
	equal(t, "requests", b.RequestCount(), 0)
}
