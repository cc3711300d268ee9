package bmcsim

// SettingsFaults are the ways in which BIOS settings, secure boot and firmware updates differ from the
// plainest BMC's, or go wrong. They are written like Faults. A capture brings its own style of settings object and its own update methods.
type SettingsFaults struct {
	FullCopy            bool `fault:"bios-full-copy" help:"lists every BIOS attribute in the settings object, not only the pending ones"`
	DellJobs            bool `fault:"dell-jobs" help:"applies BIOS settings and secure boot only by a job, which an apply time creates, and restarts the machine for an update that has none"`
	NoRegistry          bool `fault:"no-bios-registry" help:"names a BIOS registry, and does not serve it"`
	IgnoresValues       bool `fault:"ignores-settings" help:"accepts BIOS settings and secure boot, and drops them at the next boot"`
	ForeignPending      bool `fault:"foreign-pending" help:"has somebody else's BIOS setting pending"`
	JobFails            bool `fault:"settings-job-fails" help:"fails to apply BIOS settings at the next boot, and says so"`
	JobLingers          int  `fault:"settings-job-lingers" help:"the next N reads of a settings job show it running, after its values show"`
	LoseSettingsReplies int  `fault:"lose-settings-replies" help:"the next N BIOS or secure boot settings are taken and lose their reply"`
	SetupMode           bool `fault:"setup-mode" help:"has no platform key, so secure boot never becomes active"`
	RestartsAfterApply  bool `fault:"restarts-after-applying" help:"has firmware that restarts the machine once a boot has applied settings or firmware"`
	SetupOnlyOnce       bool `fault:"setup-only-once" help:"answers 500 to a Continuous override to BiosSetup"`

	NoPush               bool `fault:"no-push" help:"takes no multipart upload of firmware"`
	NoSimpleUpdate       bool `fault:"no-simple-update" help:"has no SimpleUpdate action"`
	NeedsApplyTime       bool `fault:"update-needs-apply-time" help:"lists no apply time for an update, and refuses one that comes without"`
	TasksVanish          bool `fault:"update-tasks-vanish" help:"answers 404 for the task of an update"`
	UpdatesChangeNothing bool `fault:"updates-change-nothing" help:"reports an update as done, and keeps the old version"`
	UpdatesFail          bool `fault:"updates-fail" help:"fails the task of every update"`
	RestartsInUpdate     bool `fault:"restarts-in-update" help:"restarts after it has written any firmware, not only its own"`
	LoseUpdateReplies    int  `fault:"lose-update-replies" help:"the next N updates are carried out and lose their reply"`
}

// AllSettingsFaults describes the fields of SettingsFaults, in their order.
func AllSettingsFaults() []FaultInfo { return describeFaults[SettingsFaults]() }

// Set switches on one fault, as Faults.Set does.
func (f *SettingsFaults) Set(fault string) error { return setFault(f, fault) }

// SetSettingsFaults replaces these faults; the zero value repairs the BMC. What is pending stays.
func (b *BMC) SetSettingsFaults(faults SettingsFaults) {
	b.mu.Lock()
	defer b.unlock()
	b.setSettingsFaults(faults)
}

func (b *BMC) setSettingsFaults(faults SettingsFaults) {
	begins := faults.ForeignPending && !b.settingsFaults.ForeignPending
	b.settingsFaults = faults
	if begins {
		b.setPending(object{ForeignAttribute: "somebody-else"})
	}
}
