package simtest

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/outbox"
)

// This file has what the shop does with its outbox.

func (w *world) act() {
	if len(w.current) == 0 {
		w.add()
	}
	pick(w,
		w.add, w.add, w.add, w.addChain, w.addChain, w.addChain, w.addInTransaction, w.enqueue, w.addAgain,
		w.cancel, w.cancel, w.replace, w.retry, w.retry, w.retryAll, w.erase, w.erase, w.pauseOrResume, w.withdrawGroup, w.inspect,
		w.changeWeather, w.changeWeather, w.changeWeather, w.outage, w.restart, w.crash, w.backUpOrRestore, w.backUpOrRestore, w.setClock, w.setClock,
	)()
	time.Sleep(w.upTo(pick(w, 5*time.Millisecond, 5*time.Millisecond, time.Second, 15*time.Second)))
}

func (w *world) add() {
	w.addThese(w.composeSome())
}

func (w *world) addThese(some []*message) {
	_, err := w.box().Add(w.t.Context(), plain(some)...)
	require.NoError(w.t, err)
	w.stored(some...)
}

// addBulk adds so many emails of one kind.
func (w *world) addBulk(kind kind, n int) {
	some := make([]*message, n)
	for i := range some {
		some[i] = w.compose("", kind)
		some[i].Priority = outbox.PriorityBulk
	}
	w.addThese(some)
}

func (w *world) addInTransaction() {
	some, tx := w.composeSome(), w.box().Begin(w.t)
	_, err := tx.Add(plain(some)...)
	require.NoError(w.t, err)
	if w.random.IntN(3) > 0 {
		require.NoError(w.t, tx.Commit())
		w.stored(some...)
		return
	}
	require.NoError(w.t, tx.Rollback())
	for _, m := range some {
		m.never = "its transaction was rolled back"
	}
}

// enqueue uses the shorthands.
func (w *world) enqueue() {
	ctx, single, op := w.t.Context(), w.compose("", email), w.compose("", call)
	_, err := w.box().EnqueueEmail(ctx, single.Key, single.Params.(bird.EmailSendParams))
	require.NoError(w.t, err)
	_, err = w.box().Enqueue(ctx, op.Params.(*bird.Operation))
	require.NoError(w.t, err)
	w.stored(single, op)

	bulk, emails := make([]*message, 8), make([]outbox.Email, 8)
	for i := range bulk {
		bulk[i] = w.compose("", pick(w, email, email, email, email, email, invalid))
		bulk[i].Priority, emails[i] = outbox.PriorityBulk, outbox.Email{Key: bulk[i].Key, Params: bulk[i].Params.(bird.EmailSendParams)}
	}
	_, err = w.box().EnqueueEmails(ctx, emails)
	require.NoError(w.t, err)
	w.stored(bulk...)
}

// addAgain adds a known key, as it was and then with other content.
func (w *world) addAgain() {
	m := w.anyMessage()
	_, err := w.box().Add(w.t.Context(), m.Message)
	require.NoError(w.t, err, m)

	other := w.compose(m.Key, email)
	other.never = "its key was taken"
	_, err = w.box().Add(w.t.Context(), other.Message)
	require.ErrorIs(w.t, err, bird.ErrKeyReuse, m)
}

// anyMessage favours the newest, which are the likeliest to be under way.
func (w *world) anyMessage() *message {
	live := w.live()
	return pick(w, live[max(len(live)-pick(w, 5, 15, len(live)), 0):]...)
}

// allowing fails the test for an error that is none of some.
func (w *world) allowing(err error, allowed ...error) (succeeded bool) {
	w.t.Helper()
	if !slices.ContainsFunc(allowed, func(one error) bool { return errors.Is(err, one) }) {
		require.NoError(w.t, err)
	}
	return err == nil
}

func (w *world) cancel() {
	m := w.anyMessage()
	var err error
	if box := w.box(); w.random.IntN(3) == 0 {
		tx := box.Begin(w.t)
		_, err = tx.Cancel(m.Key)
		require.NoError(w.t, tx.Commit())
	} else {
		_, err = box.Cancel(w.t.Context(), m.Key)
	}
	w.tell("cancel %v: %v", m, err)
	if m.withdrawn, m.stopsFallbacks = true, true; w.allowing(err, outbox.ErrInDoubt, outbox.ErrWrongState) {
		m.never = "Cancel succeeded"
	}
}

func (w *world) replace() {
	old := w.anyMessage()
	m := w.compose(old.Key, email)
	m.Group, m.Fallback = old.Group, old.Fallback
	_, err := w.box().Replace(w.t.Context(), m.Message)
	w.tell("replace %v: %v", old, err)
	if w.allowing(err, outbox.ErrInDoubt, outbox.ErrWrongState) {
		old.never = "it was replaced"
		w.stored(m)
	} else {
		m.never = "Replace failed"
	}
}

func (w *world) retry() {
	if entries := w.list(pick(w, outbox.StateUnresolved, outbox.StateUnresolved, outbox.StateRejected)); len(entries) > 0 {
		w.takeInHand(pick(w, entries...))
	}
}

// takeInHand does as a person does. One who looks in Bird's dashboard knows whether a call
// went. Whatever has a mark is retried blindly.
func (w *world) takeInHand(entry *outbox.Entry) {
	m := w.current[entry.Key]
	sends := w.sends()[m.recipient]
	if len(sends) > 0 && (m.kind == call || entry.Erased || w.listIsRefused) {
		_, err := w.box().Resolve(w.t.Context(), m.Key, sends[0].id)
		w.tell("resolve %v: %v", m, err)
		w.allowing(err, outbox.ErrWrongState)
	} else if !entry.Erased && m.kind != malformed && (len(sends) > 0 || !w.mayStillRun(m)) {
		_, err := w.box().Retry(w.t.Context(), m.Key)
		w.tell("retry %v: %v", m, err)
		if w.allowing(err, outbox.ErrWrongState) {
			m.promises = promises{retried: true, forced: true, stopsFallbacks: m.stopsFallbacks, held: w.isPaused(m.Group) && len(sends) == 0}
			m.retriedAt = w.now()
		}
	}
}

func (w *world) mayStillRun(m *message) bool {
	return slices.ContainsFunc(w.srv.Requests(), func(r birdtest.Request) bool {
		return w.now().Sub(r.Time) <= longestRun && strings.Contains(string(r.Body), m.telltale)
	})
}

// retryAll is for all that was rejected. Unlike Retry, it lifts no cancel, and forces no fallback.
func (w *world) retryAll() {
	wireKeys := map[*message]string{}
	for _, m := range w.live() {
		wireKeys[m] = w.box().Entry(w.t, m.Key).WireKey
	}
	n, err := w.box().RetryAll(w.t.Context(), outbox.Selection{Since: time.UnixMilli(1), Rejected: true})
	w.tell("retry all %d: %v", n, err)
	w.allowing(err, outbox.ErrWrongState)
	for m, before := range wireKeys {
		if w.box().Entry(w.t, m.Key).WireKey != before {
			m.retried, m.retriedAt = true, w.now()
		}
	}
}

func (w *world) erase() {
	m := w.anyMessage()
	var err error
	if before := w.box().Entry(w.t, m.Key); w.random.IntN(3) > 0 && !before.Erased {
		_, err = w.box().EraseAddress(w.t.Context(), w.asTyped(m))
	} else {
		_, err = w.box().Erase(w.t.Context(), m.Key)
		m.stopsFallbacks = true
	}
	entry := w.box().Entry(w.t, m.Key)
	w.tell("erase %v: %v", m, err)
	w.check(m, entry.Erased, "its erasure has missed it")
	if m.withdrawn = true; w.allowing(err, outbox.ErrInDoubt) {
		if entry.State == outbox.StateCanceled {
			m.never = "it was erased"
		}
		w.judgeGone(m)
	}
}

func (w *world) pauseOrResume() {
	group := pick(w, groups...)
	if w.paused[group] {
		w.resume(group)
		return
	}
	if group == "" {
		require.NoError(w.t, w.box().PauseAll(w.t.Context()))
	} else {
		require.NoError(w.t, w.box().Pause(w.t.Context(), group))
	}
	w.tell("pause %q", group)
	w.paused[group] = true
	for entry, err := range w.box().List(w.t.Context(), outbox.StatePending) {
		require.NoError(w.t, err)
		if m := w.current[entry.Key]; w.isPaused(entry.Group) && entry.InDoubtSince.IsZero() && len(w.sends()[m.recipient]) == 0 {
			m.held = true
		}
	}
}

func (w *world) isPaused(group string) bool { return w.paused[group] || w.paused[""] }

func (w *world) resume(group string) {
	w.judgeSends()
	w.tell("resume %q", group)
	if group == "" {
		require.NoError(w.t, w.box().ResumeAll(w.t.Context()))
	} else {
		require.NoError(w.t, w.box().Resume(w.t.Context(), group))
	}
	delete(w.paused, group)
	for _, m := range w.messages {
		m.held = m.held && w.isPaused(m.Group)
	}
}

func (w *world) withdrawGroup() {
	box, group, erases := w.box(), pick(w, groups[1:]...), w.random.IntN(3) == 0
	withdraw := box.CancelGroup
	if erases {
		withdraw = box.EraseGroup
	}
	counts, err := withdraw(w.t.Context(), group)
	require.NoError(w.t, err)
	w.tell("withdraw %s, erasing %t: %+v", group, erases, counts)
	for _, m := range w.live() {
		if m.Group != group {
			continue
		}
		m.withdrawn, m.stopsFallbacks = true, true
		if entry := box.Entry(w.t, m.Key); entry.State == outbox.StatePending {
			assert.False(w.t, entry.InDoubtSince.IsZero(), "%v is withdrawn and free of doubt, but pending", m)
		} else if entry.State == outbox.StateCanceled || entry.State == outbox.StateRejected {
			m.never = "its group was withdrawn"
		}
	}
}

// inspect uses what only reads, and checks the delivery status of one message.
func (w *world) inspect() {
	ctx, box, m := w.t.Context(), w.box(), w.anyMessage()
	_, err := box.Stats(ctx)
	require.NoError(w.t, err)
	_, err = box.Groups(ctx, "")
	require.NoError(w.t, err)
	for _, m := range w.live() {
		if entry := box.Entry(w.t, m.Key); !entry.Erased && !entry.CreatedAt.IsZero() {
			page, err := box.Browse(ctx, outbox.Query{Address: w.asTyped(m)})
			w.check(m, err == nil && len(page.Entries) == 1 && page.Entries[0].Key == m.Key, "it is not found by its address")
		}
	}
	_, _ = box.Refresh(ctx, m.Key) // Bird may be down
	delivery, err := box.Delivery(ctx, m.Key)
	require.NoError(w.t, err)
	if delivery.Status == outbox.DeliveryDelivered {
		assert.NotEmpty(w.t, w.sends()[m.recipient], "%v is called delivered", m)
	}
}

func (w *world) list(state outbox.State) (entries []*outbox.Entry) {
	for entry, err := range w.box().List(w.t.Context(), state) {
		require.NoError(w.t, err)
		entries = append(entries, entry)
	}
	return entries
}
