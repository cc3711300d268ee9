package main

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/amt/amttest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/ipmi/ipmitest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/rpc/rpctest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// foretells has the driver do what check reported, and compares that with what reaches the BMC.
func foretells(t *testing.T, b *bmcsim.BMC, address string, view checkView) {
	t.Helper()
	conn := connect(t, address)
	system := b.Systems()[slices.IndexFunc(b.Systems(), func(s *bmcsim.System) bool { return s.Path() == view.System })]
	sent := func(foretold string, err error) {
		t.Helper()
		if foretold == "" {
			equal(t, "what is not offered", bmc.FaultOf(err), bmc.Unsupported)
			return
		}
		must(t, err)
		last := b.Writes()[len(b.Writes())-1]
		first, _, _ := strings.Cut(strings.ReplaceAll(foretold, ",", ""), " ")
		equal(t, "what was sent", cmp.Or(last.ResetType, system.Override().Target), first)
	}
	if view.PowerState == hardware.PowerOn {
		must(t, conn.SetPower(t.Context(), bmc.CutPower))
	}
	for _, off := range []struct {
		action   bmc.PowerAction
		foretold string
	}{{bmc.ShutDown, view.GracefulOff}, {bmc.CutPower, view.ForcedOff}} {
		sent(view.PowerOn, conn.SetPower(t.Context(), bmc.TurnOn))
		sent(off.foretold, conn.SetPower(t.Context(), off.action))
		if off.foretold == "" {
			must(t, conn.SetPower(t.Context(), bmc.CutPower))
		}
	}
	sent(view.Boot[hardware.BootPXE], conn.SetBoot(t.Context(), bmc.Boot{Device: hardware.BootPXE}))
	sent(view.Boot[hardware.BootHTTP], conn.SetBoot(t.Context(), bmc.Boot{Device: hardware.BootHTTP}))
	if _, slots, offered := strings.Cut(view.Boot[hardware.BootCD], " from "); offered {
		sent(view.Boot[hardware.BootCD], cmp.Or(conn.InsertMedia(t.Context(), "http://images.invalid/os.iso"), conn.SetBoot(t.Context(), bmc.Boot{Device: hardware.BootCD})))
		slot, _, _ := strings.Cut(slots, ",")
		equal(t, "a write to "+slot, slices.ContainsFunc(b.Writes(), func(w bmcsim.Write) bool { return strings.HasPrefix(w.Path, slot) }), true)
	}
}

func TestCheck_ForetellsWhatEveryVendorIsSent(t *testing.T) {
	t.Parallel()
	for _, name := range simtest.CaptureNames(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b, labels := lone(t, bmcsim.Machine{Capture: simtest.Capture(t, name)}), simtest.Expected(t, name)
			address := b.Address() + labels.System
			view := decoded[checkView](runTool(t, simLogin, nil, "check", address, "--json"))
			leftAlone(t, b)
			equal(t, "the system", []any{view.System, view.Hardware.Model, string(view.Health)}, []any{labels.System, labels.Model, labels.Health})
			equal(t, "claimable", view.Claimable, b.Power() == bmcsim.Off && labels.Health != "critical")
			equal(t, "min_cpu_cores never matches", slices.Contains(view.NeverMatch, "min_cpu_cores"), labels.CPUCores == nil)
			matchesGuide(t, name, view)
			foretells(t, b, address, view)
		})
	}
}

func TestCheck_ReportsQuirks(t *testing.T) {
	t.Parallel()
	erasable := []bmcsim.Drive{{SizeGiB: 1, SecureErase: true}}
	type faults = bmcsim.Faults
	for name, test := range map[string]struct {
		machine bmcsim.Machine
		phrases []string
	}{
		"sound": {bmcsim.Machine{SerialNumber: "AB12\x1b[2J"}, []string{
			"login basic", "$expand $expand=.", "serial number AB12[2J", "memory (GiB) 128", "can never match min_gpus power on On graceful off GracefulShutdown forced off ForceOff",
			"boot pxe Pxe boot http UefiHttp boot cd Cd from " + bmcsim.ManagerPath + "/VirtualMedia/", "a default claim would take it",
		}},
		"running":    {bmcsim.Machine{Power: bmcsim.On}, []string{"would skip it: it is running"}},
		"critical":   {bmcsim.Machine{Health: bmcsim.Critical}, []string{"problem Fan", "it is in critical health"}},
		"bare":       {bmcsim.Machine{Drives: []bmcsim.Drive{}, NoMedia: true, NoHTTPBootURI: true}, []string{"min_drive_gib, min_drives", "from DHCP only boot cd not offered seed slot not offered"}},
		"no agent":   {bmcsim.Machine{NoMedia: true}, []string{"boots the agent no:", "erases drives no: it offers no erase for 2 of 2 drives"}},
		"erasable":   {bmcsim.Machine{Drives: erasable}, []string{"boots the agent yes", "erases drives yes, every drive"}},
		"RAID":       {bmcsim.Machine{Drives: erasable, Volumes: []bmcsim.Volume{{Drives: []int{0}}}}, []string{`erases drives no: drives are in the RAID volume "Volume 1"`}},
		"dead links": {bmcsim.Machine{Drives: erasable, Faults: faults{DeadLinks: true}}, []string{"erases drives no: 1 of the BMC's links"}},
		"settings": {bmcsim.Machine{SecureBoot: true}, []string{
			"BIOS settings yes, 12 attributes secure boot yes, on at the latest boot firmware inventory yes, 5 installed firmware updates yes, by push or SimpleUpdate, up to 256 MiB",
		}},
		"odd settings": {bmcsim.Machine{SettingsFaults: bmcsim.SettingsFaults{DellJobs: true, NoRegistry: true, ForeignPending: true, SetupMode: true, NoPush: true, NoSimpleUpdate: true}}, []string{
			"applied by a job, with no registry to check values against, 1 pending", "secure boot no: the firmware is in SetupMode", "firmware updates no:",
		}},
		"two slots":   {bmcsim.Machine{}, []string{"seed slot " + bmcsim.ManagerPath + "/VirtualMedia/", ", beside a CD"}},
		"one slot":    {bmcsim.Machine{Faults: faults{NoSecondSlot: true}}, []string{"seed slot not offered"}},
		"sessions":    {bmcsim.Machine{Faults: faults{RefusesBasicAuth: true, NoExpand: true}}, []string{"login session", "$expand not offered"}},
		"odd resets":  {bmcsim.Machine{Faults: faults{LacksOn: true, LacksForceOff: true, ResetTypesInActionInfo: true}}, []string{"on ForceOn", "forced off GracefulShutdown"}},
		"unlisted":    {bmcsim.Machine{Faults: faults{ResetTypesUnlisted: true, IgnoresExpand: true}}, []string{"power on On, else ForceOn", "advertised, but not honoured"}},
		"button":      {bmcsim.Machine{ResetTypes: []string{"PushPowerButton"}}, []string{"power on PushPowerButton"}},
		"no graceful": {bmcsim.Machine{ResetTypes: []string{"On", "ForceOff"}, Faults: faults{CdIsPhysical: true}}, []string{"graceful off not offered", "boot cd UsbCd from"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := lone(t, test.machine)
			runTool(t, simLogin, nil, "check", b.Address()).ends(0, test.phrases...)
			view := decoded[checkView](runTool(t, simLogin, nil, "check", b.Address(), "--json"))
			leftAlone(t, b)
			foretells(t, b, b.Address(), view)
		})
	}
}

func TestCheck_NamesTheNextStep(t *testing.T) {
	t.Parallel()
	sim, ca := simtest.Start(t, bmcsim.Options{}), filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(ca, []byte(sim.CACertPEM()), 0o600))
	type faults = bmcsim.Faults
	for name, test := range map[string]struct {
		machine bmcsim.Machine
		flags   string
		status  int
		phrase  string
	}{
		"unknown issuer": {bmcsim.Machine{}, "", 1, "For ca_cert_pem, use --ca-file FILE here"},
		"known issuer":   {bmcsim.Machine{}, "--ca-file=" + ca, 0, "verified by --ca-file"},
		"first use":      {bmcsim.Machine{Faults: faults{SelfSigned: true}}, "--trust-on-first-use", 0, "would be pinned at registration"},
		"two trusts":     {bmcsim.Machine{}, "--trust-on-first-use --insecure", 2, "keep one of"},
		"old TLS":        {bmcsim.Machine{Faults: faults{TLS10Only: true}}, "--insecure", 1, "use --legacy-tls here"},
		"old TLS taken":  {bmcsim.Machine{Faults: faults{TLS10Only: true}}, "--insecure --legacy-tls", 0, "certificate not checked"},
		"hangs":          {bmcsim.Machine{Faults: faults{Hangs: true}}, "--insecure --request-timeout=100ms", 1, "use --request-timeout DURATION here"},
		"web page":       {bmcsim.Machine{Faults: faults{HTMLLoginPage: true}}, "--insecure", 1, "a web page"},
		"cannot start":   {bmcsim.Machine{ResetTypes: []string{"ForceOff"}}, "--insecure", 1, "power on not offered"},
		"wrong password": {bmcsim.Machine{}, "--insecure --credentials=lab", 1, "This was the set lab"},
		"no such login":  {bmcsim.Machine{}, "--insecure --credentials=other", 1, "BAREMETAL_PASSWORD_OTHER"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := map[string]string{
				"BAREMETAL_USERNAME": sim.Username(), "BAREMETAL_PASSWORD": sim.Password(), "BAREMETAL_USERNAME_LAB": sim.Username(), "BAREMETAL_PASSWORD_LAB": "hunter2",
			}
			b := simtest.Add(t, sim, test.machine)
			o := runTool(t, env, nil, append([]string{"check", b.Address()}, strings.Fields(test.flags)...)...).ends(test.status, test.phrase)
			lacksAll(t, o.stdout+o.stderr, []string{"hunter2", sim.Password()})
			leftAlone(t, b)
		})
	}
}

func TestCheck_ListsTheSystemsOfAnEnclosure(t *testing.T) {
	t.Parallel()
	b := lone(t, bmcsim.Machine{Capture: simtest.Capture(t, "dmtf-bladed")})
	var view checkView
	must(t, json.Unmarshal([]byte(runTool(t, simLogin, nil, "check", b.Address(), "--json").ends(1).stdout), &view))
	equal(t, "usable", view.Usable, false)
	for _, system := range b.Systems() {
		equal(t, system.Address()+" is listed", strings.Contains(view.Error, system.Address()), true)
	}
}

func TestCheck_ReadsIPMI(t *testing.T) {
	t.Parallel()
	server := ipmitest.Start(t)
	runTool(t, map[string]string{"BAREMETAL_USERNAME": ipmitest.Username, "BAREMETAL_PASSWORD": ipmitest.Password}, nil, "check", server.Address()).
		ends(0, "has no TLS", "serial number "+ipmitest.Serial, "can never match min_cpu_cores, min_drive_gib, min_drives, min_gpus, min_memory_gib",
			"power on Chassis Control 0x01", "boot pxe boot flags", "boot cd not offered seed slot not offered", "boots the agent no:", "erases drives no: it lists no drives", "would take it")
	equal(t, "writes", server.Count(types.CommandChassisControl)+server.Count(types.CommandSetSystemBootOptions), 0)
}

func TestCheck_ReadsAMT(t *testing.T) {
	t.Parallel()
	machine := amttest.Start(t, "amt")
	machine.Change(func(s *amttest.State) { s.Power = amttest.Asleep })
	runTool(t, map[string]string{"BAREMETAL_USERNAME": amttest.Username, "BAREMETAL_PASSWORD": amttest.Password}, nil, "check", machine.Address).
		ends(0, "serial number not told", "graceful off not offered", "boot pxe ChangeBootOrder", "it is running")
	equal(t, "writes", machine.State().Writes, []string(nil))
}

func TestCheck_ReadsAWebhook(t *testing.T) {
	t.Parallel()
	hook := rpctest.Start(t, "rpc", "7")
	runTool(t, map[string]string{"BAREMETAL_USERNAME": "-", "BAREMETAL_PASSWORD": rpctest.Secret}, nil, "check", hook.Address("7"), "--trust-on-first-use", "--require-tls").
		ends(0, "serial number not told", "boot pxe setBootDevice pxe", "boot cd not offered", "would take it")
	equal(t, "writes", hook.Machine("7").Writes, []string(nil))
}

func TestCheck_OpensNoStoreAndEchoesNoPassword(t *testing.T) {
	t.Parallel()
	b, file := lone(t, bmcsim.Machine{}), filepath.Join(t.TempDir(), "fleet.db")
	runTool(t, simLogin, nil, "check", b.Address(), "--store", "sqlite:"+file).ends(0)
	_, err := os.Stat(file)
	equal(t, "no store was made", os.IsNotExist(err), true)
	o := runTool(t, simLogin, nil, "check", strings.Replace(b.Address(), "//", "//admin:hunter2@", 1)).ends(2, "ADDRESS:")
	lacksAll(t, o.stderr, []string{"hunter2"})
}
