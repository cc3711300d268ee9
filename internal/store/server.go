package store

import (
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// Server is the record of one registered machine.
type Server struct {
	header
	Name string `json:"name"`
	// ID is unique to this registration: the name may be used again.
	ID          string      `json:"id"`
	Declared    Declared    `json:"declared"`
	Facts       Facts       `json:"facts"`
	LastSeen    LastSeen    `json:"last_seen"`
	Binding     *Binding    `json:"binding,omitempty"`
	Annotations Annotations `json:"annotations"`
	Quarantine  *Quarantine `json:"quarantine,omitempty"`
	Events      []Event     `json:"events,omitempty"`
}

// Declared is what users say of a server.
type Declared struct {
	Address     string            `json:"address"`
	Credentials string            `json:"credentials"` // a name, never the password
	Host        string            `json:"host,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	Metadata    map[string]string `json:"metadata,omitempty"`
	Cordoned    bool              `json:"cordoned,omitempty"`
	Taints      []Taint           `json:"taints,omitempty"`
	Revision    string            `json:"revision,omitempty"`
}

// Taint keeps away the claims that do not tolerate its key.
type Taint struct {
	Key   string `json:"key"`
	Value string `json:"value,omitempty"`
}

// Facts is what the BMC said when the hardware was last read.
type Facts struct {
	Identity    hardware.Identity     `json:"identity"`
	Profile     hardware.Profile      `json:"profile"`
	Summary     hardware.Summary      `json:"summary"`
	Hardware    hardware.Inventory    `json:"hardware"`
	BootDevices []hardware.BootDevice `json:"boot_devices,omitempty"`
	// TakesHTTPImage means that an HTTP boot can be given its URL, and need not get it from DHCP.
	TakesHTTPImage bool `json:"takes_http_image,omitempty"`
}

// LastSeen is the latest live look that was written down. It only orders candidates.
type LastSeen struct {
	Power  hardware.PowerState `json:"power"`
	Health hardware.Health     `json:"health"`
}

// Binding gives a server to a claim.
type Binding struct {
	ClaimName string `json:"claim_name"`
	ClaimID   string `json:"claim_id"`
	Index     int    `json:"index"`
	// Epoch fences out the claim's operations that are older than it.
	Epoch int64 `json:"epoch"`
	// Leaving is set before a release begins, so that it can be resumed.
	Leaving OnRelease `json:"leaving,omitempty"`
}

// Stage is how far a one-time boot has come.
type Stage string

// The stages. The first two are intents, written before the BMC is.
const (
	StageArmed     Stage = "armed"
	StageResetSent Stage = "reset_sent"
	StageBooted    Stage = "booted"
)

// Annotations is the progress of the present holder's work, kept apart from what users declare.
type Annotations struct {
	Stage         Stage  `json:"stage,omitempty"`
	StageRevision string `json:"stage_revision,omitempty"`
	Provisioned   bool   `json:"provisioned,omitempty"`
	// Revision is that of the last finished boot. It is nil for a server that was adopted with no boot.
	Revision      *string `json:"revision,omitempty"`
	AwaitingReady bool    `json:"awaiting_ready,omitempty"`
	// PowerOnSent means that a power-on may be on its way, whatever the BMC shows.
	PowerOnSent bool `json:"power_on_sent,omitempty"`
	// PoweredOn means that it runs, if it does, because this holder started it.
	PoweredOn bool `json:"powered_on,omitempty"`
	// Media means that an image of ours may be in the virtual drive. It alone outlasts a release that could not eject it.
	Media bool `json:"media,omitempty"`
	// Touched means that this holder may have written to the BMC.
	Touched bool `json:"touched,omitempty"`
	// HandingBack means that its boot may have been cut short, so that it must not be resumed.
	HandingBack bool `json:"handing_back,omitempty"`
}

// Quarantine withholds a server until someone clears it.
type Quarantine struct {
	Reason string    `json:"reason"`
	Since  time.Time `json:"since"`
}

// Event is one line of a server's history.
type Event struct {
	Time      time.Time `json:"time"`
	Kind      string    `json:"kind"`
	Reason    string    `json:"reason"`
	Claim     string    `json:"claim,omitempty"`
	Workspace string    `json:"workspace"`
}

const eventsKept = 20

// AppendEvent adds to a history and forgets its oldest lines.
func AppendEvent(events []Event, event Event) []Event {
	events = append(events, event)
	return events[max(0, len(events)-eventsKept):]
}

func (s *Server) index() Record {
	record := Record{Kind: KindServer, Name: s.Name, Labels: s.Declared.Labels}
	if s.Binding != nil {
		record.Holder = s.Binding.ClaimID
	}
	return record
}

// Lock reserves one machine's identity or address for one server name.
type Lock struct {
	header
	Key    string `json:"key"`
	Server string `json:"server"`
}

func (l *Lock) index() Record { return Record{Kind: KindIdentity, Name: l.Key} }
