package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// maxProblems keeps a report readable, and small enough for Terraform's state.
const maxProblems = 100

// systemHealth is the health by the system's own reply.
func systemHealth(system resource.Object) hardware.Health {
	overall := healthOf(system)
	for _, key := range []string{"ProcessorSummary", "MemorySummary"} {
		// A healthy summary does not make the machine healthy, but a failing one makes it fail.
		if summary := system.Child(key); isFailing(healthOf(summary)) && !isAbsent(summary) {
			overall = worse(overall, healthOf(summary))
		}
	}
	return overall
}

// Health reads a system's sensors, failing parts and latest events. The caller fills Status.
func Health(ctx context.Context, r resource.Reader, system resource.Object) (bmc.Report, error) {
	var report bmc.Report
	// The log has limits of its own, so that an endless one cannot use up those of the rest.
	var log sync.WaitGroup
	logCtx, stopLog := context.WithCancel(ctx)
	defer stopLog()
	log.Go(func() { report.Events = newInspector(r, system).events(resource.WithBudget(logCtx)) })
	s := newInspector(r, system)
	var partProblems, chassisProblems, boardProblems []problem
	var allChassis []resource.Object
	err := parallel(resource.WithBudget(ctx),
		func(ctx context.Context) (err error) { partProblems, err = s.partProblems(ctx); return err },
		func(ctx context.Context) (err error) { boardProblems, err = s.baseboardProblems(ctx); return err },
		func(ctx context.Context) (err error) {
			if allChassis, err = s.ownChassis(ctx); err == nil {
				report.Sensors, chassisProblems, err = s.environment(ctx, allChassis)
			}
			return err
		},
	)
	if err != nil {
		stopLog()
	}
	log.Wait()
	if err = cmp.Or(err, context.Cause(ctx)); err != nil {
		return bmc.Report{}, err
	}
	problems := slices.Concat(conditionsOf("The system", system), partProblems, chassisProblems, boardProblems)
	for _, chassis := range allChassis {
		problems = append(problems, conditionsOf(partName("Chassis", chassis), chassis)...)
	}
	if overall := systemHealth(system); isFailing(overall) && !explains(problems, overall) {
		problems = append(problems, subsystemProblems("", system, 0)...)
		if !explains(problems, overall) {
			problems = append(problems, problem{overall, fmt.Sprintf("The system reports %s health, but the BMC names no part as the cause; see its log.", overall)})
		}
	}
	report.Problems = sortedBySeverity(problems)
	return report, nil
}

// problem is a sentence about a failing part.
type problem struct {
	health   hardware.Health
	sentence string
}

func explains(problems []problem, overall hardware.Health) bool {
	return slices.ContainsFunc(problems, func(p problem) bool { return severityRank[p.health] >= severityRank[overall] })
}

func sortedBySeverity(problems []problem) []string {
	slices.SortStableFunc(problems, func(a, b problem) int { return severityRank[b.health] - severityRank[a.health] })
	var sentences []string
	seen := map[string]bool{}
	for _, p := range problems {
		if !seen[p.sentence] {
			seen[p.sentence] = true
			sentences = append(sentences, p.sentence)
		}
	}
	if len(sentences) > maxProblems {
		return append(sentences[:maxProblems:maxProblems], fmt.Sprintf("The BMC reports %d more problems.", len(sentences)-maxProblems))
	}
	return sentences
}

// healthOf is the worse of a resource's own health and its roll-up.
func healthOf(doc resource.Object) hardware.Health {
	return worse(parseHealth(doc.Text("Status", "Health")), parseHealth(doc.Text("Status", "HealthRollup")))
}

func parseHealth(text string) hardware.Health {
	switch health := hardware.Health(strings.ToLower(text)); health {
	case hardware.HealthOK, hardware.HealthWarning, hardware.HealthCritical:
		return health
	default:
		return hardware.HealthUnknown
	}
}

var severityRank = map[hardware.Health]int{hardware.HealthOK: 1, hardware.HealthWarning: 2, hardware.HealthCritical: 3}

func worse(a, b hardware.Health) hardware.Health {
	if severityRank[b] > severityRank[a] {
		return b
	}
	return a
}

func isFailing(health hardware.Health) bool {
	return severityRank[health] > severityRank[hardware.HealthOK]
}
