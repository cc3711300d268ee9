//go:build lab

package lab_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

// It follows the lab guide: `bmcsim -qemu` in the example's folder, one apply, and ssh.
func TestCloudInit_SetsTheHostnameAddressAndKeyInOneApply(t *testing.T) {
	t.Parallel()
	// DHCP would give another address, so only the static one can answer.
	const address = "10.0.2.50"
	const drives = bmcsim.SystemPath + "/Storage/1/Drives/Disk"
	w, key := acctest.NewWorkspace(t), newSSHKey(t)
	if err := os.CopyFS(w.Dir, os.DirFS(filepath.Join(acctest.Root(), "examples", "guides", "lab"))); err != nil {
		t.Fatal(err)
	}
	w.File("terraform.tfvars", fmt.Sprintf("iso = %q\nssh_public_key_file = %q\n", image(t, "debian/live.iso"), key.publicFile()))
	s := startSimulator(t, w.Dir, "-qemu-guest", address+":22", "-transition", "0s")

	w.Apply().Quiet()

	for _, slot := range []string{"/1", "/2"} {
		if inserted := s.get(bmcsim.MediaPath+slot, "Inserted"); inserted != "false" {
			t.Errorf("after the apply, slot %s has Inserted = %s", slot, inserted)
		}
	}
	if conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", s.variables.FileServer.Listen); err == nil {
		_ = conn.Close()
		t.Error("after the apply, the file server's port is open")
	}
	_, bmcPort, _ := strings.Cut(s.variables.Servers[serverName].Address, "127.0.0.1:")
	s.wantBoots("DVD-ROM", "started")
	s.guest().want(key,
		fact{"hostname", serverName},
		fact{"ip -4 -brief address show scope global", "net0 UP " + address + "/24"},
		fact{"ip route show default | cut -d' ' -f3", "10.0.2.2"},
		fact{"cat /sys/class/net/net0/address", s.variables.Servers[serverName].Metadata["mac"]},
		fact{"cat /run/cloud-init/cloud-id", "nocloud"},
		// phone_home misses the kinds of host key that the image does not generate.
		fact{"grep -E 'WARNING|ERROR' /var/log/cloud-init.log | grep -v 'ssh_host_.*_key.pub'", ""},

		// The guest and its BMC agree.
		fact{"cat /sys/class/dmi/id/product_uuid", strings.ToLower(s.get(bmcsim.SystemPath, "UUID"))},
		fact{"cat /sys/class/dmi/id/product_serial", s.get(bmcsim.SystemPath, "SerialNumber")},
		fact{"cat /sys/class/nvme/nvme0/serial", s.get(drives+"1", "SerialNumber")},
		fact{`cat /sys/devices/pci*/*/ata*/host*/target*/*/vpd_pg80 | tr -cd A-Z0-9`, s.get(drives+"2", "SerialNumber")},

		// Both drives are empty, and the gateway does not lead to this machine's ports.
		fact{"blkid -c /dev/null", ""},
		fact{"busybox nc -w 5 10.0.2.2 " + bmcPort + " </dev/null 2>/dev/null || echo closed", "closed"},
	)
	if out, err := s.guest().ssh(newSSHKey(t), "true"); err == nil || !strings.Contains(err.Error(), "Permission denied") {
		t.Errorf("a login with another key gave %q, %v", out, err)
	}
	w.Plan().Empty().Quiet()

	w.Destroy().Released()
	if power := s.get(bmcsim.SystemPath, "PowerState"); power != "Off" || !strings.Contains(s.text(), "reboot: Power down") {
		t.Errorf("after the destroy the machine is %s; the guest must power off by itself", power)
	}
}
