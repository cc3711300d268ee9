package main

import (
	"fmt"
	"strconv"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
)

func describeWrite(w bmcsim.Write) string {
	outcome := fmt.Sprint(w.Status)
	switch {
	case w.Status == 0 && w.Applied:
		outcome = "carried out, no reply"
	case w.Status == 0:
		outcome = "lost, no reply"
	case w.Status >= 400:
		outcome += ", refused"
	case !w.Applied:
		outcome += ", not carried out"
	}
	return fmt.Sprintf("%s while %s (%s)", escaped(w.String()), w.Power, outcome)
}

// escaped keeps the control characters of text that a client chose from the terminal.
func escaped(text string) string {
	quoted := strconv.Quote(text)
	return quoted[1 : len(quoted)-1]
}

func summary(fleet *bmcsim.Fleet) string {
	var requests, writes, boots, overridden, failedLogins, sessions, on int
	for _, b := range fleet.BMCs() {
		requests += b.RequestCount()
		writes += len(b.Writes())
		failedLogins += b.FailedLogins()
		sessions += b.OpenSessions()
		for _, boot := range b.Boots() {
			boots++
			if boot.Device != bmcsim.Disk {
				overridden++
			}
		}
		for _, system := range b.Systems() {
			if system.Power() != bmcsim.Off {
				on++
			}
		}
	}
	return fmt.Sprintf("Stopped. Requests: %d, writes: %d, boots: %d (not from disk: %d), failed logins: %d, open sessions: %d, machines left on: %d",
		requests, writes, boots, overridden, failedLogins, sessions, on)
}
