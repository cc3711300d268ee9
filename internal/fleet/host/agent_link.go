package host

import (
	"encoding/json"
	"sync"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/protocol"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/phrase"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// agentLink is the provider's end of the exchange with one start of the agent. The file server calls answer, and the steps do the rest.
type agentLink struct {
	facts store.Facts
	// changed has a value when there is something new to look at.
	changed chan struct{}

	mu    sync.Mutex
	state agentState
	// orders is the answer to the agent that got the job.
	orders protocol.Reply
}

// agentState is what has been heard.
type agentState struct {
	// Report is the latest from the right machine. It is zero until heardAt is set.
	protocol.Report
	heardAt time.Time
	// stranger describes another machine that has called.
	stranger string
	// restarted means that the agent has started anew since it got its job.
	restarted  bool
	versionErr error
}

func newAgentLink(facts store.Facts) *agentLink {
	return &agentLink{facts: facts, changed: make(chan struct{}, 1)}
}

func (l *agentLink) answer(request []byte) any {
	l.mu.Lock()
	defer l.mu.Unlock()
	reply := l.hear(request)
	reply.Version = protocol.Version
	select {
	case l.changed <- struct{}{}:
	default:
	}
	return reply
}

func (l *agentLink) hear(request []byte) protocol.Reply {
	var report protocol.Report
	// A report of another version may not decode, and still has its version read.
	err := json.Unmarshal(request, &report)
	if mismatch := protocol.CheckVersion(report.Version); mismatch != nil && report.Version != 0 {
		l.state.versionErr = mismatch
		return protocol.Reply{Refusal: mismatch.Error()}
	}
	hasJob := l.orders.Install != nil || l.orders.Wipe != nil
	switch {
	case err != nil || report.Version == 0:
		return protocol.Reply{Refusal: "the report cannot be read"}
	case !isMachine(l.facts, report.Machine):
		l.state.stranger = describeMachine(report.Machine)
		return protocol.Reply{Refusal: "this is not the machine that the provider started"}
	case hasJob && report.BootID != l.state.BootID:
		l.state.restarted = true
		return protocol.Reply{Refusal: "the job went to an earlier start of the agent"}
	}
	l.state.Report, l.state.heardAt = cleanReport(report), time.Now()
	if report.Step != protocol.StepWaiting {
		return protocol.Reply{Commit: l.orders.Commit}
	}
	return l.orders
}

func (l *agentLink) heard() agentState {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state
}

// order changes the answer, unless the agent has started anew since it was last heard: its disks may have other names now.
func (l *agentLink) order(heard agentState, edit func(*protocol.Reply)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.state.restarted = l.state.restarted || l.state.BootID != heard.BootID; !l.state.restarted {
		edit(&l.orders)
	}
}

// isMachine accepts the UUID, the serial number or the SKU. A Dell's BMC has the service tag there, which is the firmware's serial number.
func isMachine(facts store.Facts, machine protocol.Machine) bool {
	known := facts.Identity
	if uuid := hardware.NewIdentity(machine.UUID, ""); uuid.UUID != "" && uuid.UUIDKey() == known.UUIDKey() {
		return true
	}
	for _, text := range machine.Serials {
		serial, sku := hardware.NewIdentity("", text).Serial, facts.Hardware.SKU
		if serial != "" && (serial == known.Serial || sku != nil && serial == *sku) {
			return true
		}
	}
	return false
}

func describeMachine(machine protocol.Machine) string {
	identity := hardware.Identity{UUID: bmc.CleanText(machine.UUID)}
	if len(machine.Serials) > 0 {
		identity.Serial = bmc.CleanText(machine.Serials[0])
	}
	return phrase.Identity(identity)
}

// cleanReport makes the agent's text safe to print and to store. Drives choose their own names.
func cleanReport(report protocol.Report) protocol.Report {
	texts := []*string{&report.Error, (*string)(&report.Step)}
	for i := range report.Disks {
		d := &report.Disks[i]
		texts = append(texts, &d.Path, &d.Serial, &d.WWN, &d.Media)
	}
	for i := range report.Wiped {
		w := &report.Wiped[i]
		texts = append(texts, &w.Path, &w.Method, &w.Error)
	}
	for i := range report.Warnings {
		texts = append(texts, &report.Warnings[i])
	}
	for _, text := range texts {
		*text = bmc.CleanText(*text)
	}
	return report
}
