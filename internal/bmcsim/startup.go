package bmcsim

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"time"
)

// maxScriptBytes is the size up to which an image may be a boot script, and is searched for a phone-home URL.
const maxScriptBytes = 64 << 10

var errPoweredOff = errors.New("the machine was powered off")

// Fetch is what a boot read of its image. It is zero until the reading ends, and for an image that is not on loopback.
type Fetch struct {
	Bytes int64
	// CRC32 is the IEEE checksum of those bytes.
	CRC32 uint32
	// Err says why the image was not read to its end. Unless power was cut, the boot went on to the disk.
	Err error
}

// imageReader keeps only a checksum of an image, and the start of it.
type imageReader struct {
	Fetch
	script   []byte
	settings settingsSlot
}

func (r *imageReader) Write(p []byte) (int, error) {
	r.settings.scan(r.Bytes, p)
	r.Bytes += int64(len(p))
	r.CRC32 = crc32.Update(r.CRC32, crc32.IEEETable, p)
	if r.Bytes <= maxScriptBytes {
		r.script = append(r.script, p...)
	} else {
		r.script = nil
	}
	return len(p), nil
}

// startup is what a machine does after power-on: it reads its image and seed, starts
// its operating system or installer, and phones home. Any change of power ends it.
type startup struct {
	*System
	boot      Boot
	readyAt   time.Time
	powersOff bool
	cancel    context.CancelCauseFunc
	// call is what the image and its seed ask for. It reaches the disk once they have run.
	call *phoneHome
	// settings is set if the image is the agent's.
	settings settingsSlot
	// osStarted is guarded by the BMC's lock.
	osStarted bool
}

// SetInstallerPowersOff changes Options.InstallerPowersOff for this BMC, from the next boot.
func (b *BMC) SetInstallerPowersOff(powersOff bool) {
	b.mu.Lock()
	defer b.unlock()
	b.os.installerPowersOff = powersOff
}

func (b Boot) runsImage() bool {
	return slices.Contains([]string{"Cd", "UsbCd", "UefiHttp", "Pxe"}, b.Device)
}

// beginStartup leaves a boot that has nothing to wait for alone, so that its operating system can be up at once.
func (s *System) beginStartup(boot Boot) {
	b := s.bmc
	if b.vm != nil {
		return // The guest reads its own media, and makes its own calls.
	}
	waits := len(s.holds) > 0 || boot.Device == Disk && s.pendingCall != nil
	if boot.runsImage() {
		waits = waits || fetchable(boot.Image) || fetchable(s.mountedSeed()) || b.os.installerPowersOff || findCall(Seed{}, boot.Image, nil) != nil
	}
	switch {
	case b.closed, boot.Device == Setup:
		return
	case !waits && boot.runsImage():
		s.runInstaller(Seed{})
		return
	case !waits:
		s.runFromDisk()
		return
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	u := &startup{System: s, boot: boot, readyAt: boot.Time.Add(b.os.delay), powersOff: b.os.installerPowersOff, cancel: cancel}
	s.startup = u
	b.startups.Go(func() { u.run(ctx) })
}

func (s *System) endStartup() {
	if s.startup != nil {
		s.startup.cancel(errPoweredOff)
		s.startup = nil
	}
}

func (s *System) startingUp() bool { return s.startup != nil && !s.startup.osStarted }

// step runs do with the BMC's lock, unless the startup has been ended.
func (u *startup) step(do func()) bool {
	u.bmc.mu.Lock()
	defer u.bmc.unlock()
	if u.startup != u {
		return false
	}
	do()
	return true
}

// report needs the BMC's lock.
func (u *startup) report(format string, args ...any) {
	if b, hook := u.bmc, u.bmc.fleet.opts.OnProgress; hook != nil {
		b.pendingHooks = append(b.pendingHooks, func() { hook(b, fmt.Sprintf(format, args...)) })
	}
}

func (u *startup) run(ctx context.Context) {
	fromImage := u.boot.runsImage() && u.loadImage(ctx)
	if fromImage {
		u.waitAt(ctx, AfterImage)
	} else if u.boot.Device == Disk {
		u.waitAt(ctx, BeforeDisk)
	}
	sleep(ctx, time.Until(u.readyAt))
	if u.settings.found() {
		if faults := u.bmc.Faults(); !faults.Halted && !faults.Sleeping {
			u.runAgent(ctx)
		}
		return
	}
	var call *phoneHome
	u.step(func() {
		if !fromImage {
			u.runFromDisk()
		}
		faults := &u.bmc.faults
		switch {
		case !u.runsSystem, faults.OSNeverUp, faults.Halted, faults.Sleeping:
		case fromImage && u.powersOff:
			u.report("installed, and powered off")
			u.pendingCall = u.call
			u.cancelChange()
			u.enter(Off)
			return
		case fromImage:
			u.pendingCall, call = u.call, u.call
		case u.boot.Device == Disk:
			call = u.pendingCall
		}
		u.osStarted = true
		u.bmc.syncOS()
	})
	if call != nil {
		u.waitAt(ctx, BeforeCall)
		u.phoneHome(ctx, call)
	}
}

// loadImage reads the image and the seed, and reports whether the image runs.
func (u *startup) loadImage(ctx context.Context) bool {
	u.waitAt(ctx, BeforeImage)
	var image imageReader
	if fetchable(u.boot.Image) {
		u.readImage(ctx, &image)
	}
	if image.Err != nil {
		return false
	}
	if image.settings.found() && u.boot.Device != "UefiHttp" {
		u.settings = image.settings
		return true
	}
	seed := u.readSeed(ctx)
	u.call = findCall(seed, u.boot.Image, image.script)
	return u.step(func() {
		u.runInstaller(seed)
		if seed.Err != nil {
			u.report("could not read the seed: %v", seed.Err)
		} else if seed.Files != nil {
			u.report("read the seed %s (files: %d)", seed.Label, len(seed.Files))
		}
	})
}

func (u *startup) readImage(ctx context.Context, image *imageReader) {
	b := u.bmc
	client := newFetcher(b.Faults())
	defer client.CloseIdleConnections()
	if u.boot.Device == "UefiHttp" {
		image.Err = client.download(ctx, image, u.boot.Image)
	} else {
		image.Err = client.stream(ctx, image, u.boot.Image, func() bool {
			mounted, _ := u.Media()
			return mounted == u.boot.Image
		})
	}

	b.mu.Lock()
	defer b.unlock()
	switch {
	case image.Err == nil:
		u.report("read the image (bytes: %d, CRC-32: %08x)", image.Bytes, image.CRC32)
	case ctx.Err() != nil:
		image.Err = context.Cause(ctx)
	default:
		u.boot.Device, u.boot.Image = Disk, ""
		u.report("could not read the image, and went on to the disk: %v", image.Err)
	}
	u.boot.Fetch = image.Fetch
	b.record.amendBoot(u.boot)
}

// amendBoot replaces the list, since snapshots share the old one.
func (r *record) amendBoot(boot Boot) {
	for i, old := range slices.Backward(r.boots) {
		if old.System == boot.System && old.Time.Equal(boot.Time) {
			r.boots = slices.Clone(r.boots)
			r.boots[i] = boot
			return
		}
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
