package resource

import (
	"bytes"
	"context"
	"fmt"
	"sync/atomic"
)

// The most that the replies of one reading may hold together. Values are counted apart
// from bytes, since a parsed one takes up to sixty times the room of its text.
const (
	budgetMiB    = 32
	budgetValues = 500_000
)

// budget is what one reading has used. Replies that are each within their limit add up.
type budget struct{ bytes, values atomic.Int64 }

type budgetKey struct{}

// WithBudget has all requests under the context share an allowance, unless they do already.
func WithBudget(ctx context.Context) context.Context {
	if ctx.Value(budgetKey{}) != nil {
		return ctx
	}
	return context.WithValue(ctx, budgetKey{}, new(budget))
}

// ChargeBudget counts a reply before it is parsed, and says which limit it passes, if any.
func ChargeBudget(ctx context.Context, content []byte) (excess string) {
	used := WithBudget(ctx).Value(budgetKey{}).(*budget)
	values := bytes.Count(content, []byte(",")) + bytes.Count(content, []byte("{")) + bytes.Count(content, []byte("["))
	switch {
	case used.bytes.Add(int64(len(content))) > budgetMiB<<20:
		return fmt.Sprintf("its answers add up to more than %d MiB", budgetMiB)
	case used.values.Add(int64(values)) > budgetValues:
		return fmt.Sprintf("its answers hold more than %d values", budgetValues)
	}
	return ""
}
