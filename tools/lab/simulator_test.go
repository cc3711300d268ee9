//go:build lab

package lab_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

const (
	serverName    = "r1-n1"
	variablesFile = "bmcsim.auto.tfvars.json"
)

// simulator is `bmcsim -qemu`, with one machine.
type simulator struct {
	console
	cmd       *exec.Cmd
	dir       string
	client    *http.Client
	variables struct {
		Servers map[string]struct {
			Address, Host string
			Metadata      map[string]string
		}
		CACertPEM string `json:"bmc_ca_cert_pem"`
		Username  string `json:"bmc_username"`
		Password  string `json:"bmc_password"`
		OSPort    int    `json:"os_port"`

		FileServer struct{ Listen string } `json:"file_server"`
	}
}

// startSimulator runs it in dir, where it leaves its variables, its log and its machine.
func startSimulator(t *testing.T, dir string, args ...string) *simulator {
	t.Helper()
	log, err := os.Create(filepath.Join(dir, "bmcsim.log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	s := &simulator{dir: dir, console: newConsole(t, filepath.Join(dir, "bmcsim-vms", serverName, "serial.log"))}
	s.cmd = exec.CommandContext(t.Context(), acctest.Build(t, "./tools/bmcsim", "bmcsim"), append([]string{"-qemu", "-count", "1"}, args...)...)
	s.cmd.Dir, s.cmd.Stdout, s.cmd.Stderr = dir, log, log
	s.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := s.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if _ = s.cmd.Wait(); t.Failed() {
			t.Logf("bmcsim's log:\n%s", s.log())
		}
	})

	waitFor(t, "bmcsim to start", func() bool { return s.log() != "" })
	text, err := os.ReadFile(filepath.Join(dir, variablesFile))
	if err := errors.Join(err, json.Unmarshal(text, &s.variables)); err != nil {
		t.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(s.variables.CACertPEM))
	s.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	return s
}

func (s *simulator) log() string {
	text, _ := os.ReadFile(filepath.Join(s.dir, "bmcsim.log"))
	return string(text)
}

func (s *simulator) request(method, path, body string) []byte {
	s.t.Helper()
	url := strings.Replace(s.variables.Servers[serverName].Address, "redfish", "https", 1) + path
	request, err := http.NewRequestWithContext(s.t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		s.t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.SetBasicAuth(s.variables.Username, s.variables.Password)
	response, err := s.client.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode >= http.StatusMultipleChoices {
		s.t.Fatalf("%s %s: %s, %v\n%s", method, path, response.Status, err, reply)
	}
	return reply
}

// get returns a property of a Redfish resource.
func (s *simulator) get(path, property string) string {
	s.t.Helper()
	var resource map[string]any
	if err := json.Unmarshal(s.request(http.MethodGet, path, ""), &resource); err != nil {
		s.t.Fatal(err)
	}
	return fmt.Sprint(resource[property])
}

func TestSimulator_LeavesNoQEMUAfterAKill(t *testing.T) {
	t.Parallel()
	s := startSimulator(t, t.TempDir(), "-running", "1")
	waitFor(t, "the firmware to start", func() bool { return s.text() != "" })
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", s.cmd.Process.Pid))
	var children []string
	for _, thread := range threads {
		ids, _ := os.ReadFile(thread)
		children = append(children, strings.Fields(string(ids))...)
	}
	// A process that has ended has no command line, even before it is reaped.
	running := func() bool {
		command, _ := os.ReadFile("/proc/" + children[0] + "/cmdline")
		return strings.HasPrefix(string(command), "qemu-system")
	}
	if len(children) != 1 || !running() {
		t.Fatalf("bmcsim has the children %q, want one QEMU", children)
	}

	if err := s.cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	waitFor(t, "QEMU to end", func() bool { return !running() })
}
