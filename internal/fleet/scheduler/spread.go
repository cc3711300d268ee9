package scheduler

import (
	"container/heap"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// choose takes up to n of the ranked candidates. With a spread, each comes from the label
// value that has the fewest so far, the servers already held included.
func choose(ranked, held []*store.Server, n int, spread *store.Spread) []*store.Server {
	if spread == nil {
		return ranked[:min(n, len(ranked))]
	}
	taken := map[string]int{}
	for _, server := range held {
		if value, ok := server.Declared.Labels[spread.Label]; ok {
			taken[value]++
		}
	}
	var queue emptiestFirst
	groups := map[string]*group{}
	for rank, server := range ranked {
		value := server.Declared.Labels[spread.Label]
		if groups[value] == nil {
			groups[value] = &group{taken: taken[value]}
			queue = append(queue, groups[value])
		}
		groups[value].ranks = append(groups[value].ranks, rank)
	}
	heap.Init(&queue)

	var chosen []*store.Server
	for len(chosen) < n && len(queue) > 0 {
		next := heap.Pop(&queue).(*group)
		if spread.MaxPerValue > 0 && next.taken >= spread.MaxPerValue {
			break
		}
		chosen = append(chosen, ranked[next.ranks[0]])
		next.taken++
		if next.ranks = next.ranks[1:]; len(next.ranks) > 0 {
			heap.Push(&queue, next)
		}
	}
	return chosen
}

// group is the candidates that share a label value.
type group struct {
	taken int
	ranks []int
}

type emptiestFirst []*group

func (q emptiestFirst) Len() int      { return len(q) }
func (q emptiestFirst) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *emptiestFirst) Push(g any)   { *q = append(*q, g.(*group)) }

func (q emptiestFirst) Less(i, j int) bool {
	if q[i].taken != q[j].taken {
		return q[i].taken < q[j].taken
	}
	return q[i].ranks[0] < q[j].ranks[0]
}

func (q *emptiestFirst) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
