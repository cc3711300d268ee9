package host

import (
	"context"
	"io"
	"sync"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/protocol"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/diskimage"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fileserver"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

const adviseAgentImage = "Build it with `make agent-image` from this release's source, and give its path in the provider's `agent_image` or in BAREMETAL_AGENT_IMAGE."

// images are the agent's ISO and the disk and firmware images of one run. Each is checked once, whichever claims use it.
type images struct {
	mu    sync.Mutex
	agent *agentISO

	disks    imageCache[*diskimage.Image]
	firmware imageCache[*diskimage.File]
}

type agentISO struct {
	image *fileserver.Image
	// slot is the offset of the agent's settings.
	slot int64
}

// CheckAgentImage fails unless the agent's ISO can be served.
func (e *Env) CheckAgentImage() error {
	_, err := e.agentISO()
	return err
}

func (e *Env) agentISO() (iso *agentISO, err error) {
	if e.AgentImage == "" {
		return nil, problem.Errorf(problem.NoAgentImage, "the agent's ISO is needed, but none is configured. %s", adviseAgentImage)
	}
	e.images.mu.Lock()
	defer e.images.mu.Unlock()
	if iso = e.images.agent; iso != nil {
		err = iso.image.Check()
	} else if iso, err = openAgentISO(e.AgentImage); err == nil {
		e.images.agent = iso
	}
	if err != nil {
		return nil, problem.Errorf(problem.NoAgentImage, "the agent's ISO %q cannot be used: %v. %s", e.AgentImage, err, adviseAgentImage)
	}
	return iso, nil
}

func openAgentISO(path string) (iso *agentISO, err error) {
	iso = &agentISO{}
	if iso.image, err = fileserver.OpenImage(path); err != nil {
		return nil, err
	}
	return iso, iso.image.Read(func(r io.Reader) (err error) { iso.slot, err = protocol.FindSlot(r); return err })
}

// DiskImage downloads, verifies and converts an image, unless this run has done so.
func (e *Env) DiskImage(ctx context.Context, install store.DiskImage, withSeed bool) (*diskimage.Image, error) {
	image, err := e.images.disks.get(ctx, install.Location, install.Checksum, func() (*diskimage.Image, error) {
		e.Logf(ctx, "reading and verifying install.image")
		return diskimage.Prepare(ctx, install.Location, install.Checksum)
	})
	if err == nil && withSeed {
		err = image.CheckSeedRoom()
	}
	if err != nil {
		return nil, problem.Errorf(problem.BadImage, "%v", err)
	}
	return image, nil
}

// firmwareImage downloads and verifies an image, unless this run has done so.
func (e *Env) firmwareImage(ctx context.Context, location, checksum string) (*diskimage.File, error) {
	return e.images.firmware.get(ctx, location, checksum, func() (*diskimage.File, error) {
		e.Logf(ctx, "reading and verifying the firmware image %s", diskimage.Name(location))
		return diskimage.Fetch(ctx, location, checksum)
	})
}

// Close deletes the copies of images. No work may be in progress.
func (e *Env) Close() {
	e.images.disks.close()
	e.images.firmware.close()
}

// imageCache has images by location and checksum.
type imageCache[T io.Closer] struct{ entries sync.Map }

type cachedImage[T io.Closer] struct {
	// turn is held by whoever prepares it, and is a channel so that waiting for it can be interrupted.
	turn  chan struct{}
	image T
	ready bool
	// err stands for the rest of the run, so that a pool does not download a bad image once for each member.
	err error
}

func (c *imageCache[T]) get(ctx context.Context, location, checksum string, prepare func() (T, error)) (none T, err error) {
	found, _ := c.entries.LoadOrStore([2]string{location, checksum}, &cachedImage[T]{turn: make(chan struct{}, 1)})
	entry := found.(*cachedImage[T])
	select {
	case <-ctx.Done():
		return none, context.Cause(ctx)
	case entry.turn <- struct{}{}:
		defer func() { <-entry.turn }()
	}
	if entry.ready || entry.err != nil {
		return entry.image, entry.err
	}
	entry.image, err = prepare()
	if entry.ready = err == nil; ctx.Err() == nil {
		entry.err = err
	}
	return entry.image, err
}

func (c *imageCache[T]) close() {
	for _, found := range c.entries.Range {
		if entry := found.(*cachedImage[T]); entry.ready {
			_ = entry.image.Close() // It was only read.
		}
	}
	c.entries.Clear()
}
