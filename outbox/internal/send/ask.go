package send

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/oncebird/bird/guard"
	"github.com/oncebird/bird/internal/printable"
	"github.com/oncebird/bird/internal/redact"
	"github.com/oncebird/bird/internal/screen"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/wait"
)

// With guards, a request is claimed twice. The first claim leases it with no doubt and no quota, and this
// file asks the guards, outside any transaction. The second (allowed.go) packs what they have allowed, and leases it for sending.

const (
	// guardTimeout bounds the guards' time for one entry.
	guardTimeout = 30 * time.Second
	// allowedFor is how long their word holds. A request that is not claimed by then is asked about again.
	allowedFor = 2 * time.Second
	// gatherFor is the longest that an allowed message waits for the rest of its batch, and is added to that.
	gatherFor = 5 * time.Second
)

// inquiry is a lease for asking the guards. Copies share its channel.
type inquiry struct {
	*lease
	// packs is set if it is to go in a batch with others.
	packs bool
	// allowedAt is zero until the guards have allowed it.
	allowedAt time.Time
	// claimed is told when the second claim has dealt with it, and whether that has ended the lease.
	claimed chan bool
}

// holdsUpBatch reports whether a batch waits for the guards' answer to it.
func (q inquiry) holdsUpBatch() bool { return q.packs && q.allowedAt.IsZero() }

// inquiries are those of a lane that are open.
type inquiries struct {
	guards []guard.Func
	// slots bound the guards' calls that are under way.
	slots chan struct{}

	mu   sync.Mutex
	open map[*lease]inquiry
	// loggedAt is when a guard's failure last was.
	loggedAt time.Time
}

func newInquiries(guards []guard.Func, atOnce int) *inquiries {
	return &inquiries{guards: guards, slots: make(chan struct{}, atOnce), open: map[*lease]inquiry{}}
}

func (all *inquiries) list() (open []inquiry) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, q := range all.open {
		open = append(open, q)
	}
	return open
}

func (all *inquiries) put(q inquiry) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.open[q.lease] = q
}

func (all *inquiries) remove(q inquiry) {
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.open, q.lease)
}

// isWorthAClaim reports whether an answer is. For a batch, only the last one is.
func (all *inquiries) isWorthAClaim(answered inquiry) bool {
	if !answered.packs {
		return true
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, q := range all.open {
		if q.holdsUpBatch() {
			return false
		}
	}
	return true
}

// mayLog is true once a minute, as a guard that is down fails for every entry.
func (all *inquiries) mayLog() bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	if time.Since(all.loggedAt) < time.Minute {
		return false
	}
	all.loggedAt = time.Now()
	return true
}

// inquire asks the guards about a leased request. Unless a claim then takes it, it records what they have said.
func (l *lane) inquire(q inquiry) {
	ctx := l.common.worker.Context()
	stopRenewing := q.renew(l.common.recorder)
	objections := l.askAboutEach(ctx, q)
	q.parcel.Entries = nil // so that no body waits in memory

	var decide func(model.Parcel, plan.Moment) []model.Parcel
	wasClaimed := false
	switch {
	case ctx.Err() != nil: // an error may have come of the stop
		decide = func(p model.Parcel, m plan.Moment) []model.Parcel { return plan.Tidy(plan.Unasked(p, q.before, m), m) }
	case len(objections) > 0:
		backoff := q.sender.Backoff(q.before.Objections + 1)
		decide = func(p model.Parcel, m plan.Moment) []model.Parcel {
			return plan.Withheld(p, q.before, objections, backoff, m)
		}
	default:
		wasClaimed = l.awaitClaim(ctx, q)
		decide = func(p model.Parcel, m plan.Moment) []model.Parcel { return plan.Tidy(plan.Allowed(p, q.before, m), m) }
	}
	stopRenewing()
	if wasClaimed {
		return
	}
	l.inquiries.remove(q)
	if l.inquiries.isWorthAClaim(q) {
		l.wake.Raise()
	}
	r := q.result(decide)
	if err := l.common.recorder.record(r); err != nil {
		l.common.recorder.keepTrying(r, err)
	}
}

// awaitClaim offers an allowed request to the lane, and reports whether a claim has ended its lease.
func (l *lane) awaitClaim(ctx context.Context, q inquiry) bool {
	q.allowedAt = time.Now()
	l.inquiries.put(q)
	if l.inquiries.isWorthAClaim(q) {
		l.wake.Raise()
	}
	patience := allowedFor
	if q.packs {
		patience += gatherFor
	}
	select {
	case hasEnded := <-q.claimed:
		return hasEnded
	case <-time.After(patience):
	case <-ctx.Done():
	}
	return false
}

// askAboutEach returns the objections to the entries of a request, by key.
func (l *lane) askAboutEach(ctx context.Context, q inquiry) map[string]plan.Objection {
	select {
	case l.inquiries.slots <- struct{}{}:
		defer func() { <-l.inquiries.slots }()
	case <-ctx.Done():
		return nil
	}
	objections := map[string]plan.Objection{}
	for _, e := range q.parcel.Entries {
		o := l.askAbout(ctx, e)
		if o == nil {
			continue
		}
		objections[e.Key] = plan.Objection{Ruling: o.Ruling, Until: q.clock.AtMost(o.Until), Text: printable.Line(o.Error(), 2000)}
		if o.Ruling != screen.Failed {
			continue
		}
		if ctx.Err() == nil && l.inquiries.mayLog() {
			l.common.worker.Logger.Error("bird outbox: a guard has failed, and will be asked again", "key", redact.Key(e.Key), "error", o)
		}
		break // it could use up its time for each of the others too
	}
	return objections
}

func (l *lane) askAbout(ctx context.Context, e model.Entry) *screen.Objection {
	question := screen.About(e.Send())
	for i := range question.Messages {
		question.Messages[i].Group, question.Messages[i].Priority = e.Terms.Group, int(e.Terms.Priority)
	}
	ctx, cancel := context.WithTimeout(l.common.worker.Traced(ctx, e), guardTimeout)
	defer cancel()
	err := wait.Contained(ctx, func() error {
		if objection := question.Ask(ctx, l.inquiries.guards); objection != nil {
			return objection
		}
		return nil
	})
	if objection, isTheirs := errors.AsType[*screen.Objection](err); isTheirs || err == nil {
		return objection
	}
	return screen.Failure(err)
}
