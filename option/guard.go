package option

import (
	"errors"
	"slices"

	"github.com/oncebird/bird/guard"
	"github.com/oncebird/bird/internal/settings"
)

// WithGuard has f asked about each message before each attempt to send it; see package guard.
// Guards add up, so a call cannot take away the client's. They are asked in the order in which they
// were given, until one objects. Client or one call.
func WithGuard(f guard.Func) RequestOption {
	return define("WithGuard", settings.Client|sending, func(s *settings.Settings) error {
		if f == nil {
			return errors.New("the function is nil")
		}
		s.Guards = append(slices.Clip(s.Guards), f)
		return nil
	})
}
