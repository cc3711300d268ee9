package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/pool"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

var releaseCommand = command{
	name:      "release",
	arguments: "CLAIM",
	summary:   "Release a claim or pool whose workspace is gone",
	details: `It shows what the claim's on_release will do to each server, and asks first. A claim that an apply
is working on is refused; one whose apply was killed is taken over after 10 s. It runs no hook, so drain
the servers first.

` + loginsHelp,
	setUp: func(flags *flag.FlagSet) action {
		var r release
		flags.BoolVar(&r.yes, "yes", false, "do not ask")
		flags.BoolVar(&r.unprotect, "ignore-deletion-protection", false, "release it even if it has deletion_protection")
		flags.Func("id", "release the claim only if it has this `ID`", notEmpty(&r.id))
		r.agent.declare(flags)
		r.logins.declare(flags)
		r.logins.declarePins(flags)
		return r.run
	},
}

type release struct {
	yes, unprotect bool
	id             string
	agent          agentFlags
	logins         logins
}

func (r *release) run(ctx context.Context, c *console, args []string) error {
	holder, err := r.find(ctx, c.fleet(), args[0])
	if err != nil {
		return err
	}
	if claim := holder.Record; claim != nil && claim.Finished && claim.Settings.DeletionProtection && !r.unprotect {
		return fmt.Errorf("claim %s has deletion_protection, so it was not released. If its workspace is gone, pass --ignore-deletion-protection", holder.Name)
	}
	if err := showRelease(c, holder); err != nil {
		return err
	}
	c.note("No hook is run, because hooks are not kept in the store.")
	c.warn(c.fleet().UpgradeWarning())
	var needed []string
	for _, server := range holder.Servers {
		if !holder.Outcome(server).Untouched {
			needed = append(needed, server.Declared.Credentials)
		}
	}
	credentials, err := r.logins.sets(c.getenv, needed)
	if err == nil && !r.yes {
		err = confirm(ctx, c, "Release", "release")
	}
	if err != nil {
		return err
	}

	config := r.agent.config(c.getenv)
	config.Credentials = credentials
	f := c.fleetWith(config)
	var warnings problem.Warnings
	err = f.Evict(ctx, holder, &warnings)
	c.warn(warnings.List())
	if fault := bmc.FaultOf(err); fault == bmc.LoginRefused || fault == bmc.Untrusted {
		return fmt.Errorf("%w\nThe release is not finished. baremetalctl takes logins from the environment, and TLS settings from --ca-file, --pinned, --insecure, "+
			"--legacy-tls, --require-tls and --allowed-addresses: see `baremetalctl release --help`, then run it again", err)
	}
	if err != nil {
		return err
	}
	return reportRelease(ctx, c, f, holder)
}

func (r *release) find(ctx context.Context, f *fleet.Fleet, name string) (pool.Holder, error) {
	holders, err := f.Holders(ctx)
	if err != nil {
		return pool.Holder{}, err
	}
	holders = slices.DeleteFunc(holders, func(h pool.Holder) bool {
		return h.Name != name || r.id != "" && store.ClaimID(h.ID) != store.ClaimID(r.id)
	})
	switch {
	case len(holders) == 1:
		return holders[0], nil
	case len(holders) > 1:
		return pool.Holder{}, fmt.Errorf("%d claims have had the name %s and are not yet released. Choose one from `baremetalctl claims` with --id", len(holders), name)
	case r.id != "":
		return pool.Holder{}, fmt.Errorf("there is no claim %q with ID %q. `baremetalctl claims` lists all claims", name, r.id)
	}
	return pool.Holder{}, fmt.Errorf("there is no claim %q. `baremetalctl claims` lists all claims", name)
}

func showRelease(c *console, holder pool.Holder) error {
	if view := viewClaim(holder); holder.Record == nil {
		c.note("Claim %s (ID %s) has no record, but servers are still bound to it.", printable(view.Name), printable(view.ID))
	} else {
		c.note("%s", printable(fmt.Sprintf("Claim %s (ID %s) is %s, and belongs to workspace %s.", view.Name, view.ID, view.State, view.Workspace)))
		if view.BusySince != nil {
			c.note("An apply began on it at %s. It is released only if that apply sends no heartbeat for 10 s.", timestamp(view.BusySince))
		}
	}
	if len(holder.Servers) == 0 {
		c.note("It holds no server.")
		return nil
	}
	return writeTable(c.stderr, []string{"SERVER", "HOST", "WILL BE"}, holder.Servers, func(s *store.Server) []string {
		return []string{s.Name, s.Declared.Host, describeRelease(holder.Outcome(s))}
	})
}

func describeRelease(outcome lifecycle.Outcome) string {
	switch {
	case outcome.Untouched:
		return "freed untouched"
	case outcome.Wipe:
		return "POWERED OFF, WIPED and freed"
	case outcome.PowerOff && outcome.Quarantine:
		return "POWERED OFF and quarantined"
	case outcome.PowerOff:
		return "POWERED OFF and freed"
	case outcome.Quarantine:
		return "quarantined with its power as it is"
	}
	return "freed with its power as it is"
}

func confirm(ctx context.Context, c *console, verb, noun string) error {
	fmt.Fprint(c.stderr, verb+" it? Only \"yes\" is accepted: ")
	answer := make(chan string, 1)
	go func() {
		lines := bufio.NewScanner(c.stdin)
		lines.Scan()
		answer <- lines.Text()
	}()
	select {
	case <-ctx.Done():
	case text := <-answer:
		if strings.EqualFold(strings.TrimSpace(text), "yes") {
			return nil
		}
	}
	return errors.New("the " + noun + " was not confirmed, so nothing was changed. In a script, pass --yes")
}

// reportRelease tells how the servers ended up, which for one with a dead BMC is not what was shown.
func reportRelease(ctx context.Context, c *console, f *fleet.Fleet, holder pool.Holder) error {
	servers, err := f.AllServers(ctx)
	if err != nil {
		return fmt.Errorf("claim %s was released, but its servers could not be read afterwards: %w", holder.Name, err)
	}
	phases := map[string]lifecycle.Phase{}
	for _, server := range holder.Servers {
		phases[server.Name] = ""
	}
	var outcomes string
	for _, server := range servers {
		if _, held := phases[server.Name]; held {
			phases[server.Name] = lifecycle.PhaseOf(server)
			outcomes += fmt.Sprintf(" %s is %s.", server.Name, phases[server.Name])
		}
	}
	return c.result(map[string]any{"claim": holder.Name, "id": holder.ID, "servers": phases}, "Released claim %s.%s", holder.Name, outcomes)
}
