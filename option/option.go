// Package option configures a bird client or one of its calls.
//
// Each option says where it may be used. One given to a call overrides the
// client's. An option in the wrong place, or with a bad value, is an error of
// the function that received it, and nothing is sent.
package option

import (
	"fmt"

	"github.com/oncebird/bird/internal/settings"
)

// RequestOption is the type of every option. Values can be reused, and shared
// between goroutines.
type RequestOption func(*settings.Settings) error

const (
	sending  = settings.Call | settings.Submit
	building = settings.Call | settings.Prepare
)

func define(name string, places settings.Place, apply RequestOption) RequestOption {
	return func(s *settings.Settings) error {
		if s.Place&places == 0 {
			return fmt.Errorf("option.%s %s", name, misplaced(s.Place, places))
		}
		if err := apply(s); err != nil {
			return fmt.Errorf("option.%s: %w", name, err)
		}
		return nil
	}
}

func misplaced(used, allowed settings.Place) string {
	switch {
	case allowed == settings.Client:
		return "is for NewClient, not for one call"
	case used == settings.Client:
		return "is for one call, not for NewClient"
	case used == settings.Prepare:
		return "cannot be stored in an operation; give it to Submit"
	default:
		return "would change a frozen operation; give it to the method that prepares it"
	}
}
