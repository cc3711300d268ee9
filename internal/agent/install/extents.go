package install

import (
	"context"
	"errors"
	"io"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/extent"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/partition"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/protocol"
)

// buffers is how many extents are in memory at once.
const buffers = 4

// piece is an extent, or why there are no more.
type piece struct {
	offset int64
	data   []byte
	err    error
}

// extents reads a stream while the disk is being written.
type extents struct {
	ready chan piece
	// rest is what head has read too much.
	rest *piece
}

func readAhead(ctx context.Context, stream io.Reader, imageBytes int64) *extents {
	// One buffer is being filled and one is being written, so the others may wait here.
	e := &extents{ready: make(chan piece, buffers-2)}
	go func() {
		reader, memory := extent.NewReader(stream, imageBytes), make([]byte, buffers*protocol.MaxExtentBytes)
		var p piece
		for i := 0; p.err == nil; i = (i + 1) % buffers {
			p.offset, p.data, p.err = reader.Next(memory[i*protocol.MaxExtentBytes:])
			select {
			case e.ready <- p:
			case <-ctx.Done():
				return
			}
		}
	}()
	return e
}

// next returns a piece whose data is valid until the next call.
func (e *extents) next(ctx context.Context) piece {
	if rest := e.rest; rest != nil {
		e.rest = nil
		return *rest
	}
	select {
	case p := <-e.ready:
		return p
	case <-ctx.Done():
		return piece{err: ctx.Err()}
	}
}

// head returns the image's first partition.HeadBytes.
func (e *extents) head(ctx context.Context) ([]byte, error) {
	head := make([]byte, partition.HeadBytes)
	for {
		p := e.next(ctx)
		if p.err != nil && !errors.Is(p.err, io.EOF) {
			return nil, p.err
		}
		n := copy(head[min(p.offset, partition.HeadBytes):], p.data)
		if p.err != nil || n < len(p.data) {
			e.rest = &piece{p.offset + int64(n), p.data[n:], p.err}
			return head, nil
		}
	}
}
