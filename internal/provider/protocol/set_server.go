package protocol

import (
	"context"
	"encoding/json"
	"errors"
	"maps"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/vmihailenco/msgpack/v5"
)

// SetType is the resource whose servers bypass the framework.
const SetType = "baremetal_server_set"

// setServer does for a set's servers, power states and problems what poolServer does for a pool's members.
// The framework sees a set with no servers, so the resource validates them and gives them their defaults itself.
type setServer[S any] struct{ frameworkServer }

func emptySet() wireObject {
	return wireObject{serversAttribute: encodeWire(map[string]any{}), powerStatesAttribute: wireNull, problemsAttribute: wireNull}
}

func (s setServer[S]) ValidateResourceConfig(ctx context.Context, req *tfprotov6.ValidateResourceConfigRequest) (*tfprotov6.ValidateResourceConfigResponse, error) {
	if req.TypeName != SetType {
		return s.frameworkServer.ValidateResourceConfig(ctx, req)
	}
	wanted, err := swap(req.Config, wireObject{serversAttribute: emptySet()[serversAttribute]})
	if err == nil && isNull(wanted[serversAttribute]) {
		// The framework refuses that.
		_, err = swap(req.Config, wanted)
	}
	if err != nil {
		return nil, err
	}
	return s.frameworkServer.ValidateResourceConfig(context.WithValue(ctx, setValuesKey{}, &SetValues[S]{wanted: wanted}), req)
}

func (s setServer[S]) UpgradeResourceState(ctx context.Context, req *tfprotov6.UpgradeResourceStateRequest) (*tfprotov6.UpgradeResourceStateResponse, error) {
	var state map[string]json.RawMessage
	if req.TypeName != SetType || req.RawState == nil || json.Unmarshal(req.RawState.JSON, &state) != nil {
		return s.frameworkServer.UpgradeResourceState(ctx, req)
	}
	values := wireObject{}
	for name, convert := range map[string]func(json.RawMessage) (msgpack.RawMessage, error){
		serversAttribute: wireFromJSON[map[string]S], powerStatesAttribute: wireFromJSON[map[string]string], problemsAttribute: wireFromJSON[map[string]string],
	} {
		var err error
		if values[name], err = convert(state[name]); err != nil {
			return nil, err
		}
		delete(state, name)
	}
	req.RawState.JSON, _ = json.Marshal(state) // it was just decoded
	resp, err := s.frameworkServer.UpgradeResourceState(ctx, req)
	if err == nil {
		_, err = swap(resp.UpgradedState, values)
	}
	return resp, err
}

func (s setServer[S]) ReadResource(ctx context.Context, req *tfprotov6.ReadResourceRequest) (*tfprotov6.ReadResourceResponse, error) {
	if req.TypeName != SetType {
		return s.frameworkServer.ReadResource(ctx, req)
	}
	ctx, values, err := takeSet[S](ctx, req.CurrentState, nil)
	if err != nil {
		return nil, err
	}
	resp, err := s.frameworkServer.ReadResource(ctx, req)
	if err == nil {
		_, err = swap(resp.NewState, values.reply)
	}
	return resp, err
}

func (s setServer[S]) PlanResourceChange(ctx context.Context, req *tfprotov6.PlanResourceChangeRequest) (*tfprotov6.PlanResourceChangeResponse, error) {
	if req.TypeName != SetType {
		return s.frameworkServer.PlanResourceChange(ctx, req)
	}
	ctx, values, err := takeSet[S](ctx, req.PriorState, req.Config, req.ProposedNewState)
	if err != nil {
		return nil, err
	}
	resp, err := s.frameworkServer.PlanResourceChange(ctx, req)
	if err == nil {
		_, err = swap(resp.PlannedState, values.reply)
	}
	return resp, err
}

func (s setServer[S]) ApplyResourceChange(ctx context.Context, req *tfprotov6.ApplyResourceChangeRequest) (*tfprotov6.ApplyResourceChangeResponse, error) {
	if req.TypeName != SetType {
		return s.frameworkServer.ApplyResourceChange(ctx, req)
	}
	ctx, values, err := takeSet[S](ctx, req.PriorState, req.PlannedState, req.Config)
	if err != nil {
		return nil, err
	}
	resp, err := s.frameworkServer.ApplyResourceChange(ctx, req)
	if err == nil && !hasError(resp.Diagnostics) {
		err = values.keepPlanned()
	}
	if err == nil {
		_, err = swap(resp.NewState, values.reply)
	}
	return resp, err
}

// takeSet empties each of a request's values, and keeps what prior and wanted had.
func takeSet[S any](ctx context.Context, prior, wanted *tfprotov6.DynamicValue, others ...*tfprotov6.DynamicValue) (context.Context, *SetValues[S], error) {
	before, priorErr := swap(prior, emptySet())
	after, wantedErr := swap(wanted, emptySet())
	err := errors.Join(priorErr, wantedErr)
	for _, other := range others {
		_, otherErr := swap(other, emptySet())
		err = errors.Join(err, otherErr)
	}
	values := &SetValues[S]{prior: before, wanted: after, reply: wireObject{}}
	maps.Copy(values.reply, before)
	return context.WithValue(ctx, setValuesKey{}, values), values, err
}
