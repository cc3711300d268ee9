package diskimage

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/sha512"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/extent"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/protocol"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/testdisk"
)

func sum(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

// unpack returns the disk that an image's stream describes.
func unpack(t *testing.T, image *Image) []byte {
	t.Helper()
	defer image.Close()
	disk, buffer, extents := make([]byte, image.Bytes()), make([]byte, protocol.MaxExtentBytes), extent.NewReader(image.Stream(), image.Bytes())
	for {
		offset, data, err := extents.Next(buffer)
		if errors.Is(err, io.EOF) {
			return disk
		} else if err != nil {
			t.Fatal(err)
		}
		copy(disk[offset:], data)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}

func qemuConvert(t *testing.T, raw, format string, options ...string) string {
	path := filepath.Join(t.TempDir(), "image")
	testdisk.Run(t, "", "qemu-img", slices.Concat([]string{"convert", "-f", "raw", "-O", format}, options, []string{raw, path})...)
	return path
}

func compress(t *testing.T, path, program string, options ...string) string {
	return testdisk.File(t, []byte(testdisk.Run(t, "", program, append(options, "-1", "-c", path)...)))
}

func TestPrepare_ReadsEveryFormat(t *testing.T) {
	raw := testdisk.Image(t, testdisk.GPT)
	want, qcow2 := testdisk.Read(t, raw), qemuConvert(t, raw, "qcow2")
	halves := slices.Concat(testdisk.Read(t, compress(t, testdisk.File(t, want[:5000]), "gzip")), testdisk.Read(t, compress(t, testdisk.File(t, want[5000:]), "gzip")))
	for name, path := range map[string]string{
		"raw":             raw,
		"raw.gz":          compress(t, raw, "gzip"),
		"gzip in parts":   testdisk.File(t, halves),
		"raw.zst":         compress(t, raw, "zstd"),
		"qcow2":           qcow2,
		"qcow2.xz":        compress(t, qcow2, "xz", "--block-size=500000"),
		"version 2":       qemuConvert(t, raw, "qcow2", "-o", "compat=0.10"),
		"zlib clusters":   qemuConvert(t, raw, "qcow2", "-c"),
		"zstd clusters":   qemuConvert(t, raw, "qcow2", "-c", "-o", "compression_type=zstd"),
		"small clusters":  qemuConvert(t, raw, "qcow2", "-c", "-o", "cluster_size=512"),
		"large clusters":  qemuConvert(t, raw, "qcow2", "-c", "-o", "cluster_size=2M"),
		"subclusters":     qemuConvert(t, raw, "qcow2", "-o", "extended_l2=on"),
		"all preassigned": qemuConvert(t, raw, "qcow2", "-o", "preallocation=metadata"),
	} {
		t.Run(name, func(t *testing.T) {
			image, err := Prepare(t.Context(), path, "")
			if err != nil {
				t.Fatal(err)
			}
			if size := image.Stream().Size(); size > 1500_000 {
				t.Errorf("the stream has %d bytes, so it holds blocks of zeros", size)
			}
			if err := image.CheckSeedRoom(); err != nil {
				t.Error(err)
			}
			if !bytes.Equal(unpack(t, image), want) {
				t.Error("the stream differs from the disk")
			}
		})
	}
}

func TestPrepare_IgnoresDataThatQcow2MarksAsZero(t *testing.T) {
	raw := testdisk.Image(t, testdisk.MBR)
	for option, length := range map[string]int{"extended_l2=off": 128 << 10, "extended_l2=on": 6 << 10} {
		path, want := qemuConvert(t, raw, "qcow2", "-o", option), testdisk.Read(t, raw)
		testdisk.Run(t, "", "qemu-io", "-c", fmt.Sprint("write -z 4M ", length), path)
		clear(want[4<<20:][:length])
		if image, err := Prepare(t.Context(), path, ""); err != nil || !bytes.Equal(unpack(t, image), want) {
			t.Errorf("%s: the stream differs from the disk (%v)", option, err)
		}
	}
}

func TestPrepare_SaysWhatIsWrong(t *testing.T) {
	raw := testdisk.Image(t, testdisk.GPT)
	cut := func(path string) string {
		data := testdisk.Read(t, path)
		return testdisk.File(t, data[:len(data)-1000])
	}
	edit := func(path string, offset int, text string) string {
		data := testdisk.Read(t, path)
		copy(data[offset:], text)
		return testdisk.File(t, data)
	}
	create := func(size string, options ...string) string {
		path := filepath.Join(t.TempDir(), "image")
		testdisk.Run(t, "", "qemu-img", slices.Concat([]string{"create", "-f", "qcow2"}, options, []string{path, size})...)
		return path
	}
	fat, iso := testdisk.File(t, nil), filepath.Join(t.TempDir(), "iso")
	testdisk.Run(t, "", "mtools", "-c", "mformat", "-i", fat, "-C", "-f", "1440", "::")
	testdisk.Run(t, "", "xorriso", "-as", "mkisofs", "-o", iso, "-append_partition", "2", "0xef", fat, fat)
	qcow2 := qemuConvert(t, raw, "qcow2")
	for _, c := range [][2]string{
		{filepath.Join(t.TempDir(), "absent"), "no such file"},
		{t.TempDir(), "not a regular file"},
		{testdisk.File(t, nil), "it is empty"},
		{cut(raw), "truncated: its disk has 8387608 bytes, and its partition table describes 8388608"},
		{cut(testdisk.Image(t, testdisk.MBR)), "truncated"},
		{cut(qcow2), "qcow2 data is truncated"},
		{cut(qemuConvert(t, raw, "qcow2", "-c")), "qcow2 data is truncated"},
		{testdisk.File(t, []byte(qcow2Magic)), "qcow2 data is truncated"},
		{edit(qcow2, 23, "\x40"), "qcow2 data is damaged"},
		{edit(qcow2, 78, "\x01"), "unknown feature"},
		{edit(raw, 1100, "x"), "GPT is damaged"},
		{edit(compress(t, raw, "gzip"), 9000, "damage"), "gzip data is damaged"},
		{testdisk.File(t, []byte(testdisk.Run(t, "data", "zstd", "--long=30"))), "limit of 128 MiB"},
		{create("8M", "-b", raw, "-F", "raw"), "backing file"},
		{create("8M", "-o", "data_file="+filepath.Join(t.TempDir(), "data")), "external data file"},
		{create("8M", "--object", "secret,id=s,data=x", "-o", "encrypt.format=aes,encrypt.key-secret=s"), "encrypted"},
		{create("3T"), "limit of 2 TiB"},
		{create("8M"), "no partition table"},
		{fat, "no partition table"},
		{iso, "it is an ISO"},
		{qemuConvert(t, raw, "vmdk"), "VMDK"},
		{qemuConvert(t, raw, "vpc"), "VHD"},
		{qemuConvert(t, raw, "vdi"), "VDI"},
		{testdisk.File(t, []byte(testdisk.Run(t, "", "tar", "-cz", "-C", filepath.Dir(raw), "disk"))), "tar archive"},
		{testdisk.File(t, []byte("\n<!DOCTYPE html><title>Log in</title>")), "web page"},
	} {
		_, err := Prepare(t.Context(), c[0], "")
		wantError(t, err, c[0], c[1])
	}
}

func TestDecompress_NoticesEveryTruncation(t *testing.T) {
	plain := testdisk.File(t, bytes.Repeat([]byte("some text "), 900))
	for _, command := range [][]string{{"gzip"}, {"zstd"}, {"xz", "-0", "--block-size=4000"}} {
		whole := testdisk.Read(t, compress(t, plain, command[0], command[1:]...))
		for n := 6; n < len(whole); n++ {
			data, done, err := decompress(t.Context(), io.NewSectionReader(bytes.NewReader(whole), 0, int64(n)))
			if err == nil {
				_, err = io.Copy(io.Discard, data)
			}
			done()
			if err == nil || !strings.Contains(err.Error(), command[0]+" data is truncated") {
				t.Errorf("%s, %d of %d bytes: %v", command[0], n, len(whole), err)
			}
		}
	}
}

func TestPrepare_ChecksTheChecksum(t *testing.T) {
	path := testdisk.Image(t, testdisk.MBR)
	data := testdisk.Read(t, path)
	image, err := Prepare(t.Context(), path, fmt.Sprintf(" SHA512:%X\n", sha512.Sum512(data)))
	if err != nil || !bytes.Equal(unpack(t, image), data) {
		t.Errorf("the right checksum: %v", err)
	}
	_, err = Prepare(t.Context(), path, sum(nil))
	wantError(t, err, "its checksum is "+sum(data), sum(nil)+" was expected")
}

func TestCheckSource(t *testing.T) {
	for _, c := range [][3]string{
		{"images/a b.qcow2", "", ""},
		{`C:\images\a.raw`, sum(nil), ""},
		{"HTTPS://example.com/a", sum(nil), ""},
		{" ", "", "empty"},
		{"https://example.com/a", "", "needs a checksum"},
		{"s3://bucket/a?secret", sum(nil), "not a valid"},
		{"https:/example.com/a?secret", sum(nil), "not a valid"},
		{"https://u:secret@example.com:port/a", sum(nil), "not a valid"},
		{"a", sum(nil)[7:], "64 hexadecimal"},
		{"a", "sha512:" + sum(nil)[7:], "64 hexadecimal"},
	} {
		err := CheckSource(c[0], c[1])
		if c[2] != "" {
			wantError(t, err, c[2])
		} else if err != nil {
			t.Errorf("%s: %v", c[0], err)
		}
		if text := fmt.Sprint(err, Name(c[0])); strings.Contains(text, "secret") {
			t.Errorf("a secret is in %s", text)
		}
	}
}

func TestCheckSeedRoom_FailsForAFullTable(t *testing.T) {
	for _, script := range []string{"label: dos\n,1M\n,1M\n,1M\n,1M\n", "label: gpt\ntable-length: 4\n,1M\n,1M\n,1M\n,1M\n"} {
		image, err := Prepare(t.Context(), testdisk.Image(t, script), "")
		if err != nil {
			t.Fatal(err)
		}
		wantError(t, image.CheckSeedRoom(), "all 4 entries")
		_ = image.Close()
	}
}

// hookContext calls a function whenever it is asked for its error, which is at each read.
type hookContext struct {
	context.Context
	hook func()
}

func (c hookContext) Err() error {
	c.hook()
	return c.Context.Err()
}

func TestPrepare_NoticesAChangingFile(t *testing.T) {
	path := testdisk.Image(t, testdisk.MBR)
	_, err := Prepare(hookContext{t.Context(), func() { _ = os.Truncate(path, 9<<20) }}, path, "")
	wantError(t, err, "changed while it was being read")
}

func TestPrepare_StopsWhenCancelled(t *testing.T) {
	raw := testdisk.Image(t, testdisk.MBR)
	for _, path := range []string{raw, compress(t, raw, "gzip"), qemuConvert(t, raw, "qcow2")} {
		ctx, cancel := context.WithCancel(t.Context())
		if _, err := Prepare(hookContext{ctx, cancel}, path, ""); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		cancel()
	}
}

func TestPrepare_TemporaryFolder(t *testing.T) {
	path, folder := testdisk.Image(t, testdisk.MBR), t.TempDir()
	t.Setenv("TMPDIR", folder)
	image, err := Prepare(t.Context(), path, "")
	if err != nil {
		t.Fatal(err)
	}
	if left, _ := os.ReadDir(folder); len(left) > 0 {
		t.Errorf("a kill would leave %v behind", left)
	}
	_ = image.Close()
	_, err = image.stream.Write([]byte("a write that fails"))
	wantError(t, err, folder, "set TMPDIR")

	t.Setenv("TMPDIR", filepath.Join(folder, "absent"))
	_, err = Prepare(t.Context(), path, "")
	wantError(t, err, folder, "set TMPDIR")
}
