package main

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/amt/amttest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/screenshot/screenshottest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/wiring"
)

func TestScreenshot_SavesOnlyTheRegisteredMachineToANewFile(t *testing.T) {
	t.Parallel()
	r, file := newRig(t, 1), filepath.Join(t.TempDir(), "console.png")
	b := screenshottest.Start(t, screenshottest.State{Manufacturer: "Dell Inc.", Model: "PowerEdge R750", Serial: "7XK2Q93"})
	f := wiring.NewFleet(wiring.Config{Store: r.Store, Credentials: map[string]bmc.Credentials{
		"dell": {Username: screenshottest.Username, Password: screenshottest.Password, TrustOnFirstUse: true},
	}})
	defer f.Close()
	_, err := f.RegisterServer(t.Context(), "db1", store.Declared{Address: b.Address, Credentials: "dell"})
	must(t, err)

	r.run("screenshot", "db2", file).ends(1, "db2")
	r.run("screenshot", "db1", "-").ends(2, "Name a file")
	r.run("screenshot", "db1", file).ends(1, "BAREMETAL_PASSWORD_DELL")
	r.env["BAREMETAL_USERNAME_DELL"], r.env["BAREMETAL_PASSWORD_DELL"] = screenshottest.Username, screenshottest.Password
	r.run("screenshot", "db1", file).ends(1, "use --ca-file FILE here", "use --pinned here")
	r.run("screenshot", "db1", file, "--pinned", "--allowed-addresses", "*.bmc.test").ends(1, "is not in")
	r.run("screenshot", r.bmcs[0].Name(), file, "--pinned").ends(1, "not supported for the manufacturer")
	nuc := amttest.Start(t, "amt")
	r.editServer(r.bmcs[0].Name(), func(s *store.Server) { s.Declared.Address = nuc.Address })
	r.run("screenshot", r.bmcs[0].Name(), file).ends(1, "not supported over amt://")
	b.Change(func(s *screenshottest.State) { s.Serial = "9ZZ1A07" })
	r.run("screenshot", "db1", file, "--pinned").ends(1, "9ZZ1A07", "was registered as")
	_, err = os.Stat(file)
	equal(t, "no file and no export so far", os.IsNotExist(err) && !slices.Contains(b.State().Requests, screenshottest.DellExport), true)

	b.Change(func(s *screenshottest.State) { s.Serial = "7XK2Q93" })
	view := decoded[screenshotView](r.run("screenshot", "db1", file, "--pinned", "--require-tls", "--json"))
	equal(t, "the result", view, screenshotView{Server: "db1", File: file, Format: "png", Bytes: len(screenshottest.PNG)})
	before := b.State()
	r.run("screenshot", "db1", file, "--pinned").ends(1, "exists, and was left as it is")
	image, err := os.ReadFile(file)
	must(t, err)
	equal(t, "the file, open sessions and later requests", []any{string(image), len(before.Sessions), b.State().Requests}, []any{screenshottest.PNG, 0, before.Requests})
}
