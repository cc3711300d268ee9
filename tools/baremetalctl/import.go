package main

import (
	"context"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

const largestExport = 512 << 20

var importCommand = command{
	name:      "import",
	arguments: "FILE",
	summary:   "Fill an empty store from an export",
	details: `The store takes the identity of the one that was exported, so that one must no longer be in use:
two stores would hand out the same servers. To move a fleet, use copy, which seals the old store.
FILE may be - for standard input. After an interruption, run the same command again.`,
	setUp: withoutFlags(importStore),
}

func importStore(ctx context.Context, c *console, args []string) error {
	input, err := c.open(args[0])
	if err != nil {
		return err
	}
	defer input.Close()
	export, err := store.ReadExport(input, largestExport)
	if err != nil {
		return err
	}
	f := c.fleet()
	where, err := f.Where()
	if err != nil {
		return err
	}
	contents, err := f.Restore(ctx, export)
	if err != nil {
		return err
	}
	c.note("Warning: this store has the identity of the one that was exported. That one must no longer be in use, or both will hand out the same servers.")
	view := viewContents(contents)
	return c.result(view, "Imported %s into %s.", view, where)
}
