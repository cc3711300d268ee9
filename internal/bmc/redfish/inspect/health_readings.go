package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// legacyReadings lists the arrays of the Thermal and Power resources.
var legacyReadings = []struct {
	array, part, kind string
	values            []string
}{
	{"Temperatures", "Temperature sensor", "temperature", []string{"ReadingCelsius"}},
	{"Fans", "Fan", "fan", []string{"Reading", "ReadingRPM", "CurrentReading"}},
	{"Voltages", "Voltage sensor", "voltage", []string{"ReadingVolts"}},
	{"PowerControl", "Power meter", "power", []string{"PowerConsumedWatts"}},
	{"PowerSupplies", "Power supply", "power", []string{"PowerInputWatts", "LastPowerOutputWatts"}},
}

var (
	sensorKinds  = map[string]string{"rotational": "fan", "energyjoules": "energy", "energykwh": "energy", "energywh": "energy", "": "other"}
	defaultUnits = map[string]string{"temperature": "Cel", "fan": "RPM", "voltage": "V", "power": "W", "current": "A", "percent": "%"}
)

// readings gathers sensors, and the problems that they show.
type readings struct {
	sensors  []bmc.Sensor
	problems []problem
	// listed counts the entries of Thermal and Power, with or without a reading.
	listed int
}

func (r *readings) add(part string, sensor bmc.Sensor) {
	if sensor.Value == nil && sensor.Health == hardware.HealthUnknown {
		return
	}
	if sensor.Unit = cmp.Or(sensor.Unit, defaultUnits[sensor.Kind]); sensor.Unit == "Percent" {
		sensor.Unit = "%"
	}
	r.sensors = append(r.sensors, sensor)
	if isFailing(sensor.Health) {
		sentence := fmt.Sprintf(`%s "%s" reports %s health`, part, sensor.Name, sensor.Health)
		if sensor.Value != nil {
			sentence += " at " + strings.TrimSpace(strconv.FormatFloat(*sensor.Value, 'f', -1, 32)+" "+sensor.Unit)
		}
		r.problems = append(r.problems, problem{sensor.Health, sentence + "."})
	}
}

func (r *readings) addLegacy(doc resource.Object) {
	for _, source := range legacyReadings {
		entries := doc.List(source.array)
		if r.listed += len(entries); r.listed > maxSensors {
			return
		}
		names := make([]string, len(entries))
		uses := map[string]int{}
		for i, entry := range entries {
			names[i] = cmp.Or(entry.Text("Name"), entry.Text("FanName"), source.part)
			uses[names[i]]++
		}
		for i, entry := range entries {
			if uses[names[i]] > 1 {
				names[i] += " " + strconv.Itoa(i+1)
			}
			if !isAbsent(entry) {
				r.add(source.part, bmc.Sensor{
					Name: names[i], Kind: source.kind, Value: firstReading(entry, source.values...),
					Unit: cmp.Or(entry.Text("ReadingUnits"), entry.Text("Units")), Health: healthOf(entry),
				})
			}
		}
	}
	groups := slices.DeleteFunc(doc.List("Redundancy"), func(group resource.Object) bool { return group.Text("Status", "State") == "Disabled" })
	r.problems = append(r.problems, problemsAmong("Redundancy group", groups)...)
}

func firstReading(sensor resource.Object, keys ...string) *float64 {
	for _, key := range keys {
		if value, ok := sensor.Number(key); ok {
			return &value
		}
	}
	return nil
}
