// Package ledger keeps the outbox's tables, which are the truth about each key. It has all
// of the SQL, and decides nothing: callers lock parcels, and give [Tx.Save] what they become.
//
// # Transactions
//
// A [Tx] holds its writes back until something is read, or it commits. So they share a round trip.
// It also keeps its first error, as a bufio.Writer does. From then on its reads return nothing, and
// the call that began it returns that error. Its methods therefore return none, and a caller adds its own with [Tx.Fail].
//
// # Locks
//
// A pending entry changes only while its request is locked, and a task only while its entry is.
// A transaction that waits for locks takes them in one order: requests by wire key, and then
// entries by key. Claims and decisions on chains take rows in other orders, and so pass over what is locked.
//
// # Plans
//
// PostgreSQL plans each statement once, often while the tables are empty. So each is written to
// have only one possible plan. An index other than a primary key has a condition that only its
// own statements repeat, and "+ 0" keeps a statement from an index. Tables are joined by
// subqueries or by BETWEEN, which rules out reading all of one for a merge.
package ledger

import (
	"context"
	"errors"

	"github.com/oncebird/bird/outbox/internal/database"
	"github.com/oncebird/bird/outbox/internal/model"
)

// Ledger is safe for concurrent use.
type Ledger struct {
	store   *store
	wakers  *wakers
	scrubs  *scrubs
	settled func([]*model.Entry)
}

// New returns the ledger of a database, which has to be closed. It tells settled of the entries that
// each write has settled, and jumped when its clock has, before any transaction goes by the new time.
func New(db database.Database, statusOf StatusOf, settled func([]*model.Entry), jumped func()) *Ledger {
	s := newStore(db, statusOf)
	s.clock.jumped = jumped
	return &Ledger{store: s, wakers: newWakers(s), scrubs: newScrubs(db), settled: settled}
}

// Close sends any notice that other processes are still owed, and stops what goes on in the background.
func (l *Ledger) Close() {
	l.scrubs.close()
	l.wakers.close()
}

// Read runs statements that change nothing.
func (l *Ledger) Read(ctx context.Context, do func(*Tx)) error {
	_, err := l.transact(ctx, l.own(ctx, database.Reading), do)
	return err
}

// Query is [Ledger.Read] for one value.
func Query[T any](ctx context.Context, l *Ledger, read func(*Tx) T) (T, error) {
	var value, zero T
	if err := l.Read(ctx, func(tx *Tx) { value = read(tx) }); err != nil {
		return zero, err
	}
	return value, nil
}

// Write runs do in one transaction, and then wakes those that it has left work for. If the
// transaction loses a race with another, do runs again.
func (l *Ledger) Write(ctx context.Context, do func(*Tx)) error {
	tx, err := l.transact(ctx, l.own(ctx, database.Writing), func(tx *Tx) {
		tx.isOwnWrite = true
		do(tx)
	})
	if err != nil {
		return err
	}
	if tx.hasNotedTime {
		l.store.notedAt.Store(millisOf(tx.Now()))
	}
	l.settled(tx.settled)
	if !tx.work.isEmpty() && !l.wakers.tell(tx.work) {
		l.wakers.notifyFor(0)
	}
	l.matchLate(ctx, tx.unsureIDs)
	if tx.hasErased && !tx.callerScrubs {
		return l.scrub(ctx, 0)
	}
	return nil
}

// WriteInside is [Ledger.Write] in a transaction of the application's. inside is called for each try.
func (l *Ledger) WriteInside(ctx context.Context, inside func() *database.Tx, do func(*Tx)) error {
	var isAnnounced bool
	begin := func() (*database.Tx, error) { return inside(), nil }
	tx, err := l.transact(ctx, begin, func(tx *Tx) {
		tx.isTheirs = true
		do(tx)
		isAnnounced = !tx.work.isEmpty() && l.wakers.includeIn(tx)
	})
	if err != nil {
		return err
	}
	l.settled(tx.settled)
	switch {
	case tx.work.isEmpty():
	case !l.store.dialect.HasRowLocks: // a claim waits for the write lock, and so for the commit
		l.wakers.tell(tx.work)
	case !isAnnounced:
		l.wakers.notifyFor(commitPatience)
	}
	return nil
}

// InChunks runs do in one transaction after another, for as long as it says that there is more.
func (l *Ledger) InChunks(ctx context.Context, do func(*Tx) (more bool)) (err error) {
	for more := true; more && err == nil; {
		err = l.Write(ctx, func(tx *Tx) { more = do(tx) })
	}
	return err
}

// matchLate closes a race: a report and the acceptance that it is about can commit together, with
// neither seeing the other. Each side looks again after its commit, so at least one sees both.
// If that fails, [Tx.DeleteUnmatched] makes up for it.
func (l *Ledger) matchLate(ctx context.Context, ids []string) {
	if len(ids) == 0 || !l.store.dialect.HasRowLocks {
		return
	}
	keys, _ := Query(ctx, l, func(tx *Tx) []string { return tx.keysWithReports(ids) })
	if len(keys) > 0 {
		_ = l.Write(ctx, func(tx *Tx) { tx.noteLateReports(keys) })
	}
}

func (l *Ledger) own(ctx context.Context, purpose database.Purpose) func() (*database.Tx, error) {
	return func() (*database.Tx, error) { return l.store.db.Begin(ctx, purpose) }
}

func (l *Ledger) transact(ctx context.Context, begin func() (*database.Tx, error), do func(*Tx)) (*Tx, error) {
	const mostTries = 10
	metDuplicate := false
	for tries := 1; ; tries++ {
		conn, err := begin()
		if err != nil {
			return nil, database.WithContextError(ctx, err)
		}
		tx := newTx(ctx, l.store, conn)
		tx.metDuplicate = metDuplicate
		tx.queueHeader()
		if err = complete(tx, do); err == nil {
			return tx, nil
		}

		metDuplicate = l.store.dialect.IsDuplicate(err) || metDuplicate && errors.Is(err, errCutShort)
		mayRepeat := metDuplicate || errors.Is(err, errNewSalt) || !tx.isTheirs && l.store.db.Recover(ctx, err)
		if mayRepeat && tries < mostTries {
			continue
		}
		if !tx.hasHeader && !tx.isTheirs { // a later release may have changed its columns
			if _, named := l.store.version(ctx); errors.Is(named, model.ErrSchemaTooNew) {
				return nil, named
			}
		}
		return nil, database.WithContextError(ctx, err)
	}
}

// complete runs do, writes what that has left for the end, and commits.
func complete(tx *Tx, do func(*Tx)) error {
	defer tx.conn.Close()
	do(tx)
	tx.saveTasks()
	tx.saveCounts()
	tx.noteTime()
	if tx.err == nil {
		tx.err = tx.conn.Commit(tx.ctx, tx.queued)
	}
	tx.queued = nil
	return tx.err
}
