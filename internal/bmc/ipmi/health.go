package ipmi

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

type problem struct {
	health   hardware.Health
	sentence string
}

var severityRank = map[hardware.Health]int{hardware.HealthWarning: 1, hardware.HealthCritical: 2}

var chassisFaults = []struct {
	at, bit byte
	problem
}{
	{0, 0x02, problem{hardware.HealthCritical, "The chassis was shut down by a power overload."}},
	{0, 0x08, problem{hardware.HealthCritical, "The chassis reports a fault in its main power."}},
	{0, 0x10, problem{hardware.HealthWarning, "The chassis did not follow the last power command."}},
	{2, 0x04, problem{hardware.HealthWarning, "The chassis reports a drive fault."}},
	{2, 0x08, problem{hardware.HealthWarning, "The chassis reports a cooling fault."}},
}

func (c chassisStatus) problems() (problems []problem) {
	for _, fault := range chassisFaults {
		if c[fault.at]&fault.bit != 0 {
			problems = append(problems, fault.problem)
		}
	}
	return problems
}

func overallHealth(problems []problem) hardware.Health {
	health := hardware.HealthOK
	for _, p := range problems {
		if severityRank[p.health] > severityRank[health] {
			health = p.health
		}
	}
	return health
}

func healthOf(severity types.EventSeverity) hardware.Health {
	switch severity {
	case types.EventSeverityCritical:
		return hardware.HealthCritical
	case types.EventSeverityWarning, types.EventSeverityDegraded, types.EventSeverityNonFatal:
		return hardware.HealthWarning
	default:
		return hardware.HealthOK
	}
}

// Health implements bmc.HealthReader. Unlike Status, its verdict takes in the sensors.
func (d *driver) Health(ctx context.Context) (bmc.Report, error) {
	status, problems, err := d.readStatus(ctx)
	if err != nil {
		return bmc.Report{}, err
	}
	sensors, err := d.listSensors(ctx)
	if err != nil {
		return bmc.Report{}, err
	}
	report := bmc.Report{Status: status}
	if sensors != nil {
		report.Sensors = []bmc.Sensor{}
	}
	for _, s := range sensors {
		reading, why, err := d.readSensor(ctx, s)
		if err != nil {
			return bmc.Report{}, err
		}
		report.Sensors = append(report.Sensors, reading)
		if severityRank[reading.Health] > 0 {
			problems = append(problems, problem{reading.Health, fmt.Sprintf("Sensor %s reports %s health: %s.", s.name, reading.Health, why)})
		}
	}
	slices.SortStableFunc(problems, func(a, b problem) int { return cmp.Compare(severityRank[b.health], severityRank[a.health]) })
	for _, p := range problems {
		report.Problems = append(report.Problems, p.sentence)
	}
	report.Status.Health = overallHealth(problems)
	// A log that cannot be read takes nothing from the verdict.
	if events, err := d.latestEvents(ctx, sensors); err == nil {
		report.Events = events
	}
	return report, context.Cause(ctx)
}
