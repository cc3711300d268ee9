package provider

import (
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timetypes/timetypes"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// observedModel is what a look at a BMC found.
type observedModel struct {
	PowerState *hardware.PowerState `tfsdk:"power_state"`
	Health     *hardware.Health     `tfsdk:"health"`
	Reachable  *bool                `tfsdk:"reachable"`
}

var observedFields = []string{"power_state", "health", "reachable"}

func observedAttributes() attributes {
	return attributes{
		"power_state": computedString("The power state that the BMC last reported: `on`, `off`, `powering_on`, `powering_off` or `unknown`."),
		"health":      computedString("The overall health that the BMC last reported: `ok`, `warning`, `critical` or `unknown`."),
		"reachable":   computedBool("Whether the BMC was reachable, and reported the expected machine, when it was last read."),
	}
}

func observedOf(observed lifecycle.Observed) observedModel {
	return observedModel{PowerState: &observed.Power, Health: &observed.Health, Reachable: &observed.Reachable}
}

func (m observedModel) observed() lifecycle.Observed {
	return lifecycle.Observed{Power: orZero(m.PowerState), Health: orZero(m.Health), Reachable: orZero(m.Reachable)}
}

// powerWaitsModel bounds power changes.
type powerWaitsModel struct {
	PowerTimeout            timetypes.GoDuration `tfsdk:"power_timeout"`
	GracefulShutdownTimeout timetypes.GoDuration `tfsdk:"graceful_shutdown_timeout"`
}

func powerWaitsOf(waits store.PowerWaits) powerWaitsModel {
	return powerWaitsModel{PowerTimeout: durationOf(waits.PowerTimeout), GracefulShutdownTimeout: durationOf(waits.GracefulShutdownTimeout)}
}

func powerWaitsAttributes() attributes {
	return attributes{
		"power_timeout":             durationAttribute("How long to wait for one power change to complete, and how long to keep retrying a BMC that is busy or not responding.", fleet.DefaultWaits.PowerTimeout, time.Millisecond),
		"graceful_shutdown_timeout": durationAttribute("How long to wait for the operating system to shut down before forcing the power off. `0s` forces it off immediately.", fleet.DefaultWaits.GracefulShutdownTimeout, 0),
	}
}

func (m powerWaitsModel) waits() store.PowerWaits {
	return store.PowerWaits{PowerTimeout: duration(m.PowerTimeout), GracefulShutdownTimeout: duration(m.GracefulShutdownTimeout)}
}
