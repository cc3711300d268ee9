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
	const unlimited = " By default, there is no overall limit, and only the timeouts of the individual steps apply."
	attribute := timeouts.Attributes(ctx, timeouts.Opts{
		CreateDescription: "The time limit for creating the resource, such as `30m`." + unlimited, Create: true,
		UpdateDescription: "The time limit for updating the resource." + unlimited, Update: true,
		DeleteDescription: "The time limit for destroying the resource." + unlimited, Delete: true,
		ReadDescription: "How long a refresh waits for a server that is in the middle of powering on or off. Defaults to `30s`.", Read: true,
	}).(schema.SingleNestedAttribute)
	for name, limit := range attribute.Attributes {
		limit := limit.(schema.StringAttribute)
		limit.Validators = append(limit.Validators, durationOfAtLeast(0)...)
		attribute.Attributes[name] = limit
	}
	attribute.MarkdownDescription = "Time limits for whole operations on this resource."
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
