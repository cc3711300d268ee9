package fleet

import (
	"context"
	"sync"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// NotePlannedServer tells PlanCapacity of a server that this plan registers or changes.
func (f *Fleet) NotePlannedServer(name string) {
	if f != nil {
		f.plannedServers.Store(name, true)
	}
}

// PlanCapacity warns of what the store lacks for a plan. A store that is new or does not answer gives no warning: the same apply may set it up.
func (f *Fleet) PlanCapacity(p plan.Plan, settings store.Settings, warnings *problem.Warnings) {
	if f == nil || f.applying.Load() || p.Wanted()+len(settings.Exclude)+len(settings.ScaleDownFirst) == 0 {
		return
	}
	stock := plan.Stock{Changing: keys(&f.plannedServers), Released: keys(&f.freed)}
	// Reading every server of a large fleet takes longer than the rest of a small claim's plan.
	if p.Wanted() <= freeSampleSize && p.SurelyMet(settings, f.freeSample()) {
		return
	}
	if stock.Servers = f.stock(); len(stock.Servers) > 0 {
		p.WarnOfShortage(settings, stock, warnings)
		plan.WarnOfUnknownServers(p.Prior.Ref.Name, settings, stock, warnings)
	}
}

// PlanTakeover warns of the servers in service that the creation of a claim takes over from a failed one.
func (f *Fleet) PlanTakeover(ctx context.Context, name string, warnings *problem.Warnings) {
	if f == nil || f.applying.Load() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, planReadTimeout)
	defer cancel()
	s, err := f.read(ctx, "")
	if err != nil {
		return
	}
	claim, err := s.DB.Claims.Get(ctx, name)
	if err != nil || claim.Finished {
		return
	}
	var serving []string
	for _, server := range f.stock() {
		if b := server.Binding; b != nil && b.ClaimID == claim.ID && lifecycle.MayServe(*b) {
			serving = append(serving, server.Name)
		}
	}
	if serving != nil {
		plan.WarnOfUnfinished(name, serving, warnings)
	}
}

// readStock is called once, for all the claims of a plan.
func (f *Fleet) readStock() []*store.Server {
	ctx, cancel := context.WithTimeout(context.Background(), planReadTimeout)
	defer cancel()
	servers, _ := f.AllServers(ctx) // whoever needs the store reports its errors
	return servers
}

const freeSampleSize = 256

func (f *Fleet) readFreeSample() (servers []*store.Server) {
	ctx, cancel := context.WithTimeout(context.Background(), planReadTimeout)
	defer cancel()
	if s, err := f.read(ctx, ""); err == nil {
		servers, _ = s.DB.Servers.ListFirst(ctx, store.Filter{Holder: new("")}, freeSampleSize) // as in readStock
	}
	return servers
}

func keys(set *sync.Map) map[string]bool {
	all := map[string]bool{}
	for key := range set.Range {
		all[key.(string)] = true
	}
	return all
}
