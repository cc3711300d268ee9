package protocol

import (
	"bytes"
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// The attributes of a set that bypass the framework.
const (
	serversAttribute     = "servers"
	powerStatesAttribute = "power_states"
	problemsAttribute    = "problems"
)

// SetValues is a set's large attributes during one call from Terraform. S is one server, whose fields must be plain Go types with tfsdk tags.
type SetValues[S any] struct {
	// wanted is from the configuration, or during an apply from the plan. reply starts as prior.
	prior, wanted, reply wireObject
}

type setValuesKey struct{}

// SetFrom returns the values that belong to a call about a set.
func SetFrom[S any](ctx context.Context) *SetValues[S] {
	return ctx.Value(setValuesKey{}).(*SetValues[S])
}

// Wanted is a server of a configuration or a plan.
type Wanted[S any] struct {
	// Server has null for the attributes in Unknown, which are not wholly known yet.
	Server  S
	Unknown []string
	// AllUnknown means that the server itself is not known yet.
	AllUnknown bool
}

// Prior returns the servers in the state.
func (v *SetValues[S]) Prior() (servers map[string]S, err error) {
	err = decodeWire(v.prior[serversAttribute], &servers)
	return servers, err
}

// Wanted returns the servers of the configuration, or of the plan. known is false if even their names are not known yet.
func (v *SetValues[S]) Wanted() (servers map[string]Wanted[S], known bool, err error) {
	var encoded wireObject
	if err := decodeWire(v.wanted[serversAttribute], &encoded); err != nil || isUnknown(v.wanted[serversAttribute]) {
		return nil, false, err
	}
	servers = make(map[string]Wanted[S], len(encoded))
	for name, server := range encoded {
		wanted := Wanted[S]{AllUnknown: isUnknown(server)}
		if hasUnknown(server) {
			var fields wireObject
			if err := decodeWire(server, &fields); err != nil {
				return nil, false, err
			}
			for field, value := range fields {
				if hasUnknown(value) {
					wanted.Unknown, fields[field] = append(wanted.Unknown, field), wireNull
				}
			}
			server = fields.encode()
		}
		if err := decodeWire(server, &wanted.Server); err != nil {
			return nil, false, err
		}
		servers[name] = wanted
	}
	return servers, true, nil
}

// EachWanted calls visit with each configured server as a value of this type, in the order of their names, until it returns false.
func (v *SetValues[S]) EachWanted(typ tftypes.Type, visit func(name string, server tftypes.Value) bool) error {
	var encoded wireObject
	if err := decodeWire(v.wanted[serversAttribute], &encoded); err != nil {
		return err
	}
	for _, name := range encoded.names() {
		server, err := tfprotov6.DynamicValue{MsgPack: orNull(encoded[name])}.Unmarshal(typ)
		if err != nil || !visit(name, server) {
			return err
		}
	}
	return nil
}

// CountWanted returns how many servers are configured, or 0 if that is not known yet.
func (v *SetValues[S]) CountWanted() int {
	if isUnknown(v.wanted[serversAttribute]) {
		return 0
	}
	count, _ := msgpack.NewDecoder(bytes.NewReader(v.wanted[serversAttribute])).DecodeMapLen() // Terraform sends a map or null
	return max(count, 0)
}

// Defaults maps attributes to the values that replace null, and nested objects to their own Defaults.
type Defaults map[string]any

func (d Defaults) fill(object msgpack.RawMessage) msgpack.RawMessage {
	var fields wireObject
	if _ = decodeWire(object, &fields); fields == nil { // Terraform sends an object, null or unknown
		return object
	}
	for name, value := range d {
		if nested, ok := value.(Defaults); ok {
			fields[name] = nested.fill(fields[name])
		} else if isNull(fields[name]) {
			fields[name] = encodeWire(value)
		}
	}
	return fields.encode()
}

// PlanServers plans the servers as they are configured, with these defaults.
func (v *SetValues[S]) PlanServers(defaults Defaults) {
	var servers wireObject
	if _ = decodeWire(v.wanted[serversAttribute], &servers); servers == nil {
		v.reply[serversAttribute] = v.wanted[serversAttribute]
		return
	}
	for name, server := range servers {
		servers[name] = defaults.fill(server)
	}
	v.reply[serversAttribute] = servers.encode()
}

// PlanPowerStates plans the prior power states without those of removed, and with those of unknown as unknown.
func (v *SetValues[S]) PlanPowerStates(removed, unknown []string) {
	v.planMap(powerStatesAttribute, removed, unknown)
}

// PlanProblems plans the prior problems without those of removed, or as unknown if others may come or go.
func (v *SetValues[S]) PlanProblems(removed []string, mayChange bool) {
	if v.planMap(problemsAttribute, removed, nil); mayChange {
		v.reply[problemsAttribute] = wireUnknown
	}
}

// PlanUnknown plans both computed maps as unknown.
func (v *SetValues[S]) PlanUnknown() {
	v.reply[powerStatesAttribute], v.reply[problemsAttribute] = wireUnknown, wireUnknown
}

func (v *SetValues[S]) planMap(attribute string, removed, unknown []string) {
	entries := wireObject{}
	if !isNull(v.prior[attribute]) {
		_ = decodeWire(v.prior[attribute], &entries) // Terraform sends a map
	}
	for _, name := range removed {
		delete(entries, name)
	}
	for _, name := range unknown {
		entries[name] = wireUnknown
	}
	v.reply[attribute] = entries.encode()
}

// Set replies with these values. After an apply that succeeds, whatever the plan knew is put back.
func (v *SetValues[S]) Set(servers map[string]S, powerStates, problems map[string]string) {
	v.reply = wireObject{serversAttribute: encodeWire(servers), powerStatesAttribute: encodeWire(powerStates), problemsAttribute: encodeWire(problems)}
}

func (v *SetValues[S]) keepPlanned() error {
	v.reply[serversAttribute] = v.wanted[serversAttribute]
	for _, attribute := range []string{powerStatesAttribute, problemsAttribute} {
		var planned, found wireObject
		if err := decodeWire(v.wanted[attribute], &planned); err != nil {
			return err
		} else if planned == nil {
			continue
		}
		if err := decodeWire(v.reply[attribute], &found); err != nil {
			return err
		}
		for name, value := range planned {
			if isUnknown(value) {
				planned[name] = found[name]
			}
		}
		v.reply[attribute] = planned.encode()
	}
	return nil
}

// hasUnknown reports whether any part of a value is unknown.
func hasUnknown(value msgpack.RawMessage) bool {
	// The byte can also be part of a string, so finding one proves nothing.
	if !slices.ContainsFunc(value, msgpcode.IsExt) {
		return false
	}
	var fields wireObject
	var parts []msgpack.RawMessage
	switch code := value[0]; {
	case msgpcode.IsFixedMap(code), code == msgpcode.Map16, code == msgpcode.Map32:
		_ = decodeWire(value, &fields) // it is a map
		for _, field := range fields {
			parts = append(parts, field)
		}
	case msgpcode.IsFixedArray(code), code == msgpcode.Array16, code == msgpcode.Array32:
		_ = decodeWire(value, &parts) // it is a list
	}
	return isUnknown(value) || slices.ContainsFunc(parts, hasUnknown)
}
