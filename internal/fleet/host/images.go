package host

import (
	"context"
	"io"
	"sync"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/protocol"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/diskimage"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fileserver"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
)

const adviseAgentImage = "Build it with `make agent-image` from this release's source, and give its path in the provider's `agent_image` or in BAREMETAL_AGENT_IMAGE."

// images are the agent's ISO and the disk images of one run. Each is checked once, whichever claims use it.
type images struct {
	mu    sync.Mutex
	agent *agentISO
	disks map[[2]string]*preparedImage
}

type agentISO struct {
	image *fileserver.Image
	// slot is the offset of the agent's settings.
	slot int64
}

type preparedImage struct {
	// turn is held by whoever prepares it, and is a channel so that waiting for it can be interrupted.
	turn  chan struct{}
	image *diskimage.Image
}

// CheckAgentImage fails unless the agent's ISO can be served.
func (e *Env) CheckAgentImage() error {
	_, err := e.agentISO()
	return err
}

func (e *Env) agentISO() (iso *agentISO, err error) {
	if e.AgentImage == "" {
		return nil, problem.Errorf(problem.NoAgentImage, "the agent's ISO is needed, and none is set. %s", adviseAgentImage)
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

// diskImage downloads, verifies and converts an image, unless this run has done so.
func (e *Env) diskImage(ctx context.Context, location, checksum string) (image *diskimage.Image, err error) {
	key := [2]string{location, checksum}
	e.images.mu.Lock()
	if e.images.disks == nil {
		e.images.disks = map[[2]string]*preparedImage{}
	}
	if e.images.disks[key] == nil {
		e.images.disks[key] = &preparedImage{turn: make(chan struct{}, 1)}
	}
	prepared := e.images.disks[key]
	e.images.mu.Unlock()

	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case prepared.turn <- struct{}{}:
		defer func() { <-prepared.turn }()
	}
	if prepared.image == nil {
		e.Logf(ctx, "reading and verifying install.image")
		prepared.image, err = diskimage.Prepare(ctx, location, checksum)
	}
	return prepared.image, err
}

// Close deletes the converted images. No work may be in progress.
func (e *Env) Close() {
	e.images.mu.Lock()
	defer e.images.mu.Unlock()
	for _, prepared := range e.images.disks {
		if prepared.image != nil {
			_ = prepared.image.Close() // It was only read.
		}
	}
	e.images.disks = nil
}
