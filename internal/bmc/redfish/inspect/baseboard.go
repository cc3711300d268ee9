package inspect

import (
	"context"
	"errors"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// errBaseboardOff means that the GPUs cannot be known until the machine is on.
var errBaseboardOff = errors.New("the baseboard answers 503 while its host is off")

// baseboards returns the other systems, if none of those is a machine of its own.
func (s *inspector) baseboards(ctx context.Context) ([]resource.Object, error) {
	root, err := s.Root(ctx)
	if err != nil {
		return nil, err
	}
	links, err := resource.MemberLinks(ctx, s, root.Link("Systems"))
	if err != nil && !errors.Is(err, resource.ErrNotFound) {
		return nil, err
	}
	var boards []resource.Object
	var unreachable error
	for _, link := range links {
		if resource.LinkKey(link) == resource.LinkKey(s.System.Link()) {
			continue
		}
		other, err := s.Get(ctx, link)
		switch {
		case errors.Is(err, resource.ErrNotFound):
		case bmc.FaultOf(err) == bmc.Unreachable && unreachable == nil:
			unreachable = err // it matters only if no other machine turns up
		case err != nil:
			return nil, err
		case other.Text("SystemType") == "DPU": // a card in this machine, though it boots
		case other.Has("Boot") || resource.HostScore(other) >= max(resource.HasPower, resource.HostScore(s.System)):
			return nil, nil
		default:
			boards = append(boards, other)
		}
	}
	if errors.Is(unreachable, resource.ErrNotReady) && s.System.Text("PowerState") == "Off" {
		return nil, errBaseboardOff
	}
	if unreachable != nil {
		return nil, unreachable
	}
	return boards, nil
}

func (s *inspector) baseboardGPUs(ctx context.Context) ([]resource.Object, error) {
	boards, err := s.baseboards(ctx)
	if err != nil {
		return nil, err
	}
	return s.gpusOn(ctx, boards)
}

func (s *inspector) gpusOn(ctx context.Context, boards []resource.Object) ([]resource.Object, error) {
	processors, err := resource.ParallelMap(ctx, boards, func(ctx context.Context, board resource.Object) ([]resource.Object, error) {
		return s.Collection(ctx, board, "Processors")
	})
	gpus := gpusAmong(slices.Concat(processors...))
	for i, listed := range processors {
		if len(gpus) == 0 && listed == nil && boards[i].Has("Processors") {
			return nil, errGPUsUnreadable
		}
	}
	return gpus, err
}

// baseboardProblems finds what fails on a baseboard, which the host's own health leaves out.
func (s *inspector) baseboardProblems(ctx context.Context) ([]problem, error) {
	boards, err := s.baseboards(ctx)
	switch {
	case errors.Is(err, errBaseboardOff):
		return nil, nil
	case errors.Is(err, resource.ErrNotReady):
		return []problem{{hardware.HealthWarning, "The BMC answers 503 for its other systems, so the health of a GPU baseboard is unknown."}}, nil
	case err != nil || len(boards) == 0:
		return nil, err
	}
	gpus, err := s.gpusOn(ctx, boards)
	if ignoreDenied(err) != nil && !errors.Is(err, errGPUsUnreadable) {
		return nil, err
	}
	all, err := s.TopCollection(ctx, "Chassis")
	onBoards := map[string]bool{}
	for _, board := range boards {
		onBoards[resource.LinkKey(board.Link())] = true
	}
	own := slices.DeleteFunc(all, func(chassis resource.Object) bool {
		return !slices.ContainsFunc(chassis.Links("Links", "ComputerSystems"), func(link string) bool { return onBoards[resource.LinkKey(link)] })
	})
	return slices.Concat(problemsAmong("GPU", gpus), problemsAmong("Chassis", own), problemsAmong("Baseboard", boards)), err
}
