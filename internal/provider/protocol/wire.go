package protocol

import (
	"bytes"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// wireObject is an object as Terraform sends it, with its attributes still encoded.
type wireObject map[string]msgpack.RawMessage

var (
	wireNull    = msgpack.RawMessage{msgpcode.Nil}
	wireUnknown = msgpack.RawMessage{msgpcode.FixExt1, 0, 0}
)

func isUnknown(value msgpack.RawMessage) bool { return len(value) > 0 && msgpcode.IsExt(value[0]) }

// encodeWire takes models and wire values, which always encode.
func encodeWire(value any) msgpack.RawMessage {
	var out bytes.Buffer
	encoder := msgpack.NewEncoder(&out)
	encoder.SetCustomStructTag("tfsdk")
	encoder.UseCompactFloats(true)
	_ = encoder.Encode(value)
	return out.Bytes()
}

func decodeWire(value msgpack.RawMessage, target any) error {
	if len(value) == 0 || isUnknown(value) {
		return nil
	}
	decoder := msgpack.NewDecoder(bytes.NewReader(value))
	decoder.SetCustomStructTag("tfsdk")
	return decoder.Decode(target)
}

// encode spells out the nulls, which decoding leaves empty.
func (o wireObject) encode() msgpack.RawMessage {
	for name, value := range o {
		if len(value) == 0 {
			o[name] = wireNull
		}
	}
	return encodeWire(map[string]msgpack.RawMessage(o))
}
