package bmcsim

import (
	"context"
	"encoding/hex"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// The ways in which an image reaches a BMC.
const (
	Push = "multipart"
	Pull = "SimpleUpdate"
)

// FlashState is how far an update has come.
type FlashState string

// The states of an update.
const (
	FlashWriting FlashState = "writing"
	// FlashStaged waits for the machine's next boot, as all firmware but the BMC's does.
	FlashStaged FlashState = "staged"
	FlashDone   FlashState = "done"
	FlashFailed FlashState = "failed"
)

// Flash is an image that the BMC accepted.
type Flash struct {
	Time time.Time
	// Method is Push or Pull, and Source the file's name or its URL.
	Method, Source string
	// Component and Version are those of a FirmwareImage, and otherwise empty.
	Component, Version string
	// SHA256 is in hex.
	SHA256  string
	Bytes   int64
	Targets []string
	// OEM is JSON, or empty.
	ApplyTime, OEM string
	State          FlashState
	// PowerCut says that the machine left On while the image was being written, or during the boot that activates it.
	PowerCut bool
}

// flash is guarded by the BMC's lock.
type flash struct {
	Flash
	bmc              *BMC
	taskPath, target string
	dell             bool
	cancel           context.CancelFunc
}

// Flashes returns every update that was accepted, oldest first.
func (b *BMC) Flashes() []Flash {
	b.mu.Lock()
	defer b.unlock()
	var all []Flash
	for _, f := range b.record.flashes {
		all = append(all, f.Flash)
	}
	return all
}

// FirmwareVersion returns the running version of a component, named as for FirmwareImage.
func (b *BMC) FirmwareVersion(component string) string {
	b.mu.Lock()
	defer b.unlock()
	for at, key := range b.versionsOf(component) {
		return text(b.stored(at), key)
	}
	return ""
}

// SetFirmwareVersion changes it at once, wherever it shows.
func (b *BMC) SetFirmwareVersion(component, version string) {
	b.mu.Lock()
	defer b.unlock()
	b.setVersion(component, version)
}

func (b *BMC) setVersion(component, version string) {
	for at, key := range b.versionsOf(component) {
		b.edit(at, version, key)
	}
	b.version++
}

// versionsOf yields each resource that shows a component's version, with the property.
func (b *BMC) versionsOf(component string) func(yield func(at, key string) bool) {
	return func(yield func(at, key string) bool) {
		system := b.stored(b.path)
		if component == "bios" && system["BiosVersion"] != nil && !yield(b.path, "BiosVersion") {
			return
		}
		if managers := list(system, "Links", "ManagedBy"); component == "bmc" && len(managers) > 0 && !yield(target(managers[0]), "FirmwareVersion") {
			return
		}
		for _, member := range list(b.stored(target(b.stored(UpdateServicePath), "FirmwareInventory")), "Members") {
			entry := b.stored(target(member))
			if (strings.EqualFold(text(entry, "Id"), component) || strings.EqualFold(text(entry, "Name"), component)) && !yield(target(member), "Version") {
				return
			}
		}
	}
}

func (b *BMC) beginFlash(r *request, method string, image *firmwareReader) {
	f := &flash{bmc: b, target: r.path, dell: b.jobsPath() != "", Flash: Flash{
		Time: time.Now(), Method: method, Source: image.name, SHA256: hex.EncodeToString(image.digest.Sum(nil)), Bytes: image.size,
		Targets: texts(r.json, "Targets"), ApplyTime: text(r.json, applyTimeKey), OEM: compactJSON(r.json["Oem"]), State: FlashWriting,
	}}
	f.Component, f.Version = image.contents()
	if f.taskPath = fmt.Sprintf("%s/%d", tasksPath, b.nextID()); f.dell {
		f.taskPath = fmt.Sprintf("%s/JID_%012d", tasksPath, b.lastID)
	}
	b.tasks[f.taskPath] = f
	b.flashes, b.record.flashes = append(b.flashes, f), append(b.record.flashes, f)
	ctx, cancel := context.WithCancel(context.Background())
	if f.cancel = cancel; b.closed {
		return
	}
	holds := slices.Clone(b.holds)
	b.startups.Go(func() {
		defer cancel()
		waitFor(ctx, holds, WhileFlashing)
		sleep(ctx, b.flashTime)
		b.mu.Lock()
		defer b.unlock()
		if ctx.Err() == nil {
			f.written()
		}
	})
}

func (f *flash) written() {
	b, fits := f.bmc, false
	for range b.versionsOf(f.Component) {
		fits = f.Component != ""
	}
	switch {
	case !fits, b.settingsFaults.UpdatesFail:
		f.State = FlashFailed
		return
	case f.Component == "bmc":
		f.activate()
	default:
		f.State = FlashStaged
	}
	if f.Component == "bmc" || b.settingsFaults.RestartsInUpdate {
		b.restart(b.restartTime)
	}
	if f.dell && f.State == FlashStaged && f.ApplyTime != onReset {
		b.startChange(On, b.transition)
	}
}

func (f *flash) activate() {
	if f.State = FlashDone; !f.bmc.settingsFaults.UpdatesChangeNothing {
		f.bmc.setVersion(f.Component, f.Version)
	}
}

// cutPower spoils all but the BMC's own firmware.
func (f *flash) cutPower() {
	if f.PowerCut = true; f.Component != "bmc" {
		f.State = FlashFailed
		f.cancel()
	}
}

func (f *flash) poll(at string) *reply {
	if f.bmc.settingsFaults.TasksVanish {
		return notFound(at)
	}
	return &reply{status: http.StatusOK, body: f.taskView()}
}

// taskView ends once the image is staged, but on a Dell only once it is active.
func (f *flash) taskView() object {
	state, words := jobCompleted, "The update is complete."
	switch activating := f.bmc.applying != nil && slices.Contains(f.bmc.applying.flashes, f); {
	case f.State == FlashFailed:
		state, words = jobFailed, "The image could not be verified or written."
	case f.State == FlashWriting, f.dell && activating:
		state, words = jobRunning, "The update is in progress."
	case f.State == FlashStaged && f.dell:
		state, words = jobScheduled, "Task successfully scheduled."
	}
	if f.dell {
		return dellTask(f.taskPath, "FirmwareUpdate", state, words)
	}
	return with(taskIn(f.taskPath, state, words), f.target, "Payload", "TargetUri")
}
