package main

import (
	"context"
	"flag"
	"fmt"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
)

var clearCommand = command{
	name:      "clear",
	arguments: "SERVER",
	summary:   "Lift a server's quarantine",
	details:   "Any claim may then take the server and reinstall it, so look at it first. One that needs a wipe still does.\nNo BMC is contacted.",
	setUp: func(flags *flag.FlagSet) action {
		assumeWiped := flags.Bool("assume-wiped", false, "also declare that its disks are clean, so that it needs no wipe")
		return func(ctx context.Context, c *console, args []string) error {
			return clearServer(ctx, c, args[0], *assumeWiped)
		}
	},
}

func clearServer(ctx context.Context, c *console, name string, assumeWiped bool) error {
	f := c.fleet()
	upgrade := f.UpgradeWarning()
	before, err := f.Clear(ctx, name, assumeWiped)
	if err != nil {
		return err
	}
	needed, lifted := lifecycle.NeedsWipe(before) != "", before.Quarantine
	view := map[string]any{"server": name, "cleared": lifted != nil, "needs_wipe": needed && !assumeWiped}
	text := fmt.Sprintf("Server %s is not quarantined.", name)
	if lifted != nil {
		c.warn(upgrade)
		text = fmt.Sprintf("Cleared server %s. It was quarantined at %s: %s", name, timestamp(&lifted.Since), lifted.Reason)
	}
	switch {
	case needed && assumeWiped && lifecycle.Erasing(before):
		c.note("Server %s no longer needs a wipe. Its BMC may still have an erase job that has not run: delete that, or it may erase the next holder's data.", name)
	case needed && assumeWiped:
		c.note("Server %s no longer needs a wipe.", name)
	case needed && before.Binding == nil:
		c.note("Server %s still needs a wipe, so it cannot be claimed. Run `baremetalctl wipe %[1]s`, or add --assume-wiped.", name)
	}
	if lifted == nil && (!needed || !assumeWiped) {
		text += " Nothing was changed."
	}
	return c.result(view, "%s", text)
}
