package main

import (
	"cmp"
	"errors"
	"flag"
	"io"
	"os"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/wiring"
)

// console is what every command works with: the streams, the environment and the shared flags.
type console struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	getenv         func(string) string

	store, kubeconfig string
	json, version     bool

	fleets []*fleet.Fleet
}

func (c *console) newFlags() *flag.FlagSet {
	flags := flag.NewFlagSet("baremetalctl", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.Func("store", "the store's `URL` (else BAREMETAL_STORE, else baremetal.db in this directory)", notEmpty(&c.store))
	flags.Func("kubeconfig", "the kubeconfig `FILE` for a Kubernetes store", notEmpty(&c.kubeconfig))
	flags.BoolVar(&c.json, "json", false, "print JSON")
	flags.BoolVar(&c.version, "version", false, "print the version and exit")
	return flags
}

// notEmpty keeps a script's unset variable from standing for the default.
func notEmpty(target *string) func(string) error {
	return func(value string) error {
		if strings.TrimSpace(value) == "" {
			return errors.New("it is empty")
		}
		*target = value
		return nil
	}
}

// open opens a file to read, or standard input for "-".
func (c *console) open(name string) (io.ReadCloser, error) {
	if name == "-" {
		return io.NopCloser(c.stdin), nil
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, fileError("cannot open the file", err)
	}
	return file, nil
}

// fleet returns the fleet that the shared flags name, with no BMC credentials.
func (c *console) fleet() *fleet.Fleet { return c.fleetWith(wiring.Config{}) }

// fleetWith fills in from the shared flags what config leaves out. The fleet is closed when the command ends.
func (c *console) fleetWith(config wiring.Config) *fleet.Fleet {
	host, _ := os.Hostname()
	config.Store, config.Kubeconfig = cmp.Or(config.Store, c.store), cmp.Or(config.Kubeconfig, c.kubeconfig)
	config.Workspace = "baremetalctl (" + cmp.Or(c.getenv("USER"), c.getenv("USERNAME"), "unknown") + "@" + host + ")"
	f := wiring.NewFleet(config)
	c.fleets = append(c.fleets, f)
	return f
}

func (c *console) closeFleets() {
	for _, f := range c.fleets {
		_ = f.Close() // every write was durable when it returned
	}
}
