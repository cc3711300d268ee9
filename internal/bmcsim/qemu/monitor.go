package qemu

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

var errExited = errors.New("QEMU has exited")

// monitor speaks QMP, QEMU's control protocol, one command at a time.
type monitor struct {
	commands *json.Encoder
	replies  chan error
	closed   chan struct{}
	// shutdownReason can be read after closed.
	shutdownReason string
}

func newMonitor(commands io.Writer, replies io.Reader) *monitor {
	m := &monitor{commands: json.NewEncoder(commands), replies: make(chan error, 1), closed: make(chan struct{})}
	go m.read(json.NewDecoder(replies))
	return m
}

func (m *monitor) read(stream *json.Decoder) {
	defer close(m.closed)
	for {
		var message struct {
			Return json.RawMessage
			Error  *struct{ Desc string }
			Event  string
			Data   struct{ Reason string }
		}
		switch err := stream.Decode(&message); {
		case err != nil:
			return
		case message.Return != nil:
			m.replies <- nil
		case message.Error != nil:
			m.replies <- errors.New(message.Error.Desc)
		case message.Event == "SHUTDOWN":
			m.shutdownReason = message.Data.Reason
		}
	}
}

func (m *monitor) execute(command string, arguments map[string]any) error {
	if m.commands.Encode(struct {
		Execute   string         `json:"execute"`
		Arguments map[string]any `json:"arguments,omitempty"`
	}{command, arguments}) != nil {
		return errExited
	}
	select {
	case err := <-m.replies:
		if err != nil {
			return fmt.Errorf("%s: %w", command, err)
		}
		return nil
	case <-m.closed:
		return errExited
	}
}
