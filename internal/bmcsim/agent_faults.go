package bmcsim

// AgentFaults are the ways in which the agent misbehaves. They are apart from Faults, which are the BMC's.
// Those of the machine's identity and disks count from the agent's next start, and the rest at once.
type AgentFaults struct {
	// Silent sends no report, and so does nothing further.
	Silent bool
	// SilentMidJob does the same once a job has made its first write and reported it.
	SilentMidJob bool
	// OtherVersion reports the protocol's next version.
	OtherVersion bool
	// Restarts cuts the next N jobs short after their first write, and starts again with a new boot ID.
	Restarts int
	// StaysOn does not power off when done.
	StaysOn bool

	// InstallFails fails an install after its first write.
	InstallFails bool
	// WipeFailsOn is the serial number of a drive that a wipe fails on, and leaves as it was.
	WipeFailsOn string
	// WipeWarning is what a wipe warns of, although it succeeds.
	WipeWarning string

	// OtherIdentity reports another machine's UUID and serial number.
	OtherIdentity bool
	// ServiceTagOnly reports no UUID, and one serial number: the SKU, if the BMC shows one.
	ServiceTagOnly bool
	// HiddenDrive is the serial number of a drive that the agent does not see. It hides the drive's volume too.
	HiddenDrive string
	NoDisks     bool
	// ReordersDisks moves each disk's name on by one at each start.
	ReordersDisks bool
	// LargeSectors is the serial number of a drive whose sectors have 4096 bytes.
	LargeSectors string
}

// AgentFaults returns the present ones, with what is left of the count.
func (s *System) AgentFaults() AgentFaults {
	s.bmc.mu.Lock()
	defer s.bmc.unlock()
	return s.agentFaults
}

// SetAgentFaults replaces them all. An agent that is no longer silent goes on where it was.
func (s *System) SetAgentFaults(faults AgentFaults) {
	s.bmc.mu.Lock()
	defer s.bmc.unlock()
	s.agentFaults = faults
}
