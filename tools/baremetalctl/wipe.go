package main

import (
	"context"
	"flag"
	"fmt"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/pool"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

var wipeCommand = command{
	name:      "wipe",
	arguments: "SERVER",
	summary:   "Wipe every disk of a free or quarantined server",
	details: `It asks first. Once the wipe is confirmed, the server is available, and any quarantine is lifted.
If the command is killed, run it again.

` + loginsHelp,
	setUp: func(flags *flag.FlagSet) action {
		w := wipe{request: pool.WipeRequest{Waits: fleet.DefaultWaits}}
		flags.BoolVar(&w.yes, "yes", false, "do not ask")
		flags.BoolVar(&w.request.Force, "force", false, "also wipe a server that is on")
		flags.Var(oneOf(&w.request.Method, store.WipeAuto, store.WipeByBMC, store.WipeByAgent), "method", "the `METHOD`: auto (default), bmc or agent")
		flags.Var(oneOf(&w.request.Mode, store.WipeFull, store.WipeQuick), "mode", "the `MODE`: full (default), or quick for partition tables and signatures only")
		flags.Func("timeout", "the `DURATION` that the wipe may take (default 12h)", positiveDuration(&w.request.Timeout))
		w.agent.declare(flags)
		w.logins.declare(flags)
		w.logins.declarePins(flags)
		return w.run
	},
}

type wipe struct {
	yes     bool
	request pool.WipeRequest
	agent   agentFlags
	logins  logins
}

func (w *wipe) run(ctx context.Context, c *console, args []string) error {
	server, err := c.fleet().Server(ctx, args[0])
	if err == nil {
		err = pool.CheckUnclaimed(server)
	}
	if err != nil {
		return err
	}
	config := w.agent.config(c.getenv)
	if config.Credentials, err = w.logins.sets(c.getenv, []string{server.Declared.Credentials}); err != nil {
		return err
	}
	c.note("%s", printable(fmt.Sprintf("Server %s (%s) will LOSE THE DATA ON ALL ITS DISKS.", server.Name, server.Declared.Address)))
	if server.Quarantine != nil {
		c.note("%s", printable("Its quarantine will then be lifted. It was quarantined because: "+server.Quarantine.Reason))
	}
	c.warn(c.fleet().UpgradeWarning())
	if !w.yes {
		if err := confirm(ctx, c, "Wipe", "wipe"); err != nil {
			return err
		}
	}
	config.Log = func(_ context.Context, message string) { c.note("%s", printable(message)) }
	w.request.Server = server.Name
	var warnings problem.Warnings
	wiped, err := c.fleetWith(config).Wipe(ctx, w.request, &warnings)
	c.warn(warnings.List())
	if err != nil {
		return err
	}
	return c.result(map[string]any{"server": server.Name, "wiped": wiped}, "Server %s is available, after a %s.", server.Name, wiped)
}
