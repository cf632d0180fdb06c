// Package pace lets the calls of one client share what Bird says of its rate
// limits, and wait their turn in place of each collecting a 429.
package pace

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// maxRoutes bounds the routes and the policies kept. Any more go unpaced.
const maxRoutes = 1000

// Pacer is safe for concurrent use, and its zero value is ready. It runs no
// goroutine, and has timers only while calls wait.
type Pacer struct {
	mu       sync.Mutex
	tick     uint64 // orders tickets, departures and answers
	routes   map[routeKey]*route
	policies map[string]*bucket
}

type routeKey struct{ method, path string }

// route is an endpoint. It has a bucket of its own until an answer names its policy.
type route struct {
	bucket   *bucket
	inFlight int
}

// Turn is one call's place. The call keeps it over all of its attempts, so that
// a retry goes before calls that came later.
type Turn struct {
	route   *route
	ticket  uint64
	started uint64
}

// Limits say how long a call can wait. Zero is no limit.
type Limits struct {
	Deadline time.Time
	// Standstill is the longest wait for a line that is not moving at all.
	Standstill time.Duration
}

type waiter struct {
	Turn
	limits   Limits
	comeBack time.Time
	done     chan struct{}
}

// Wait blocks until the call may go, and then the caller must call Done. It
// returns false if ctx ends first, or at once if the turn is past the limits,
// with the time to come back.
func (p *Pacer) Wait(ctx context.Context, turn *Turn, method, path string, limits Limits) (ok bool, comeBack time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if turn.route == nil {
		p.tick++
		turn.route, turn.ticket = p.route(method, path), p.tick
	}
	b := turn.route.bucket
	if len(b.line) == 0 && (!b.limited || b.admit(time.Now())) {
		p.depart(turn)
		return true, time.Time{}
	}

	w := &waiter{Turn: *turn, limits: limits, done: make(chan struct{})}
	w.started = 0
	if place := b.join(w); w.turnAway(b, place, time.Now()) {
		b.remove(place)
		return false, w.comeBack
	}
	p.serve(b)

	p.mu.Unlock()
	select {
	case <-w.done:
	case <-ctx.Done():
	}
	p.mu.Lock()

	b = turn.route.bucket
	if place, waiting := b.place(w); waiting {
		w.comeBack = b.turnOf(place, time.Now())
		b.remove(place)
		p.serve(b)
	}
	turn.started = w.started
	return w.started != 0, w.comeBack
}

// turnAway releases w if it cannot wait for its turn.
func (w *waiter) turnAway(b *bucket, place int, now time.Time) bool {
	turn := b.turnOf(place, now)
	tooLate := !w.limits.Deadline.IsZero() && turn.After(w.limits.Deadline)
	stuck := w.limits.Standstill > 0 && b.turnOf(0, now).Sub(now) > w.limits.Standstill
	if !tooLate && !stuck {
		return false
	}
	w.comeBack = turn
	close(w.done)
	return true
}

func (p *Pacer) depart(turn *Turn) {
	p.tick++
	turn.started = p.tick
	turn.route.inFlight++
	turn.route.bucket.inFlight++
}

// serve lets the front of the line go, and arranges to be called again.
func (p *Pacer) serve(b *bucket) {
	if b.timer != nil {
		b.timer.Stop()
		b.timer = nil
	}
	for len(b.line) > 0 {
		now := time.Now()
		if !b.admit(now) {
			next := b.resetAt
			if !next.After(now) {
				next = b.nextProbe
			}
			b.timer = time.AfterFunc(next.Sub(now), func() {
				p.mu.Lock()
				defer p.mu.Unlock()
				p.serve(b)
			})
			return
		}
		p.depart(&b.line[0].Turn)
		close(b.line[0].done)
		b.remove(0)
	}
}

// Done ends an attempt and learns from its answer. The status is zero if there
// was none.
func (p *Pacer) Done(turn *Turn, status int, header http.Header, retryAfter time.Duration) {
	r, ok := read(header)
	refused := status == http.StatusTooManyRequests
	// With quota left, a 429 is about something else, such as one sender's daily cap.
	if refused && retryAfter > 0 && retryAfter <= maxPause && (!ok || r.left == 0) {
		r.reset, ok = max(r.reset, retryAfter), true
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if ok && r.policy != "" {
		p.assign(turn.route, r.policy)
	}
	b := turn.route.bucket
	turn.route.inFlight--
	b.inFlight--
	p.tick++
	switch {
	case ok:
		if now := time.Now(); b.learn(r, refused, turn.started, p.tick, now) {
			place := 0
			b.line = slices.DeleteFunc(b.line, func(w *waiter) bool {
				if w.turnAway(b, place, now) {
					return true
				}
				place++
				return false
			})
		}
	case status/100 == 2 && turn.started > b.learnedAt:
		b.limited = false
	}
	p.serve(b)
}

func (p *Pacer) route(method, path string) *route {
	key := routeKey{method, withoutIDs(path)}
	r := p.routes[key]
	if r == nil {
		r = &route{bucket: new(bucket)}
		if p.routes == nil {
			p.routes, p.policies = map[routeKey]*route{}, map[string]*bucket{}
		}
		if len(p.routes) < maxRoutes {
			p.routes[routeKey{method, strings.Clone(key.path)}] = r
		}
	}
	return r
}

// assign moves a route, with its calls, to the bucket of a policy.
func (p *Pacer) assign(r *route, policy string) {
	to := p.policies[policy]
	if to == nil && len(p.policies) < maxRoutes {
		to = new(bucket)
		p.policies[strings.Clone(policy)] = to
	}
	from := r.bucket
	if to == nil || to == from {
		return
	}
	r.bucket, from.inFlight, to.inFlight = to, from.inFlight-r.inFlight, to.inFlight+r.inFlight
	from.line = slices.DeleteFunc(from.line, func(w *waiter) bool {
		if w.route == r {
			to.join(w)
		}
		return w.route == r
	})
	p.serve(from)
}

// withoutIDs blanks the segments after the version that look like ids.
func withoutIDs(path string) string {
	const idCharacters = "_%@0123456789"
	rest := path[min(len(path), len("/v1/")):]
	if !strings.ContainsAny(rest, idCharacters) {
		return path
	}
	segments := strings.Split(rest, "/")
	for i, segment := range segments {
		if strings.ContainsAny(segment, idCharacters) {
			segments[i] = "*"
		}
	}
	return strings.Join(segments, "/")
}
