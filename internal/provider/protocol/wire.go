package protocol

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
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

func isNull(value msgpack.RawMessage) bool { return len(value) == 0 || value[0] == msgpcode.Nil }

// orNull spells out a null, which decoding leaves empty.
func orNull(value msgpack.RawMessage) msgpack.RawMessage {
	if len(value) == 0 {
		return wireNull
	}
	return value
}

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

func (o wireObject) names() []string { return slices.Sorted(maps.Keys(o)) }

func (o wireObject) encode() msgpack.RawMessage {
	for name, value := range o {
		o[name] = orNull(value)
	}
	return encodeWire(map[string]msgpack.RawMessage(o))
}

// wireFromJSON reads a value of a state file through its model, so that the attributes that it lacks become null.
func wireFromJSON[T any](text json.RawMessage) (msgpack.RawMessage, error) {
	var (
		stored any
		model  T
	)
	if err := json.Unmarshal(text, &stored); err != nil && text != nil {
		return nil, err
	}
	err := decodeWire(encodeWire(stored), &model)
	return encodeWire(model), err
}

// swap gives some attributes of a resource other values, and returns those that they had. A null resource stays null.
func swap(resource *tfprotov6.DynamicValue, values wireObject) (had wireObject, err error) {
	if resource == nil {
		return nil, nil
	}
	var fields wireObject
	if err := decodeWire(resource.MsgPack, &fields); fields == nil || err != nil {
		return nil, err
	}
	had = wireObject{}
	for name, value := range values {
		had[name], fields[name] = fields[name], value
	}
	resource.MsgPack = fields.encode()
	return had, nil
}
