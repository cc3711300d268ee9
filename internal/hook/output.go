package hook

import (
	"bytes"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

const (
	keptLines = 15
	// maxLineBytes is far more than is shown, so that a password is never cut in two where it would be seen.
	maxLineBytes = 64 << 10
)

// output logs a hook's lines, and keeps the last of them.
type output struct {
	passwords []string
	log       func(string)
	line      []byte
	last      []string
}

func (o *output) Write(data []byte) (int, error) {
	for part := range bytes.Lines(data) {
		o.line = append(o.line, part[:min(len(part), maxLineBytes-len(o.line))]...)
		if bytes.HasSuffix(part, []byte("\n")) {
			o.endLine()
		}
	}
	return len(data), nil
}

func (o *output) endLine() {
	line := string(o.line)
	o.line = o.line[:0]
	for _, password := range o.passwords {
		line = strings.ReplaceAll(line, password, "(password)")
	}
	if line = bmc.CleanText(line); line == "" {
		return
	}
	o.log(line)
	// Terraform does not wrap a line that is indented.
	o.last = append(o.last[max(0, len(o.last)-keptLines+1):], "  "+line)
}

func (o *output) lastLines() string {
	o.endLine()
	return strings.Join(o.last, "\n")
}
