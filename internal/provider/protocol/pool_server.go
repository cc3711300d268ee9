package protocol

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/vmihailenco/msgpack/v5"
)

// PoolType is the resource whose members bypass the framework.
const PoolType = "baremetal_server_pool"

const membersAttribute = "members"

// poolServer takes a pool's members out of each request, hands them to the resource in the context, and puts them
// back into the reply. The framework walks every nested value many times a call, at some 15 ms a member in all.
type poolServer[M any] struct{ frameworkServer }

func (s poolServer[M]) UpgradeResourceState(ctx context.Context, req *tfprotov6.UpgradeResourceStateRequest) (*tfprotov6.UpgradeResourceStateResponse, error) {
	var state map[string]json.RawMessage
	if req.TypeName != PoolType || req.RawState == nil || json.Unmarshal(req.RawState.JSON, &state) != nil || state[membersAttribute] == nil {
		return s.frameworkServer.UpgradeResourceState(ctx, req)
	}
	members, err := wireFromJSON[[]M](state[membersAttribute])
	if err != nil {
		return nil, err
	}
	delete(state, membersAttribute)
	if req.RawState.JSON, err = json.Marshal(state); err != nil {
		return nil, err
	}
	resp, err := s.frameworkServer.UpgradeResourceState(ctx, req)
	if err == nil {
		_, err = swapMembers(resp.UpgradedState, members)
	}
	return resp, err
}

func (s poolServer[M]) ReadResource(ctx context.Context, req *tfprotov6.ReadResourceRequest) (*tfprotov6.ReadResourceResponse, error) {
	if req.TypeName != PoolType {
		return s.frameworkServer.ReadResource(ctx, req)
	}
	ctx, list, err := takeMembers[M](ctx, req.CurrentState, nil)
	if err != nil {
		return nil, err
	}
	resp, err := s.frameworkServer.ReadResource(ctx, req)
	if err == nil {
		_, err = swapMembers(resp.NewState, list.reply)
	}
	return resp, err
}

func (s poolServer[M]) PlanResourceChange(ctx context.Context, req *tfprotov6.PlanResourceChangeRequest) (*tfprotov6.PlanResourceChangeResponse, error) {
	if req.TypeName != PoolType {
		return s.frameworkServer.PlanResourceChange(ctx, req)
	}
	_, proposedErr := swapMembers(req.ProposedNewState, wireNull)
	ctx, list, err := takeMembers[M](ctx, req.PriorState, nil)
	if err := errors.Join(proposedErr, err); err != nil {
		return nil, err
	}
	resp, err := s.frameworkServer.PlanResourceChange(ctx, req)
	if err == nil {
		_, err = swapMembers(resp.PlannedState, list.reply)
	}
	return resp, err
}

func (s poolServer[M]) ApplyResourceChange(ctx context.Context, req *tfprotov6.ApplyResourceChangeRequest) (*tfprotov6.ApplyResourceChangeResponse, error) {
	if req.TypeName != PoolType {
		return s.frameworkServer.ApplyResourceChange(ctx, req)
	}
	ctx, list, err := takeMembers[M](ctx, req.PriorState, req.PlannedState)
	if err != nil {
		return nil, err
	}
	resp, err := s.frameworkServer.ApplyResourceChange(ctx, req)
	if err == nil && !hasError(resp.Diagnostics) {
		err = list.keepPlanned()
	}
	if err == nil {
		_, err = swapMembers(resp.NewState, list.reply)
	}
	return resp, err
}

// ListResource relies on the results being made one at a time, each just before it is pushed.
func (s poolServer[M]) ListResource(ctx context.Context, req *tfprotov6.ListResourceRequest) (*tfprotov6.ListResourceServerStream, error) {
	if req.TypeName != PoolType {
		return s.frameworkServer.ListResource(ctx, req)
	}
	list := &Members[M]{}
	stream, err := s.frameworkServer.ListResource(context.WithValue(ctx, membersKey{}, list), req)
	if err != nil {
		return nil, err
	}
	return &tfprotov6.ListResourceServerStream{Results: func(push func(tfprotov6.ListResourceResult) bool) {
		for result := range stream.Results {
			_, _ = swapMembers(result.Resource, list.reply) // it was just encoded
			if !push(result) {
				return
			}
		}
	}}, nil
}

// GenerateResourceConfig drops the members, which no configuration has.
func (s poolServer[M]) GenerateResourceConfig(ctx context.Context, req *tfprotov6.GenerateResourceConfigRequest) (*tfprotov6.GenerateResourceConfigResponse, error) {
	if req.TypeName == PoolType {
		if _, err := swapMembers(req.State, wireNull); err != nil {
			return nil, err
		}
	}
	return s.frameworkServer.GenerateResourceConfig(ctx, req)
}

func takeMembers[M any](ctx context.Context, prior, planned *tfprotov6.DynamicValue) (context.Context, *Members[M], error) {
	before, priorErr := swapMembers(prior, wireNull)
	after, plannedErr := swapMembers(planned, wireNull)
	list := &Members[M]{reply: before}
	err := errors.Join(priorErr, plannedErr, decodeWire(before, &list.Prior), decodeWire(after, &list.planned))
	return context.WithValue(ctx, membersKey{}, list), list, err
}

// swapMembers gives a pool other members and returns those that it had. A null pool stays null.
func swapMembers(pool *tfprotov6.DynamicValue, members msgpack.RawMessage) (msgpack.RawMessage, error) {
	had, err := swap(pool, wireObject{membersAttribute: members})
	return had[membersAttribute], err
}
