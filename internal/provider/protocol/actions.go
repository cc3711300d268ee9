package protocol

import (
	"context"
	"slices"
	"sync"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

// actionServer fixes two gaps in the way that actions are run.
type actionServer struct {
	frameworkServer
	// running is read-locked by each action until its last event is sent.
	running sync.RWMutex
}

// InvokeAction validates first, as Terraform does not for the values that were unknown in the plan.
func (s *actionServer) InvokeAction(ctx context.Context, req *tfprotov6.InvokeActionRequest) (*tfprotov6.InvokeActionServerStream, error) {
	checked, err := s.ValidateActionConfig(ctx, &tfprotov6.ValidateActionConfigRequest{ActionType: req.ActionType, Config: req.Config})
	if err != nil {
		return nil, err
	}
	if hasError(checked.Diagnostics) {
		refused := tfprotov6.InvokeActionEvent{Type: tfprotov6.CompletedInvokeActionEventType{Diagnostics: checked.Diagnostics}}
		return &tfprotov6.InvokeActionServerStream{Events: slices.Values([]tfprotov6.InvokeActionEvent{refused})}, nil
	}
	stream, err := s.frameworkServer.InvokeAction(ctx, req)
	if err != nil {
		return nil, err
	}
	return &tfprotov6.InvokeActionServerStream{Events: func(send func(tfprotov6.InvokeActionEvent) bool) {
		s.running.RLock()
		defer s.running.RUnlock()
		stream.Events(send)
	}}, nil
}

// StopProvider interrupts all work, and waits for the actions to say how they left their machines. Once it has
// returned, terraform-plugin-go drops their events, and Terraform takes an action that ends in silence for a success.
func (s *actionServer) StopProvider(ctx context.Context, req *tfprotov6.StopProviderRequest) (*tfprotov6.StopProviderResponse, error) {
	resp, err := s.frameworkServer.StopProvider(ctx, req)
	s.running.Lock()
	defer s.running.Unlock()
	return resp, err
}
