package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf16"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// printable spells out what a terminal would act on or hide: control characters, and those that reorder text.
func printable(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			safe.WriteRune(r)
		} else {
			safe.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return safe.String()
}

// printableLines indents every line but the first, so that none can pass for a message of its own.
func printableLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = printable(line)
	}
	return strings.Join(lines, "\n  ")
}

// asciiJSON is safe in a terminal, and comes through a shell that recodes what it redirects.
func asciiJSON(value any) ([]byte, error) {
	text, err := json.MarshalIndent(value, "", "  ")
	ascii := make([]byte, 0, len(text)+1)
	for _, r := range string(text) {
		if r < unicode.MaxASCII {
			ascii = append(ascii, byte(r)) //nolint:gosec // it is ASCII
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			ascii = fmt.Appendf(ascii, `\u%04x`, unit)
		}
	}
	return append(ascii, '\n'), err
}

func writeJSON(out io.Writer, value any) error {
	text, err := asciiJSON(value)
	if err == nil {
		_, err = out.Write(text)
	}
	return err
}

func writeTable[T any](out io.Writer, headings []string, items []T, cells func(T) []string) error {
	var table bytes.Buffer
	w := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, strings.Join(headings, "\t"))
	for _, item := range items {
		row := cells(item)
		for i, cell := range row {
			row[i] = cmp.Or(printable(cell), "-")
		}
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	_ = w.Flush() // a buffer takes every write
	_, err := table.WriteTo(out)
	return err
}

// list prints items as a table, or with --json as an array.
func list[T any](c *console, headings []string, items []T, cells func(T) []string) error {
	if c.json {
		return writeJSON(c.stdout, append([]T{}, items...))
	}
	return writeTable(c.stdout, headings, items, cells)
}

// result prints a sentence, or with --json the value.
func (c *console) result(value any, format string, args ...any) error {
	if c.json {
		return writeJSON(c.stdout, value)
	}
	_, err := fmt.Fprintln(c.stdout, printable(fmt.Sprintf(format, args...)))
	return err
}

// note tells the person something, beside whatever a script reads.
func (c *console) note(format string, args ...any) {
	fmt.Fprintln(c.stderr, printableLines(fmt.Sprintf(format, args...)))
}

func timestamp(t *time.Time) string {
	if t == nil {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

// knownTime returns nil for a time that was not recorded.
func knownTime(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return &t
}

// age says how long ago a time was, as kubectl does. Another machine's clock may be ahead.
func age(t *time.Time) string {
	if t == nil {
		return ""
	}
	return duration.HumanDuration(max(0, time.Since(*t)))
}

// shorten cuts text to a number of characters.
func shorten(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:max(0, limit-3)]) + "..."
	}
	return text
}

// contentsView is what a copy, an export or an import carried.
type contentsView struct {
	StoreID string `json:"store_id"`
	Servers int    `json:"servers"`
	Claims  int    `json:"claims"`
}

func viewContents(contents store.Contents) contentsView { return contentsView(contents) }

func (v contentsView) String() string {
	return fmt.Sprintf("store %s (servers: %d, claims: %d)", v.StoreID, v.Servers, v.Claims)
}

func (c *console) warn(warnings []problem.Warning) {
	for _, warning := range warnings {
		c.note("Warning: %s: %s", warning.Summary, warning.Detail)
	}
}
