package main

import (
	"github.com/oncebird/bird/guard"
	"github.com/oncebird/bird/option"
)

// guardsFor goes by a name that only production has, so a system with no setting is safe.
func guardsFor(environment string) []option.RequestOption {
	if environment == "production" {
		return nil
	}
	return []option.RequestOption{option.WithGuard(guard.OnlyTo("@harbor.dev", "+1202555"))}
}
