package store

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// setLabel indexes the servers of a set. It has a space, so no user's label can be the same.
const setLabel = "server set"

// InSet matches the servers that a baremetal_server_set of this name registered.
func InSet(name string) Filter { return Filter{Labels: map[string]string{setLabel: name}} }

// SetCheckpoint is what a baremetal_server_set last saw of its servers. Like a Checkpoint, it must open in every later release.
type SetCheckpoint struct {
	Servers map[string]SetServer `json:"servers"`
	// Failures says, by server name, why the last apply could not register or update a server.
	Failures map[string]string `json:"failures,omitempty"`
}

// SetServer is what a set last saw of one server, which includes all that a recovery needs.
type SetServer struct {
	ID           string             `json:"id"`
	Declared     Declared           `json:"declared"`
	Registration *Registration      `json:"registration"`
	Hardware     hardware.Inventory `json:"hardware,omitzero"`
	// Power and Unreachable are from the last poll. An apply polls only the servers whose hardware it reads.
	Power       hardware.PowerState `json:"power,omitempty"`
	Unreachable bool                `json:"unreachable,omitempty"`
	// HardwareChanged means that the BMC reported other hardware than the record has.
	HardwareChanged bool `json:"hardware_changed,omitempty"`
	// TakenOver means that another resource has registered the server since, and only that one can unregister it.
	TakenOver bool `json:"taken_over,omitempty"`
}

// SetCheckpointKey is where a set's private state has what Pack returned.
const SetCheckpointKey = "servers"

const maxSetCheckpointBytes = 1 << 30

// Pack returns the checkpoint as compressed JSON. The servers of a fleet are much alike, so this keeps the state small.
func (c SetCheckpoint) Pack() []byte {
	var packed bytes.Buffer
	zipper, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // the level is valid
	_ = json.NewEncoder(zipper).Encode(c)                     // plain data always encodes
	_ = zipper.Close()
	return packed.Bytes()
}

// UnpackSetCheckpoint is the reverse of Pack. It refuses a later release's checkpoint, as DecodeCheckpoint does.
func UnpackSetCheckpoint(packed []byte) (checkpoint SetCheckpoint, err error) {
	unzipper, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return checkpoint, err
	}
	decoder := json.NewDecoder(io.LimitReader(unzipper, maxSetCheckpointBytes))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&checkpoint)
	return checkpoint, err
}
