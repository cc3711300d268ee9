package main

import (
	"context"
	"strings"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/pool"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

var claimsCommand = command{
	name:    "claims",
	summary: "List the claims and pools, with their workspaces and servers",
	details: `STATE is "finished", "unfinished" (its creation has not succeeded) or "gone" (servers are bound
to a claim that has no record). BUSY SINCE is when an apply began that still runs, or was killed.
APPLIED is when an apply last succeeded. One that had nothing to change does not count.`,
	setUp: withoutFlags(listClaims),
}

// claimView leaves out the owner's token.
type claimView struct {
	Name      string `json:"name"`
	ID        string `json:"id"`
	Pool      bool   `json:"pool"`
	State     string `json:"state"`
	Workspace string `json:"workspace"`
	// Former names the workspaces that lost it to an import.
	Former    []string        `json:"former_workspaces"`
	CreatedAt *time.Time      `json:"created_at"`
	AppliedAt *time.Time      `json:"applied_at"`
	BusySince *time.Time      `json:"busy_since"`
	OnRelease store.OnRelease `json:"on_release"`
	Servers   []string        `json:"servers"`
}

func viewClaim(holder pool.Holder) claimView {
	view := claimView{Name: holder.Name, ID: holder.ID, State: "gone", Former: []string{}, Servers: []string{}}
	for _, server := range holder.Servers {
		view.Servers = append(view.Servers, server.Name)
	}
	claim := holder.Record
	if claim == nil {
		return view
	}
	view.State, view.Pool, view.Workspace, view.CreatedAt, view.OnRelease = "unfinished", claim.Pool, claim.Workspace, &claim.CreatedAt, claim.Settings.OnRelease
	view.AppliedAt = knownTime(claim.AppliedAt)
	view.Former = append(view.Former, claim.Former...)
	if claim.Finished {
		view.State = "finished"
	}
	if claim.Operation != nil {
		view.BusySince = &claim.Operation.StartedAt
	}
	return view
}

func (v claimView) cells() []string {
	return []string{v.Name, v.ID, v.State, timestamp(v.BusySince), v.Workspace, timestamp(v.CreatedAt), timestamp(v.AppliedAt), strings.Join(v.Servers, ",")}
}

func listClaims(ctx context.Context, c *console, _ []string) error {
	holders, err := c.fleet().Holders(ctx)
	if err != nil {
		return err
	}
	var views []claimView
	for _, holder := range holders {
		views = append(views, viewClaim(holder))
	}
	return list(c, []string{"NAME", "ID", "STATE", "BUSY SINCE", "WORKSPACE", "CREATED", "APPLIED", "SERVERS"}, views, claimView.cells)
}
