package ipmitest

import (
	"encoding/binary"
	"slices"

	"github.com/bougou/go-ipmi/pkg/types"
)

// machineCommands are those that go-ipmi's server lacks, or answers with no machine behind it.
var machineCommands = map[types.Command]func(*State, []byte) ([]byte, types.CompletionCode){
	types.CommandGetSystemGUID: func(s *State, _ []byte) ([]byte, types.CompletionCode) { return slices.Clone(s.GUID[:]), 0 },
	types.CommandGetChassisStatus: func(s *State, _ []byte) ([]byte, types.CompletionCode) {
		if s.On {
			return []byte{1, 0, 0}, 0
		}
		return []byte{0, 0, 0}, 0
	},
	types.CommandChassisControl:       (*State).chassisControl,
	types.CommandGetSystemBootOptions: (*State).getBootOption,
	types.CommandSetSystemBootOptions: (*State).setBootOption,
	types.CommandReadFRUData: func(s *State, request []byte) ([]byte, types.CompletionCode) {
		offset := int(binary.LittleEndian.Uint16(request[1:]))
		if offset+int(request[3]) > len(s.FRU) {
			return nil, types.CodeParameterOutOfRange
		}
		return append([]byte{request[3]}, s.FRU[offset:][:request[3]]...), 0
	},
	types.CommandGetSensorReading: func(s *State, request []byte) ([]byte, types.CompletionCode) {
		return slices.Clone(s.Readings[request[0]]), 0
	},
	types.CommandGetSELInfo: func(*State, []byte) ([]byte, types.CompletionCode) {
		return append([]byte{0x51, LogLength}, make([]byte, 12)...), 0
	},
	types.CommandGetSELEntry: func(s *State, request []byte) ([]byte, types.CompletionCode) {
		id := binary.LittleEndian.Uint16(request[2:])
		i, isEnd := map[uint16]int{0: 0, 0xffff: LogLength - 1}[id]
		if !isEnd {
			if i = slices.Index(s.LogIDs, id); i < 0 {
				return nil, 0xcb
			}
		}
		ids := append(slices.Clone(s.LogIDs), 0xffff)
		reply := binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint16(nil, ids[i+1]), ids[i])
		return slices.Concat(reply, []byte{2}, logEntry(i+1)), 0
	},
}
