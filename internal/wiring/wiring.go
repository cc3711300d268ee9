// Package wiring builds a fleet.Fleet from a user's settings.
//
// Package fleet depends only on interfaces for stores and BMC drivers. This package supplies the real implementations, and
// fills in missing settings from environment variables and defaults. The provider and baremetalctl both use it, so they
// interpret the settings in the same way.
package wiring

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/drivers"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fileserver"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hook"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/readycheck"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store/storeurl"
)

// Config is what users set. The environment and the defaults fill in what is zero.
type Config struct {
	Store          string
	Kubeconfig     string
	Credentials    map[string]bmc.Credentials
	RequestTimeout time.Duration
	MaxParallel    int
	Workspace      string
	FileServer     fileserver.Config
	AgentImage     string
	AgentTimeout   time.Duration
	Log            func(ctx context.Context, message string)
}

// NewFleet does no I/O beyond reading the environment.
func NewFleet(config Config) *fleet.Fleet {
	dialer := drivers.NewDialer(config.RequestTimeout, config.MaxParallel)
	credentials := usable(config.Credentials)
	var passwords []string
	for _, set := range credentials {
		passwords = append(passwords, set.Password)
	}
	return fleet.New(fleet.Options{
		OpenStore: func() (store.Store, error) {
			url := cmp.Or(config.Store, os.Getenv("BAREMETAL_STORE"), storeurl.Default)
			return storeurl.Open(url, storeurl.Options{Kubeconfig: config.Kubeconfig})
		},
		Dial:         func(target bmc.Target) fleet.BMC { return dialer.Open(target) },
		Probe:        readycheck.Probe,
		RunHook:      hook.NewRunner(passwords).Run,
		Credentials:  credentials,
		Workspace:    cmp.Or(config.Workspace, os.Getenv("TFC_WORKSPACE_SLUG"), localWorkspace()),
		Log:          config.Log,
		FileServer:   config.FileServer,
		AgentImage:   cmp.Or(config.AgentImage, os.Getenv("BAREMETAL_AGENT_IMAGE")),
		AgentTimeout: config.AgentTimeout,
	})
}

// usable completes the default set from the environment, and leaves it out if it is still half a login:
// trying that would only bring the account nearer to being locked.
func usable(sets map[string]bmc.Credentials) map[string]bmc.Credentials {
	all := map[string]bmc.Credentials{}
	for name, set := range sets {
		all[name] = set
	}
	set := all[fleet.DefaultCredentials]
	set.Username = cmp.Or(set.Username, os.Getenv("BAREMETAL_USERNAME"))
	set.Password = cmp.Or(set.Password, os.Getenv("BAREMETAL_PASSWORD"))
	all[fleet.DefaultCredentials] = set
	if set.Username == "" || set.Password == "" {
		delete(all, fleet.DefaultCredentials)
	}
	return all
}

// localWorkspace names a workspace by where it runs, as Terraform tells a provider no name.
func localWorkspace() string {
	host, _ := os.Hostname()
	dir, _ := os.Getwd()
	selected, _ := os.ReadFile(filepath.Join(cmp.Or(os.Getenv("TF_DATA_DIR"), ".terraform"), "environment")) //nolint:gosec // Terraform's own file
	name := host + ":" + dir
	if workspace := cmp.Or(os.Getenv("TF_WORKSPACE"), strings.TrimSpace(string(selected)), "default"); workspace != "default" {
		name += " (" + workspace + ")"
	}
	return name
}
