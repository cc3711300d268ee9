package main

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
)

func TestRun_ReportsEachStepOfAnInstallation(t *testing.T) {
	files := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "123456789") }))
	defer files.Close()
	path := filepath.Join(t.TempDir(), "sim.json")
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	reader, writer := io.Pipe()
	go func() {
		args := []string{"-tfvars", path, "-count", "1", "-plain-http", "-transition", "0s", "-boot-delay", "0s", "-installer-powers-off", "-secure-erase"}
		writer.CloseWithError(run(ctx, args, writer, io.Discard))
	}()
	lines, scanner := make(chan string, 32), bufio.NewScanner(reader)
	go func() {
		defer close(lines)
		for scanner.Scan() {
			lines <- scanner.Text()
		}
	}()
	await := func(want string) {
		t.Helper()
		for line := range lines {
			if strings.Contains(line, want) {
				return
			}
		}
		t.Fatalf("ended before %q: %v", want, scanner.Err())
	}
	await("BMCs ready")
	var vars variables
	if data, err := os.ReadFile(path); err != nil || json.Unmarshal(data, &vars) != nil {
		t.Fatalf("the variables are %q: %v", data, err)
	}
	send := func(method, action, body string) {
		t.Helper()
		url := strings.TrimPrefix(vars.Servers["r1-n1"].Address, "redfish+") + bmcsim.SystemPath + action
		request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		request.Header.Set("Content-Type", "application/json")
		request.SetBasicAuth(vars.Username, vars.Password)
		response, err := files.Client().Do(request)
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
	}

	image := files.URL + "/os.efi?done=" + files.URL + "/phone-home"
	send(http.MethodPatch, "", `{"Boot":{"BootSourceOverrideEnabled":"Once","BootSourceOverrideTarget":"UefiHttp","HttpBootUri":"`+image+`"}}`)
	send(http.MethodPost, "/Actions/ComputerSystem.Reset", `{"ResetType":"On"}`)
	await("r1-n1  read the image (bytes: 9, CRC-32: cbf43926)")
	await("r1-n1  installed, and powered off")
	send(http.MethodPost, "/Actions/ComputerSystem.Reset", `{"ResetType":"On"}`)
	await("r1-n1  phoned home")
	send(http.MethodPost, "/Storage/1/Drives/Disk1/Actions/Drive.SecureErase", `{}`)
	await("r1-n1  erase DSK0001")
	stop()
	await("boots: 2 (not from disk: 1)")
}
