package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

// crowd registers one machine under many names. Only one of them is ever claimed, and every one fits.
func (r *room) crowd(servers int) {
	db, original := r.DB(), r.Record("n1")
	var group errgroup.Group
	group.SetLimit(500)
	for i := 1; i < servers; i++ {
		group.Go(func() error {
			name := fmt.Sprint("copy-", i)
			return db.Servers.Create(r.b.Context(), &store.Server{Name: name, ID: name, Declared: original.Declared, Facts: original.Facts, LastSeen: original.LastSeen})
		})
	}
	must(r.b, group.Wait())
}

func BenchmarkBind(b *testing.B) {
	for _, kind := range []string{"sqlite", "postgresql"} {
		b.Run(kind, func(b *testing.B) {
			booted, bound := map[int]sample{}, map[int]sample{}
			sizes := full([]int{100, 1000, 10000}, []int{2})
			for _, servers := range sizes {
				r := registeredRoom(b, teststores.Kinds[kind](b), 1)
				r.crowd(servers)
				// With no boot to wait for, the store's share is as large as it gets.
				w := r.workspace(acctest.Claim("c", `power = "off"`))
				bound[servers] = median(func() sample {
					defer w.Destroy()
					return w.measure(w.Apply)
				})
				booted[servers] = w.measure(w.Config(r.Provider(), acctest.Claim("c", `boot = { device = "pxe" }`)).Apply)
				r.wantBooted(1)
				note(fmt.Sprintf("Bind one of %d on %s, no boot", servers, kind), bound[servers])
			}
			few, many := sizes[0], sizes[len(sizes)-1]
			judge(fmt.Sprintf("Bind and boot one of %d ÷ one of %d, on %s", many, few, kind), ratio(booted[many].wall, booted[few].wall), 2)
			judge(fmt.Sprintf("The same with no boot, on %s", kind), ratio(bound[many].wall, bound[few].wall), 2)
			judgeGrowth("Bind on "+kind, bound, 1000, 10000)
		})
	}
}

func BenchmarkWorkspaces(b *testing.B) {
	samples := map[int]sample{}
	for _, n := range full([]int{5, 50}, []int{2}) {
		// With no server to spare, claims collide as often as they can.
		r := registeredRoom(b, teststores.PostgreSQL(b), n)
		workspaces, applies := make([]*workspace, n), make([]*acctest.Process, n)
		for i := range workspaces {
			workspaces[i] = r.workspace(acctest.Claim(fmt.Sprint("c", i), `boot = { device = "pxe" }`))
			workspaces[i].Env = append(workspaces[i].Env, "TF_LOG_PROVIDER_BAREMETAL=info", "TF_LOG_PROVIDER=info", "TF_LOG_SDK=off")
			workspaces[i].Plan().OK()
		}
		start := time.Now()
		for i, w := range workspaces {
			applies[i] = w.StartApply("tfplan")
		}
		var s sample
		conflicts := 0
		for i, apply := range applies {
			log := apply.Wait().OK().Stderr
			if !strings.Contains(log, "bound to claim") {
				b.Fatalf("the provider's log, in which conflicts are counted, is missing:\n%s", log)
			}
			conflicts += strings.Count(log, ": conflict: ")
			peak, _ := readUsage(b, workspaces[i].usage)
			s.peakMiB = max(s.peakMiB, peak)
		}
		s.wall = time.Since(start)
		r.wantBooted(n)
		samples[n] = s
		note(fmt.Sprintf("%d workspaces claim at once on postgresql", n), s)
		judge("Conflicts a claim, with workspaces at once", float64(conflicts)/float64(n), 1.99)
	}
	judgeGrowth("Workspaces at once", samples, 5, 50)
}
