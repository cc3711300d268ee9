package scheduler

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func TestSpread_IsAsEvenAsTheFreeServersAllow(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		_ = flag.Set("rapid.seed", "1")
	}
	rack := func(s *store.Server) string { return s.Declared.Labels["rack"] }
	servers := rapid.SliceOfN(rapid.Map(rapid.IntRange(1, 5), func(n int) *store.Server {
		return &store.Server{Declared: store.Declared{Labels: map[string]string{"rack": fmt.Sprint(n)}}}
	}), 0, 25)
	rapid.Check(t, func(t *rapid.T) {
		free, held := servers.Draw(t, "free"), servers.Draw(t, "held")
		n, limit := rapid.IntRange(0, 20).Draw(t, "wanted"), rapid.IntRange(0, 8).Draw(t, "limit")
		chosen := choose(free, held, n, &store.Spread{Label: "rack", MaxPerValue: limit})

		total := map[string]int{}
		for _, s := range slices.Concat(held, chosen) {
			total[rack(s)]++
		}
		for i, s := range chosen {
			if slices.Index(chosen, s) != i || !slices.Contains(free, s) || limit > 0 && total[rack(s)] > limit || len(chosen) > n {
				t.Fatalf("choice %d is a repeat, is not free, or passes a limit: %v", i, total)
			}
		}
		for rank, left := range free {
			if slices.Contains(chosen, left) {
				continue
			}
			if len(chosen) < n && (limit == 0 || total[rack(left)] < limit) {
				t.Fatalf("the set is short, though rack %s has room and a free server", rack(left))
			}
			for _, s := range chosen {
				if total[rack(s)] > total[rack(left)]+1 {
					t.Fatalf("taking from rack %s instead of %s would be more even: %v", rack(left), rack(s), total)
				}
				if rack(s) == rack(left) && slices.Index(free, s) > rank {
					t.Fatalf("rack %s had a better server", rack(s))
				}
			}
		}
	})
}
