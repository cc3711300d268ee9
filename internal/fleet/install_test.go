package fleet_test

import (
	"bytes"
	"compress/gzip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func TestInstall_BadInputFailsBeforeAnyPowerOff(t *testing.T) {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_, _ = zip.Write(simtest.DiskImage("os"))
	_ = zip.Close()
	// A qcow2 header with the offset and the length of a backing file's name.
	overlay := append([]byte("QFI\xfb\x00\x00\x00\x02\x00\x00\x00\x00\x00\x00\x00\x48\x00\x00\x00\x04\x00\x00\x00\x10\x00\x00\x00\x00\x00\x10\x00\x00"), make([]byte, 1<<17)...)
	copy(overlay[0x48:], "base")

	refused := func(kind problem.Kind, text string, spoil func(*agentRig, *store.DiskImage)) agentCase {
		return agentCase{run: func(r *agentRig) {
			status, next := r.claim(r.installing("1")), r.installing("2")
			spoil(r, next.Boot.Install)
			r.fails(errorOf(r.update(r.Context(), status, next)), kind, text)
			r.wantNoWrites()
		}}
	}
	image := func(text string, content []byte) agentCase {
		return refused(problem.BadImage, text, func(r *agentRig, image *store.DiskImage) { image.Location = simtest.File(r, "image", content) })
	}
	iso := func(text string, content []byte) agentCase {
		return refused(problem.NoAgentImage, text, func(r *agentRig, _ *store.DiskImage) { r.options.AgentImage = simtest.File(r, "agent.iso", content) })
	}
	runAgentCases(t, map[string]agentCase{
		"a wrong checksum":    refused(problem.BadImage, "checksum", func(_ *agentRig, image *store.DiskImage) { image.Checksum = "sha256:" + strings.Repeat("0", 64) }),
		"a truncated image":   image("", packed.Bytes()[:packed.Len()/2]),
		"an unknown format":   image("", []byte("<html>Not found</html>")),
		"a backing file":      image("backing file", overlay),
		"no agent_image":      refused(problem.NoAgentImage, "BAREMETAL_AGENT_IMAGE", func(r *agentRig, _ *store.DiskImage) { r.options.AgentImage = "" }),
		"another ISO":         iso("not the agent's ISO", bytes.Repeat([]byte("x"), 1<<16)),
		"another ISO version": iso("version 2 of the protocol", simtest.AgentISO(simtest.AgentVersion+1)),
	})
}

func TestInstall_AnAgentWithoutAJobLeavesTheOldSystem(t *testing.T) {
	noJob := func(faults bmcsim.AgentFaults, kind problem.Kind, text string) agentCase {
		return agentCase{run: func(r *agentRig) {
			status := r.claim(r.installing("1"))
			r.sim.SetAgentFaults(faults)
			if kind == problem.AgentSilent {
				r.options.AgentTimeout = 3 * time.Second
			}
			r.fails(errorOf(r.update(r.Context(), status, r.installing("2"))), kind, text)
			r.wantIdle()

			status, err := r.update(r.Context(), status, r.installing("1"))
			r.must(err)
			if disk := r.sim.Disks()[0]; disk.Installs != 1 || !disk.Bootable || r.sim.Power() != bmcsim.On {
				r.Errorf("after the revert it is %s, with the disk %+v", r.sim.Power(), disk)
			}
			if p := plan.Update(r.refresh(status), r.installing("1")); !p.Empty() {
				r.Errorf("the next plan is %+v", p)
			}
		}}
	}
	runAgentCases(t, map[string]agentCase{
		"silent":                    noJob(bmcsim.AgentFaults{Silent: true}, problem.AgentSilent, "did not call"),
		"another machine":           noJob(bmcsim.AgentFaults{OtherIdentity: true}, problem.AgentSilent, "a different machine"),
		"another version":           noJob(bmcsim.AgentFaults{OtherVersion: true}, problem.NoAgentImage, "version 2 of the protocol"),
		"the system's disk is dead": noJob(bmcsim.AgentFaults{HiddenDrive: "DSK0001"}, problem.NoDisk, "DSK0001"),
		"another sector size":       noJob(bmcsim.AgentFaults{LargeSectors: "DSK0001"}, problem.NoDisk, "sectors of 512 bytes"),
	})
}

func TestInstall_AHalfWrittenDiskIsInstalledAgainEvenAfterARevert(t *testing.T) {
	repeated := func(fail func(*agentRig, plan.ClaimStatus)) agentCase {
		return agentCase{run: func(r *agentRig) {
			status := r.claim(r.installing("1"))
			fail(r, status)
			r.wantIdle()
			r.wantDisks(bmcsim.Partial, bmcsim.OldData)
			r.sim.SetAgentFaults(bmcsim.AgentFaults{ReordersDisks: true})
			r.options.AgentTimeout = 0
			r.must(errorOf(r.update(r.Context(), status, r.installing("1"))))
			r.wantDisks(bmcsim.Installed, bmcsim.OldData)
		}}
	}
	faulty := func(faults bmcsim.AgentFaults, text string) agentCase {
		return repeated(func(r *agentRig, status plan.ClaimStatus) {
			r.sim.SetAgentFaults(faults)
			if faults.SilentMidJob {
				r.options.AgentTimeout = 8 * time.Second
			}
			r.fails(errorOf(r.update(r.Context(), status, r.installing("2"))), problem.InstallFailed, text)
		})
	}
	runAgentCases(t, map[string]agentCase{
		"it fails":       faulty(bmcsim.AgentFaults{InstallFails: true}, "could not install"),
		"it goes silent": faulty(bmcsim.AgentFaults{SilentMidJob: true}, "silent"),
		"it restarts":    faulty(bmcsim.AgentFaults{Restarts: 1}, "restarted"),
		"it is too slow": repeated(func(r *agentRig, status plan.ClaimStatus) {
			defer r.sim.Hold(bmcsim.BeforeCommit).Release()
			slow := r.installing("2")
			slow.Boot.Timeout = 3 * time.Second
			r.fails(errorOf(r.update(r.Context(), status, slow)), problem.InstallFailed, "install.timeout")
		}),
		"it is interrupted": repeated(func(r *agentRig, status plan.ClaimStatus) {
			ctx, hold := r.interruptAt(bmcsim.WhileWriting)
			defer hold.Release()
			if _, err := r.update(ctx, status, r.installing("2")); err == nil {
				r.Fatal("the update succeeded")
			}
		}),
	})
}

func TestInstall_Machines(t *testing.T) {
	installs := func(faults bmcsim.AgentFaults, want ...bmcsim.Content) func(*agentRig) {
		return func(r *agentRig) {
			r.sim.SetAgentFaults(faults)
			r.must(errorOf(r.create(r.installing("1"))))
			if r.wantDisks(want...); len(r.sim.Inserted()) > 0 || !slices.Equal(simtest.Boots(r.sim), []string{"Cd", "disk"}) {
				r.Errorf("it booted %q, and has the media %q", simtest.Boots(r.sim), r.sim.Inserted())
			}
		}
	}
	runAgentCases(t, map[string]agentCase{
		"the smallest disk":         {bmcsim.Machine{Drives: []bmcsim.Drive{{SizeGiB: 4000}, {SizeGiB: 240}}}, installs(bmcsim.AgentFaults{}, bmcsim.OldData, bmcsim.Installed)},
		"an agent that stays on":    {run: installs(bmcsim.AgentFaults{StaysOn: true}, bmcsim.Installed, bmcsim.OldData)},
		"a disk with other sectors": {run: installs(bmcsim.AgentFaults{LargeSectors: "DSK0001"}, bmcsim.OldData, bmcsim.Installed)},
		"no virtual media": {bmcsim.Machine{NoMedia: true}, func(r *agentRig) {
			r.fails(errorOf(r.create(r.installing("1"))), problem.NoCapacity, "no virtual CD")
		}},
	})
}

func TestInstall_AReinstallOnAnotherDisk(t *testing.T) {
	runAgentCases(t, map[string]agentCase{
		"another installer may have moved the system": {run: func(r *agentRig) {
			status, byPXE := r.claim(r.installing("1")), r.settings(store.ReleasePowerOff)
			var err error
			for _, revision := range []string{"1", "2"} {
				byPXE.Boot = &store.Boot{Device: hardware.BootPXE, Revision: revision}
				status, err = r.update(r.Context(), status, byPXE)
				r.must(err)
			}
			status, err = r.update(r.Context(), status, r.installing("2"))
			r.must(err)
			r.sim.ResetRecord()
			r.fails(errorOf(r.update(r.Context(), status, r.installing("3"))), problem.NoDisk, "no record of which")
			r.wantNoWrites()
		}},
		"the old system is still there": {run: func(r *agentRig) {
			status, moved := r.claim(r.installing("1")), r.installing("2")
			moved.Boot.Install.Disk.SerialNumber = "DSK0002"
			r.must(errorOf(r.update(r.Context(), status, moved)))
			r.wantDisks(bmcsim.Installed, bmcsim.Installed)
			r.wantWarning(`serial number "DSK0001"`)
		}},
	})
}

func TestInstall_ADellIsKnownByItsServiceTag(t *testing.T) {
	runAgentCases(t, map[string]agentCase{"r750": {bmcsim.Machine{Capture: simtest.Capture(t, "dell-r750-idrac9"), Power: bmcsim.Off}, func(r *agentRig) {
		r.sim.SetAgentFaults(bmcsim.AgentFaults{ServiceTagOnly: true})
		r.claim(r.installing("1"))
		if got := simtest.Contents(r.sim); !slices.Contains(got, bmcsim.Installed) {
			r.Errorf("the disks are %q", got)
		}
	}}})
}
