package main

import (
	"errors"
	"flag"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fileserver"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/wiring"
)

// agentFlags stand for the provider's agent_image, agent_timeout and file_server, in a command that may wipe.
type agentFlags struct {
	image   string
	timeout time.Duration
	files   fileserver.Config
}

func (a *agentFlags) declare(flags *flag.FlagSet) {
	checked := func(target *string, check func(string) error) func(string) error {
		return func(value string) error { *target = value; return check(value) }
	}
	flags.Func("agent-image", "the agent's ISO `FILE` (else BAREMETAL_AGENT_IMAGE)", notEmpty(&a.image))
	flags.Func("agent-timeout", "the `DURATION` for which the agent may be silent (default 15m)", positiveDuration(&a.timeout))
	flags.Func("listen", "serve the agent on these `PORTS`, as file_server.listen does", checked(&a.files.Listen, fileserver.CheckListen))
	flags.Func("bmc-address", "the `HOST` by which BMCs reach this machine", checked(&a.files.BMCAddress, fileserver.CheckAddress))
	flags.Func("host-address", "the `HOST` by which the agent reaches this machine", checked(&a.files.HostAddress, fileserver.CheckAddress))
	flags.BoolVar(&a.files.PlainHTTP, "plain-http", false, "serve the agent's ISO over HTTP, for BMCs that cannot use HTTPS")
}

func (a *agentFlags) config(getenv func(string) string) wiring.Config {
	config := wiring.Config{AgentImage: a.image, AgentTimeout: a.timeout, FileServer: a.files}
	if a.image == "" {
		config.AgentImage = getenv("BAREMETAL_AGENT_IMAGE")
	}
	return config
}

func positiveDuration(target *time.Duration) func(string) error {
	return func(value string) (err error) {
		if *target, err = time.ParseDuration(value); err != nil || *target <= 0 {
			return errors.New("write it like 90s, 30m or 12h")
		}
		return nil
	}
}
