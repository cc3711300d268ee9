package simtest

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
)

// AgentVersion is the version of the protocol that the simulated agent speaks.
const AgentVersion = 1

// AgentISO returns a stand-in for the agent's ISO, with no settings. A simulated machine that boots it runs the simulated agent.
// It is large enough that reading it counts as booting it.
func AgentISO(version int) []byte {
	const size, slotAt, slotBytes = 640 << 10, 40 * 2048, 4096
	iso := make([]byte, size)
	copy(iso[16*2048:], fmt.Sprintf("\x01CD001\x01\x00%32s%-32s", "", "BAREMETAL_AGENT"))
	copy(iso[slotAt:], fmt.Sprintf("%-*s", slotBytes, fmt.Sprintf("baremetal-agent-settings %d\n", version)))
	return iso
}

// DiskImage returns a raw disk image of 1 MiB, mostly zeros, with a GPT and one partition. Each name gives other bytes.
// A drive that it was installed on has its crc32.ChecksumIEEE.
func DiskImage(name string) []byte {
	const (
		sector, sectors     = 512, 2048
		entries, entryBytes = 128, 128
		tableSectors        = entries * entryBytes / sector
		first, last         = 2 + tableSectors, sectors - 2 - tableSectors
		partition           = 256
		linuxFilesystem     = "\xaf\x3d\xc6\x0f\x83\x84\x72\x47\x8e\x79\x3d\x69\xd8\x47\x7d\xe4"
	)
	image, le, id := make([]byte, sector*sectors), binary.LittleEndian, sha256.Sum256([]byte(name))
	copy(image[partition*sector:], bytes.Repeat(id[:], 256))

	copy(image[446:], "\x00\x00\x02\x00\xee\xff\xff\xff\x01\x00\x00\x00")
	le.PutUint32(image[458:], sectors-1)
	copy(image[510:], "\x55\xaa")

	table := make([]byte, entries*entryBytes)
	copy(table, linuxFilesystem+string(id[16:]))
	le.PutUint64(table[32:], partition)
	le.PutUint64(table[40:], last)
	for _, at := range []struct{ header, other, table uint64 }{{1, sectors - 1, 2}, {sectors - 1, 1, last + 1}} {
		header := []byte("EFI PART\x00\x00\x01\x00\x5c\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00")
		for _, block := range []uint64{at.header, at.other, first, last} {
			header = le.AppendUint64(header, block)
		}
		header = le.AppendUint64(append(header, id[:16]...), at.table)
		for _, field := range []uint32{entries, entryBytes, crc32.ChecksumIEEE(table)} {
			header = le.AppendUint32(header, field)
		}
		le.PutUint32(header[16:], crc32.ChecksumIEEE(header))
		copy(image[at.header*sector:], header)
		copy(image[at.table*sector:], table)
	}
	return image
}

// File writes a file in a temporary folder, and returns its path.
func File(t testing.TB, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// Contents returns what each drive of b holds.
func Contents(b *bmcsim.BMC) []bmcsim.Content {
	var all []bmcsim.Content
	for _, disk := range b.Disks() {
		all = append(all, disk.Content)
	}
	return all
}
