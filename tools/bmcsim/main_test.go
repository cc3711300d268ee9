package main

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
)

func TestRun_ServesTheVariablesAndReportsWrites(t *testing.T) {
	path := filepath.Join(t.TempDir(), "sim.auto.tfvars.json")
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	reader, writer := io.Pipe()
	go func() {
		args := []string{"-tfvars", path, "-count", "3", "-racks", "2", "-transition", "0s", "-faults", "ignores-resets", "-faulty", "1"}
		writer.CloseWithError(run(ctx, args, writer, io.Discard))
	}()
	lines, scanner := make(chan string, 16), bufio.NewScanner(reader)
	go func() {
		defer close(lines)
		for scanner.Scan() {
			lines <- scanner.Text()
		}
	}()
	expect := func(want string) {
		t.Helper()
		if got, open := <-lines; !open {
			t.Fatalf("ended before %q: %v", want, scanner.Err())
		} else if !strings.Contains(got, want) {
			t.Fatalf("printed %q, want %q", got, want)
		}
	}
	expect("BMCs ready on loopback: 3.")

	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var vars variables
	if err := json.Unmarshal(data, &vars); err != nil {
		t.Fatal(err)
	}
	if labels := vars.Servers["r2-n1"].Labels; len(vars.Servers) != 3 || labels["rack"] != "r2" || labels["role"] != "worker" {
		t.Fatalf("servers = %v", vars.Servers)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(vars.CACertPEM))
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	reset := func(name, resetType string) {
		t.Helper()
		url := strings.Replace(vars.Servers[name].Address, "redfish", "https", 1) + bmcsim.SystemPath + "/Actions/ComputerSystem.Reset"
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(`{"ResetType":"`+resetType+`"}`))
		if err != nil {
			t.Fatal(err)
		}
		request.Header.Set("Content-Type", "application/json")
		request.SetBasicAuth(vars.Username, vars.Password)
		response, err := client.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
	}
	reset("r1-n1", "On")
	expect("r1-n1  reset On while Off (204)")
	expect("r1-n1  booted from disk")
	reset("r1-n2", "On")
	expect("r1-n2  reset On while Off (204, not carried out)")
	reset("r2-n1", `\u001b[2J`)
	expect(`r2-n1  reset \x1b[2J while Off (400, refused)`)
	stop()
	expect("Requests: 3, writes: 3, boots: 1 (not from disk: 0), failed logins: 0, open sessions: 0, machines left on: 1")
	if line, open := <-lines; open || scanner.Err() != nil {
		t.Errorf("after the summary: %q", line)
	}
}

func TestRun_NamesTheBadInput(t *testing.T) {
	dir := t.TempDir()
	notACapture := filepath.Join(dir, "other.json")
	if err := os.WriteFile(notACapture, []byte(`{"a": {}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	ended, stop := context.WithCancel(t.Context())
	stop()
	for want, args := range map[string][]string{
		"-count must be":            {"-count", "0"},
		"-racks must be":            {"-racks", "0"},
		"-running must be":          {"-running", "7"},
		"-faulty needs -faults":     {"-faulty", "1"},
		"cannot be negative":        {"-latency", "-1s"},
		`no fault named "daed"`:     {"-faults", "hangs, daed"},
		"as in busy=3":              {"-faults", "busy"},
		"dead takes no value":       {"-faults", "dead=2"},
		`unexpected argument "12"`:  {"12"},
		"must end in .json":         {"-tfvars", filepath.Join(dir, "sim.tfvars")},
		"writing -tfvars":           {"-tfvars", filepath.Join(dir, "absent", "sim.json")},
		"must hold /redfish/v1":     {"-capture", notACapture},
		"reading the capture: open": {"-capture", filepath.Join(dir, "absent.json")},
		"-qemu-pxe needs -qemu":     {"-qemu-pxe", "boot.efi"},
		"leave it out with -qemu":   {"-qemu", "-capture", notACapture},
		"powers-off describes a":    {"-qemu", "-installer-powers-off"},
		"-secure-erase describes":   {"-secure-erase", "-capture", notACapture},
		"from 1 to 64 with -qemu":   {"-qemu", "-count", "65"},
		"-qemu-memory must be":      {"-qemu", "-qemu-memory", "0"},
		"-qemu-disk must be":        {"-qemu", "-qemu-disk", "-1"},
		"-qemu-file-server must be": {"-qemu", "-qemu-file-server", "65536"},
		"a port in 10.0.2.0/24":     {"-qemu", "-qemu-guest", "10.0.3.1:22"},
		"reading the PXE file":      {"-qemu", "-qemu-pxe", filepath.Join(dir, "absent.efi")},
		"uefi, secure-boot or bios": {"-qemu", "-qemu-firmware", "efi"},
		"cannot boot from the net":  {"-qemu", "-qemu-firmware", "bios", "-qemu-pxe", notACapture},
		"is not a regular file":     {"-qemu", "-qemu-pxe", dir},
	} {
		args = append([]string{"-tfvars", filepath.Join(dir, "sim.json")}, args...)
		if err := run(ended, args, io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", args, err, want)
		}
	}
}

func TestGuide_CommandsRun(t *testing.T) {
	guide, err := os.ReadFile("../../templates/guides/simulator.md.tmpl")
	if err != nil {
		t.Fatal(err)
	}
	commands := regexp.MustCompile(`(?m)^bin/bmcsim (.*)$`).FindAllSubmatch(guide, -1)
	if len(commands) == 0 {
		t.Fatal("the guide has no command")
	}
	t.Chdir(t.TempDir())
	ended, stop := context.WithCancel(t.Context())
	stop()
	for _, command := range commands {
		var out strings.Builder
		if err := run(ended, strings.Fields(string(command[1])), &out, io.Discard); err != nil || out.Len() == 0 {
			t.Errorf("%s: printed %q, error %v", command[0], &out, err)
		}
	}
}

func TestRun_PrintsItsVersionAndStartsNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	ended, stop := context.WithCancel(t.Context())
	stop()
	var out strings.Builder
	if err := run(ended, []string{"--version"}, &out, io.Discard); err != nil || out.String() != "bmcsim dev\n" {
		t.Errorf("printed %q, error %v", &out, err)
	}
}
