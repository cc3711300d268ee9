// Command bmcsim runs simulated Redfish BMCs on loopback, so that users can try the provider and test their Terraform
// modules without hardware. It is a command-line front end for package bmcsim, which the project's own tests use.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
)

// version is set when the program is built.
var version = "dev"

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	switch {
	case err == nil, errors.Is(err, flag.ErrHelp):
	case errors.Is(err, errFlags):
		os.Exit(2)
	default:
		fmt.Fprintln(os.Stderr, "bmcsim:", err)
		os.Exit(1)
	}
}

// run serves until ctx ends.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) (err error) {
	c, err := parseFlags(args, stderr)
	if err != nil {
		return err
	}
	if c.version {
		_, err := fmt.Fprintln(stdout, "bmcsim", version)
		return err
	}
	if c.listFaults {
		return listFaults(stdout)
	}
	out := log.New(stdout, "", log.Ltime)
	c.options.OnWrite = func(b *bmcsim.BMC, w bmcsim.Write) { out.Printf("%s  %s", b.Name(), describeWrite(w)) }
	c.options.OnBoot = func(b *bmcsim.BMC, boot bmcsim.Boot) { out.Printf("%s  booted from %s", b.Name(), boot.Device) }
	c.options.OnProgress = func(b *bmcsim.BMC, progress string) { out.Printf("%s  %s", b.Name(), escaped(progress)) }
	fleet, err := bmcsim.Start(c.options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, fleet.Close()) }()

	if c.qemu.enabled && c.qemu.FileServerPort == 0 {
		if c.qemu.FileServerPort, err = fleet.ReservePort(); err != nil {
			return fmt.Errorf("reserving the file server's port: %w", err)
		}
	}
	servers, err := addServers(fleet, c, out)
	if err != nil {
		return err
	}
	if err := writeVariables(c, fleet, servers); err != nil {
		return fmt.Errorf("writing -tfvars %s: %w", c.tfvars, err)
	}
	out.Printf("BMCs ready on loopback: %d. Their variables are in %s", c.count, c.tfvars)
	<-ctx.Done()
	out.Print(summary(fleet))
	return nil
}
