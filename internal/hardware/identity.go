package hardware

import (
	"regexp"
	"slices"
	"strings"
)

var notAlphanumeric = regexp.MustCompile(`[^\pL\pN]+`)

// What firmware leaves in a field that the factory never filled in, without case or punctuation.
var placeholders = []string{
	"tobefilledbyoem", "defaultstring", "default", "na", "none", "null", "nil", "unknown", "empty", "invalid",
	"notspecified", "unspecified", "notavailable", "unavailable", "notapplicable", "notpresent", "notset", "notsettable",
	"systemserialnumber", "chassisserialnumber", "baseboardserialnumber", "serialnumber", "serial", "oem", "tbd",
	"0123456789", "1234567890", "123456789", "12345678", "0123456789ab", "0123456789abcdef",
	"03000200040005000006000700080009", "00020003000400050006000700080009",
	"12345678123456789012123456789012", "123456781234567890abcddeefaabbcc",
	"4c4c4544000010108010c0c04f000000", "4c4c454400002010802080c04f202020", // Dell, with no service tag
}

// NewIdentity returns the identity that a BMC's UUID and serial number give, less placeholders.
func NewIdentity(uuid, serial string) Identity {
	return Identity{UUID: strings.ToLower(unlessPlaceholder(uuid)), Serial: unlessPlaceholder(serial)}
}

func unlessPlaceholder(value string) string {
	bare := strings.ToLower(notAlphanumeric.ReplaceAllString(value, ""))
	for _, filler := range []string{"0", "f", "x"} {
		if strings.Trim(bare, filler) == "" {
			return ""
		}
	}
	if slices.Contains(placeholders, bare) {
		return ""
	}
	return strings.TrimSpace(value)
}
