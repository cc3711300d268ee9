package main

import (
	"context"
	"flag"
	"fmt"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
)

var recoverCommand = command{
	name:      "recover",
	arguments: "STATE_FILE",
	summary:   "Bring a restored store up to date from a workspace's state",
	details: `Run it for each workspace whose plan fails with "The store is older than the state", the one that
registers the servers first. It contacts no BMC, and changes only records that are older than the state.
STATE_FILE may be - for standard input, as in: terraform state pull | baremetalctl recover -`,
	setUp: func(flags *flag.FlagSet) action {
		force := flags.Bool("force", false, "take names and servers from what the backup has and has been removed since")
		return func(ctx context.Context, c *console, args []string) error {
			return recoverStore(ctx, c, args[0], *force)
		}
	},
}

func recoverStore(ctx context.Context, c *console, name string, force bool) error {
	input, err := c.open(name)
	if err != nil {
		return err
	}
	defer input.Close()
	resources, err := readState(input)
	if err != nil {
		return err
	}
	f := c.fleet()
	c.warn(f.UpgradeWarning())
	done, err := f.Recover(ctx, resources, force)
	if done.Elsewhere != nil {
		c.note("Skipped, because they are recorded in another store: %s.", printable(strings.Join(done.Elsewhere, ", ")))
	}
	if problem.Of(err) == problem.RecoveryConflict {
		err = fmt.Errorf("%s:\n%w", problem.RecoveryConflict, err)
	}
	recovered := done.Written
	result := map[string][]string{"recovered": append([]string{}, recovered...)}
	switch {
	case err != nil && recovered != nil:
		c.note("Recovered %s, but not the rest.", printable(strings.Join(recovered, ", ")))
		return err
	case err != nil:
		return err
	case recovered == nil:
		return c.result(result, "The store already has everything that the state does.")
	}
	return c.result(result, "Recovered %s. Run `terraform plan`, and see `baremetalctl servers` for servers that were quarantined.", strings.Join(recovered, ", "))
}
