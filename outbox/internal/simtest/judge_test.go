package simtest

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/outbox"
)

// send is one time that a message took effect.
type send struct {
	id string
	at time.Time
}

// sends returns the server's record, by recipient.
func (w *world) sends() map[string][]send {
	all := map[string][]send{}
	for _, e := range w.srv.Emails() {
		all[e.To[0]] = append(all[e.To[0]], send{e.ID, e.CreatedAt})
	}
	for _, s := range w.srv.SMS() {
		all[s.To] = append(all[s.To], send{s.ID, s.CreatedAt})
	}
	for _, c := range w.srv.Calls() {
		if c.RejectionReason == "" {
			all[c.To] = append(all[c.To], send{c.ID, c.CreatedAt})
		}
	}
	return all
}

// judge checks what has to hold at any moment.
func (w *world) judge() {
	w.judgeSends()
	w.judgeOutcomes()
	w.judgeChains()
	if w.t.Failed() {
		w.t.FailNow()
	}
}

func (w *world) judgeSends() {
	sends := w.sends()
	for _, m := range w.messages {
		own := sends[m.recipient]
		if len(own) == 0 {
			continue
		}
		w.check(m, len(own) == 1, "it went more than once")
		w.check(m, m.never == "", "it went, although "+m.never)
		w.check(m, !w.isBarred(m.recipient), "it went, although the guard refuses it")
		w.check(m, !m.held, "it went during a pause")
		if !m.timesAreVoid {
			w.check(m, m.retried || !own[0].at.Before(m.NotBefore.Truncate(time.Millisecond)), "it went early")
			w.check(m, m.retried || m.ExpiresAt.IsZero() || !own[0].at.After(m.ExpiresAt.Add(longestRun)), "it went after its expiry")
		}
	}
}

func (w *world) judgeOutcomes() {
	entries := map[string]*outbox.Entry{}
	for _, m := range w.live() {
		entries[m.Key] = w.box().Entry(w.t, m.Key)
	}
	sends := w.sends()
	for _, m := range w.live() {
		switch entry, own := entries[m.Key], sends[m.recipient]; entry.State {
		case outbox.StateAccepted:
			w.check(m, w.wasTurnedAway(entry) || len(own) > 0 && slices.Equal(entry.IDs, []string{own[0].id}), "it is accepted as "+strings.Join(entry.IDs, " and "))
		case outbox.StateRejected, outbox.StateExpired, outbox.StateCanceled, outbox.StateSkipped:
			w.check(m, len(own) == 0, "it went, and is "+string(entry.State))
			w.check(m, entry.State != outbox.StateCanceled || m.withdrawn, "nobody has canceled it")
			w.check(m, entry.State != outbox.StateSkipped || w.isNeedless(m, sends), "it is skipped, and nothing of its chain has reached anyone")
			w.check(m, entry.State != outbox.StateExpired || !m.ExpiresAt.IsZero() && (m.timesAreVoid || !m.ExpiresAt.After(w.now())), "its time is not up")
		case outbox.StatePending, outbox.StateUnresolved:
		}
	}
}

// check fails the test with all that the server and the ledger have on a message.
func (w *world) check(m *message, holds bool, fault string) {
	w.t.Helper()
	if holds {
		return
	}
	entry, _ := w.box().Get(w.t.Context(), m.Key)
	stored, _ := json.Marshal(entry)
	w.t.Errorf("%v: %s\n%s", m, fault, stored)
	for _, r := range w.srv.Requests() {
		if strings.Contains(string(r.Body), m.telltale) {
			w.t.Logf("%s %s under %s: fault %q, ran %t, status %d", w.second(r.Time), r.Path, r.Key, r.Fault, r.Executed, r.Status)
		}
	}
}

// calmDown ends the faults and the pauses. Then nothing may stay pending, but what is in doubt
// under a key for which Bird has stored a refusal. That waits out the 3 hours.
func (w *world) calmDown() {
	w.clearUp()
	w.setClockError(0)
	for _, group := range groups {
		w.resume(group)
	}
	isStuck := func(e *outbox.Entry) bool {
		return !e.InDoubtSince.IsZero() && e.Failure != nil && e.Failure.StatusCode == http.StatusPaymentRequired
	}
	if w.awaitOnly(isStuck); w.box().Count(w.t).Pending > 0 {
		w.shutDown()
		w.pass(3 * time.Hour)
		w.boot(nil)
		w.awaitOnly(func(*outbox.Entry) bool { return false })
	}
}

// awaitOnly waits until all that is pending has an excuse.
func (w *world) awaitOnly(excused func(*outbox.Entry) bool) {
	const patience = 20 * time.Minute
	for start := time.Now(); ; time.Sleep(5 * time.Second) {
		pending := slices.DeleteFunc(slices.Concat(w.list(outbox.StatePending), w.followedCalls()), excused)
		if len(pending) == 0 {
			return
		}
		if time.Since(start) > patience {
			w.check(w.current[pending[0].Key], false, "it stays pending")
			w.t.FailNow()
		}
	}
}

// settleByHand has a person deal with all that is unresolved.
func (w *world) settleByHand() {
	time.Sleep(longestRun + time.Second)
	for _, entry := range w.list(outbox.StateUnresolved) {
		w.takeInHand(entry)
	}
	w.calmDown()
}

// judgeTheEnd checks that nothing is lost in silence.
func (w *world) judgeTheEnd() {
	time.Sleep(35 * time.Second) // a crash can have left callbacks leased
	sends, live := w.sends(), w.live()
	for _, m := range live {
		entry := w.box().Entry(w.t, m.Key)
		switch {
		case len(sends[m.recipient]) > 0:
			w.check(m, entry.State == outbox.StateAccepted, "it went, and is "+string(entry.State))
		case entry.State == outbox.StateAccepted:
			w.check(m, entry.Erased, "it is accepted, and never rang")
		case entry.State == outbox.StateUnresolved:
			w.check(m, entry.Erased || m.kind == invalid || w.isBarred(m.recipient), "its retry did not go")
		case entry.State == outbox.StateRejected && !entry.Erased && m.kind != malformed:
			w.check(m, entry.Failure.StatusCode == 422 || entry.Failure.Kind == outbox.FailureGuardRefused && (m.kind == invalid || w.isBarred(m.recipient)), "Bird has not refused it")
		}
	}

	counts := w.box().Count(w.t)
	w.t.Logf("%+v, of %d requests", counts, len(w.srv.Requests()))
	require.Equal(w.t, len(live), counts.Accepted+counts.Rejected+counts.Unresolved+counts.Expired+counts.Canceled+counts.Skipped)
	states := map[string]outbox.State{}
	for _, m := range live {
		states[m.Key] = w.box().Entry(w.t, m.Key).State
	}
	w.judgeStatusesHeard()
	w.judgeGroups()
	w.mu.Lock()
	defer w.mu.Unlock()
	for key, state := range states {
		assert.Equal(w.t, state, w.calledBack[key], "the last callback of %s", key)
	}
	assert.Empty(w.t, w.errors)
}

// judgeGroups compares the counts that are kept with those that are worked out.
func (w *world) judgeGroups() {
	all, err := w.box().Groups(w.t.Context(), "")
	require.NoError(w.t, err)
	stats, err := w.box().Stats(w.t.Context())
	require.NoError(w.t, err)
	assert.Equal(w.t, w.box().Count(w.t), stats.Entries)
	for _, g := range all {
		n := map[outbox.DeliveryStatus]int{}
		for d, err := range w.box().GroupDeliveries(w.t.Context(), g.Name, "") {
			require.NoError(w.t, err)
			n[d.Status]++
		}
		assert.Equal(w.t, outbox.DeliveryCounts{
			Pending: n["pending"], Delivered: n["delivered"], Failed: n["failed"], Partial: n["partial"], Canceled: n["canceled"], Unknown: n["unknown"],
		}, g.Deliveries, g.Name)
		counts, err := w.box().GroupCounts(w.t.Context(), g.Name)
		require.NoError(w.t, err)
		assert.Equal(w.t, counts, g.Counts, g.Name)
	}
}
