package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
)

const (
	// maxExtraSensors is how many sensors are worth a request each when Thermal and Power have given readings.
	maxExtraSensors = 32
	maxSensors      = 4096
)

// ownChassis returns the chassis that hold the system's sensors.
func (s *inspector) ownChassis(ctx context.Context) ([]resource.Object, error) {
	linked, err := resource.Resolve(ctx, s, s.System.List("Links", "Chassis"))
	if err != nil || slices.ContainsFunc(linked, isWholeChassis) {
		return linked, err
	}
	all, err := s.TopCollection(ctx, "Chassis")
	own := slices.DeleteFunc(all, func(chassis resource.Object) bool {
		unlinked := !chassis.Has("Links", "ComputerSystems") && (len(all) == 1 || chassis.Text("Id") == s.System.Text("Id"))
		return !unlinked && !s.IsLinkedFrom(chassis, "ComputerSystems")
	})
	return resource.Distinct(append(linked, own...)), err
}

func isWholeChassis(chassis resource.Object) bool {
	return !slices.Contains([]string{"Component", "Card", "Module"}, chassis.Text("ChassisType")) &&
		(chassis.Has("Thermal") || chassis.Has("Power") || chassis.Has("Sensors"))
}

// environment reads Thermal and Power, which cost two requests, and then what only Sensors has.
func (s *inspector) environment(ctx context.Context, allChassis []resource.Object) ([]bmc.Sensor, []problem, error) {
	legacy, err := resource.Resolve(ctx, s, legacyReferences(allChassis))
	if err != nil {
		return nil, nil, err
	}
	var found readings
	for _, doc := range legacy {
		found.addLegacy(doc)
	}
	if found.listed > maxSensors {
		return nil, nil, s.tooManySensors()
	}
	known := map[string]bool{}
	for _, sensor := range found.sensors {
		known[sensorKey(sensor.Name)] = true
	}
	newer, err := resource.ParallelMap(ctx, allChassis, func(ctx context.Context, chassis resource.Object) (readings, error) {
		var more readings
		sensors, err := s.newerSensors(ctx, chassis, known)
		if err == nil {
			more.problems, err = s.supplyAndFanProblems(ctx, chassis, legacy)
			err = s.ignoreDeniedIfHealthy(err)
		}
		for _, sensor := range sensors {
			kind := strings.ToLower(sensor.Text("ReadingType"))
			more.add("Sensor", bmc.Sensor{
				Name: cmp.Or(sensor.Text("Name"), sensor.Text("Id")), Kind: cmp.Or(sensorKinds[kind], kind),
				Value: firstReading(sensor, "Reading"), Unit: sensor.Text("ReadingUnits"), Health: healthOf(sensor),
			})
		}
		return more, err
	})
	for _, more := range newer {
		found.sensors, found.problems = append(found.sensors, more.sensors...), append(found.problems, more.problems...)
	}
	if len(found.sensors) > maxSensors {
		return nil, nil, s.tooManySensors()
	}
	if found.sensors == nil && len(legacy) > 0 && found.listed == 0 {
		found.sensors = []bmc.Sensor{} // The BMC lists none. Otherwise they could not be read.
	}
	return found.sensors, found.problems, err
}

func (s *inspector) tooManySensors() error {
	return resource.LimitError(s.System.Link(), fmt.Sprintf("it has more than %d sensors", maxSensors))
}

// legacyReferences includes the fans and supplies that a blade shares with its enclosure.
func legacyReferences(allChassis []resource.Object) []resource.Object {
	var references []resource.Object
	for _, chassis := range allChassis {
		references = append(references, chassis.Child("Thermal"), chassis.Child("Power"))
		for _, link := range slices.Concat(chassis.Links("Links", "CooledBy"), chassis.Links("Links", "PoweredBy")) {
			if doc, _, within := strings.Cut(link, "#"); within {
				references = append(references, resource.Object{"@odata.id": doc})
			}
		}
	}
	return references
}

// newerSensors reads the members of a chassis' Sensors that are not known already.
func (s *inspector) newerSensors(ctx context.Context, chassis resource.Object, known map[string]bool) ([]resource.Object, error) {
	listed, err := s.Listing(ctx, chassis, "Sensors")
	if err != nil {
		return nil, err
	}
	isKnown := func(sensor resource.Object) bool {
		name := cmp.Or(sensor.Text("Name"), lastSegment(sensor.Link()))
		return known[sensorKey(name)] || known[sensorKey(name+sensor.Text("ReadingType"))]
	}
	listed = slices.DeleteFunc(listed, isKnown)
	if len(known) > 0 && len(listed) > maxExtraSensors && !isFailing(systemHealth(s.System)) {
		listed = slices.DeleteFunc(listed, func(sensor resource.Object) bool { return !resource.IsInline(sensor) })
	}
	sensors, err := resource.Resolve(ctx, s, listed)
	return slices.DeleteFunc(withoutAbsent(sensors), isKnown), err
}

// supplyAndFanProblems reads the newer subsystems where Power or Thermal has not listed their parts.
func (s *inspector) supplyAndFanProblems(ctx context.Context, chassis resource.Object, legacy []resource.Object) ([]problem, error) {
	var problems []problem
	for _, branch := range []struct{ subsystem, array, part string }{
		{"PowerSubsystem", "PowerSupplies", "Power supply"},
		{"ThermalSubsystem", "Fans", "Fan"},
	} {
		if slices.ContainsFunc(legacy, func(doc resource.Object) bool { return len(doc.List(branch.array)) > 0 }) {
			continue
		}
		subsystem, err := resource.Follow(ctx, s, chassis.Child(branch.subsystem))
		if err != nil {
			return nil, err
		}
		parts, err := s.Collection(ctx, subsystem, branch.array)
		if err != nil {
			return nil, err
		}
		problems = append(problems, problemsAmong(branch.part, parts)...)
	}
	return problems, nil
}

// sensorKey is equal for "CPU1 Temp" and "CPU1_Temp".
func sensorKey(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}
