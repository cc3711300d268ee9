package inspect

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

const (
	// maxSubsystemDepth reaches Oem.Maker.Group.Subsystem.
	maxSubsystemDepth = 4
	// maxConditions is how many are reported for one resource, as each repeats its name.
	maxConditions = 16
)

// partProblems reads the parts whatever the system says of them: many BMCs leave a failing part out of their roll-ups.
func (s *inspector) partProblems(ctx context.Context) ([]problem, error) {
	type search = func(context.Context) ([]problem, error)
	among := func(kind, key string) search {
		return func(ctx context.Context) ([]problem, error) {
			parts, err := s.Collection(ctx, s.System, key)
			return problemsAmong(kind, parts), err
		}
	}
	searches := []search{s.storageProblems, among("Processor", "Processors"), among("Memory module", "Memory")}
	if isFailing(systemHealth(s.System)) {
		// An unplugged port is often flagged, so ports are read only to explain a failure.
		searches = append(searches, among("Network interface", "EthernetInterfaces"))
	}
	found, err := resource.ParallelMap(ctx, searches, func(ctx context.Context, find search) ([]problem, error) {
		problems, err := find(ctx)
		return problems, s.ignoreDeniedIfHealthy(err)
	})
	return slices.Concat(found...), err
}

// ignoreDeniedIfHealthy lets the system's own word stand for parts that the BMC withholds, as for want of a licence.
func (s *inspector) ignoreDeniedIfHealthy(err error) error {
	if systemHealth(s.System) == hardware.HealthOK {
		return ignoreDenied(err)
	}
	return err
}

func (s *inspector) storageProblems(ctx context.Context) ([]problem, error) {
	controllers, err := s.Collection(ctx, s.System, "Storage")
	if err != nil {
		return nil, err
	}
	var anyDrive atomic.Bool
	found, err := resource.ParallelMap(ctx, withoutAbsent(controllers), func(ctx context.Context, controller resource.Object) ([]problem, error) {
		drives, err := s.drivesOf(ctx, controller)
		if slices.ContainsFunc(drives, resource.IsInline) {
			anyDrive.Store(true)
		}
		if problems := problemsAmong("Drive", drives); err != nil || len(problems) > 0 {
			return problems, s.ignoreDeniedIfHealthy(err)
		}
		volumes, err := s.Collection(ctx, controller, "Volumes")
		if problems := problemsAmong("Volume", volumes); ignoreDenied(err) != nil || len(problems) > 0 {
			return problems, err
		}
		return problemsOf(partName("Storage controller", controller), controller), nil
	})
	if err != nil || anyDrive.Load() {
		return slices.Concat(found...), err
	}
	devices, err := s.simpleDevices(ctx)
	return append(slices.Concat(found...), problemsAmong("Drive", devices)...), err
}

func problemsAmong(kind string, parts []resource.Object) []problem {
	var problems []problem
	for _, part := range withoutAbsent(parts) {
		problems = append(problems, problemsOf(partName(kind, part), part)...)
	}
	return problems
}

func problemsOf(subject string, part resource.Object) []problem {
	problems := conditionsOf(subject, part)
	health, predicted := healthOf(part), part.Flag("FailurePredicted")
	switch {
	case isFailing(health) && predicted:
		return append(problems, problem{health, fmt.Sprintf("%s reports %s health and is predicted to fail.", subject, health)})
	case predicted:
		return append(problems, problem{hardware.HealthWarning, subject + " is predicted to fail."})
	case isFailing(health) && !explains(problems, health):
		return append(problems, problem{health, fmt.Sprintf("%s reports %s health.", subject, health)})
	}
	return problems
}

// conditionsOf returns what a resource itself says is wrong.
func conditionsOf(subject string, doc resource.Object) []problem {
	var problems []problem
	for _, condition := range doc.List("Status", "Conditions") {
		health := parseHealth(condition.Text("Severity"))
		if message := cmp.Or(condition.Text("Message"), condition.Text("MessageId")); isFailing(health) && message != "" && len(problems) < maxConditions {
			problems = append(problems, problem{health, fmt.Sprintf("%s reports a %s condition: %s.", subject, health, strings.TrimSuffix(message, "."))})
		}
	}
	return problems
}

// partName says which part to pull: `Drive "Bay 5" (serial number S6C1)`.
func partName(kind string, part resource.Object) string {
	name := cmp.Or(part.Text("PhysicalLocation", "PartLocation", "ServiceLabel"), part.Text("Location", "PartLocation", "ServiceLabel"),
		part.Text("DeviceLocator"), part.Text("Socket"))
	if id := part.Text("Id"); name == "" {
		// A name without a number is often the same for every part of its kind.
		if name = part.Text("Name"); !digitRun.MatchString(name) && !strings.Contains(name, id) {
			name = strings.TrimSpace(name + " " + id)
		}
	}
	if name != "" {
		kind += ` "` + name + `"`
	}
	if serial := optionalString(part, "SerialNumber"); serial != nil {
		kind += " (serial number " + *serial + ")"
	}
	return kind
}

// subsystemProblems finds the failing summaries, standard or OEM, within the system's own reply.
func subsystemProblems(name string, doc resource.Object, depth int) []problem {
	var problems []problem
	if depth < maxSubsystemDepth {
		for _, key := range slices.Sorted(maps.Keys(doc)) {
			if child := doc.Child(key); child != nil {
				problems = append(problems, subsystemProblems(bmc.CleanText(strings.TrimSuffix(key, "Summary")), child, depth+1)...)
			}
		}
	}
	if depth == 0 || len(problems) > 0 || isAbsent(doc) {
		return problems
	}
	return problemsOf(`Subsystem "`+name+`"`, doc)
}
