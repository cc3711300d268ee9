package provider

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/inventory"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/provider/protocol"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

type serverSetModel struct {
	Name     types.String   `tfsdk:"name"`
	StoreID  types.String   `tfsdk:"store_id"`
	Timeouts timeouts.Value `tfsdk:"timeouts"`
	// These are always empty here: setValues has them.
	Servers     types.Map `tfsdk:"servers"`
	PowerStates types.Map `tfsdk:"power_states"`
	Problems    types.Map `tfsdk:"problems"`
}

// setServerModel is the arguments of one server. It is decoded without the framework, so its types are plain.
type setServerModel struct {
	BMC struct {
		Address     string           `tfsdk:"address"`
		Credentials *string          `tfsdk:"credentials"`
		Options     *setOptionsModel `tfsdk:"options"`
	} `tfsdk:"bmc"`
	Host        *string           `tfsdk:"host"`
	Labels      map[string]string `tfsdk:"labels"`
	Metadata    map[string]string `tfsdk:"metadata"`
	Cordoned    *bool             `tfsdk:"cordoned"`
	Taints      []setTaintModel   `tfsdk:"taints"`
	Revision    *string           `tfsdk:"revision"`
	RequireWipe *bool             `tfsdk:"require_wipe"`
	Maintenance *string           `tfsdk:"maintenance"`
}

type setOptionsModel struct {
	CDBootTarget       *string `tfsdk:"cd_boot_target"`
	KeepBootTimeout    *bool   `tfsdk:"keep_boot_timeout"`
	EmulateOneTimeBoot *bool   `tfsdk:"emulate_one_time_boot"`
}

type setTaintModel struct {
	Key   string  `tfsdk:"key"`
	Value *string `tfsdk:"value"`
}

// setServerDefaults makes an import match a configuration, whether that spells these values out or leaves them out.
var setServerDefaults = protocol.Defaults{
	"bmc": protocol.Defaults{"credentials": fleet.DefaultCredentials}, "cordoned": false, "labels": map[string]string{}, "metadata": map[string]string{},
}

func setServerAttributes() attributes {
	all := serverArguments()
	for _, name := range []string{"labels", "metadata"} {
		withDefault := all[name].(schema.MapAttribute)
		withDefault.Computed = true
		all[name] = withDefault
	}
	return all
}

func serverSetSchema(ctx context.Context) schema.Schema {
	return schema.Schema{
		MarkdownDescription: "Registers many physical servers in the store, so that claims can take them. It reads their hardware in parallel, and never changes their power.",
		Attributes: attributes{
			"name": schema.StringAttribute{
				MarkdownDescription: "The name of the set, which an import uses. Give each set in a store its own. Lower-case letters, digits, `-` and `.`.",
				Required:            true, Validators: validName(),
			},
			"servers": schema.MapNestedAttribute{
				MarkdownDescription: fmt.Sprintf("The servers, by name. Each has the arguments of `baremetal_server`. At most %d.", inventory.MaxSetServers),
				Required:            true, NestedObject: schema.NestedAttributeObject{Attributes: setServerAttributes()},
			},
			"timeouts":     timeoutsAttribute(ctx),
			"store_id":     storeIDAttribute(),
			"power_states": computedMap("Each server's power state at the last refresh, by name. It is `unknown` if the BMC could not be read."),
			"problems": computedMap("A sentence for each server that needs attention, by name: it could not be registered or updated, " +
				"its BMC could not be read, its hardware has changed, or another resource has taken it over. The map is empty when all is well."),
		},
	}
}

func setValues(ctx context.Context) *protocol.SetValues[setServerModel] {
	return protocol.SetFrom[setServerModel](ctx)
}

// priorSet returns the set as the last apply or refresh left it, or an empty one if there is no state.
func priorSet(ctx context.Context, state tfsdk.State, private privateState) (set inventory.Set, err error) {
	if state.Raw.IsNull() {
		return set, nil
	}
	var packed []byte
	getPrivate(ctx, private, store.SetCheckpointKey, &packed)
	prior := openObject(state.Raw)
	set.Name, set.StoreID = prior.text("name"), prior.text("store_id")
	if set.SetCheckpoint, err = store.UnpackSetCheckpoint(packed); err != nil {
		err = fmt.Errorf("the state of set %s is damaged or is from a later release (%w). Upgrade the provider, or run `terraform state rm` on the set and import it again", set.Name, err)
	}
	return set, err
}

// notKnown stands for an address or a revision that is not known yet, which counts as a new one.
const notKnown = "(known after apply)"

// unknownServers is what a plan assumes while not even the names are known: that any of the set's servers may change.
func unknownServers(prior inventory.Set) map[string]store.Declared {
	wanted := make(map[string]store.Declared, len(prior.Servers))
	for name := range prior.Servers {
		wanted[name] = store.Declared{Address: notKnown, Revision: notKnown}
	}
	return wanted
}

// wantedServers returns what the configuration declares.
func wantedServers(ctx context.Context) (wanted map[string]store.Declared, known bool, err error) {
	servers, known, err := setValues(ctx).Wanted()
	wanted = make(map[string]store.Declared, len(servers))
	for name, server := range servers {
		declared := server.Server.declared()
		if server.AllUnknown || slices.Contains(server.Unknown, "bmc") {
			declared.Address = notKnown
		}
		if server.AllUnknown || slices.Contains(server.Unknown, "revision") {
			declared.Revision = notKnown
		}
		wanted[name] = declared
	}
	return wanted, known, err
}

func (m setServerModel) declared() store.Declared {
	options := orZero(m.BMC.Options)
	return store.Declared{
		Address: m.BMC.Address, Credentials: cmp.Or(orZero(m.BMC.Credentials), fleet.DefaultCredentials),
		Options: hardware.Options{
			CDBootTarget: orZero(options.CDBootTarget), KeepBootTimeout: orZero(options.KeepBootTimeout), EmulateOneTimeBoot: orZero(options.EmulateOneTimeBoot),
		},
		Host: orZero(m.Host), Labels: m.Labels, Metadata: m.Metadata, Cordoned: orZero(m.Cordoned), Revision: orZero(m.Revision),
		RequireWipe: orZero(m.RequireWipe), Maintenance: orZero(m.Maintenance),
		Taints: mapEach(m.Taints, func(t setTaintModel) store.Taint { return store.Taint{Key: t.Key, Value: orZero(t.Value)} }),
	}
}

// setServerOf keeps prior if that means the same, so that its spelling, such as [] for null, shows no change.
func setServerOf(d store.Declared, prior setServerModel) setServerModel {
	if d.Set = ""; prior.declared().Equal(d) {
		return prior
	}
	m := setServerModel{
		Host: orNil(d.Host), Labels: orEmpty(d.Labels), Metadata: orEmpty(d.Metadata), Cordoned: &d.Cordoned, Revision: orNil(d.Revision),
		RequireWipe: orNil(d.RequireWipe), Maintenance: orNil(d.Maintenance),
		Taints: mapEach(d.Taints, func(t store.Taint) setTaintModel { return setTaintModel{Key: t.Key, Value: orNil(t.Value)} }),
	}
	m.BMC.Address, m.BMC.Credentials = d.Address, &d.Credentials
	m.BMC.Options = orNil(setOptionsModel{
		CDBootTarget: orNil(d.Options.CDBootTarget), KeepBootTimeout: orNil(d.Options.KeepBootTimeout), EmulateOneTimeBoot: orNil(d.Options.EmulateOneTimeBoot),
	})
	return m
}

// fromAPI fills in what an import needs: the refresh that follows finds the rest.
func (m *serverSetModel) fromAPI(ctx context.Context, set inventory.Set, private privateState, diags *diag.Diagnostics) {
	m.Name, m.StoreID = text(set.Name), text(set.StoreID)
	setPrivate(ctx, private, store.SetCheckpointKey, set.Pack(), diags)
}

// save leaves a server that is not registered out of `servers`, so that the next plan shows it as new.
func (m *serverSetModel) save(ctx context.Context, set inventory.Set, state *tfsdk.State, private privateState, diags *diag.Diagnostics) {
	values := setValues(ctx)
	prior, err := values.Prior()
	servers, power, problems := make(map[string]setServerModel, len(set.Servers)), map[string]string{}, set.Problems()
	for name, problem := range problems {
		power[name], problems[name] = string(hardware.PowerUnknown), sentence(problem)
	}
	for name, server := range set.Servers {
		servers[name], power[name] = setServerOf(server.Declared, prior[name]), string(cmp.Or(server.Power, hardware.PowerUnknown))
	}
	values.Set(servers, power, problems)
	m.fromAPI(ctx, set, private, diags)
	diags.Append(state.Set(ctx, m)...)
	report(diags, nil, err)
}
