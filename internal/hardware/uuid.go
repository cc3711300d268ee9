package hardware

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

// Firmware sends a UUID's bytes in three orders: as RFC 4122 writes them, with the
// first three fields swapped as SMBIOS has it, or all reversed as IPMI specifies.

func swapped(id [16]byte) [16]byte {
	slices.Reverse(id[0:4])
	slices.Reverse(id[4:6])
	slices.Reverse(id[6:8])
	return id
}

func reversed(id [16]byte) [16]byte {
	slices.Reverse(id[:])
	return id
}

func formatUUID(id [16]byte) string {
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}

// UUIDFromGUID reads the bytes in the first order that gives a well-formed UUID, or else
// in SMBIOS's. It returns nothing for a placeholder.
func UUIDFromGUID(guid [16]byte) string {
	orders := [][16]byte{swapped(guid), reversed(guid), guid}
	if slices.ContainsFunc(orders, func(id [16]byte) bool { return unlessPlaceholder(formatUUID(id)) == "" }) {
		return ""
	}
	wellFormed := func(id [16]byte) bool { return id[6]>>4 >= 1 && id[6]>>4 <= 5 && id[8]>>6 == 2 }
	return formatUUID(orders[max(0, slices.IndexFunc(orders, wellFormed))])
}

// UUIDKey is the same for a UUID in whichever byte order it was read.
func (i Identity) UUIDKey() string {
	raw, err := hex.DecodeString(strings.ReplaceAll(i.UUID, "-", ""))
	if err != nil || len(raw) != 16 {
		return i.UUID
	}
	// Swapping and reversing in turn passes through all eight orders that the two can make.
	id := [16]byte(raw)
	key := formatUUID(id)
	for range 4 {
		key = min(key, formatUUID(swapped(id)))
		id = reversed(swapped(id))
		key = min(key, formatUUID(id))
	}
	return key
}
