package store

import "time"

// Hooks are the commands that run around a member's downtime. They are never stored, since other teams can write to the store.
type Hooks struct {
	BeforeShutdown, AfterReady []string
	Timeout                    time.Duration
}

// Service is how far a member's hooks have got. It is zero for a member that has had none.
type Service struct {
	Stage ServiceStage `json:"stage,omitempty"`
	// Drained means that before_shutdown has begun, and after_ready has not succeeded since.
	Drained bool `json:"drained,omitempty"`
	// Reason is for the after_ready hook that is outstanding.
	Reason HookReason `json:"reason,omitempty"`
}

// ServiceStage is whether a member may have workloads.
type ServiceStage string

// The stages.
const (
	ServiceIn  ServiceStage = "in"
	ServiceOut ServiceStage = "out"
	// ServicePartial: a hook has begun and has not succeeded.
	ServicePartial ServiceStage = "partial"
)

// HookReason is a hook's BAREMETAL_REASON.
type HookReason string

// The reasons.
const (
	ReasonReinstall HookReason = "reinstall"
	// ReasonRestart is for firmware or BIOS settings.
	ReasonRestart HookReason = "restart"

	// Only for before_shutdown.
	ReasonPowerOff  HookReason = "power_off"
	ReasonScaleDown HookReason = "scale_down"
	ReasonReplace   HookReason = "replace"
	ReasonDestroy   HookReason = "destroy"

	// Only for after_ready.
	ReasonJoin    HookReason = "join"
	ReasonPowerOn HookReason = "power_on"
	// ReasonCancel is for a member that was drained, and then not powered off.
	ReasonCancel HookReason = "cancel"
)
