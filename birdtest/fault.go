package birdtest

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/oncebird/bird/internal/wire"
)

// Fault is what goes wrong with one request. The zero Fault is none.
//
// "Before" and "after" are about executing the request: after means that it
// took effect, although the client is not told.
type Fault struct {
	kind      faultKind
	after     bool
	status    int
	wait      time.Duration
	forgetful bool
}

type faultKind string

const (
	faultDrop        faultKind = "drop"
	faultCut         faultKind = "cut"
	faultStall       faultKind = "stall"
	faultStatus      faultKind = "status"
	faultSlow        faultKind = "slow"
	faultStored      faultKind = "stored"
	faultUnavailable faultKind = "unavailable"
	faultLimited     faultKind = "rate-limited"
	faultOutage      faultKind = "outage"
)

// DropBefore breaks the connection without executing the request.
func DropBefore() Fault { return Fault{kind: faultDrop} }

// DropAfter executes the request, and breaks the connection in place of answering.
func DropAfter() Fault { return Fault{kind: faultDrop, after: true} }

// CutBody executes the request, and breaks the connection half way through the answer.
func CutBody() Fault { return Fault{kind: faultCut, after: true} }

// StallBefore does nothing until the client gives up.
func StallBefore() Fault { return Fault{kind: faultStall} }

// StallAfter executes the request, and is silent until the client gives up.
func StallAfter() Fault { return Fault{kind: faultStall, after: true} }

// StatusBefore answers with a status, without executing or storing anything.
func StatusBefore(status int) Fault { return Fault{kind: faultStatus, status: status} }

// StatusAfter executes the request, and answers with a status in place of the
// result. After a 5xx the result is not stored under the key.
func StatusAfter(status int) Fault { return Fault{kind: faultStatus, status: status, after: true} }

// StoredRefusal refuses the request with a 4xx that is stored under its key, so
// that retries get a replay. A key that already has a result keeps it.
func StoredRefusal(status int) Fault { return Fault{kind: faultStored, status: status} }

// Slow holds the key's lock for d and then executes the request, even if the
// client has left. Retries get E01004 meanwhile, for 30 seconds at most.
func Slow(d time.Duration) Fault { return Fault{kind: faultSlow, wait: d} }

// Unavailable answers 503 E01033: deduplication is down, and nothing ran.
func Unavailable() Fault { return Fault{kind: faultUnavailable} }

// RateLimited answers 429, with Retry-After in whole seconds unless that is zero.
func RateLimited(retryAfter time.Duration) Fault { return Fault{kind: faultLimited, wait: retryAfter} }

// Outage drops the request and takes the server down for d; see [Server.Down].
func Outage(d time.Duration) Fault { return Fault{kind: faultOutage, wait: d} }

// ForgettingKey returns the fault with the request's result not kept under its key, so that a
// retry runs it again. That is the worst that Bird's documents allow, as in
// DropAfter().ForgettingKey() or Slow(d).ForgettingKey().
func (f Fault) ForgettingKey() Fault {
	f.forgetful = true
	return f
}

// String names the fault, such as "drop-after" or "status-before 503".
func (f Fault) String() string {
	if f.forgetful {
		f.forgetful = false
		return f.String() + ", forgetting the key"
	}
	name := string(f.kind)
	switch f.kind {
	case "":
		return "none"
	case faultDrop, faultStall, faultStatus:
		name += map[bool]string{false: "-before", true: "-after"}[f.after]
	default:
	}
	switch {
	case f.status != 0:
		return fmt.Sprint(name, " ", f.status)
	case f.wait != 0:
		return fmt.Sprint(name, " ", f.wait)
	}
	return name
}

// Inject queues faults for the next requests, one each. They come before those
// of [Server.SetFaults] and [WithRandomFaults]. The reads with which a client looks for
// a send in doubt pass them by, so that they hit the sends; SetFaults can spoil those reads.
func (s *Server) Inject(faults ...Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = append(s.script, faults...)
}

// SetFaults has choose pick the fault for each request from now on, in place of
// any random ones. It is called concurrently, and may block. Nil ends the faults.
func (s *Server) SetFaults(choose func(Request) Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.choose = choose
}

// WithRandomFaults spoils a share of the requests, from 0 to 1, each with one of
// faults. Equal seeds spoil the same places in the order of arrival.
//
// With no faults given it draws from drops, cut bodies, stalls, 5xx before and
// after, E01033 and 429. Stalls last until the client gives up, so shorten its
// timeout.
func WithRandomFaults(seed uint64, share float64, faults ...Fault) Option {
	if len(faults) == 0 {
		faults = []Fault{
			DropBefore(), DropAfter(), CutBody(), StallBefore(), StallAfter(),
			StatusBefore(http.StatusBadGateway), StatusAfter(http.StatusInternalServerError),
			StatusAfter(http.StatusGatewayTimeout), Unavailable(), RateLimited(0),
		}
	}
	return func(c *config) error {
		if !(share >= 0 && share <= 1) {
			return fmt.Errorf("the share of faults must be from 0 to 1, got %v", share)
		}
		c.faults = func(r Request) Fault {
			random := rand.New(rand.NewPCG(seed, uint64(r.Number)*0x9e3779b97f4a7c15))
			if random.Float64() >= share {
				return Fault{}
			}
			return faults[random.IntN(len(faults))]
		}
		return nil
	}
}

// Down takes the server down for d; Down(0) brings it back. Requests are dropped
// meanwhile, and the server's own clients are refused a connection.
func (s *Server) Down(d time.Duration) {
	s.mu.Lock()
	s.downUntil = s.now().Add(d)
	s.mu.Unlock()
	s.transport.CloseIdleConnections()
}

func (s *Server) down() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.now().Before(s.downUntil)
}

func (s *Server) outage() Fault {
	if s.down() {
		return DropBefore()
	}
	return Fault{}
}

func (s *Server) nextFault(r Request) (fault Fault, inOutage bool) {
	if fault = s.outage(); fault != (Fault{}) {
		return fault, true
	}
	s.mu.Lock()
	choose := s.choose
	switch {
	case len(s.pressed) > 0 && !isRead(r.Method):
		fault, choose = shift(&s.pressed), nil
	case len(s.script) > 0 && !isLookup(r.Header):
		fault, choose = shift(&s.script), nil
	}
	s.mu.Unlock()
	if choose != nil {
		fault = choose(r)
	}
	return fault, false
}

// isLookup reports whether a request is a client's look for a send in doubt, or an outbox's for a delivery status.
func isLookup(header http.Header) bool {
	return strings.HasSuffix(header.Get("User-Agent"), wire.LookupAgent)
}
