package simtest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/outbox"
)

// This file has what the shop does with its outbox.

func (w *world) act() {
	if len(w.current) == 0 {
		w.add()
	}
	pick(w,
		w.add, w.add, w.add, w.addChain, w.addChain, w.addChain, w.addInTransaction, w.enqueue, w.addAgain,
		w.cancel, w.cancel, w.replace, w.retry, w.retry, w.erase, w.pauseOrResume, w.withdrawGroup, w.inspect,
		w.changeWeather, w.changeWeather, w.changeWeather, w.outage, w.restart, w.crash, w.backUpOrRestore, w.backUpOrRestore,
	)()
	time.Sleep(w.upTo(pick(w, 5*time.Millisecond, 5*time.Millisecond, time.Second, 15*time.Second)))
}

func (w *world) add() {
	some := w.composeSome()
	_, err := w.box().Add(w.t.Context(), plain(some)...)
	require.NoError(w.t, err)
	w.stored(some...)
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
	_, err := w.box().Cancel(w.t.Context(), m.Key)
	w.tell("cancel %v: %v", m, err)
	if m.withdrawn = true; w.allowing(err, outbox.ErrInDoubt, outbox.ErrWrongState) {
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
	} else if !entry.Erased && (len(sends) > 0 || time.Since(entry.ChangedAt) > longestRun) {
		_, err := w.box().Retry(w.t.Context(), m.Key)
		w.tell("retry %v: %v", m, err)
		if w.allowing(err, outbox.ErrWrongState) {
			m.promises, m.retriedAt = promises{retried: true, held: w.paused[m.Group] && len(sends) == 0}, time.Now()
		}
	}
}

func (w *world) erase() {
	m := w.anyMessage()
	var err error
	if before := w.box().Entry(w.t, m.Key); len(m.Key)%2 == 0 && !before.Erased {
		_, err = w.box().EraseAddress(w.t.Context(), m.recipient)
	} else {
		_, err = w.box().Erase(w.t.Context(), m.Key)
	}
	entry := w.box().Entry(w.t, m.Key)
	w.tell("erase %v: %v", m, err)
	if m.withdrawn = true; w.allowing(err, outbox.ErrInDoubt) {
		w.erased(m, entry)
	}
}

func (w *world) erased(m *message, entry *outbox.Entry) {
	if entry.State == outbox.StateCanceled {
		m.never = "it was erased"
	}
	file, fileErr := os.ReadFile(w.db.Location)
	log, logErr := os.ReadFile(w.db.Location + "-wal")
	require.NoError(w.t, errors.Join(fileErr, logErr))
	address := []byte(m.recipient)
	assert.False(w.t, bytes.Contains(log, address), "%v is erased, and still in the log", m)
	if bytes.Contains(file, address) {
		w.t.Logf("%v has left a stray copy", m)
		assert.False(w.t, bytes.Contains(withoutUnusedSpace(file), address), "%v is erased, and still in the file", m)
	}
}

// withoutUnusedSpace clears what lies between the cell pointers and the cells of each table's leaves. A row that
// SQLite has moved can leave a copy there, as the manual says. See https://sqlite.org/fileformat.html#b_tree_pages.
func withoutUnusedSpace(file []byte) []byte {
	const tableLeaf, headerSize = 13, 8
	for page := range slices.Chunk(file, int(binary.BigEndian.Uint16(file[16:]))) {
		if page[0] == tableLeaf {
			cells, content := binary.BigEndian.Uint16(page[3:]), binary.BigEndian.Uint16(page[5:])
			clear(page[headerSize+2*cells : content])
		}
	}
	return file
}

func (w *world) pauseOrResume() {
	group := pick(w, groups[1:]...)
	if w.paused[group] {
		w.resume(group)
		return
	}
	require.NoError(w.t, w.box().Pause(w.t.Context(), group))
	w.tell("pause %s", group)
	w.paused[group] = true
	for entry, err := range w.box().List(w.t.Context(), outbox.StatePending) {
		require.NoError(w.t, err)
		if m := w.current[entry.Key]; entry.Group == group && entry.InDoubtSince.IsZero() && len(w.sends()[m.recipient]) == 0 {
			m.held = true
		}
	}
}

func (w *world) resume(group string) {
	w.judgeSends()
	w.tell("resume %s", group)
	require.NoError(w.t, w.box().Resume(w.t.Context(), group))
	delete(w.paused, group)
	for _, m := range w.messages {
		m.held = m.held && m.Group != group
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
		m.withdrawn = true
		if entry := box.Entry(w.t, m.Key); entry.State == outbox.StatePending {
			assert.False(w.t, entry.InDoubtSince.IsZero(), "%v is withdrawn and free of doubt, but pending", m)
		} else if entry.State == outbox.StateCanceled {
			m.never = "its group was withdrawn"
		}
	}
}

// inspect uses what only reads, and checks the fate of one message.
func (w *world) inspect() {
	ctx, box, m := w.t.Context(), w.box(), w.anyMessage()
	_, err := box.Stats(ctx)
	require.NoError(w.t, err)
	_, err = box.Groups(ctx, "")
	require.NoError(w.t, err)
	for _, m := range w.live() {
		if entry := box.Entry(w.t, m.Key); !entry.Erased && !entry.CreatedAt.IsZero() {
			page, err := box.Browse(ctx, outbox.Query{Address: m.recipient})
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
