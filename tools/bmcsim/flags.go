package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
)

// maxCount leaves enough ephemeral ports free that the kernel finds each one quickly.
const maxCount = 5000

type config struct {
	options          bmcsim.Options
	count, racks     int
	running, faulty  int
	faults           bmcsim.Faults
	settingsFaults   bmcsim.SettingsFaults
	capture, tfvars  string
	role             string
	secureErase      bool
	listFaults, noOS bool
	version          bool
	qemu             qemuConfig
}

// errFlags stands for a mistake that the flag package has already printed.
var errFlags = errors.New("bad flags")

func parseFlags(args []string, stderr io.Writer) (config, error) {
	var c config
	flags := flag.NewFlagSet("bmcsim", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.StringVar(&c.tfvars, "tfvars", "bmcsim.auto.tfvars.json", "the Terraform variables `file` to write once every BMC is ready")
	flags.IntVar(&c.count, "count", 6, "how many BMCs to run")
	flags.IntVar(&c.racks, "racks", 3, "how many racks to spread them over")
	flags.StringVar(&c.role, "role", "worker", "the value of every server's role label")
	flags.IntVar(&c.running, "running", 0, "how many machines, from the first, start powered on")
	flags.StringVar(&c.capture, "capture", "", "a JSON `file` of recorded replies to serve instead of the built-in machine")
	flags.StringVar(&c.options.Username, "username", bmcsim.DefaultUsername, "the BMCs' account")
	flags.StringVar(&c.options.Password, "password", bmcsim.DefaultPassword, "that account's password")
	flags.DurationVar(&c.options.Latency, "latency", 0, "the delay of every reply")
	flags.DurationVar(&c.options.Transition, "transition", 2*time.Second, "how long powering on or off takes")
	flags.DurationVar(&c.options.BootDelay, "boot-delay", time.Second, "the time from power-on until the operating system answers")
	flags.BoolVar(&c.options.InstallerPowersOff, "installer-powers-off", false, "end each CD, HTTP or PXE boot in a power-off, as an installer may")
	flags.BoolVar(&c.secureErase, "secure-erase", false, "have the BMC offer to erase the built-in machine's drives")
	flags.BoolVar(&c.options.PlainHTTP, "plain-http", false, "serve HTTP instead of HTTPS")
	flags.BoolVar(&c.noOS, "no-os", runtime.GOOS != "linux", "simulate no operating systems, which need all of 127.0.0.0/8")
	flags.Func("faults", "a `list` of faults to switch on, such as stale-power,busy=3", func(list string) error {
		for fault := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
			set := c.faults.Set
			name, _, _ := strings.Cut(fault, "=")
			if slices.ContainsFunc(bmcsim.AllSettingsFaults(), func(f bmcsim.FaultInfo) bool { return f.Name == strings.TrimSpace(name) }) {
				set = c.settingsFaults.Set
			}
			if err := set(fault); err != nil {
				return fmt.Errorf("%w; -list-faults describes them all", err)
			}
		}
		return nil
	})
	flags.IntVar(&c.faulty, "faulty", 0, "how many BMCs, from the last, have the faults (default all)")
	flags.BoolVar(&c.listFaults, "list-faults", false, "describe the faults and exit")
	flags.BoolVar(&c.version, "version", false, "print the version and exit")
	c.qemu.addFlags(flags)
	if err := flags.Parse(args); err != nil {
		return c, errors.Join(errFlags, err)
	}
	if flags.NArg() > 0 {
		return c, fmt.Errorf("unexpected argument %q; -help lists the flags", flags.Arg(0))
	}
	if !c.noOS {
		c.options.OS = bmcsim.OSSharedPort
	}
	return c, cmp.Or(c.check(), c.checkQEMU(flags))
}

func (c config) check() error {
	switch {
	case c.count < 1 || c.count > maxCount:
		return fmt.Errorf("-count must be from 1 to %d", maxCount)
	case c.secureErase && (c.capture != "" || c.qemu.enabled):
		return errors.New("-secure-erase describes the built-in machine, so leave it out with -capture or -qemu")
	case c.racks < 1:
		return errors.New("-racks must be at least 1")
	case c.running < 0 || c.running > c.count:
		return fmt.Errorf("-running must be from 0 to -count, which is %d", c.count)
	case c.faulty < 0 || c.faulty > c.count:
		return fmt.Errorf("-faulty must be from 1 to -count, which is %d", c.count)
	case c.faulty > 0 && c.faults == bmcsim.Faults{} && c.settingsFaults == bmcsim.SettingsFaults{}:
		return errors.New("-faulty needs -faults to say what is wrong with them")
	case min(c.options.Latency, c.options.Transition, c.options.BootDelay) < 0:
		return errors.New("-latency, -transition and -boot-delay cannot be negative")
	case c.options.Username == "" || c.options.Password == "" || strings.Contains(c.options.Username, ":"):
		return errors.New("-username and -password cannot be empty, and a username cannot hold a colon")
	case !strings.HasSuffix(c.tfvars, ".json"):
		return errors.New("-tfvars must end in .json, or Terraform will not read it as JSON")
	}
	return nil
}

func listFaults(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, fault := range append(bmcsim.AllFaults(), bmcsim.AllSettingsFaults()...) {
		if fault.TakesNumber {
			fault.Name += "=N"
		}
		fmt.Fprintf(table, "%s\t%s\n", fault.Name, fault.Help)
	}
	return table.Flush()
}
