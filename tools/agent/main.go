// Command agent installs a disk image or wipes disks on a server, as the provider instructs it.
//
// It is the program that the agent's ISO starts, and it refuses to run anywhere else. It only connects package agent, which
// has the logic, to package system, which accesses the hardware.
package main

import (
	"context"
	"log"
	"os"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/program"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/protocol"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/system"
)

func main() {
	console := log.New(os.Stdout, "baremetal-agent: ", 0)
	host, err := system.New(console)
	if err != nil {
		log.New(os.Stderr, console.Prefix(), 0).Fatal(err)
	}
	console.Printf("Started, with version %d of the protocol", protocol.Version)
	if err := run(context.Background(), host, console); err != nil {
		console.Printf("Stopped: %v", err)
		console.Print("Nothing more will be done. The server stays on until it is powered off.")
	}
	// The error stays on the console, and a second start could be given a second job.
	for {
		time.Sleep(time.Hour)
	}
}

func run(ctx context.Context, host *system.System, console *log.Logger) error {
	settings, err := host.Settings(ctx)
	if err != nil {
		return err
	}
	if err := host.StartNetwork(ctx, settings.Network); err != nil {
		return err
	}
	host.AwaitDisks(ctx)
	return agent.Agent{Settings: settings, Host: host, Programs: program.Exec, Console: console, Interval: 2 * time.Second}.Run(ctx)
}
