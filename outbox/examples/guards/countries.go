package main

import (
	"context"

	"github.com/oncebird/bird/guard"
)

// textsOnlyTo takes country codes, such as "+31". It also covers codes, which mostly go by SMS.
func textsOnlyTo(countries ...string) guard.Func {
	allowed := guard.OnlyTo(append([]string{"@"}, countries...)...) // a code can go to an address too
	return func(ctx context.Context, m guard.Message) error {
		if m.Channel != guard.SMS && m.Channel != guard.Verify {
			return nil
		}
		return allowed(ctx, m)
	}
}
