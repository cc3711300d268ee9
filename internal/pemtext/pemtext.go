// Package pemtext cleans up PEM text that users have pasted into a configuration.
//
// Package encoding/pem silently skips a block whose lines are indented or start with a byte order mark. Heredocs and editors
// produce both, so certificates and keys pass through Unpad before they are parsed.
package pemtext

import "regexp"

// linePadding would hide a block from encoding/pem. Joined files may each start with a byte order mark.
var linePadding = regexp.MustCompile(`(?m)^[ \t\x{FEFF}]+`)

// Unpad removes what editors and indented heredocs put at the start of a line.
func Unpad(text []byte) []byte { return linePadding.ReplaceAll(text, nil) }
