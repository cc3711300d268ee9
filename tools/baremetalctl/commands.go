package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

// commands is in the order of the help. Each has a file of its own.
var commands = []command{
	serversCommand, claimsCommand, statusCommand, healthCommand, eventsCommand, releaseCommand, wipeCommand, clearCommand,
	exportCommand, importCommand, recoverCommand, copyCommand, checkCommand, captureCommand, screenshotCommand,
	completionCommand, versionCommand,
}

type command struct {
	name string
	// arguments names them for the help, with brackets around one that may be left out.
	arguments string
	summary   string
	details   string
	// setUp declares the command's own flags, and returns what runs once they are parsed.
	setUp func(*flag.FlagSet) action
}

type action func(ctx context.Context, c *console, args []string) error

func withoutFlags(do action) func(*flag.FlagSet) action {
	return func(*flag.FlagSet) action { return do }
}

// usageError never quotes an argument, which may be a store's URL with its password.
type usageError string

func (e usageError) Error() string { return string(e) }

func dispatch(ctx context.Context, args []string, c *console) error {
	if len(args) > 0 && args[0] == completeRequest {
		return printCandidates(c, args[1:])
	}
	flags := c.newFlags()
	err := flags.Parse(args)
	args = flags.Args()
	switch {
	case errors.Is(err, flag.ErrHelp), slices.Equal(args, []string{"help"}):
		return overview(c.stdout, flags)
	case err != nil:
		return usageError(err.Error() + ". A command's own flags go after its name. See `baremetalctl --help`.")
	case c.version:
		return c.printVersion()
	case len(args) == 0:
		return errors.Join(overview(c.stderr, flags), usageError("name a command."))
	case args[0] == "help":
		args = []string{args[1], "--help"}
	}
	if cmd, found := findCommand(args[0]); found {
		return cmd.run(ctx, c, flags, args[1:])
	}
	var names []string
	for _, cmd := range commands {
		names = append(names, cmd.name)
	}
	return usageError("there is no such command. The commands are " + strings.Join(names, ", ") + ".")
}

func findCommand(name string) (command, bool) {
	for _, cmd := range commands {
		if cmd.name == name {
			return cmd, true
		}
	}
	return command{}, false
}

func (cmd command) run(ctx context.Context, c *console, flags *flag.FlagSet, args []string) error {
	do := cmd.setUp(flags)
	args, err := parseAnywhere(flags, args)
	most := len(strings.Fields(cmd.arguments))
	switch {
	case errors.Is(err, flag.ErrHelp):
		fmt.Fprintf(c.stdout, "Usage: %s\n\n%s.\n\n%s\n", cmd.usage(), cmd.summary, cmd.details)
		return listFlags(c.stdout, flags)
	case err != nil:
		return usageError(fmt.Sprintf("%v. See `baremetalctl %s --help`.", err, cmd.name))
	case c.version:
		return c.printVersion()
	case len(args) > most || len(args) < most-strings.Count(cmd.arguments, "[") || slices.Contains(args, ""):
		return usageError("usage: " + cmd.usage())
	}
	defer c.closeFleets()
	return do(ctx, c, args)
}

func (cmd command) usage() string {
	return strings.TrimSpace("baremetalctl "+cmd.name+" "+cmd.arguments) + " [flags]"
}

// parseAnywhere takes flags before, between and after the arguments, up to a "--".
func parseAnywhere(flags *flag.FlagSet, args []string) (arguments []string, err error) {
	var literal []string
	if end := slices.Index(args, "--"); end >= 0 {
		args, literal = args[:end], args[end+1:]
	}
	for {
		if err := flags.Parse(args); err != nil || flags.NArg() == 0 {
			return append(arguments, literal...), err
		}
		arguments, args = append(arguments, flags.Arg(0)), flags.Args()[1:]
	}
}

func overview(out io.Writer, flags *flag.FlagSet) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprint(w, "Usage: baremetalctl COMMAND [flags]\n\nLooks at and mends a fleet from outside Terraform. `baremetalctl COMMAND --help` tells more.\n\nCommands:\n")
	for _, cmd := range commands {
		fmt.Fprintf(w, "  %s %s\t%s\n", cmd.name, cmd.arguments, cmd.summary)
	}
	return errors.Join(w.Flush(), listFlags(out, flags))
}

func listFlags(out io.Writer, flags *flag.FlagSet) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprint(w, "\nFlags:\n")
	flags.VisitAll(func(f *flag.Flag) {
		value, usage := flag.UnquoteUsage(f)
		fmt.Fprintf(w, "  --%s %s\t%s\n", f.Name, value, usage)
	})
	return w.Flush()
}
