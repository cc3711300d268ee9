package main

import (
	"context"
	"flag"
	"fmt"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/wiring"
)

var screenshotCommand = command{
	name:      "screenshot",
	arguments: "SERVER FILE",
	summary:   "Save a picture of a server's console (Dell and Supermicro)",
	details: `It changes nothing, and works on a held server too. FILE must not exist, and is made readable by you alone.
The image is saved as the BMC sends it, whatever FILE's extension.

` + loginsHelp,
	setUp: func(flags *flag.FlagSet) action {
		var s screenshot
		s.logins.declare(flags)
		s.logins.declarePins(flags)
		declareRequestTimeout(flags, &s.timeout)
		return s.run
	},
}

type screenshot struct {
	logins  logins
	timeout time.Duration
}

type screenshotView struct {
	Server string `json:"server"`
	File   string `json:"file"`
	Format string `json:"format"`
	Bytes  int    `json:"bytes"`
}

func (s *screenshot) run(ctx context.Context, c *console, args []string) error {
	name, file := args[0], args[1]
	if file == "-" {
		return usageError("a screenshot is not written to standard output. Name a file.")
	}
	if err := checkNewFile(file); err != nil {
		return err
	}
	server, err := c.fleet().Server(ctx, name)
	if err != nil {
		return err
	}
	credentials, err := s.logins.sets(c.getenv, []string{server.Declared.Credentials})
	if err != nil {
		return err
	}
	shot, err := c.fleetWith(wiring.Config{Credentials: credentials, RequestTimeout: s.timeout}).Screenshot(ctx, server)
	if err != nil {
		return fmt.Errorf("%w%s", err, flagAdvice(err, "--pinned"))
	}
	if shot.LogoutError != nil {
		c.note("A session may still be open: %v", shot.LogoutError)
	}
	if err := writeNewFile(file, shot.Image); err != nil {
		return err
	}
	view := screenshotView{Server: server.Name, File: file, Format: shot.Format, Bytes: len(shot.Image)}
	return c.result(view, "Saved the console of %s to %s, as %s.", view.Server, view.File, view.Format)
}
