// Package ipmitest starts IPMI BMCs on loopback, to test the IPMI driver against.
//
// There are two kinds. Server is built on go-ipmi's server, and can inject faults. StartOpenIPMI runs OpenIPMI's ipmi_sim,
// which shares no code with the driver, and so catches mistakes that go-ipmi would make on both sides.
package ipmitest

import (
	"testing"

	"github.com/bougou/go-ipmi/pkg/types"
)

// What both BMCs say of themselves, unless a test changes it.
const (
	Username = "admin"
	Password = "open-sesame"
	UUID     = "7d1c6f0e-52b4-4c1a-9e57-3a8f20c4d6b1"
	Serial   = "SN-1001"
	// LogLength is the number of entries in the event log. The last is a failed power supply.
	LogLength = 40
)

// guid is UUID in SMBIOS's byte order.
var guid = [16]byte{0x0e, 0x6f, 0x1c, 0x7d, 0xb4, 0x52, 0x1a, 0x4c, 0x9e, 0x57, 0x3a, 0x8f, 0x20, 0xc4, 0xd6, 0xb1}

// Machine is the truth behind a BMC. It starts off.
type Machine interface {
	Address() string
	On() bool
	// Boots lists where each start booted from: "pxe" or "disk".
	Boots() []string
	// PullPlug turns the machine off without the BMC's help.
	PullPlug()
}

// Kinds starts each kind of BMC, by name.
var Kinds = map[string]func(testing.TB) Machine{
	"go-ipmi":  func(t testing.TB) Machine { return Start(t) },
	"ipmi_sim": StartOpenIPMI,
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// FRU returns a FRU with this product area, on a board of Boardworks.
func FRU(t testing.TB, manufacturer, model, serial string) []byte {
	t.Helper()
	fru, err := types.PackFRU(types.FRUPackConfig{
		Board:   &types.FRUPackBoard{Mfg: "Boardworks", Product: "B7", Serial: "BOARD-1"},
		Product: &types.FRUPackProduct{Manufacturer: manufacturer, Name: model, Serial: serial},
	})
	must(t, err)
	return fru
}

// sensorRecords describes sensor 1, which counts half degrees, and sensor 2, a power supply's states.
func sensorRecords() [][]byte {
	full, compact := make([]byte, 47), make([]byte, 31)
	copy(full, []byte{1, 0, 0x51, 1, 0, 0x20, 0, 1, 3, 1, 0x7f, 0x68, 0x01, 0x01})
	full[21], full[24], full[29] = 1, 5, 0xf0 // degrees Celsius, times 5, over 10
	copy(compact, []byte{2, 0, 0x51, 2, 0, 0x20, 0, 2, 10, 1, 0x67, 0x40, 0x08, 0x6f})
	compact[20] = 0xc0
	records := [][]byte{append(full, "\xc8CPU Temp"...), append(compact, "\xc5PSU 1"...)}
	for _, record := range records {
		record[4] = byte(len(record) - 5) //nolint:gosec // They are short.
	}
	return records
}

// logEntry returns the nth entry, from 1, without its ID and type.
func logEntry(n int) []byte {
	if n == LogLength {
		return []byte{0x00, 0xf1, 0x53, 0x65, 0x20, 0, 4, 0x08, 2, 0x6f, 0x01, 0xff, 0xff}
	}
	return []byte{byte(n), 0, 0, 0, 0x20, 0, 4, 0x01, byte(100 + n), 0x01, 0x07, 0xff, 0xff} //nolint:gosec // The log is short.
}
