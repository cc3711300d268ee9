package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
)

var captureCommand = command{
	name:      "capture",
	arguments: "ADDRESS [FILE]",
	summary:   "Record a Redfish BMC's replies, redacted, for a bug report",
	details: `It only reads, and needs no store. FILE must not exist, and is made readable by you alone. Without it,
or with -, the capture goes to standard output. Read it before you share it.

` + loginsHelp,
	setUp: func(flags *flag.FlagSet) action {
		var b bmcFlags
		b.declare(flags)
		return b.capture
	},
}

type captureView struct {
	File      string   `json:"file"`
	Resources int      `json:"resources"`
	Gaps      []string `json:"gaps"`
}

func (b *bmcFlags) capture(ctx context.Context, c *console, args []string) error {
	f, endpoint, _, err := b.open(c, args[0])
	if err != nil {
		return err
	}
	toFile := len(args) > 1 && args[1] != "-"
	if toFile {
		if err := checkNewFile(args[1]); err != nil {
			return err
		}
	}
	capture, err := f.Capture(ctx, endpoint)
	if err != nil {
		return b.withFlagAdvice(err)
	}
	text, err := asciiJSON(capture.Replies)
	switch {
	case err != nil:
	case toFile:
		err = writeNewFile(args[1], text)
	default:
		_, err = c.stdout.Write(text)
	}
	if err != nil {
		return err
	}
	for _, gap := range capture.Gaps {
		c.note("The capture is incomplete. %s", gap)
	}
	c.note("Read the capture before you share it: secrets and identifiers were removed by pattern matching, which can miss some.")
	if !toFile {
		return nil
	}
	view := captureView{File: args[1], Resources: len(capture.Replies), Gaps: append([]string{}, capture.Gaps...)}
	return c.result(view, "Captured %d resources to %s.", view.Resources, view.File)
}

// checkNewFile finds a slip in the name before a slow BMC has been read for minutes.
func checkNewFile(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists, and was left as it is. Name a new file", path)
	}
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return fmt.Errorf("cannot create the file: %w. Name one in a folder that exists", err)
	}
	return nil
}
