package redfish

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

const (
	// maxExtraSensors is how many sensors are worth a request each when Thermal and Power have given readings.
	maxExtraSensors = 32
	maxSensors      = 4096
)

// ownChassis returns the chassis that hold the system's sensors.
func (s *inspector) ownChassis(ctx context.Context) ([]object, error) {
	linked, err := resolve(ctx, s, s.system.list("Links", "Chassis"))
	if err != nil || slices.ContainsFunc(linked, isWholeChassis) {
		return linked, err
	}
	all, err := s.topCollection(ctx, "Chassis")
	own := slices.DeleteFunc(all, func(chassis object) bool {
		unlinked := !chassis.has("Links", "ComputerSystems") && (len(all) == 1 || chassis.text("Id") == s.system.text("Id"))
		return !unlinked && !s.isLinkedFrom(chassis, "ComputerSystems")
	})
	return distinct(append(linked, own...)), err
}

func isWholeChassis(chassis object) bool {
	return !slices.Contains([]string{"Component", "Card", "Module"}, chassis.text("ChassisType")) &&
		(chassis.has("Thermal") || chassis.has("Power") || chassis.has("Sensors"))
}

// environment reads Thermal and Power, which cost two requests, and then what only Sensors has.
func (s *inspector) environment(ctx context.Context, allChassis []object) ([]bmc.Sensor, []problem, error) {
	legacy, err := resolve(ctx, s, legacyReferences(allChassis))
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
	newer, err := parallelMap(ctx, allChassis, func(ctx context.Context, chassis object) (readings, error) {
		var more readings
		sensors, err := s.newerSensors(ctx, chassis, known)
		if err == nil {
			more.problems, err = s.supplyAndFanProblems(ctx, chassis, legacy)
		}
		for _, sensor := range sensors {
			kind := strings.ToLower(sensor.text("ReadingType"))
			more.add("Sensor", bmc.Sensor{
				Name: cmp.Or(sensor.text("Name"), sensor.text("Id")), Kind: cmp.Or(sensorKinds[kind], kind),
				Value: firstReading(sensor, "Reading"), Unit: sensor.text("ReadingUnits"), Health: healthOf(sensor),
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
	return found.sensors, found.problems, err
}

func (s *inspector) tooManySensors() error {
	return limitError(s.system.link(), fmt.Sprintf("it has more than %d sensors", maxSensors))
}

// legacyReferences includes the fans and supplies that a blade shares with its enclosure.
func legacyReferences(allChassis []object) []object {
	var references []object
	for _, chassis := range allChassis {
		references = append(references, chassis.child("Thermal"), chassis.child("Power"))
		for _, link := range slices.Concat(chassis.links("Links", "CooledBy"), chassis.links("Links", "PoweredBy")) {
			if doc, _, within := strings.Cut(link, "#"); within {
				references = append(references, object{"@odata.id": doc})
			}
		}
	}
	return references
}

// newerSensors reads the members of a chassis' Sensors that are not known already.
func (s *inspector) newerSensors(ctx context.Context, chassis object, known map[string]bool) ([]object, error) {
	listed, err := s.listing(ctx, chassis, "Sensors")
	if err != nil {
		return nil, err
	}
	isKnown := func(sensor object) bool {
		name := cmp.Or(sensor.text("Name"), lastSegment(sensor.link()))
		return known[sensorKey(name)] || known[sensorKey(name+sensor.text("ReadingType"))]
	}
	listed = slices.DeleteFunc(listed, isKnown)
	if len(known) > 0 && len(listed) > maxExtraSensors && !isFailing(systemHealth(s.system)) {
		listed = slices.DeleteFunc(listed, func(sensor object) bool { return !isInline(sensor) })
	}
	sensors, err := resolve(ctx, s, listed)
	return slices.DeleteFunc(withoutAbsent(sensors), isKnown), err
}

// supplyAndFanProblems reads the newer subsystems where Power or Thermal has not listed their parts.
func (s *inspector) supplyAndFanProblems(ctx context.Context, chassis object, legacy []object) ([]problem, error) {
	if hasHealthyRollup(chassis) && !isFailing(systemHealth(s.system)) {
		return nil, nil
	}
	var problems []problem
	for _, branch := range []struct{ subsystem, array, part string }{
		{"PowerSubsystem", "PowerSupplies", "Power supply"},
		{"ThermalSubsystem", "Fans", "Fan"},
	} {
		if slices.ContainsFunc(legacy, func(doc object) bool { return len(doc.list(branch.array)) > 0 }) {
			continue
		}
		subsystem, err := follow(ctx, s, chassis.child(branch.subsystem))
		if err != nil {
			return nil, err
		}
		parts, err := s.collection(ctx, subsystem, branch.array)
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
