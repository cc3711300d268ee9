package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
)

// memorySizes go round the machines of a rack, so that a selector has something to choose by.
var memorySizes = []int{256, 128, 512}

type variables struct {
	Servers    map[string]server `json:"servers"`
	CACertPEM  string            `json:"bmc_ca_cert_pem"`
	Username   string            `json:"bmc_username"`
	Password   string            `json:"bmc_password"`
	OSPort     int               `json:"os_port,omitempty"`
	FileServer *fileServer       `json:"file_server,omitempty"`
}

type server struct {
	Address  string            `json:"address"`
	Host     string            `json:"host"`
	Labels   map[string]string `json:"labels"`
	Metadata map[string]string `json:"metadata,omitempty"`
}

// addServers starts the machines and returns them by name.
func addServers(fleet *bmcsim.Fleet, c config, out *log.Logger) (map[string]server, error) {
	var capture *bmcsim.Capture
	if c.capture != "" {
		var err error
		if capture, err = bmcsim.LoadCapture(c.capture); err != nil {
			return nil, err
		}
	}
	servers := make(map[string]server, c.count)
	for i := range c.count {
		rack, slot := fmt.Sprintf("r%d", i%c.racks+1), i/c.racks
		m := bmcsim.Machine{
			Name: fmt.Sprintf("%s-n%d", rack, slot+1), Power: bmcsim.Off,
			Capture: capture, OwnIdentity: true, MemoryGiB: memorySizes[slot%len(memorySizes)],
			EraseFaults: bmcsim.EraseFaults{Takes: c.options.Transition},
		}
		if c.secureErase {
			m.Drives = []bmcsim.Drive{{SizeGiB: 960, SecureErase: true}, {SizeGiB: 960, SecureErase: true}}
		}
		vm, err := c.qemu.newVM(m.Name, out)
		if err != nil {
			return nil, err
		}
		if vm != nil {
			m = vm.Machine(m.Name)
		}
		if i < c.running {
			m.Power = bmcsim.On
		}
		if c.faulty == 0 || i >= c.count-c.faulty {
			m.Faults = c.faults
			c.settingsFaults.SetupMode = c.settingsFaults.SetupMode || m.SettingsFaults.SetupMode // A guest with a BIOS has no keys.
			m.SettingsFaults = c.settingsFaults
		}
		b, err := fleet.Add(m)
		if err != nil {
			return nil, err
		}
		address := b.Address()
		if len(b.Systems()) > 1 {
			address = b.System.Address()
		}
		servers[m.Name] = server{Address: address, Host: b.Host(), Labels: map[string]string{"rack": rack, "role": c.role}, Metadata: c.qemu.metadata(vm)}
	}
	return servers, nil
}

// writeVariables renames the file into place, so that a script can wait for it to exist.
func writeVariables(c config, fleet *bmcsim.Fleet, servers map[string]server) error {
	file, err := os.CreateTemp(filepath.Dir(c.tfvars), ".bmcsim-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	encoder := json.NewEncoder(file)
	encoder.SetIndent("", "  ")
	err = encoder.Encode(variables{servers, fleet.CACertPEM(), fleet.Username(), fleet.Password(), fleet.OSPort(), c.qemu.fileServer()}) //nolint:gosec // Terraform needs the password; the file's mode is 0600.
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), c.tfvars)
}
