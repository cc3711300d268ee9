package store

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// Checkpoint is what one resource last saw of the store. Terraform's state keeps it, so that a store which was restored
// from an older backup is noticed, and can be brought up to date. Like a record, it must open in every later release.
type Checkpoint struct {
	// Claim is set for a claim or a pool.
	Claim *Claim `json:"claim,omitempty"`
	// Held is a claim's members, or the held server of a power state.
	Held []HeldServer `json:"held,omitempty"`
	// Leaving and Pending name a claim's servers that are not members: an operation had not finished releasing or adding them.
	Leaving []string `json:"leaving,omitempty"`
	Pending []string `json:"pending,omitempty"`
	// Maintenance names those of the resource's servers that are in maintenance.
	Maintenance []string `json:"maintenance,omitempty"`
	// Revoked means that a power state has since lost its right to that server. Imports is then the claim's.
	Revoked bool `json:"revoked,omitempty"`
	Imports int  `json:"imports,omitempty"`
	// Registration is set for a server.
	Registration *Registration `json:"registration,omitempty"`
}

// CheckpointKey is where a resource's private state has its Checkpoint.
const CheckpointKey = "checkpoint"

// DecodeCheckpoint reads a checkpoint that is to be written to a store. It refuses one of a later release,
// since records made from it would lack whatever this release does not know.
func DecodeCheckpoint(data []byte) (checkpoint Checkpoint, err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&checkpoint)
	if claim := checkpoint.Claim; claim != nil && claim.Format > Format {
		err = fmt.Errorf("it is in format %d, and this release reads up to format %d", claim.Format, Format)
	}
	return checkpoint, err
}

// HeldServer is the holder's part of a server's record.
type HeldServer struct {
	Name     string            `json:"name"`
	Identity hardware.Identity `json:"identity"`
	Binding  Binding           `json:"binding"`
	Activity
	Disks
}

// Held returns the holder's part of a server that is bound.
func (s *Server) Held() HeldServer {
	return HeldServer{Name: s.Name, Identity: s.Facts.Identity, Binding: *s.Binding, Activity: s.Activity, Disks: s.Disks}
}

// Registration is the inventory's part of a server's record, less what the resource's attributes already have.
type Registration struct {
	Generation int64 `json:"generation"`
	// Facts has no Hardware.
	Facts         Facts       `json:"facts"`
	Quarantine    *Quarantine `json:"quarantine,omitempty"`
	MediaInserted bool        `json:"media_inserted,omitempty"`
	SeedInserted  bool        `json:"seed_inserted,omitempty"`
	BootLeft      bool        `json:"boot_left,omitempty"`
	LastHolder    string      `json:"last_holder,omitempty"`
	Disks
	// ClaimName and ClaimID are the holder's, if it is held.
	ClaimName string `json:"claim_name,omitempty"`
	ClaimID   string `json:"claim_id,omitempty"`
}

// Registration returns the inventory's part of the server.
func (s *Server) Registration() *Registration {
	r := &Registration{
		Generation: s.Generation, Facts: s.Facts, Quarantine: s.Quarantine, LastHolder: s.LastHolder,
		MediaInserted: s.MediaInserted, SeedInserted: s.SeedInserted, BootLeft: s.BootLeft, Disks: s.Disks,
	}
	r.Facts.Hardware = hardware.Inventory{}
	if s.Binding != nil {
		r.ClaimName, r.ClaimID = s.Binding.ClaimName, s.Binding.ClaimID
	}
	return r
}
