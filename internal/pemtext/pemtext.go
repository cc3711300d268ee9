// Package pemtext prepares PEM text, as users paste it, for encoding/pem.
package pemtext

import "regexp"

// linePadding would hide a block from encoding/pem. Joined files may each start with a byte order mark.
var linePadding = regexp.MustCompile(`(?m)^[ \t\x{FEFF}]+`)

// Unpad removes what editors and indented heredocs put at the start of a line.
func Unpad(text []byte) []byte { return linePadding.ReplaceAll(text, nil) }
