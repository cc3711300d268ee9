package sqlstore

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

// fill creates n servers of 2 KB, in racks of 40.
func fill(b *testing.B, s store.Store, n int) []store.Record {
	records, errs := make([]store.Record, n), make([]error, n)
	data := []byte(`"` + strings.Repeat("x", 2046) + `"`)
	var batch sync.WaitGroup
	for i := range records {
		batch.Go(func() {
			records[i] = store.Record{Kind: store.KindServer, Name: fmt.Sprint("n", i), Data: data,
				Labels: map[string]string{"rack": fmt.Sprint("r", i/40), "role": "worker"}}
			records[i].Version, errs[i] = s.Create(b.Context(), records[i])
		})
	}
	batch.Wait()
	must(b, errors.Join(errs...))
	return records
}

// keepUpdating rewrites each record from a goroutine of its own, for as long as more allows.
func keepUpdating(b *testing.B, s store.Store, records []store.Record, more func() bool) {
	var batch sync.WaitGroup
	for _, record := range records {
		batch.Go(func() {
			for more() {
				var err error
				if record.Version, err = s.Update(b.Context(), record); err != nil {
					b.Error(err)
					return
				}
			}
		})
	}
	batch.Wait()
}

func BenchmarkSQLite_Update(b *testing.B) {
	for _, writers := range []int{1, 1000} {
		b.Run(fmt.Sprint("writers=", writers), func(b *testing.B) {
			s := openStore(b, tempPath(b))
			records := fill(b, s, writers)
			var started atomic.Int64
			b.ResetTimer()
			keepUpdating(b, s, records, func() bool { return started.Add(1) <= int64(b.N) })
		})
	}
}

func BenchmarkSQLite_HeartbeatAmong1000Writers(b *testing.B) {
	for _, client := range []string{"same", "other"} {
		b.Run("client="+client, func(b *testing.B) {
			path := tempPath(b)
			busy := openStore(b, path)
			records := fill(b, busy, 1000)
			s := busy
			if client == "other" {
				s = openStore(b, path)
			}
			claim := create(b, s, server("claim"))
			ctx, cancel := context.WithCancel(b.Context())
			var batch sync.WaitGroup
			defer batch.Wait()
			defer cancel()
			batch.Go(func() { keepUpdating(b, busy, records, func() bool { return ctx.Err() == nil }) })

			var worst time.Duration
			for range b.N {
				time.Sleep(20 * time.Millisecond) // Lets the busy client have the lock back.
				start := time.Now()
				var err error
				claim.Version, err = s.Update(ctx, claim)
				must(b, err)
				worst = max(worst, time.Since(start))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(worst.Milliseconds()), "worst-ms")
		})
	}
}

func BenchmarkSQLite_ListOf10000(b *testing.B) {
	s := openStore(b, tempPath(b))
	fill(b, s, 10_000)
	for name, filter := range map[string]store.Filter{
		"all":  {},
		"rack": {Holder: new(""), Labels: map[string]string{"rack": "r7"}},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := s.List(b.Context(), store.KindServer, filter)
				must(b, err)
			}
		})
	}
}

func BenchmarkPostgreSQL_Among10000(b *testing.B) {
	s, err := NewPostgreSQL(teststores.PostgreSQL(b).URL)
	must(b, err)
	defer s.Close()
	fill(b, s, 10_000)
	for _, writers := range []int{1, 1000} {
		b.Run(fmt.Sprint("update/writers=", writers), func(b *testing.B) {
			records, err := s.List(b.Context(), store.KindServer, store.Filter{})
			must(b, err)
			var started atomic.Int64
			b.ResetTimer()
			keepUpdating(b, s, records[:writers], func() bool { return started.Add(1) <= int64(b.N) })
		})
	}
	b.Run("list/rack", func(b *testing.B) {
		for b.Loop() {
			_, err := s.List(b.Context(), store.KindServer, store.Filter{Holder: new(""), Labels: map[string]string{"rack": "r7"}})
			must(b, err)
		}
	})
}
