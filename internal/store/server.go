package store

import (
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// Server is the record of one registered machine. Only package lifecycle changes State, Binding and Quarantine.
type Server struct {
	header
	Name string `json:"name"`
	// ID is unique to this registration: the name may be used again.
	ID string `json:"id"`
	// FormerIDs are the latest registrations whose record this one took over.
	FormerIDs  []string    `json:"former_ids,omitempty"`
	Declared   Declared    `json:"declared"`
	Facts      Facts       `json:"facts"`
	LastSeen   LastSeen    `json:"last_seen"`
	State      State       `json:"state"`
	Binding    *Binding    `json:"binding,omitempty"`
	Quarantine *Quarantine `json:"quarantine,omitempty"`
	Activity
	Disks
	// LastHolder is the ID of the last claim that used the server.
	LastHolder string `json:"last_holder,omitempty"`
	// LastFailure is why work on the server last failed. Work that succeeds clears it. Until then new claims rank the server last.
	LastFailure *Failure `json:"last_failure,omitempty"`
	// Progress is nil unless work on the server is under way, or was killed.
	Progress *Progress `json:"progress,omitempty"`
	Events   []Event   `json:"events,omitempty"`
}

// Progress is what the work on a server is doing. It is only for people: unlike Activity it may be behind the machine, so no rule reads it.
type Progress struct {
	Step   StepName  `json:"step"`
	Since  time.Time `json:"since"`
	Detail string    `json:"detail,omitempty"`
	// Unleased means that the work is not the claim's, so no heartbeat shows whether it goes on.
	Unleased bool `json:"unleased,omitempty"`
}

// Failure is an error that one server's work ended with.
type Failure struct {
	Message string    `json:"message"`
	Step    StepName  `json:"step,omitempty"`
	Time    time.Time `json:"time"`
}

// State is a server's place in its life cycle.
type State string

// The states.
const (
	StateAvailable      State = "available"
	StateReserved       State = "reserved"
	StatePreparing      State = "preparing"
	StateProvisioning   State = "provisioning"
	StateProvisioned    State = "provisioned"
	StateDeprovisioning State = "deprovisioning"
	StateCleaning       State = "cleaning"
	StateQuarantined    State = "quarantined"
)

// ImpliedState returns the state that the rest of the record amounts to.
func (s *Server) ImpliedState() State {
	switch b := s.Binding; {
	case b == nil && s.Quarantine != nil:
		return StateQuarantined
	case b == nil:
		return StateAvailable
	case b.Cleaning:
		return StateCleaning
	case b.Release != nil:
		return StateDeprovisioning
	case b.Boot != nil:
		return StateProvisioning
	case b.Preparation != nil:
		return StatePreparing
	case b.Install != nil:
		return StateProvisioned
	}
	return StateReserved
}

// Activity is what may have been done to a machine and not yet finished, whether or not a claim holds it.
type Activity struct {
	// Step is the step that was started last. It is nil once the work has finished.
	Step *Step `json:"step,omitempty"`
	// MediaInserted means that an image of ours may be in the virtual drive. It outlasts a release that could not eject it.
	MediaInserted bool `json:"media_inserted,omitempty"`
	// SeedInserted is the same for a seed in the second slot.
	SeedInserted bool `json:"seed_inserted,omitempty"`
	// BootLeft means that the override or image of a former holder, or of a wipe, may still be there, until a holder has cleared it.
	BootLeft bool `json:"boot_left,omitempty"`
	// DiskOverride is a standing "boot from disk" override that a one-time boot has replaced, in the driver's notation, until it is restored.
	DiskOverride string `json:"disk_override,omitempty"`
	// Flashes are the latest firmware images that it was given.
	Flashes []Flash `json:"flashes,omitempty"`
}

// HasMedia reports whether an image or a seed of ours may be inserted.
func (a Activity) HasMedia() bool { return a.MediaInserted || a.SeedInserted }

// StepName names a step of the life cycle.
type StepName string

// Step is a step that has been started.
type Step struct {
	Name  StepName  `json:"name"`
	Since time.Time `json:"since,omitzero"`
}

// Declared is what users say of a server.
type Declared struct {
	Address     string            `json:"address"`
	Credentials string            `json:"credentials"` // a name, never the password
	Options     hardware.Options  `json:"options,omitzero"`
	Host        string            `json:"host,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	Metadata    map[string]string `json:"metadata,omitempty"`
	Cordoned    bool              `json:"cordoned,omitempty"`
	Taints      []Taint           `json:"taints,omitempty"`
	Revision    string            `json:"revision,omitempty"`
	RequireWipe bool              `json:"require_wipe,omitempty"`
	// Maintenance is why nothing may be sent to the server, if that is so.
	Maintenance string `json:"maintenance,omitempty"`
	// Set names the baremetal_server_set that declares it, if one does.
	Set string `json:"set,omitempty"`
}

// Equal does not tell an empty map or list from none, as the store does not.
func (d Declared) Equal(other Declared) bool {
	same := maps.Equal(d.Labels, other.Labels) && maps.Equal(d.Metadata, other.Metadata) && slices.Equal(d.Taints, other.Taints)
	d.Labels, d.Metadata, d.Taints = other.Labels, other.Metadata, other.Taints
	return same && reflect.DeepEqual(d, other)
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
	Hardware    hardware.Inventory    `json:"hardware,omitzero"`
	BootDevices []hardware.BootDevice `json:"boot_devices,omitempty"`
	// TakesHTTPImage means that an HTTP boot can be given its URL, and need not get it from DHCP.
	TakesHTTPImage bool `json:"takes_http_image,omitempty"`
	// SeedSlot is unknown in a record that the first release wrote, until a boot needs it.
	SeedSlot hardware.SeedSlot `json:"seed_slot,omitempty"`
	// SecureErase is the same, until a claim asks for a wipe.
	SecureErase hardware.SecureErase `json:"secure_erase,omitempty"`
}

// LastSeen is what the BMC reported when the record was last written. It only ranks candidates.
type LastSeen struct {
	Power  hardware.PowerState `json:"power"`
	Health hardware.Health     `json:"health"`
	// Time is when the BMC was asked. The first release did not record it.
	Time time.Time `json:"time,omitzero"`
}

// Quarantine withholds a machine until someone clears it.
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

const maxEvents = 20

// AppendEvent adds to a history and forgets its oldest lines.
func AppendEvent(events []Event, event Event) []Event {
	events = append(events, event)
	return events[max(0, len(events)-maxEvents):]
}

func (s *Server) index() Record {
	record := Record{Kind: KindServer, Name: s.Name, Labels: s.Declared.Labels}
	if s.Declared.Set != "" {
		record.Labels = map[string]string{setLabel: s.Declared.Set}
		maps.Copy(record.Labels, s.Declared.Labels)
	}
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

// Machine keeps what belongs to a physical machine while no server is registered for it. Its key is that of a Lock.
type Machine struct {
	header
	Key        string            `json:"key"`
	Address    string            `json:"address"`
	SystemPath string            `json:"system_path,omitempty"`
	Identity   hardware.Identity `json:"identity"`
	Quarantine Quarantine        `json:"quarantine,omitzero"`
	Disks
}

func (m *Machine) index() Record { return Record{Kind: KindMachine, Name: m.Key} }
