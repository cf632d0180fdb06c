// Package pace lets the calls of one client share what Bird says of its rate
// limits, and wait their turn in place of each collecting a 429.
package pace

import (
	"context"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/oncebird/bird/internal/wire"
)

// maxRoutes bounds the routes and the policies kept. Any more go unpaced.
const maxRoutes = 1000

// Pacer is safe for concurrent use, and its zero value is ready. It runs no
// goroutine, and has timers only while calls wait.
type Pacer struct {
	mu       sync.Mutex
	tick     uint64 // orders tickets, departures and answers
	routes   map[routeKey]*route
	policies map[policyKey]*bucket
}

type (
	routeKey  struct{ method, path string }
	policyKey struct{ names, partition string }
)

// route is an endpoint. It has a bucket of its own until an answer names its policy.
type route struct {
	bucket   *bucket
	inFlight int
	// partition is the last that an answer named, and variedAt is when it last was another.
	partition string
	variedAt  time.Time
}

// varies notes the partition of an answer. It reports whether that differs between the route's
// calls, as if it went by the recipient. One call's answer then says nothing of the next.
func (r *route) varies(partition string) bool {
	if partition == "" {
		return false
	}
	if r.partition != "" && r.partition != partition {
		r.variedAt = time.Now()
	}
	r.partition = partition
	return time.Since(r.variedAt) < maxPause
}

// Turn is one call's place. The call keeps it over all of its attempts, so that
// a retry goes before calls that came later.
type Turn struct {
	route   *route
	ticket  uint64
	started uint64
	// refusedAt is the pacer's tick of the call's last 429, or of its ticket.
	refusedAt uint64

	// LineMoved is the line's last success, as of when the call last had to wait in it.
	LineMoved time.Time
	// Waited is all the time that the call has spent in line.
	Waited time.Duration
}

// Standing is where a call stands after a 429. After any other answer it is zero.
type Standing struct {
	// Ordered means that the line decides when the call goes again.
	Ordered bool
	// Outrun means that others spent the quota first, and that the line is moving.
	Outrun bool
}

// Limits say how long a call can wait. Zero is no limit.
type Limits struct {
	Deadline time.Time
	// Patience counts from Since, or from the line's last success if that is later.
	Since    time.Time
	Patience time.Duration
}

// patienceLeft returns how much longer than until t a call would wait for b.
func (l Limits) patienceLeft(b *bucket, t time.Time) time.Duration {
	if l.Patience == 0 {
		return math.MaxInt64
	}
	if b.movedAt.After(l.Since) {
		return l.Patience - t.Sub(b.movedAt)
	}
	return l.Patience - t.Sub(l.Since)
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
		turn.route, turn.ticket, turn.refusedAt = p.route(method, path), p.tick, p.tick
	}
	b := turn.route.bucket
	if len(b.line) == 0 && (!b.limited || b.admit(time.Now())) {
		p.depart(turn)
		return true, time.Time{}
	}

	defer func(began time.Time) { turn.Waited += time.Since(began) }(time.Now())
	w := &waiter{Turn: *turn, limits: limits, done: make(chan struct{})}
	w.started = 0
	if place := b.join(w); w.turnAway(b, place, time.Now()) {
		b.remove(place)
		return false, w.comeBack
	}
	p.serve(b)
	p.await(ctx, w)

	b = turn.route.bucket
	if place, waiting := b.place(w); waiting {
		w.comeBack = b.turnOf(place, time.Now())
		b.remove(place)
		p.serve(b)
	}
	turn.started, turn.LineMoved = w.started, b.movedAt
	return w.started != 0, w.comeBack
}

// await gives up the lock until w is released, ctx ends, or w's patience does.
func (p *Pacer) await(ctx context.Context, w *waiter) {
	for waiting := true; waiting; {
		// A turn that comes just at the limit gets the time for its probe to be answered.
		left := w.limits.patienceLeft(w.route.bucket, time.Now().Add(-probeInterval))
		if left <= 0 {
			return
		}
		p.mu.Unlock()
		select {
		case <-w.done:
			waiting = false
		case <-ctx.Done():
			waiting = false
		case <-time.After(min(left, maxPause)):
		}
		p.mu.Lock()
	}
}

// turnAway releases w if it cannot wait for its turn.
func (w *waiter) turnAway(b *bucket, place int, now time.Time) bool {
	turn := b.turnOf(place, now)
	tooLate := !w.limits.Deadline.IsZero() && turn.After(w.limits.Deadline)
	stuck := w.limits.patienceLeft(b, b.turnOf(0, now)) < 0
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
			b.timer = time.AfterFunc(b.nextOpening(now).Sub(now), func() {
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
func (p *Pacer) Done(turn *Turn, status int, header http.Header, retryAfter time.Duration) (standing Standing) {
	r, ok := read(header)
	refused := status == http.StatusTooManyRequests

	p.mu.Lock()
	defer p.mu.Unlock()
	if ok && turn.route.varies(r.partition) {
		ok, refused = false, false // the call waits for its own Retry-After
		p.move(turn.route, new(bucket))
	} else if ok {
		p.assign(turn.route, policyKey{r.policy, r.partition})
	}
	b := turn.route.bucket
	turn.route.inFlight--
	b.inFlight--
	p.tick++
	if !ok && !refused && !b.limited && len(b.line) == 0 {
		return Standing{} // there is no limit to go by, and so no line
	}
	defer p.serve(b)

	now := time.Now()
	if status != 0 && status < http.StatusInternalServerError && !refused {
		b.movedAt, b.movedTick = now, p.tick
	}
	// With quota left, a 429 is about something else, such as one sender's daily cap.
	spent := refused && (ok && r.left == 0 || !ok && !b.hasQuotaLeft(now))
	if spent && retryAfter > 0 && retryAfter <= maxPause {
		// With no quota named, the line can only send one call ahead and then let all go.
		standing.Ordered, ok = ok || len(b.line) == 0, true
	}
	// Retry-After wins over the reset.
	if told := retryAfter > 0 || wire.HeaderValue(header, "Retry-After") == "0"; told && ok && r.left == 0 && retryAfter <= maxPause {
		r.reset, r.guessed = retryAfter, false
	}
	if spent && r.policy != "" {
		standing.Outrun = b.movedTick > turn.refusedAt
		turn.refusedAt, turn.LineMoved = p.tick, b.movedAt
	}

	switch {
	case ok && b.learn(r, refused, turn.started, p.tick, now):
		b.dropImpatient(now)
	case !ok && status/100 == 2 && turn.started > b.learnedAt:
		b.limited = false
	}
	return standing
}

// Room is what Bird's answers have said of a quota. It is zero if they name none.
type Room struct {
	// Left does not have the calls in flight taken off.
	Left int
	// ResetAt is when the window ends, and can be past.
	ResetAt time.Time
	// Quota is what a whole window has, if that is known.
	Quota  int
	Window time.Duration
}

// Room returns that of a route.
func (p *Pacer) Room(method, path string) Room {
	p.mu.Lock()
	defer p.mu.Unlock()
	r := p.routes[routeKey{method, wire.WithoutIDs(path)}]
	if r == nil || !r.bucket.limited {
		return Room{}
	}
	return Room{Left: r.bucket.left, ResetAt: r.bucket.resetAt, Quota: r.bucket.quota, Window: r.bucket.window}
}

func (p *Pacer) route(method, path string) *route {
	key := routeKey{method, wire.WithoutIDs(path)}
	r := p.routes[key]
	if r == nil {
		r = &route{bucket: new(bucket)}
		if p.routes == nil {
			p.routes, p.policies = map[routeKey]*route{}, map[policyKey]*bucket{}
		}
		if len(p.routes) < maxRoutes {
			p.routes[routeKey{method, strings.Clone(key.path)}] = r
		}
	}
	return r
}

// assign moves a route to the bucket of a policy.
func (p *Pacer) assign(r *route, policy policyKey) {
	if p.policies[policy] == nil && len(p.policies) < maxRoutes {
		p.policies[policy] = new(bucket)
	}
	p.move(r, p.policies[policy])
}

// move takes a route, with its calls, to a bucket, unless that is nil.
func (p *Pacer) move(r *route, to *bucket) {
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
