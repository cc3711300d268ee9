//go:build lab

package lab_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// console is a machine's serial log.
type console struct {
	t    *testing.T
	path string
}

var escapeSequence = regexp.MustCompile(`\x1b\[[0-9;=?]*[A-Za-z]|\r`)

// newConsole shows the log if the test fails.
func newConsole(t *testing.T, path string) console {
	c := console{t, path}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the serial log:\n%s", c.text())
		}
	})
	return c
}

func (c console) text() string {
	text, _ := os.ReadFile(c.path) // It does not exist before the first boot.
	return escapeSequence.ReplaceAllString(string(text), "")
}

// clear is for a machine that is off.
func (c console) clear() {
	c.t.Helper()
	if err := os.WriteFile(c.path, nil, 0o600); err != nil {
		c.t.Fatal(err)
	}
}

func (c console) waitForText(text string) {
	c.t.Helper()
	waitFor(c.t, "the console to show "+text, func() bool { return strings.Contains(c.text(), text) })
}

// OVMF names each device that it starts, and the lab's images name themselves.
var bootLine = regexp.MustCompile(`BdsDxe: starting Boot\w+ "(?:UEFI |EFI )?(?:QEMU )*(\S+).*\n|lab \w+: (.+)\n`)

// wantBoots waits until the log has as many devices and programs as wanted, and compares them.
func (c console) wantBoots(want ...string) {
	c.t.Helper()
	var got []string
	waitFor(c.t, "the machine to boot", func() bool {
		got = nil
		for _, line := range bootLine.FindAllStringSubmatch(c.text(), -1) {
			got = append(got, line[1]+line[2])
		}
		return len(got) >= len(want) || !slices.Equal(got, want[:len(got)])
	})
	if !slices.Equal(got, want) {
		c.t.Fatalf("the machine booted %q, want %q", got, want)
	}
}
