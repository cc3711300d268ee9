package host

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func init() { steps[lifecycle.CheckHost] = step{run: (*runner).checkHost} }

// checkHostTimeout is short, since a server that is off usually gives no answer at all, and every boot waits for this.
const checkHostTimeout = time.Second

// checkHost finds out whether another machine could pass the server's ready check: one that already does, or one that this run starts too.
func (r *runner) checkHost(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, checkHostTimeout)
	defer cancel()
	why := r.sharedCheck()
	if r.off() && r.Probe(ctx, r.goal.ReadyCheck) == nil {
		why = "passed while it was off, so something else answers at " + r.server.Declared.Host
	}
	if r.checkUnreliable = why != ""; !r.checkUnreliable {
		return nil
	}
	need := "emulate_one_time_boot"
	if r.goal.Serves() {
		need = "a served file"
	}
	onlyCheck := r.goal.PhoneHome == nil && !r.goal.WaitsForPowerOff()
	if onlyCheck && (r.server.Declared.Options.EmulateOneTimeBoot || r.goal.Serves()) {
		return r.named(problem.Errorf(problem.CannotBoot, "its ready check %s, so it cannot confirm the boot, which %s requires. Correct the server's `host`.", why, need))
	}
	r.warnOfUnreliableCheck(why)
	return nil
}

// recheckHost is for the first of two servers to start, which learns of the other only while it waits.
func (r *runner) recheckHost(ctx context.Context) error {
	why, boot := r.sharedCheck(), lifecycle.UnfinishedBoot(r.server)
	if why == "" || boot == nil || boot.CheckUnreliable {
		return nil
	}
	r.warnOfUnreliableCheck(why)
	return r.UpdateRecord(ctx, editBoot(func(boot *store.PendingBoot) { boot.CheckUnreliable = true }))
}

func (r *runner) warnOfUnreliableCheck(why string) {
	r.writer.Warnings.Add("A ready check is answered by another machine", "The ready check of server %s %s. The check cannot show that this server is up, "+
		"so any image is left in the drive. Correct the server's `host`.", r.Name(), why)
}

// sharedCheck says which other server this run checks at the same host and port, or returns "".
// The host alone proves nothing: servers behind one address can have a forwarded port each.
func (r *runner) sharedCheck() string {
	target := net.JoinHostPort(strings.ToLower(r.server.Declared.Host), strconv.Itoa(r.goal.ReadyCheck.Port))
	if other := r.env.checkTargets.add(target, r.Name()); other != "" && r.server.Declared.Host != "" {
		return fmt.Sprintf("connects to %s, the same as that of server %s", target, other)
	}
	return ""
}

// checkTargets has the servers that a run expects to answer at each host and port.
type checkTargets struct {
	mu      sync.Mutex
	servers map[string][]string
}

// add returns another server that has the target, or "".
func (c *checkTargets) add(target, server string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.servers == nil {
		c.servers = map[string][]string{}
	}
	if !slices.Contains(c.servers[target], server) {
		c.servers[target] = append(c.servers[target], server)
	}
	for _, other := range c.servers[target] {
		if other != server {
			return other
		}
	}
	return ""
}
