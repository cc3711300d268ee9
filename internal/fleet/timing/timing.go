// Package timing has the durations by which processes that share a store wait for each other. No clock is compared
// across machines: a process only measures how long it has watched a record stand still.
package timing

import "time"

// Timers is every such duration. Users cannot set them, and tests scale them together.
type Timers struct {
	// LeaseDuration is how long a heartbeat must stand still before its claim is taken over.
	LeaseDuration time.Duration
	// HeartbeatInterval is how often an operation renews its lease.
	HeartbeatInterval time.Duration
	// LeasePollInterval is how often another operation's heartbeat is read.
	LeasePollInterval time.Duration

	// CapacityPollInterval is how often a claim that is short of servers looks for more.
	CapacityPollInterval time.Duration
	// PartialAllocationTimeout is how long part of a set is kept while younger claims back off. A killed one never does.
	PartialAllocationTimeout time.Duration
	// RejectionRecheckInterval is how often a waiting claim polls a server again that it rejected.
	RejectionRecheckInterval time.Duration

	// UnavailableRecountInterval is how long a rollout trusts its count of the members that are down.
	UnavailableRecountInterval time.Duration
	// UnavailableGracePeriod is how long a rollout with no room waits, since one lost probe should not end it.
	UnavailableGracePeriod time.Duration
	// FailureReportTimeout bounds the reading of what a failed update has done.
	FailureReportTimeout time.Duration

	// TaskPollInterval is how often a BMC's task is read at first.
	TaskPollInterval time.Duration

	// ProgressDelay is how long a step must last to get a write that only shows it, and ProgressInterval how often its detail may then change.
	ProgressDelay, ProgressInterval time.Duration
	// ProgressSpacing is the least time between two such writes of one process, however many servers it works on.
	ProgressSpacing time.Duration

	// AbandonedLockTimeout is how long a machine's lock must go unused before another registration takes it.
	AbandonedLockTimeout time.Duration
	// LockPollInterval is how often such a lock is read.
	LockPollInterval time.Duration
	// UnregisterTimeout is how long unregistering a held server waits for its release.
	UnregisterTimeout time.Duration
}

// Default returns the timers that users get.
func Default() Timers {
	return Timers{
		LeaseDuration:              10 * time.Second,
		HeartbeatInterval:          2 * time.Second,
		LeasePollInterval:          500 * time.Millisecond,
		CapacityPollInterval:       500 * time.Millisecond,
		PartialAllocationTimeout:   30 * time.Second,
		RejectionRecheckInterval:   5 * time.Second,
		UnavailableRecountInterval: time.Second,
		UnavailableGracePeriod:     2 * time.Second,
		FailureReportTimeout:       10 * time.Second,
		TaskPollInterval:           500 * time.Millisecond,
		ProgressDelay:              2 * time.Second,
		ProgressInterval:           5 * time.Second,
		ProgressSpacing:            50 * time.Millisecond,
		AbandonedLockTimeout:       10 * time.Second,
		LockPollInterval:           200 * time.Millisecond,
		UnregisterTimeout:          10 * time.Second,
	}
}

// ScaledTo returns the timers in the same proportions, with this LeaseDuration. Timeouts that no other process depends on stay.
func (t Timers) ScaledTo(lease time.Duration) Timers {
	factor := float64(lease) / float64(t.LeaseDuration)
	for _, timer := range []*time.Duration{
		&t.LeaseDuration, &t.HeartbeatInterval, &t.LeasePollInterval, &t.CapacityPollInterval, &t.PartialAllocationTimeout, &t.RejectionRecheckInterval,
		&t.UnavailableRecountInterval, &t.UnavailableGracePeriod, &t.AbandonedLockTimeout, &t.LockPollInterval, &t.UnregisterTimeout, &t.TaskPollInterval,
	} {
		*timer = time.Duration(float64(*timer) * factor)
	}
	return t
}
