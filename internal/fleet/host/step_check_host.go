package host

import (
	"context"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
)

func init() { steps[lifecycle.CheckHost] = step{run: (*runner).checkHost} }

// checkHostTimeout is short, since a server that is off usually gives no answer at all, and every boot waits for this.
const checkHostTimeout = time.Second

// checkHost runs the ready check while the server is off. If that passes, another machine has the server's host.
func (r *runner) checkHost(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, checkHostTimeout)
	defer cancel()
	r.checkUnreliable = r.off() && r.Probe(ctx, r.goal.ReadyCheck) == nil
	if r.checkUnreliable && r.server.Declared.Options.EmulateOneTimeBoot {
		return r.named(problem.Errorf(problem.CannotBoot, "its ready check passed while it was off, so something else answers at %s, and nothing could confirm the boot, "+
			"as emulate_one_time_boot needs. Correct the server's `host`.", r.server.Declared.Host))
	}
	if r.checkUnreliable {
		r.writer.Warnings.Add("A ready check is answered by another machine", "The ready check of server %s passed while it was off, so something else answers at %s. "+
			"It cannot show that this server is up, and any image is left in the drive. Correct the server's `host`.", r.Name(), r.server.Declared.Host)
	}
	return nil
}
