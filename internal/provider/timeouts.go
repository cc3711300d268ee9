package provider

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
)

var errTimedOut = errors.New("the time set in `timeouts` ran out")

const defaultReadTimeout = 30 * time.Second

func timeoutsAttribute(ctx context.Context) schema.Attribute {
	const unlimited = " By default only each step's own limit applies."
	attribute := timeouts.Attributes(ctx, timeouts.Opts{
		CreateDescription: "The longest that creating may take, such as `30m`." + unlimited, Create: true,
		UpdateDescription: "The longest that an update may take." + unlimited, Update: true,
		DeleteDescription: "The longest that destroying may take." + unlimited, Delete: true,
		ReadDescription: "How long a refresh waits for power that is in transition. Defaults to `30s`.", Read: true,
	}).(schema.SingleNestedAttribute)
	for name, limit := range attribute.Attributes {
		limit := limit.(schema.StringAttribute)
		limit.Validators = append(limit.Validators, durationOfAtLeast(0)...)
		attribute.Attributes[name] = limit
	}
	attribute.MarkdownDescription = "Limits on whole operations."
	return attribute
}

// timeoutGetter is one of the methods of timeouts.Value.
type timeoutGetter func(context.Context, time.Duration) (time.Duration, diag.Diagnostics)

// withTimeout bounds ctx by a timeout, if one is set. Validation has already checked its form.
func withTimeout(ctx context.Context, get timeoutGetter) (context.Context, context.CancelFunc) {
	limit, _ := get(ctx, 0)
	if limit == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("%w after %s. Raise it, and apply again", errTimedOut, limit))
}

func readTimeout(ctx context.Context, value timeouts.Value) time.Duration {
	limit, _ := value.Read(ctx, defaultReadTimeout)
	return limit
}
