package main

import "context"

var clearCommand = command{
	name:      "clear",
	arguments: "SERVER",
	summary:   "Lift a server's quarantine",
	details:   "Any claim may then take the server and reinstall it, so look at it first. No BMC is contacted.",
	setUp:     withoutFlags(clearServer),
}

func clearServer(ctx context.Context, c *console, args []string) error {
	f := c.fleet()
	upgrade := f.UpgradeWarning()
	lifted, err := f.Clear(ctx, args[0])
	if err != nil {
		return err
	}
	view := map[string]any{"server": args[0], "cleared": lifted != nil}
	if lifted == nil {
		return c.result(view, "Server %s is not quarantined. Nothing was changed.", args[0])
	}
	c.warn(upgrade)
	return c.result(view, "Cleared server %s. It was quarantined at %s: %s", args[0], timestamp(&lifted.Since), lifted.Reason)
}
