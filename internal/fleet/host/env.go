package host

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fileserver"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/timing"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hook"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// BMC is what the rules need of a connection to one machine.
type BMC interface {
	Status(context.Context) (bmc.Status, error)
	Describe(context.Context) (bmc.Description, error)
	Health(context.Context) (bmc.Report, error)
	SetPower(context.Context, bmc.PowerAction) error
	InsertMedia(ctx context.Context, image string) error
	EjectMedia(context.Context) error
	SeedSlot(context.Context) (hardware.SeedSlot, error)
	InsertSeed(ctx context.Context, url string) error
	EjectSeed(context.Context) error
	SetBoot(context.Context, bmc.Boot) error
	BootPending(context.Context) (bool, error)
	ClearBoot(context.Context) error
	DiskOverride(context.Context) (string, error)
	SetDiskOverride(ctx context.Context, saved string) error
	Storage(context.Context) (hardware.Storage, error)
	EraseDrive(ctx context.Context, id string) (bmc.Task, error)
	Task(ctx context.Context, id string) (bmc.Task, error)
	bmc.BIOSConfigurer
	bmc.SecureBooter
	bmc.FirmwareUpdater
	SetLocator(ctx context.Context, on bool) (evidence string, err error)
	Close(context.Context) error
}

// DefaultCredentials names the set that is used when none is named.
const DefaultCredentials = "default"

// Env is what all hosts of one Terraform command or tool run share.
type Env struct {
	Dial func(bmc.Target) BMC
	// Probe runs a ready check once.
	Probe func(ctx context.Context, host string, check store.ReadyCheck) error
	// RunHook returns the last lines of a hook's output.
	RunHook     func(context.Context, hook.Call) (string, error)
	Credentials map[string]bmc.Credentials
	// Workspace names the actor in events.
	Workspace string
	// RunID is unique to this Env.
	RunID string
	// Log, if set, hears of each step.
	Log    func(ctx context.Context, message string)
	Timers timing.Timers
	Files  *fileserver.Server
	// AgentImage is the path of the agent's ISO, if one is set. AgentTimeout is zero for the default.
	AgentImage   string
	AgentTimeout time.Duration
	// ProgressPacer spaces out the writes that are only for progress.
	ProgressPacer *Pacer

	images images
	// refreshed shares one poll of a BMC between a server's refresh and its claim's.
	refreshed sync.Map
	// outlasted has the addresses whose fault was waited for in vain, so that a rollback does not wait again.
	outlasted sync.Map
	// reachedInPlan has the names of the servers whose BMCs answered the plan's refresh.
	reachedInPlan sync.Map
	checkTargets  checkTargets
	nameLocks     sync.Map

	powerOnPolls, powerOffPolls pollBudget
}

// NotePlanned takes note of how the plan found a server.
func (e *Env) NotePlanned(serverName string, observed lifecycle.Observed) {
	if observed.Reachable && serverName != "" {
		e.reachedInPlan.Store(serverName, true)
	}
}

// Actor returns who changes a record now.
func (e *Env) Actor() lifecycle.Actor {
	return lifecycle.Actor{Workspace: e.Workspace, Time: toSecond(time.Now())}
}

// Logf writes to the log, if there is one.
func (e *Env) Logf(ctx context.Context, format string, args ...any) {
	if e.Log != nil {
		e.Log(ctx, fmt.Sprintf(format, args...))
	}
}

func (e *Env) credentials(name string) (bmc.Credentials, error) {
	if set, ok := e.Credentials[name]; ok {
		return set, nil
	}
	known := "none"
	if len(e.Credentials) > 0 {
		known = strings.Join(slices.Sorted(maps.Keys(e.Credentials)), ", ")
	}
	advice := "Add it to the provider's `credentials`."
	if name == DefaultCredentials {
		advice = "Add it to the provider's `credentials`, or set BAREMETAL_USERNAME and BAREMETAL_PASSWORD."
	}
	return bmc.Credentials{}, problem.Errorf(problem.NoCredentials, "there is no credential set named %q (the provider has: %s). %s", name, known, advice)
}
