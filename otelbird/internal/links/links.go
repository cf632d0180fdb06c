// Package links carries, in a context, the traces that a call's span is to link to.
package links

import (
	"context"

	"go.opentelemetry.io/otel/trace"
)

type key struct{}

// With returns a context that has the links.
func With(ctx context.Context, links []trace.Link) context.Context {
	return context.WithValue(ctx, key{}, links)
}

// From returns those of a context, if any.
func From(ctx context.Context) []trace.Link {
	links, _ := ctx.Value(key{}).([]trace.Link)
	return links
}
