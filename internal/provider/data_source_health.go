package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

type healthDataSource struct{ fleetDataSource }

type healthModel struct {
	subjectModel
	observedModel
	Healthy  types.Bool      `tfsdk:"healthy"`
	Problems []string        `tfsdk:"problems"`
	Sensors  []sensorModel   `tfsdk:"sensors"`
	Events   []logEntryModel `tfsdk:"events"`
}

type sensorModel struct {
	Name   string          `tfsdk:"name"`
	Kind   string          `tfsdk:"kind"`
	Value  *float64        `tfsdk:"value"`
	Unit   types.String    `tfsdk:"unit"`
	Health hardware.Health `tfsdk:"health"`
}

type logEntryModel struct {
	Time     types.String    `tfsdk:"time"`
	Severity hardware.Health `tfsdk:"severity"`
	Message  string          `tfsdk:"message"`
}

func (d *healthDataSource) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_health"
}

func (d *healthDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = dataSourceSchema("Reads a server's current health, sensor readings and event log from its BMC. "+
		"An unreachable BMC is reported as `reachable = false` instead of an error, so this data source works well in `check` blocks.",
		subjectAttributes(false), observedAttributes(), attributes{
			"healthy": computedBool("Whether the BMC is reachable, `health` is `ok` and `problems` is empty. " +
				"Prefer this to `health`, because some BMCs report `ok` for a server that has a failing part."),
			"problems": computedStrings("A description of each failing part. A shared part, such as an enclosure's fan, can be listed here while `health` is `ok`."),
			"sensors": computedList("The current sensor readings. Null if they cannot be read.", attributes{
				"name":   computedString("The sensor's name, as reported by the BMC."),
				"kind":   computedString("What the sensor measures, such as `temperature`, `fan`, `voltage`, `power` or `current`."),
				"value":  schema.Float64Attribute{MarkdownDescription: "The sensor's reading. Null if it has none.", Computed: true},
				"unit":   computedString("The unit of `value`."),
				"health": computedString("The sensor's health: `ok`, `warning`, `critical` or `unknown`."),
			}),
			"events": computedList("The most recent entries in the BMC's event log, newest first. Null if the log cannot be read.", attributes{
				"time":     computedString("The time of the entry according to the BMC's clock, in RFC 3339 format. Null if the BMC does not report it."),
				"severity": computedString("The entry's severity: `ok`, `warning`, `critical` or `unknown`."),
				"message":  computedString("The text of the entry."),
			}),
		})
}

func (d *healthDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	var model healthModel
	if !d.begin(ctx, req, resp, &model) {
		return
	}
	health, err := d.fleet.Health(ctx, model.subject())
	if !report(&resp.Diagnostics, nil, err) {
		return
	}
	model.observedModel, model.Healthy = observedOf(health.Observed), types.BoolValue(health.Healthy())
	model.Problems = append([]string{}, health.Problems...)
	model.Sensors = mapEach(health.Sensors, func(s bmc.Sensor) sensorModel {
		return sensorModel{Name: s.Name, Kind: s.Kind, Value: s.Value, Unit: optionalString(s.Unit), Health: s.Health}
	})
	model.Events = mapEach(health.Events, func(e bmc.LogEntry) logEntryModel {
		return logEntryModel{Time: optionalString(e.Time), Severity: e.Severity, Message: e.Message}
	})
	resp.Diagnostics.Append(resp.State.Set(ctx, &model)...)
}
