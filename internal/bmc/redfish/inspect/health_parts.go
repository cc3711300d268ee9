package inspect

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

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

// partProblems looks for failing parts in the branches that the system's roll-up does not show as healthy.
func (s *inspector) partProblems(ctx context.Context) ([]problem, error) {
	if hasHealthyRollup(s.System) && !isFailing(systemHealth(s.System)) {
		return nil, nil
	}
	type search = func(context.Context) ([]problem, error)
	among := func(kind, key, summary string) search {
		return func(ctx context.Context) ([]problem, error) {
			// A processor summary leaves out GPUs, so it is trusted only on a healthy system.
			if healthOf(s.System.Child(summary)) == hardware.HealthOK && (key == "Memory" || !isFailing(systemHealth(s.System))) {
				return nil, nil
			}
			parts, err := s.Collection(ctx, s.System, key)
			return problemsAmong(kind, parts), err
		}
	}
	searches := []search{s.storageProblems, among("Processor", "Processors", "ProcessorSummary"), among("Memory module", "Memory", "MemorySummary")}
	if isFailing(systemHealth(s.System)) {
		// An unplugged port is often flagged, so ports are read only to explain a failure.
		searches = append(searches, among("Network interface", "EthernetInterfaces", ""))
	}
	found, err := resource.ParallelMap(ctx, searches, func(ctx context.Context, find search) ([]problem, error) { return find(ctx) })
	return slices.Concat(found...), err
}

func (s *inspector) storageProblems(ctx context.Context) ([]problem, error) {
	controllers, err := s.Collection(ctx, s.System, "Storage")
	if err != nil {
		return nil, err
	}
	if len(controllers) == 0 {
		devices, err := s.simpleDevices(ctx)
		return problemsAmong("Drive", devices), err
	}
	// Where a controller admits to a failure, the drives of the healthy ones need not be read.
	anyFailing := slices.ContainsFunc(controllers, func(c resource.Object) bool { return isFailing(healthOf(c)) })
	suspects := slices.DeleteFunc(withoutAbsent(controllers), func(c resource.Object) bool {
		return hasHealthyRollup(c) || anyFailing && healthOf(c) == hardware.HealthOK
	})
	found, err := resource.ParallelMap(ctx, suspects, func(ctx context.Context, controller resource.Object) ([]problem, error) {
		drives, err := s.drivesOf(ctx, []resource.Object{controller})
		if problems := problemsAmong("Drive", drives); err != nil || len(problems) > 0 || !isFailing(healthOf(controller)) {
			return problems, err
		}
		volumes, err := s.Collection(ctx, controller, "Volumes")
		if problems := problemsAmong("Volume", volumes); err != nil || len(problems) > 0 {
			return problems, err
		}
		return problemsOf(partName("Storage controller", controller), controller), nil
	})
	return slices.Concat(found...), err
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
