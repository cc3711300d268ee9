package redfish

import (
	"context"
	"errors"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// errBaseboardOff means that the GPUs cannot be known until the machine is on.
var errBaseboardOff = errors.New("the baseboard answers 503 while its host is off")

// baseboards returns the other systems, if none of those is a machine of its own.
func (s *inspector) baseboards(ctx context.Context) ([]object, error) {
	root, err := s.root(ctx)
	if err != nil {
		return nil, err
	}
	links, err := memberLinks(ctx, s, root.link("Systems"))
	if err != nil && !errors.Is(err, errNotFound) {
		return nil, err
	}
	var boards []object
	var unreachable error
	for _, link := range links {
		if linkKey(link) == linkKey(s.system.link()) {
			continue
		}
		other, err := s.get(ctx, link)
		switch {
		case errors.Is(err, errNotFound):
		case bmc.FaultOf(err) == bmc.Unreachable && unreachable == nil:
			unreachable = err // it matters only if no other machine turns up
		case err != nil:
			return nil, err
		case other.text("SystemType") == "DPU": // a card in this machine, though it boots
		case other.has("Boot") || hostScore(other) >= max(hasPower, hostScore(s.system)):
			return nil, nil
		default:
			boards = append(boards, other)
		}
	}
	if errors.Is(unreachable, errNotReady) && s.system.text("PowerState") == "Off" {
		return nil, errBaseboardOff
	}
	if unreachable != nil {
		return nil, unreachable
	}
	return boards, nil
}

func (s *inspector) baseboardGPUs(ctx context.Context) ([]object, error) {
	boards, err := s.baseboards(ctx)
	if err != nil {
		return nil, err
	}
	return s.gpusOn(ctx, boards)
}

func (s *inspector) gpusOn(ctx context.Context, boards []object) ([]object, error) {
	processors, err := parallelMap(ctx, boards, func(ctx context.Context, board object) ([]object, error) {
		return s.collection(ctx, board, "Processors")
	})
	return gpusAmong(slices.Concat(processors...)), err
}

// baseboardProblems finds what fails on a baseboard, which the host's own health leaves out.
func (s *inspector) baseboardProblems(ctx context.Context) ([]problem, error) {
	boards, err := s.baseboards(ctx)
	switch {
	case errors.Is(err, errBaseboardOff):
		return nil, nil
	case errors.Is(err, errNotReady):
		return []problem{{hardware.HealthWarning, "The BMC answers 503 for its other systems, so the health of a GPU baseboard is unknown."}}, nil
	case err != nil || len(boards) == 0:
		return nil, err
	}
	gpus, err := s.gpusOn(ctx, slices.DeleteFunc(slices.Clone(boards), hasHealthyRollup))
	if err != nil {
		return nil, err
	}
	// A baseboard's roll-up is not believed of its chassis: they have been seen to disagree.
	all, err := s.topCollection(ctx, "Chassis")
	onBoards := map[string]bool{}
	for _, board := range boards {
		onBoards[linkKey(board.link())] = true
	}
	own := slices.DeleteFunc(all, func(chassis object) bool {
		return !slices.ContainsFunc(chassis.links("Links", "ComputerSystems"), func(link string) bool { return onBoards[linkKey(link)] })
	})
	return slices.Concat(problemsAmong("GPU", gpus), problemsAmong("Chassis", own), problemsAmong("Baseboard", boards)), err
}
