package option

import (
	"errors"
	"time"

	"github.com/oncebird/bird/internal/settings"
	"github.com/oncebird/bird/internal/wire"
)

var errKeyAndNoKey = errors.New("a call cannot be both with and without an idempotency key")

// WithIdempotencyKey uses key in place of a fresh UUID, so that another call
// or process can repeat this one safely. It must be 1 to 255 characters, with
// no control character and no space at either end. Reads send no key.
// One call only, or a Prepare method.
func WithIdempotencyKey(key string) RequestOption {
	return define("WithIdempotencyKey", building, func(s *settings.Settings) error {
		if err := wire.CheckKey(key); err != nil {
			return err
		}
		if s.NoKey {
			return errKeyAndNoKey
		}
		s.Key = key
		return nil
	})
}

// WithoutIdempotencyKey sends no key, for the endpoints that ignore them. The
// call is then never repeated once it may have taken effect.
// One call only, or a Prepare method.
func WithoutIdempotencyKey() RequestOption {
	return define("WithoutIdempotencyKey", building, func(s *settings.Settings) error {
		if s.Key != "" {
			return errKeyAndNoKey
		}
		s.NoKey = true
		return nil
	})
}

// WithInDoubtSince says that an earlier process may have sent this request,
// under the same key, no earlier than t. The call starts in doubt, and the
// key's 3 hours count from t. A message goes only after a reading of Bird's list that lacks
// it, from 5 seconds after t. The zero time says nothing.
//
// Give it only for a run that died, or that ended unknown. After one that provably did
// nothing, it would keep the request from ever being sent once the 3 hours are over.
//
// One call only, or a Prepare method.
func WithInDoubtSince(t time.Time) RequestOption {
	return define("WithInDoubtSince", building|sending, func(s *settings.Settings) error {
		s.InDoubtSince = t
		return nil
	})
}

// WithKeyAsReference is for use with [WithoutLookup]. It still puts the idempotency key
// in the reference of each message that has none, as the client does by default, so that
// Client.Reconcile can prove that it was accepted.
// Client, one call or a Prepare method.
func WithKeyAsReference() RequestOption {
	return define("WithKeyAsReference", settings.Client|building, func(s *settings.Settings) error {
		s.KeyAsReference = true
		return nil
	})
}
