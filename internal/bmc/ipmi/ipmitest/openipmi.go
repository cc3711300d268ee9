package ipmitest

import (
	"bufio"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/programs"
)

// control is the machine. ipmi_sim does not tell it whether a boot device is for one boot, so it keeps the device until told otherwise.
const control = `cd "${0%/*}"
read -r power <power
read -r boot <boot
case "$2 $3 $4" in
  "get power "*) echo "power:$power" ;;
  "get boot "*) echo "boot:$boot" ;;
  "set boot "*) echo "$4" >boot ;;
  "set power 0" | "set shutdown 1") echo 0 >power ;;
  "set power 1") if [ "$boot" = pxe ]; then echo pxe; else echo disk; fi >>boots; echo 1 >power ;;
esac
`

const lanConfig = `name "sim"
set_working_mc 0x20
startlan 1
addr 127.0.0.1 %d
priv_limit admin
allowed_auths_admin md5
guid %x
endlan
chassis_control "sh %s/control 0x20"
user 2 true "%s" "%s" admin 10 md5
`

const emulation = `mc_setbmc 0x20
mc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02
mc_set_guid 0x20 %x
sel_enable 0x20 1000 0x0a
mc_add_fru_data 0x20 0 %d data % #x
sensor_add 0x20 0 1 0x01 0x01
sensor_set_value 0x20 0 1 83 0
sensor_set_event_support 0x20 0 1 enable scanning none 000000000000000 000000000000000 000000000000000 000000000000000
sensor_add 0x20 0 2 0x08 0x6f
sensor_set_bit 0x20 0 2 1 1 0
sensor_set_event_support 0x20 0 2 enable scanning none 000000000000000 000000000000000 000000000000000 000000000000000
`

type openIPMI struct {
	t    testing.TB
	dir  string
	port int
}

// StartOpenIPMI runs ipmi_sim, which shares no code with the driver. Without it the test skips, or fails in CI.
func StartOpenIPMI(t testing.TB) Machine {
	t.Helper()
	programs.Find(t, "ipmi_sim")
	free, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	s := &openIPMI{t: t, dir: t.TempDir(), port: free.LocalAddr().(*net.UDPAddr).Port}
	fru := FRU(t, "Acme", "R100", Serial)
	commands := fmt.Sprintf(emulation, guid, len(fru), fru)
	for _, record := range sensorRecords() {
		commands += fmt.Sprintf("main_sdr_add 0x20 % #x\n", record)
	}
	for n := range LogLength {
		commands += fmt.Sprintf("sel_add 0x20 2 % #x\n", logEntry(n+1))
	}
	for name, text := range map[string]string{
		"control": control, "power": "0\n", "boot": "none\n", "boots": "", "sim.emu": commands + "mc_enable 0x20\n",
		"lan.conf": fmt.Sprintf(lanConfig, s.port, guid, s.dir, Username, Password),
	} {
		s.write(name, text)
	}
	cmd := exec.CommandContext(t.Context(), "ipmi_sim", "-c", "lan.conf", "-f", "sim.emu", "-s", ".", "-p")
	cmd.Dir = s.dir
	// Its console ends it when the input closes, so it cannot outlive the test's process.
	_, err = cmd.StdinPipe()
	must(t, err)
	console, err := cmd.StdoutPipe()
	must(t, err)
	cmd.Stderr = cmd.Stdout
	must(t, free.Close())
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	if message, err := bufio.NewReader(console).ReadString('>'); err != nil {
		t.Fatalf("ipmi_sim ended before its prompt: %s", message)
	}
	return s
}

func (s *openIPMI) write(name, text string) {
	must(s.t, os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
}

func (s *openIPMI) read(name string) string {
	text, err := fs.ReadFile(os.DirFS(s.dir), name)
	must(s.t, err)
	return string(text)
}

func (s *openIPMI) Address() string { return fmt.Sprintf("ipmi://127.0.0.1:%d", s.port) }
func (s *openIPMI) On() bool        { return s.read("power") == "1\n" }
func (s *openIPMI) Boots() []string { return strings.Fields(s.read("boots")) }
func (s *openIPMI) PullPlug()       { s.write("power", "0\n") }
