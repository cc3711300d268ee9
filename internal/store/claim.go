package store

import (
	"maps"
	"strconv"
	"strings"
	"time"
)

// Claim is the record of a claim or a pool. Creating it locks the name.
type Claim struct {
	header
	Name string `json:"name"`
	// ID is unique to this claim's life: the name may be used again.
	ID   string `json:"id"`
	Pool bool   `json:"pool,omitempty"`
	// Token is the owner's, and Owner is the run of the provider that took it.
	Token     string `json:"token"`
	Owner     string `json:"owner"`
	Workspace string `json:"workspace"`
	// Imports counts the times that it has changed owners.
	Imports int `json:"imports,omitempty"`
	// Former names the latest workspaces that lost it to an import.
	Former    []string  `json:"former,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	// AppliedAt is when an apply last brought it to its settings. The first release did not record it.
	AppliedAt time.Time `json:"applied_at,omitzero"`
	// Finished is set when the claim's creation has succeeded.
	Finished bool     `json:"finished"`
	Settings Settings `json:"settings"`
	// Pending is the versions that an update began to roll out and has not finished.
	Pending []Kubernetes `json:"pending,omitempty"`
	// Lagging is the other versions that members still run, because their reinstall was deferred.
	Lagging []Kubernetes `json:"lagging,omitempty"`
	// Members names the servers by index. One write commits a whole set; whether the
	// claim still holds each is for the server's own record to say.
	Members []string `json:"members,omitempty"`
	// Moved has the members that a scale-down gave another index, until their own records have it too.
	Moved map[string]int `json:"moved,omitempty"`
	// Epoch counts the operations.
	Epoch     int64      `json:"epoch"`
	Operation *Operation `json:"operation,omitempty"`
}

// PublicID is the claim's `id` in Terraform. It changes with each import, so that the former owner's stops working.
func (c *Claim) PublicID() string { return publicID(c.ID, c.Imports) }

// ImportID is the PublicID that the claim's next owner will have.
func (c *Claim) ImportID() string { return publicID(c.ID, c.Imports+1) }

// VoidID names the claim, and is the PublicID of none of its owners.
func (c *Claim) VoidID() string { return c.ID + ".0" }

func publicID(id string, imports int) string {
	if imports == 0 {
		return id
	}
	return id + "." + strconv.Itoa(imports)
}

// ClaimID returns the ID of the claim that a public ID is or was for.
func ClaimID(publicID string) string {
	id, _, _ := strings.Cut(publicID, ".")
	return id
}

// Overwrite gives a claim that was read from the store all the contents of another, its Generation included.
func (c *Claim) Overwrite(other Claim) {
	other.version = c.version
	*c = other
}

// HasMember reports whether a server that is bound to the claim is the member at its index.
// One whose wipe has begun has nothing left to keep, and is only on its way out.
func (c *Claim) HasMember(server *Server) bool {
	index := c.IndexOf(server)
	return index >= 0 && !server.Binding.Cleaning && index < len(c.Members) && c.Members[index] == server.Name
}

// IndexOf returns the index of a server that is bound to the claim.
func (c *Claim) IndexOf(server *Server) int {
	if index, moved := c.Moved[server.Name]; moved {
		return index
	}
	return server.Binding.Index
}

// Operation is the apply that works on a claim now, or did when it was killed.
type Operation struct {
	ID        string    `json:"id"`
	StartedAt time.Time `json:"started_at"`
	Heartbeat int64     `json:"heartbeat"`
	// RenewedAt is the time of the latest heartbeat, by the writer's clock. It is only for people: a takeover goes by Heartbeat.
	RenewedAt time.Time `json:"renewed_at,omitzero"`
	// Goal is a digest of the settings that the servers being added were chosen and booted for.
	Goal string `json:"goal,omitempty"`
	// Gathering means that the allocation is not complete, so that the claim may yet back off.
	Gathering bool `json:"gathering,omitempty"`
}

func (c *Claim) index() Record {
	record := Record{Kind: KindClaim, Name: c.Name, Labels: map[string]string{}}
	for _, k := range c.Running() {
		if k.Cluster != "" {
			maps.Copy(record.Labels, InCluster(k.Cluster, k.Role).Labels)
		}
	}
	return record
}
