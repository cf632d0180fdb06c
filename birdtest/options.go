package birdtest

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/pasted"
	"github.com/oncebird/bird/internal/webpage"
)

// Option configures a server.
type Option func(*config) error

type config struct {
	addr         string
	inMemory     bool
	http2        bool
	weak         bool
	lag          func() time.Duration
	clockOffset  time.Duration
	deliveryTime time.Duration
	memoryLimit  int
	quotas       map[string]quota
	callResults  map[string]string
	callLimits   callLimits
	workspaces   map[string]string // from an API key to the one whose workspace it shares
	faults       func(Request) Fault
	webhook      *subscriber
	disorder     *disorder
	openWindow   bool
	inbox        bool
	hostNames    []string
	origins      webpage.Origins
	testKeysOnly bool
}

func set(change func(*config)) Option {
	return func(c *config) error {
		change(c)
		return nil
	}
}

// InMemory serves over pipes in place of sockets, which is what
// testing/synctest needs. Only [Server.Client] and [Server.HTTPClient] reach it.
func InMemory() Option { return set(func(c *config) { c.inMemory = true }) }

// WithAddr listens on a TCP address, such as "127.0.0.1:8025".
func WithAddr(addr string) Option { return set(func(c *config) { c.addr = addr }) }

// WithHTTP2 serves HTTP/2 over TLS, with a certificate that [Server.Client] and
// [Server.HTTPClient] trust.
func WithHTTP2() Option { return set(func(c *config) { c.http2 = true }) }

// WithWeakIdempotency takes the weaker reading of Bird's guarantee: a request
// that took effect runs again on a retry if it ended in a 5xx, or if its lock
// lapsed. By default such a retry gets the original result.
func WithWeakIdempotency() Option { return set(func(c *config) { c.weak = true }) }

// WithListLag hides each new message and leg for d: lists leave it out, and a
// read by id gives 404.
func WithListLag(d time.Duration) Option {
	return set(func(c *config) { c.lag = func() time.Duration { return d } })
}

// WithRandomListLag is [WithListLag] with a lag of its own for each message, so that rows
// appear out of order. The lags are log-normal: with a sigma of 1, one in a hundred is over
// ten times the median. Equal seeds give equal lags in the order of acceptance.
func WithRandomListLag(seed uint64, median time.Duration, sigma float64) Option {
	return func(c *config) error {
		if median < 0 || !(sigma >= 0) {
			return fmt.Errorf("the median and the sigma of a lag cannot be negative, got %v and %v", median, sigma)
		}
		const longest = float64(365 * 24 * time.Hour)
		random := rand.New(rand.NewPCG(seed, 0)) // it is used under the server's lock
		c.lag = func() time.Duration {
			return time.Duration(min(float64(median)*math.Exp(sigma*random.NormFloat64()), longest))
		}
		return nil
	}
}

// WithClockOffset sets the server's clock ahead of this machine's by d, or behind it if d is
// negative. That shows in the Date header and in every time that the server gives.
func WithClockOffset(d time.Duration) Option { return set(func(c *config) { c.clockOffset = d }) }

// WithDeliveryTime sets how long a message or a call takes to reach its final
// status; 100 ms by default.
func WithDeliveryTime(d time.Duration) Option {
	return set(func(c *config) { c.deliveryTime = max(d, 0) })
}

// WithCallResult ends every call to a number with a final status. Other calls
// are answered. As with Bird, a leg that is busy or canceled reads as failed.
func WithCallResult(to string, status bird.VoiceLegStatus) Option {
	return func(c *config) error {
		if !slices.Contains(finalLegStatuses, string(status)) {
			return fmt.Errorf("%q is not a final status of a leg", status)
		}
		number, err := pasted.Phone(to)
		if err != nil {
			return fmt.Errorf("the number %q %w", to, err)
		}
		c.callResults[number] = string(status)
		return nil
	}
}

// callLimits are zero where there is none.
type callLimits struct{ perSecond, atOnce int }

// WithCallLimits allows each workspace so many new calls in any one second, and so many live
// ones. Zero is no limit. As with Bird, a call over either is accepted with a 202 and never
// rings: its leg is rejected for calls_per_second_exceeded or concurrent_calls_exceeded.
func WithCallLimits(perSecond, atOnce int) Option {
	return func(c *config) error {
		if perSecond < 0 || atOnce < 0 {
			return fmt.Errorf("a limit on calls cannot be negative, got %d a second and %d at once", perSecond, atOnce)
		}
		c.callLimits = callLimits{perSecond, atOnce}
		return nil
	}
}

// WithMemoryLimit keeps about that many bytes of history, for a server that
// runs for long. Past it the oldest messages, calls and keys are forgotten, keys
// even within their 3 hours. Requests and attachments are not kept at all.
func WithMemoryLimit(bytes int) Option {
	return func(c *config) error {
		if bytes <= 0 {
			return errors.New("the memory limit must be positive")
		}
		c.memoryLimit = bytes
		return nil
	}
}

// WithQuota allows each workspace limit requests per window under a policy:
// "email_send", "email_batch", "sms_send", "sms_batch", "whatsapp_send", "list",
// "read" or "write". A window is whole
// seconds, and starts with its first request. By default the headers name a quota that
// nothing reaches.
//
// Creating a call and Verify count as "write" here. Bird's policies for those, and for
// SMS batches, are not confirmed.
func WithQuota(policy string, limit int, window time.Duration) Option {
	return func(c *config) error {
		switch {
		case !slices.Contains(policies, policy):
			return fmt.Errorf("unknown policy %q; choose from %v", policy, policies)
		case limit < 1 || window < time.Second || window%time.Second != 0:
			return fmt.Errorf("quota %s needs a positive limit and a window of whole seconds, got %d per %v", policy, limit, window)
		}
		c.quotas[policy] = quota{limit: limit, window: window}
		return nil
	}
}
