package bmcsim_test

import (
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/diskfs/go-diskfs/backend/file"
	"github.com/diskfs/go-diskfs/filesystem"
	"github.com/diskfs/go-diskfs/filesystem/fat12"
	"github.com/diskfs/go-diskfs/filesystem/fat16"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
)

const (
	fat12Size = 1440 << 10
	fat16Size = 9 << 20
)

func fatVolume(t *testing.T, size int64, label string, files map[string]string) []byte {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	name := filepath.Join(t.TempDir(), "seed.img")
	storage, err := file.CreateFromPath(name, size)
	check(err)
	defer storage.Close()
	var volume filesystem.FileSystem
	if size == fat12Size {
		volume, err = fat12.Create(storage, size, 0, 0, label, true)
	} else {
		volume, err = fat16.Create(storage, size, 0, 0, label, true)
	}
	check(err)
	for name, content := range files {
		if folder := path.Dir(name); folder != "." {
			check(volume.Mkdir(folder))
		}
		f, err := volume.OpenFile(name, os.O_CREATE|os.O_RDWR)
		check(err)
		if content != "" {
			_, err = f.Write([]byte(content))
			check(err)
		}
	}
	data, err := os.ReadFile(name)
	check(err)
	return data
}

func (c client) mountSeed(server *fileServer, files map[string]string) {
	c.t.Helper()
	c.SetMedia(seedSlot, server.add("/seed.img", fatVolume(c.t, fat12Size, "cidata", files)))
}

func TestSeed_IsReadAfterEachKindOfImageBoot(t *testing.T) {
	t.Parallel()
	content := map[string]string{
		"user-data": strings.Repeat("0123456789", 1000), "ks.cfg": "poweroff\n", "empty": "", "a folder/below it/A Long Name.json": "{}",
	}
	for target, size := range map[string]int64{"Cd": fat12Size, "UefiHttp": fat12Size, "Pxe": fat16Size} {
		c, files := startWithOS(t, bmcsim.Faults{})
		c.SetMedia(cdSlot, iso)
		c.SetHTTPBootURI(iso)
		c.SetMedia(seedSlot, files.add("/seed.img", fatVolume(t, size, "config-2x", content)))
		c.bootUp("Hdd")
		c.equal([]any{c.Seed(), files.connected()}, []any{bmcsim.Seed{}, 0})

		want := bmcsim.Seed{Label: "config-2x", Files: content}
		c.equal(c.bootUp(target).Device, target)
		c.equal(c.Seed(), want)
		c.SetMedia(seedSlot, "")
		c.bootUp("Hdd")
		c.equal(c.Seed(), want)
		c.bootUp(target)
		c.equal(c.Seed(), bmcsim.Seed{})
	}
}

func TestSeed_ThatCannotBeReadDoesNotStopTheBoot(t *testing.T) {
	t.Parallel()
	c, files := startWithOS(t, bmcsim.Faults{})
	noClusters := fatVolume(t, fat12Size, "cidata", nil)
	noClusters[13] = 0 // Sectors in a cluster.
	for image, cause := range map[string]string{
		files.URL + "/missing.img":                "404",
		files.add("/short.img", []byte("hello")):  "FAT12 or FAT16",
		files.add("/noise.img", randomImage(1e4)): "FAT12 or FAT16",
		files.add("/broken.img", noClusters):      "FAT12 or FAT16",
	} {
		c.SetMedia(seedSlot, image)
		c.equal(c.bootUp("Pxe").Device, "Pxe")
		c.wantError(c.Seed().Err, cause)
	}
}
