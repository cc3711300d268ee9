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
	resp.Schema = dataSourceSchema("Reads a machine's health live from its BMC. An unreachable BMC is an answer, not an error, so this suits `check` blocks.",
		subjectAttributes(false), observedAttributes(), attributes{
			"healthy":  computedBool("Whether the BMC answered, `health` is `ok` and there are no `problems`. Some BMCs say `ok` of a machine with a failing part."),
			"problems": computedStrings("Sentences that name each failing part. A shared part, such as an enclosure's fan, can be here while `health` is `ok`."),
			"sensors": computedList("The sensors' readings. Null if they cannot be read.", attributes{
				"name":   computedString("The BMC's name for it."),
				"kind":   computedString("`temperature`, `fan`, `voltage`, `power`, `current` and so on."),
				"value":  schema.Float64Attribute{MarkdownDescription: "The reading, or null.", Computed: true},
				"unit":   computedString("The reading's unit."),
				"health": computedString("`ok`, `warning`, `critical` or `unknown`."),
			}),
			"events": computedList("The latest entries of the BMC's log, newest first. Null if the log cannot be read.", attributes{
				"time":     computedString("When, in RFC 3339 by the BMC's clock, or null."),
				"severity": computedString("`ok`, `warning`, `critical` or `unknown`."),
				"message":  computedString("What the BMC wrote."),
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
