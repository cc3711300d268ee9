package lease

import (
	"context"
	"fmt"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/timing"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// AwaitIdle returns once no claim has a live operation, or as soon as stop says so. It calls waiting once for each live one.
// If ctx ends first, the error names one that the store's upgrade was waiting for.
func AwaitIdle(ctx context.Context, db *store.DB, timers timing.Timers, stop func() (bool, error), waiting func(*store.Claim)) (err error) {
	var live *store.Claim
	defer func() {
		if err != nil && ctx.Err() != nil && live != nil {
			err = fmt.Errorf("%w.\n\nThe store's upgrade was waiting for the apply of claim %s to end, in workspace %s", err, live.Name, live.Workspace)
		}
	}()
	type watch struct {
		operation *store.Operation
		since     time.Time
	}
	watches := map[string]watch{}
	for {
		asked := time.Now()
		claims, err := db.Claims.List(ctx, store.Filter{})
		if err != nil {
			return err
		}
		live = nil
		for _, claim := range claims {
			if claim.Operation == nil {
				continue
			}
			w, known := watches[claim.Operation.ID]
			if !known {
				waiting(claim)
			}
			if Moved(w.operation, claim.Operation) {
				w = watch{claim.Operation, time.Now()}
				watches[claim.Operation.ID] = w
			}
			if asked.Sub(w.since) < timers.LeaseDuration {
				live = claim
			}
		}
		if stopped, err := stop(); live == nil || stopped || err != nil {
			return err
		}
		if err := bmc.Pause(ctx, timers.LeasePollInterval); err != nil {
			return err
		}
	}
}
