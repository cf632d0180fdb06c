package simtest

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/outbox"
)

// This file has the shop's chains and calls, and what has to hold of them.

const wantedDigit = "1"

// leaving is the longest between a worker's last check of a request and its arrival.
func (w *world) leaving() time.Duration {
	if w.db.Virtual {
		return 250 * time.Millisecond
	}
	return 2 * time.Second
}

// addChain adds messages that fall back on each other, or on one that is there already.
func (w *world) addChain() {
	some := w.composeSome()
	some = some[:min(len(some), 6)]
	for i := range some {
		if w.random.IntN(2) == 0 { // most emails arrive, which would end most chains at once
			some[i].never = "it was never added"
			some[i] = w.compose("", pick(w, sms, sms, call))
		}
		earlier := w.anyMessage()
		if i > 0 {
			earlier = some[pick(w, i-1, i-1, 0, w.random.IntN(i))]
		}
		if i > 0 || w.random.IntN(4) == 0 {
			some[i].Fallback = outbox.Fallback{For: earlier.Key, After: pick(w, 0, w.upTo(10*time.Second), w.upTo(time.Minute))}
		}
		if i > 1 && w.random.IntN(4) == 0 { // so that two go together
			some[i].Fallback = some[i-1].Fallback
		}
	}
	w.addThese(some)
}

func (w *world) hearStatus(_ context.Context, d *outbox.Delivery) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.fates[d.Key] = *d
	isCall := len(d.Recipients) > 0 && strings.HasPrefix(d.Recipients[0].MessageID, "vcl_")
	if _, known := w.reachedAt[d.Key]; !known && d.Status == outbox.DeliveryDelivered && (!isCall || d.Digit == wantedDigit) {
		w.reachedAt[d.Key] = w.now()
	}
	return nil
}

// forgetFatesSince is for a ledger that has lost what came after a time.
func (w *world) forgetStatusesSince(t time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.reachedAt, func(_ string, at time.Time) bool { return !at.Before(t) })
}

// earlier returns what the keys before a message stand for, the nearest first.
func (w *world) earlier(m *message) (all []*message) {
	for m = w.current[m.Fallback.For]; m != nil; m = w.current[m.Fallback.For] {
		all = append(all, m)
	}
	return all
}

func (w *world) headOf(m *message) string {
	if earlier := w.earlier(m); len(earlier) > 0 {
		return earlier[len(earlier)-1].Key
	}
	return m.Key
}

// othersInChain returns what the other keys of a message's chain stand for.
func (w *world) othersInChain(m *message) []*message {
	head := w.headOf(m)
	return slices.DeleteFunc(w.live(), func(other *message) bool { return other == m || w.headOf(other) != head })
}

func (w *world) isNeedless(m *message, sends map[string][]send) bool {
	earlier, others := w.earlier(m), w.othersInChain(m)
	return slices.ContainsFunc(w.messages, func(other *message) bool { // which may have been replaced since
		hasItsKey := func(e *message) bool { return e.Key == other.Key }
		hasReached := other.reaches && len(sends[other.recipient]) > 0
		return other.stopsFallbacks && slices.ContainsFunc(earlier, hasItsKey) || hasReached && slices.ContainsFunc(others, hasItsKey)
	})
}

// attempts returns the requests that carried a message. It leaves out the resends of a batch,
// which go for the sake of others.
func attempts(m *message, requests []birdtest.Request) (own []birdtest.Request) {
	seen := map[string]bool{}
	for _, r := range requests {
		isBatchAgain := strings.HasSuffix(r.Path, "batches") && seen[r.Key]
		if r.Method == http.MethodPost && strings.Contains(string(r.Body), m.telltale) && !isBatchAgain {
			own, seen[r.Key] = append(own, r), true
		}
	}
	return own
}

func (w *world) judgeChains() {
	w.mu.Lock()
	reachedAt := maps.Clone(w.reachedAt)
	w.mu.Unlock()
	requests := w.srv.Requests()
	for _, m := range w.live() {
		others := w.othersInChain(m)
		if len(others) == 0 || m.forced {
			continue
		}
		own := attempts(m, requests)
		if len(own) == 0 {
			continue
		}
		earlier := w.earlier(m)
		if len(earlier) > 0 {
			w.judgeTurn(m, earlier[0], own[0].Time)
		}
		for _, e := range others {
			at, known := reachedAt[e.Key]
			wentLate := known && own[len(own)-1].Time.After(at.Add(w.leaving()))
			mayBeResent := wentLate && !slices.Contains(earlier, e) && w.wasInDoubt(m)
			w.check(m, !wentLate || mayBeResent, "it went after "+e.Key+" was known to have reached its person")
		}
	}
}

func (w *world) wasInDoubt(m *message) bool {
	return slices.ContainsFunc(w.box().Entry(w.t, m.Key).FailedAttempts, func(a outbox.Attempt) bool { return a.Outcome == bird.OutcomeUnknown })
}

// judgeTurn checks that the message before a fallback has had its time.
func (w *world) judgeTurn(m, before *message, wentAt time.Time) {
	entry := w.box().Entry(w.t, before.Key)
	mayHaveFailed := before.fails || entry.State == outbox.StateRejected || entry.State == outbox.StateExpired || before.withdrawn
	mayHaveExpired := !before.ExpiresAt.IsZero() && !wentAt.Before(before.ExpiresAt) // which a restore can undo
	if mayHaveFailed || mayHaveExpired || m.timesAreVoid || before.timesAreVoid || !before.retriedAt.IsZero() || before.storedAt.After(m.storedAt) {
		return
	}
	from := before.storedAt
	if entry.State == outbox.StateAccepted && entry.ChangedAt.Before(wentAt.Add(-w.leaving())) {
		from = entry.ChangedAt
	}
	w.check(m, !wentAt.Before(from.Add(m.Fallback.After).Truncate(time.Millisecond)), "it went before its time")
}

// wasTurnedAway reports whether an entry's call never rang, which a worker may have yet to read.
func (w *world) wasTurnedAway(entry *outbox.Entry) bool {
	return slices.ContainsFunc(w.srv.Calls(), func(c birdtest.Call) bool { return c.LegID == entry.LegID && c.RejectionReason != "" })
}

// followedCalls returns those that are accepted and not over.
func (w *world) followedCalls() []*outbox.Entry {
	return slices.DeleteFunc(w.list(outbox.StateAccepted), func(e *outbox.Entry) bool {
		if e.LegID == "" {
			return true
		}
		d, err := w.box().Delivery(w.t.Context(), e.Key)
		require.NoError(w.t, err)
		return d.Status != outbox.DeliveryPending
	})
}

// judgeFatesHeard checks that the delivery callback has heard the last of each that is known.
func (w *world) judgeStatusesHeard() {
	went := 0
	for _, m := range w.live() {
		d, err := w.box().Delivery(w.t.Context(), m.Key)
		require.NoError(w.t, err)
		w.mu.Lock()
		heard := w.fates[m.Key]
		w.mu.Unlock()
		if d.Status != outbox.DeliveryPending {
			assert.Equal(w.t, string(d.Status)+d.Digit, string(heard.Status)+heard.Digit, "the last fate that was heard of %s", m.Key)
		}
		if m.Fallback.For != "" && d.State == outbox.StateAccepted {
			went++
		}
	}
	w.t.Logf("%d fallbacks went, and %d calls were turned away", went, len(slices.DeleteFunc(w.srv.Calls(), func(c birdtest.Call) bool { return c.RejectionReason == "" })))
}
