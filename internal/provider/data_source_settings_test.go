package provider_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

func TestDataSources_ReadSettingsFirmwareAndLinks(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	b := lab.Add("n1", bmcsim.Machine{SecureBoot: true, MACs: []string{"02:00:00:00:00:01", "02:00:00:00:00:02"}})
	b.SetPendingBIOS("PowerOnDelay", 90)
	b.SetPendingBIOS("IscsiChapSecret", "simulated-next-secret")
	b.SetBIOS("HttpBootURL", "https://boot.invalid/os.efi?sig=simulated-signature")
	b.Set(bmcsim.SystemPath+"/EthernetInterfaces/NIC2", "LinkDown", "LinkStatus")
	const named = "server_name = baremetal_server.n1.name"
	w := acctest.NewWorkspace(t).Config(lab.Provider(), lab.Servers(), dataSource("bios", "n1", named), dataSource("firmware", "n1", named), dataSource("inventory", "n1", named))
	w.Apply().Quiet()

	wantFields(t, w, "data.baremetal_bios.n1", fields{
		"attributes.SerialBaudRate": "115200", "attributes.PowerOnDelay": "60", "attributes.QuietBoot": "true", "pending.PowerOnDelay": "90",
		"secure_boot": true, "secure_boot_mode": "UserMode",
	})
	if state := fmt.Sprint(w.State("data.baremetal_bios.n1")); strings.Contains(state, "simulated-") {
		t.Errorf("a secret is in %s", state)
	}
	wantFields(t, w, "data.baremetal_firmware.n1", fields{
		"bios_version": "2.10.1", "bmc_version": "7.0.3", "components.#": 5,
		"components.2.id": "CPLD", "components.2.name": "System CPLD", "components.2.version": "1.0.5", "components.2.path": bmcsim.FirmwarePath + "/CPLD",
	})
	wantFields(t, w, "data.baremetal_inventory.n1", fields{
		"nics.0.mac": "02:00:00:00:00:01", "nics.0.link_up": true, "nics.0.speed_mbps": 25000, "nics.1.link_up": false, "nics.1.speed_mbps": nil,
	})
	wantWrites(t, b)

	b.SetIdentity("OTHER", "7d1e55c2-90ab-4c1f-8e21-5f6a7b8c9d0e")
	acctest.NewWorkspace(t).Config(lab.Provider(), dataSource("bios", "n1", `server_name = "n1"`)).Plan().Fails("but was registered as")
}

func TestDataSources_RefuseABIOSThatTheyCannotRead(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	cray, stock := lab.Add("cray", bmcsim.Machine{Capture: simtest.Capture(t, "cray-ex425")}), lab.Add("stock", bmcsim.Machine{Capture: simtest.Capture(t, "openbmc-stock")})
	acctest.NewWorkspace(t).Config(lab.Provider(), dataSource("bios", "cray", bmcAt(cray.System.Address())), dataSource("bios", "stock", bmcAt(stock.Address()))).
		Plan().Fails("objects as values", "shows no BIOS attributes")
}
