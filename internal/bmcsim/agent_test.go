package bmcsim_test

import (
	"bytes"
	"hash/crc32"
	"net/http"
	"strings"
	"testing"

	"github.com/diskfs/go-diskfs/backend/file"
	"github.com/diskfs/go-diskfs/partition/gpt"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/protocol"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
)

const old = bmcsim.OldData

var oneDrive = []bmcsim.Drive{{SizeGiB: 1}}

func TestAgent_InstallsAndTheDiskPhonesHome(t *testing.T) {
	t.Parallel()
	l, image := startAgentLab(t, bmcsim.Machine{}), append(simtest.DiskImage("a"), make([]byte, 3<<12)...)
	l.settings.Network = &protocol.Network{MAC: "02:00:00:00:00:01", Address: "192.0.2.10/24", VLAN: 7}
	l.offerInstall("/dev/sdb", image)
	l.job.Commit = false
	first, writing, written, committed := l.Hold(bmcsim.BeforeReport), l.Hold(bmcsim.WhileWriting), l.Hold(bmcsim.BeforeCommit), l.Hold(bmcsim.AfterCommit)
	l.bootAgent()
	l.await(first)
	l.equal([]any{len(l.seen()), l.Agent().Network.VLAN}, []any{0, 7})
	first.Release()
	for _, hold := range []*bmcsim.Hold{writing, written} {
		l.await(hold)
		reports := len(l.seen())
		l.eventually("further reports", func() bool { return len(l.seen()) > reports })
		l.equal([]any{l.seen()[reports].Step, l.OSUp(), l.Disks()[1].Bootable}, []any{protocol.StepWriting, false, false})
		hold.Release()
	}
	l.awaitStep(protocol.StepWritten)
	l.wantContents(old, bmcsim.Partial)
	l.change(func() { l.job.Commit = true })
	l.await(committed)
	l.wantContents(old, bmcsim.Installed)
	committed.Release()
	l.awaitOff()

	serial, uuid := l.Identity()
	report := l.awaitStep(protocol.StepDone)
	l.equal(report.Machine, protocol.Machine{UUID: uuid, Serials: []string{serial}})
	l.equal([]any{report.Disks[1].Serial, report.Disks[1].Bytes, report.Disks[1].Media}, []any{"DSK0002", int64(960 << 30), "ssd"})
	l.equal(l.Disks()[1], bmcsim.DiskState{
		Path: bmcsim.DrivePath(1), Serial: "DSK0002", Bytes: 960 << 30,
		Content: bmcsim.Installed, By: bmcsim.ByAgent, Bootable: true, CRC32: crc32.ChecksumIEEE(image), Installs: 1,
	})
	jobs := l.AgentJobs()
	l.equal(jobs, []bmcsim.AgentJob{{Time: jobs[0].Time, BootID: report.BootID, Kind: "install", Disk: "/dev/sdb", Drives: []string{"DSK0002"}}})

	// An agent that gets no job leaves the system, its seed and its call alone.
	l.change(func() { l.job.Refusal = "no" })
	l.bootAgent()
	l.awaitStop("refused: no")
	l.equal(len(l.Calls()), 0)
	l.bootUp("Hdd")
	l.equal([]any{l.awaitCalls(1)[0].URL, l.Seed().Label}, []any{l.files.URL + "/called", "cidata"})
}

func TestAgent_TouchesNothingWithoutAJob(t *testing.T) {
	t.Parallel()
	for why, spoil := range map[string]func(*agentLab){
		"no settings":      func(l *agentLab) { l.settings.URL = "" },
		"not HTTPS":        func(l *agentLab) { l.settings.URL = strings.Replace(l.settings.URL, "https", "http", 1) },
		"withdrawn":        func(l *agentLab) { l.status = http.StatusNotFound },
		"agent version 2":  func(l *agentLab) { l.SetAgentFaults(bmcsim.AgentFaults{OtherVersion: true}) },
		"no disk /dev/sdz": func(l *agentLab) { l.offerInstall("/dev/sdz", simtest.DiskImage("a")) },
		"the image needs":  func(l *agentLab) { l.offerInstall("/dev/sda", simtest.DiskImage("a")).ImageBytes = 1<<30 - 1<<20 },
		"seed is not":      func(l *agentLab) { l.offerInstall("/dev/sda", simtest.DiskImage("a")).Seed = []byte("x") },
		"no disks":         func(l *agentLab) { l.SetAgentFaults(bmcsim.AgentFaults{NoDisks: true}) },
	} {
		t.Run(why, func(t *testing.T) {
			l := startAgentLab(t, bmcsim.Machine{Drives: oneDrive})
			l.offerWipe(false)
			spoil(l)
			l.bootAgent()
			l.awaitStop(why)
			l.wantContents(old)
			l.bootUp("Hdd")
		})
	}
}

func TestAgent_TrustsOnlyThePinnedCertificate(t *testing.T) {
	t.Parallel()
	l := startAgentLab(t, bmcsim.Machine{})
	l.settings.CertificateSHA256 = strings.Repeat("0", 64)
	l.bootAgent()
	l.eventually("a second try", func() bool { return l.Agent().Unanswered > 1 })
	l.equal([]any{len(l.seen()), l.Power(), l.OSUp()}, []any{0, bmcsim.On, false})
}

func TestAgent_AHalfWrittenDiskBootsNothing(t *testing.T) {
	t.Parallel()
	stream := extents(simtest.DiskImage("a"))
	flipped := bytes.Clone(stream)
	flipped[100]++
	for why, spoil := range map[string]func(*agentLab){
		"input/output error": func(l *agentLab) { l.SetAgentFaults(bmcsim.AgentFaults{InstallFails: true}) },
		"404":                func(l *agentLab) { l.files.handle("/image", nil) },
		"cut short":          func(l *agentLab) { l.files.add("/image", stream[:100]) },
		"has no end":         func(l *agentLab) { l.files.add("/image", stream[:len(stream)-16]) },
		"checksum":           func(l *agentLab) { l.files.add("/image", flipped) },
		"out of place":       func(l *agentLab) { l.job.Install.ImageBytes-- },
		"the stream has":     func(l *agentLab) { l.job.Install.StreamBytes++ },
	} {
		t.Run(why, func(t *testing.T) {
			l := startAgentLab(t, bmcsim.Machine{Drives: oneDrive})
			l.offerInstall("/dev/sda", simtest.DiskImage("a"))
			spoil(l)
			l.bootAgent()
			l.awaitStop(why)
			l.equal(l.awaitStep(protocol.StepFailed).Error, l.Agent().Stopped)
			l.powerOnFrom("Hdd")
			l.equal(l.OSUp(), false)
			l.wantContents(bmcsim.Partial)
		})
	}
}

func TestAgent_APowerCutStopsItWhereItIs(t *testing.T) {
	t.Parallel()
	for point, want := range map[bmcsim.HoldPoint]bmcsim.Content{
		bmcsim.BeforeReport: old, bmcsim.WhileWriting: bmcsim.Partial, bmcsim.BeforeCommit: bmcsim.Partial,
		bmcsim.AfterCommit: bmcsim.Installed, bmcsim.WhileWiping: bmcsim.Partial,
	} {
		l := startAgentLab(t, bmcsim.Machine{Drives: oneDrive})
		if l.offerInstall("/dev/sda", simtest.DiskImage("a")); point == bmcsim.WhileWiping {
			l.offerWipe(false)
		}
		hold := l.Hold(point)
		l.bootAgent()
		l.await(hold)
		l.SetPower(bmcsim.Off)
		hold.Release()
		if l.SetPower(bmcsim.On); want != bmcsim.Partial {
			l.eventually("the operating system", l.OSUp)
		}
		l.equal(l.OSUp(), want != bmcsim.Partial)
		l.wantContents(want)
	}
}

func TestAgent_PowersOffAfterAnInstallThatNobodyHearsOf(t *testing.T) {
	t.Parallel()
	l := startAgentLab(t, bmcsim.Machine{Drives: oneDrive})
	l.offerInstall("/dev/sda", simtest.DiskImage("a"))
	hold := l.Hold(bmcsim.AfterCommit)
	l.bootAgent()
	l.await(hold)
	l.change(func() { l.status = http.StatusBadGateway })
	hold.Release()
	l.awaitOff()
	l.wantContents(bmcsim.Installed)
}

func TestAgent_WipesUntilASystemRunsAgain(t *testing.T) {
	t.Parallel()
	for quick, want := range map[bool]bmcsim.Content{false: bmcsim.Wiped, true: bmcsim.QuickWiped} {
		l := startAgentLab(t, bmcsim.Machine{})
		l.offerWipe(quick)
		l.bootAgent()
		l.awaitOff()
		l.equal([]any{len(l.awaitStep(protocol.StepDone).Wiped), l.Disks()[1].Wipes, l.Disks()[1].By}, []any{2, 1, bmcsim.ByAgent})
		l.SetPower(bmcsim.On)
		l.equal(l.OSUp(), false)
		l.wantContents(want, want)

		l.PlantData("DSK0001")
		l.powerOnFrom("Hdd")
		l.equal(l.OSUp(), false)
		l.wantContents(old, want)

		l.bootUp("Pxe")
		l.bootUp("Hdd")
		l.wantContents(old, old)
		l.equal([]bool{l.Disks()[0].Bootable, l.Disks()[1].Bootable}, []bool{true, false})
	}
}

func TestAgent_SeesAVolumeInPlaceOfItsDrives(t *testing.T) {
	t.Parallel()
	l := startAgentLab(t, bmcsim.Machine{
		Drives: []bmcsim.Drive{{SizeGiB: 2}, {SizeGiB: 2}, {SizeGiB: 9, Media: "HDD"}}, Volumes: []bmcsim.Volume{{Drives: []int{0, 1}}},
		AgentFaults: bmcsim.AgentFaults{WipeFailsOn: "DSK0003"},
	})
	l.offerWipe(false)
	l.bootAgent()
	report := l.awaitStep(protocol.StepFailed)
	name := l.get(bmcsim.StoragePath+"/Volumes/1").at("Identifiers", 0, "DurableName")
	l.equal([]any{len(report.Disks), report.Disks[0].WWN, report.Disks[0].Bytes}, []any{2, "0x" + strings.ToLower(name), int64(2 << 30)})
	l.equal(report.Wiped, []protocol.WipedDisk{{Path: "/dev/sda", Method: "overwrite"}, {Path: "/dev/sdb", Error: "the read-back found data"}})
	l.wantContents(bmcsim.Wiped, bmcsim.Wiped, old)
}

func TestAgent_MisreportsItsMachine(t *testing.T) {
	t.Parallel()
	l := startAgentLab(t, bmcsim.Machine{Faults: bmcsim.Faults{ServiceTagInSKU: true}})
	report := func(faults bmcsim.AgentFaults) protocol.Report {
		l.SetPower(bmcsim.Off)
		l.SetAgentFaults(faults)
		starts := l.Agent().Starts
		l.bootAgent()
		l.eventually("a report", func() bool { return l.Agent().Starts > starts && l.Agent().Reports > 0 })
		for _, report := range l.seen() {
			if report.BootID == l.Agent().BootID {
				return report
			}
		}
		return protocol.Report{}
	}
	reorders := bmcsim.AgentFaults{ReordersDisks: true}
	l.equal([]string{report(reorders).Disks[0].Serial, report(reorders).Disks[0].Serial}, []string{"DSK0002", "DSK0001"})
	l.equal(report(bmcsim.AgentFaults{ServiceTagOnly: true}).Machine, protocol.Machine{Serials: []string{bmcsim.ServiceTag}})
	serial, uuid := l.Identity()
	other := report(bmcsim.AgentFaults{OtherIdentity: true, HiddenDrive: "DSK0001"})
	l.equal([]any{other.Machine.UUID == uuid, other.Machine.Serials[0] == serial, len(other.Disks), other.Disks[0].Serial}, []any{false, false, 1, "DSK0002"})
}

func TestAgent_FallsSilentRestartsAndStaysOn(t *testing.T) {
	t.Parallel()
	l := startAgentLab(t, bmcsim.Machine{Drives: oneDrive, AgentFaults: bmcsim.AgentFaults{Silent: true}})
	l.offerWipe(false)
	l.bootAgent()
	l.eventually("the agent", func() bool { return l.Agent().Starts == 1 })
	l.equal(len(l.seen()), 0)
	l.SetAgentFaults(bmcsim.AgentFaults{SilentMidJob: true})
	l.awaitStep(protocol.StepWiping)
	l.wantContents(bmcsim.Partial)
	l.SetAgentFaults(bmcsim.AgentFaults{Restarts: 1, StaysOn: true})
	done := l.awaitStep(protocol.StepDone)
	l.eventually("the answer", func() bool { return l.Agent().Step == "done" })
	l.equal([]any{done.BootID == l.seen()[0].BootID, len(l.AgentJobs()), l.Power()}, []any{false, 2, bmcsim.On})
}

func TestDiskImage_HasAPartitionTable(t *testing.T) {
	t.Parallel()
	disk, err := file.OpenFromPath(simtest.File(t, "a.raw", simtest.DiskImage("a")), true)
	if err != nil {
		t.Fatal(err)
	}
	defer disk.Close()
	table, err := gpt.Read(disk, 512, 512)
	if err == nil {
		err = table.Verify(disk, 1<<20)
	}
	if err != nil || !table.ProtectiveMBR || len(table.Partitions) != 1 {
		t.Errorf("read %+v, %v", table, err)
	}
}
