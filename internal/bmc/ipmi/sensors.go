package ipmi

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// sensor is what a sensor data record says.
type sensor struct {
	name               string
	owner, lun, number byte
	kind               types.SensorType
	readingType        types.EventReadingType
	// analog is nil for a sensor whose reading is not a number.
	analog *types.SDRFull
}

const (
	ownedByBMC             = 0x20
	scanning, unavailable  = 0x40, 0x20
	firstNonLinearFunction = 0x70
)

// The kinds and units are spelled as Redfish's are.
var (
	sensorKinds = map[types.SensorType]string{1: "temperature", 2: "voltage", 3: "current", 4: "fan"}
	sensorUnits = map[types.SensorUnitType]string{1: "Cel", 4: "V", 5: "A", 6: "W", 18: "RPM"}
)

// The states of other discrete sensors mean what their vendor likes.
var (
	// Processors, power supplies, memory and drive slots.
	healthSensorTypes = []types.SensorType{0x07, 0x08, 0x0c, 0x0d}
	// Predicted failure, severity and redundancy.
	healthReadingTypes = []types.EventReadingType{0x04, 0x07, 0x0b}
)

var thresholds = []struct {
	bits   byte
	health hardware.Health
	why    string
}{
	{0x30, hardware.HealthCritical, "above its critical threshold"},
	{0x06, hardware.HealthCritical, "below its critical threshold"},
	{0x08, hardware.HealthWarning, "above its warning threshold"},
	{0x01, hardware.HealthWarning, "below its warning threshold"},
}

// parseSensor skips records that are damaged or describe something else.
func parseSensor(record []byte) (s sensor, ok bool) {
	_ = catchPanic(func() error {
		sdr, err := types.ParseSDR(record, 0)
		if err != nil || sdr.Full == nil && sdr.Compact == nil {
			return err
		}
		s, ok = sensor{
			owner: record[5], lun: record[6] & 0x03, number: record[7], kind: types.SensorType(record[12]), readingType: types.EventReadingType(record[13]),
		}, true
		if full := sdr.Full; full == nil {
			s.name = fieldText(sdr.Compact.IDStringTypeLength, sdr.Compact.IDStringBytes)
		} else if s.name = fieldText(full.IDStringTypeLength, full.IDStringBytes); full.SensorUnit.IsAnalog() && s.readingType == types.EventReadingTypeThreshold {
			s.analog = full
		}
		s.name = cmp.Or(s.name, fmt.Sprintf("#%d", s.number))
		return nil
	})
	return s, ok
}

// readSensor also returns the reason for a health that is not ok. Sensors behind another controller are not read.
func (d *driver) readSensor(ctx context.Context, s sensor) (found bmc.Sensor, why string, err error) {
	found = bmc.Sensor{Name: s.name, Kind: cmp.Or(sensorKinds[s.kind], "other"), Unit: s.unit(), Health: hardware.HealthUnknown}
	if found.Unit == "W" {
		found.Kind = "power"
	}
	if s.owner != ownedByBMC {
		return found, "", nil
	}
	reply, err := d.readOptional(ctx, request{op: "read sensor " + s.name, command: types.CommandGetSensorReading, lun: s.lun, data: []byte{s.number}, minLength: 2})
	if reply == nil || reply[1]&(scanning|unavailable) != scanning {
		return found, "", err
	}
	found.Value = s.value(reply[0])
	if len(reply) > 2 {
		found.Health, why = s.evaluate(reply[2:])
	}
	return found, why, nil
}

func (s sensor) unit() string {
	switch {
	case s.analog == nil:
		return ""
	case s.analog.SensorUnit.Percentage:
		return "%"
	}
	return cmp.Or(sensorUnits[s.analog.SensorUnit.BaseUnit], s.analog.SensorUnit.String())
}

func (s sensor) value(raw byte) *float64 {
	if s.analog == nil || s.analog.LinearizationFunc >= firstNonLinearFunction {
		return nil
	}
	value := types.ConvertReading(raw, s.analog.SensorUnit.AnalogDataFormat, s.analog.ReadingFactors, s.analog.LinearizationFunc)
	// Rounded, as the powers of ten leave binary noise.
	if value = math.Round(value*1e6) / 1e6; math.IsNaN(value) || math.IsInf(value, 0) {
		return nil
	}
	return &value
}

func (s sensor) evaluate(states []byte) (hardware.Health, string) {
	if s.readingType == types.EventReadingTypeThreshold {
		for _, threshold := range thresholds {
			if states[0]&threshold.bits != 0 {
				return threshold.health, threshold.why
			}
		}
		return hardware.HealthOK, ""
	}
	specific := s.readingType == types.EventReadingTypeSensorSpecific
	if !slices.Contains(healthReadingTypes, s.readingType) && (!specific || !slices.Contains(healthSensorTypes, s.kind)) {
		return hardware.HealthUnknown, ""
	}
	var problems []problem
	var reasons []string
	for offset := range byte(15) {
		if int(offset/8) >= len(states) || states[offset/8]>>(offset%8)&1 == 0 {
			continue
		}
		state := types.EventData{EventData1: offset}
		if health := healthOf(s.readingType.EventSeverity(s.kind, state, types.EventDirAssertion)); health != hardware.HealthOK {
			problems, reasons = append(problems, problem{health: health}), append(reasons, s.readingType.EventString(s.kind, state))
		}
	}
	return overallHealth(problems), strings.Join(reasons, ", ")
}
