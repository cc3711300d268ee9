package examples_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/programs"
)

const sshKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIExample ops@example.com"

func addressOf(b *bmcsim.BMC) string { return fmt.Sprintf("192.0.2.%c%c", b.Name()[1], b.Name()[4]) }

func diskOf(b *bmcsim.BMC) string { return "/dev/disk/by-path/" + b.Name() }

// withImageAndMetadata gives the room what a hardware CSV would, and the workspace an image and a key.
func withImageAndMetadata(t *testing.T, r *room) {
	r.workspace.File("os.iso", "an image")
	r.workspace.Env = append(r.workspace.Env, "TF_VAR_ssh_key="+sshKey+"\n")
	db := r.DB()
	for i, b := range r.Sim.BMCs() {
		if _, err := db.Servers.Change(t.Context(), b.Name(), func(s *store.Server) error {
			s.Declared.Metadata = map[string]string{
				"mac": fmt.Sprintf("02:00:5e:10:00:%02x", i), "ip_address": addressOf(b), "netmask": "255.255.255.0", "gateway": "192.0.2.1", "disk": diskOf(b),
			}
			return nil
		}); err != nil {
			t.Fatal(err)
		}
	}
}

func withInstallerThatPowersOff(t *testing.T, r *room) {
	withImageAndMetadata(t, r)
	for _, b := range r.Sim.BMCs() {
		b.SetInstallerPowersOff(true)
	}
}

func withTalosPatch(t *testing.T, r *room) {
	withImageAndMetadata(t, r)
	r.workspace.Env = append(r.workspace.Env, "TF_VAR_machine_configuration=version: v1alpha1\n"+r.workspace.Read("patch.yaml"))
}

// readSeeds checks what each held machine read. want has phrases by file, in which NAME, ADDRESS and DISK stand for the machine's own.
func readSeeds(label string, want map[string][]string) func(*testing.T, *room) {
	return func(t *testing.T, r *room) {
		for name := range r.Holders() {
			b := r.machine(name)
			seed, own := b.Seed(), strings.NewReplacer("NAME", name, "ADDRESS", addressOf(b), "DISK", diskOf(b))
			if seed.Label != label || len(b.Inserted()) > 0 {
				t.Errorf("%s read the seed %+v, and still has the media %v", name, seed, b.Inserted())
			}
			for file, phrases := range want {
				var parsed map[string]any
				if err := yaml.UnmarshalStrict([]byte(seed.Files[file]), &parsed); err != nil && file != "ks.cfg" {
					t.Errorf("%s's %s is not YAML: %v", name, file, err)
				}
				for _, phrase := range phrases {
					if !strings.Contains(seed.Files[file], own.Replace(phrase)) {
						t.Errorf("%s's %s lacks %q:\n%s", name, file, own.Replace(phrase), seed.Files[file])
					}
				}
			}
		}
	}
}

func TestUbuntuScript_AddsAutoinstallToEachKernelLine(t *testing.T) {
	t.Parallel()
	w := acctest.NewWorkspace(t)
	const menu = "menuentry \"Install\" {\n\tlinux\t/casper/vmlinuz %s---\n}\nmenuentry \"HWE\" {\n\tlinux\t/casper/hwe-vmlinuz %[1]s---\n}\n"
	w.File("tree/boot/grub/grub.cfg", fmt.Sprintf(menu, "")).File("tree/boot/loader.img", strings.Repeat("x", 4096))
	run := func(program string, args ...string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir = w.Dir
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", program, err, output)
		}
		return string(output)
	}
	xorriso := programs.Find(t, "xorriso")
	run(xorriso, "-as", "mkisofs", "-r", "-e", "boot/loader.img", "-no-emul-boot", "-o", "ubuntu.iso", "tree")
	run(filepath.Join(acctest.Root(), "examples/guides/ubuntu-autoinstall/edit-iso.sh"), "ubuntu.iso")
	report := run(xorriso, "-osirrox", "on", "-indev", "os.iso", "-extract", "/boot/grub/grub.cfg", "edited", "-report_el_torito", "plain")
	if got := w.Read("edited"); got != fmt.Sprintf(menu, "autoinstall ") || !strings.Contains(report, "UEFI") {
		t.Errorf("the new ISO has the menu\n%s\nand the boot entries\n%s", got, report)
	}
}
