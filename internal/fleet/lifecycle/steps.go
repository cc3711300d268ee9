package lifecycle

import (
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// The steps. Package host has a file for each.
const (
	KeepMember       store.StepName = "cancel_release"
	AdoptServer      store.StepName = "adopt"
	Serve            store.StepName = "serve_files"
	BeforeShutdown   store.StepName = "before_shutdown"
	PowerOff         store.StepName = "power_off"
	LeaveService     store.StepName = "leave_service"
	WaitTrial        store.StepName = "wait_first_update"
	WaitFirmware     store.StepName = "wait_firmware"
	LeaveSetup       store.StepName = "leave_setup"
	BeginPrepare     store.StepName = "begin_prepare"
	WithdrawSettings store.StepName = "withdraw_settings"
	UpdateFirmware   store.StepName = "update_firmware"
	ApplySettings    store.StepName = "apply_settings"
	VerifySettings   store.StepName = "verify_settings"
	FinishPrepare    store.StepName = "finish_prepare"
	ClearLeftovers   store.StepName = "clear_leftovers"
	CheckHost        store.StepName = "check_host"
	WaitTurn         store.StepName = "wait_turn"
	InsertMedia      store.StepName = "insert_media"
	InsertSeed       store.StepName = "insert_seed"
	SetOverride      store.StepName = "set_override"
	EjectMedia       store.StepName = "eject_media"
	ClearOverride    store.StepName = "clear_override"
	PowerOn          store.StepName = "power_on"
	WaitImage        store.StepName = "wait_image"
	Install          store.StepName = "install"
	WaitPowerOff     store.StepName = "wait_power_off"
	WaitCall         store.StepName = "wait_phone_home"
	ConfirmBoot      store.StepName = "confirm_boot"
	WaitReady        store.StepName = "wait_ready"
	RestoreOverride  store.StepName = "restore_override"
	EjectInstaller   store.StepName = "eject_installer"
	Finish           store.StepName = "finish_boot"
	AfterReady       store.StepName = "after_ready"
	Wipe             store.StepName = "wipe"
	Free             store.StepName = "unbind"
)

// step is one line of a step list. S is what it decides by.
type step[S any] struct {
	name store.StepName
	due  func(S) bool
	// started reports whether an earlier attempt left something to undo, should the step no longer be due.
	started func(S) bool
	traits  Traits
}

// Traits are what the plan and the runner need to know of a step, whatever it does.
type Traits int

// The traits.
const (
	// Disrupts: it takes a running server down, so the plan must show it and a rollout must count it.
	Disrupts Traits = 1 << iota
	// Provisions: it changes the server's Provisioning.
	Provisions
	// StoreOnly: it needs no BMC, so a dead one does not hold it up.
	StoreOnly
)

// provisionSteps bring a held server to its goal.
var provisionSteps = []step[situation]{
	{name: KeepMember, due: func(s situation) bool { return s.State == deprovisioning }, traits: Provisions | StoreOnly},
	{name: AdoptServer, due: situation.adopts, traits: Provisions | StoreOnly},
	{name: Serve, due: func(s situation) bool { return s.boots() && s.Serves() }},
	{name: WaitTrial, due: situation.prepares},
	{name: LeaveSetup, due: situation.leavesSetup, traits: Disrupts},
	{name: BeforeShutdown, due: situation.drains},
	{name: BeginPrepare, due: situation.prepares, traits: Provisions},
	{name: PowerOff, due: situation.powersOff, traits: Disrupts},
	{name: LeaveService, due: situation.owesAfterReady},
	{name: ClearLeftovers, due: func(s situation) bool { return s.BootLeft && (s.Joining || s.known()) }},
	{name: WithdrawSettings, due: situation.endsPreparing},
	{name: UpdateFirmware, due: situation.prepares},
	{name: ApplySettings, due: situation.restarts},
	{name: FinishPrepare, due: func(s situation) bool { return s.endsPreparing() && !s.endsPreparingWhenReady() }, traits: Provisions},
	{name: CheckHost, due: func(s situation) bool { return s.boots() && s.ReadyCheck != nil }},
	{name: WaitTurn, due: situation.powersOn},
	{name: InsertMedia, due: situation.boots, started: situation.armed, traits: Provisions},
	{name: InsertSeed, due: func(s situation) bool { return s.boots() && s.InsertsSeed() }},
	{name: SetOverride, due: situation.boots, started: situation.armed, traits: Provisions},
	{name: EjectMedia, due: situation.bootsFromDisk},
	{name: ClearOverride, due: situation.bootsFromDisk},
	{name: PowerOn, due: situation.powersOn},
	{name: VerifySettings, due: situation.appliesOnDiskBoot},
	{name: WaitImage, due: func(s situation) bool { return s.boots() && s.ServesImage() && !s.Boot.Installs() }},
	{name: Install, due: func(s situation) bool { return s.boots() && s.Boot.Installs() }},
	{name: WaitPowerOff, due: situation.waitsForInstaller},
	{name: EjectMedia, due: situation.waitsForInstaller},
	{name: ClearOverride, due: situation.waitsForInstaller},
	{name: WaitTurn, due: situation.waitsForInstaller},
	{name: PowerOn, due: situation.waitsForInstaller},
	{name: WaitCall, due: func(s situation) bool { return s.boots() && s.PhoneHome != nil }},
	{name: ConfirmBoot, due: situation.confirmsBoot},
	{name: WaitReady, due: situation.waitsUntilReady},
	{name: RestoreOverride, due: situation.finishesBoot},
	{name: EjectInstaller, due: func(s situation) bool { return s.finishesBoot() && s.Confirms() }},
	{name: Finish, due: situation.finishesBoot, traits: Provisions},
	{name: FinishPrepare, due: situation.endsPreparingWhenReady, traits: Provisions},
	{name: AfterReady, due: situation.returnsToService},
}

// releaseSteps free a server. Every path that frees one runs them.
var releaseSteps = []step[Outcome]{
	{name: WaitFirmware, due: func(o Outcome) bool { return o.Preparing && !o.Untouched }},
	{name: BeforeShutdown, due: func(o Outcome) bool { return o.PowerOff && o.Drains }},
	{name: PowerOff, due: func(o Outcome) bool { return o.PowerOff && !o.Erasing }, traits: Disrupts},
	{name: WithdrawSettings, due: func(o Outcome) bool { return o.Preparing && !o.Untouched }},
	{name: Wipe, due: func(o Outcome) bool { return o.Wipe }, traits: Disrupts},
	{name: ClearOverride, due: func(o Outcome) bool { return !o.Untouched }},
	{name: EjectMedia, due: func(o Outcome) bool { return !o.Untouched }},
	{name: Free, due: func(Outcome) bool { return true }, traits: Provisions},
}

// Task is a step that is to be run or undone.
type Task struct {
	Step   store.StepName
	Undo   bool
	Traits Traits
}

// Work is what is due for one server.
type Work struct {
	// Tasks is in order: what is undone comes first, from the last step back.
	Tasks []Task
	// Reinstall means that the boot is for a server that is already provisioned.
	Reinstall bool
	// Blocked means that someone else has started the server, and that IfRunning forbids going on.
	Blocked bool
	// Deferred means that a boot is wanted, and waits for a BMC that answers or for the limit to be lifted.
	Deferred bool
	// Need is what it does for the server's baseline.
	Need Need
	// Withheld means that there would be more to do, if the server were not in maintenance.
	Withheld bool
}

// Due returns the work that brings a server to the goal.
func Due(goal Goal, power hardware.PowerState, p Provisioning) Work {
	s := newSituation(goal, power, p)
	work := Work{
		Tasks:     dueTasks(provisionSteps, s),
		Reinstall: s.boots() && p.Provisioned,
		Blocked:   s.foundRunning() && !s.adopts() && goal.IfRunning != store.IfRunningPowerOff,
		Deferred:  s.wantsBoot() && !s.boots() && !s.adopts(),
	}
	if s.prepares() {
		work.Need = goal.Need
	}
	if storeOnly, withBMC := work.Split(); p.Maintenance {
		return Work{Tasks: storeOnly.Tasks, Withheld: !withBMC.Empty() || work.Deferred}
	}
	return work
}

// DueToRelease returns the work that frees a server.
func DueToRelease(outcome Outcome) Work { return Work{Tasks: dueTasks(releaseSteps, outcome)} }

// Through returns the tasks up to a step that is due, and that step.
func (w Work) Through(name store.StepName) []Task {
	return w.Tasks[:slices.IndexFunc(w.Tasks, func(t Task) bool { return t.Step == name })+1]
}

// StartTasks starts a server that is off from its disk.
func StartTasks() []Task {
	return []Task{{Step: WaitTurn}, {Step: EjectMedia}, {Step: ClearOverride}, {Step: PowerOn}}
}

// CancelTasks undoes a one-time boot that has not started.
func CancelTasks() []Task {
	return []Task{{Step: SetOverride, Undo: true}, {Step: InsertMedia, Undo: true}}
}

func dueTasks[S any](steps []step[S], s S) []Task {
	var undo, run []Task
	for _, step := range steps {
		if step.due(s) {
			run = append(run, Task{Step: step.name, Traits: step.traits})
		} else if step.started != nil && step.started(s) {
			undo = slices.Insert(undo, 0, Task{Step: step.name, Undo: true, Traits: step.traits})
		}
	}
	return append(undo, run...)
}

// Empty reports whether nothing is due.
func (w Work) Empty() bool { return len(w.Tasks) == 0 }

// Runs reports whether a step is due.
func (w Work) Runs(name store.StepName) bool {
	return slices.ContainsFunc(w.Tasks, func(t Task) bool { return t.Step == name && !t.Undo })
}

// Undoes reports whether an earlier attempt's steps are to be undone.
func (w Work) Undoes() bool { return len(w.Tasks) > 0 && w.Tasks[0].Undo }

// Boots reports whether it has a one-time boot.
func (w Work) Boots() bool { return w.Runs(SetOverride) }

// Has reports whether any of its steps has the trait.
func (w Work) Has(trait Traits) bool {
	return slices.ContainsFunc(w.Tasks, func(t Task) bool { return t.Traits&trait != 0 })
}

// Split returns the tasks that need no BMC, and the others.
func (w Work) Split() (storeOnly, withBMC Work) {
	for _, task := range w.Tasks {
		if task.Traits&StoreOnly != 0 {
			storeOnly.Tasks = append(storeOnly.Tasks, task)
		} else {
			withBMC.Tasks = append(withBMC.Tasks, task)
		}
	}
	return storeOnly, withBMC
}
