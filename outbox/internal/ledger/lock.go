package ledger

import (
	"cmp"
	"errors"
	"slices"

	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// lockMode says what a lock does about a row that someone else is changing.
type lockMode string

const (
	waitForLocks lockMode = "{for_update}"
	skipLocked   lockMode = "{skip_locked}"
)

// LockRequests returns the parcels of those wire keys that have one, without bodies.
func (tx *Tx) LockRequests(wireKeys []string) []model.Parcel {
	return tx.lockRequests(wireKeys, waitForLocks)
}

func (tx *Tx) lockRequests(wireKeys []string, mode lockMode) []model.Parcel {
	if len(wireKeys) == 0 {
		return nil
	}
	requests := later(tx, requestRow, selecting(requestRow)+`FROM @requests WHERE wire_key {in}$1{end} ORDER BY wire_key `+string(mode), wireKeys)
	return tx.parcels(wireKeys, requests, entryAsRead)
}

// TryLockRequests returns those that have some wire keys, and that nobody else is changing.
func (tx *Tx) TryLockRequests(wireKeys []string) []model.Request {
	return read(tx, requestRow, `FROM @requests WHERE wire_key {in}$1{end} {skip_locked}`, wireKeys)
}

// LockPage returns the parcels whose wire keys come next after one.
func (tx *Tx) LockPage(after string) []model.Parcel {
	return tx.fill(read(tx, requestRow, `FROM @requests WHERE wire_key > $1 ORDER BY wire_key LIMIT $2 {for_update}`, after, Chunk), entryAsRead)
}

// LockPaused returns a chunk of a group's parcels that are set aside as paused.
func (tx *Tx) LockPaused(group string) []model.Parcel {
	return tx.LockRequests(values[string](tx, `SELECT wire_key FROM @requests WHERE paused = 1 AND group_name = $1 LIMIT $2`, group, Chunk))
}

// FillWithBodies returns the parcels of some requests, in their order.
func (tx *Tx) FillWithBodies(requests []model.Request) []model.Parcel {
	return tx.fill(requests, wholeEntryAsRead)
}

func (tx *Tx) fill(requests []model.Request, fields func(*model.Entry) row) []model.Parcel {
	if len(requests) == 0 {
		return nil
	}
	wireKeys := slice.Map(requests, func(r model.Request) string { return r.WireKey })
	return tx.parcels(wireKeys, func() []model.Request { return requests }, fields)
}

// parcels reads the pending entries under some wire keys. The statement that gives their requests can still be queued.
func (tx *Tx) parcels(wireKeys []string, requests func() []model.Request, fields func(*model.Entry) row) []model.Parcel {
	members := make(map[string][]model.Entry, len(wireKeys))
	each(tx, fields, func(e *model.Entry) { members[e.WireKey] = append(members[e.WireKey], *e) },
		selecting(fields)+`FROM @entries e WHERE `+byWireKey+` AND wire_key {in}$1{end}`, wireKeys)
	if !tx.flush() {
		return nil
	}
	return slice.Map(requests(), func(r model.Request) model.Parcel {
		entries := members[r.WireKey]
		slices.SortFunc(entries, func(a, b model.Entry) int { return cmp.Compare(a.Key, b.Key) }) // the database would copy each body to sort them
		return model.Parcel{Request: r, Entries: entries}
	})
}

// hasRequest is false of an entry that has settled, or whose request is lost.
const hasRequest = `(state = 'pending' AND (SELECT 1 FROM @requests r WHERE r.wire_key = e.wire_key) IS NOT NULL)`

// LockEntries returns the parcels that hold those of the keys that have an entry, without
// bodies. An entry with no request comes in a parcel of its own.
func (tx *Tx) LockEntries(keys []string) (parcels []model.Parcel) {
	keys = slice.Filter(keys, storable)
	// Workers can move an entry to another request, or settle it, until it is locked.
	const mostRounds = 40
	for round := 0; len(keys) > 0 && tx.err == nil; round++ {
		if round == mostRounds {
			tx.err = errors.New("the entries are changing too quickly to be locked")
			return nil
		}
		var locked []model.Parcel
		if wireKeys := tx.wireKeysOf(keys); len(wireKeys) > 0 {
			locked = tx.lockRequests(wireKeys, waitForLocks)
		} else {
			locked, keys = tx.lockWithoutRequests(keys, waitForLocks)
		}
		parcels = append(parcels, locked...)
		keys = notIn(locked, keys)
	}
	return parcels
}

// tryLockEntries is [Tx.LockEntries] that leaves out what someone else is changing.
func (tx *Tx) tryLockEntries(keys []string) []model.Parcel {
	parcels := tx.lockRequests(tx.wireKeysOf(keys), skipLocked)
	alone, _ := tx.lockWithoutRequests(notIn(parcels, keys), skipLocked)
	return append(parcels, alone...)
}

func (tx *Tx) wireKeysOf(keys []string) []string {
	return values[string](tx, `SELECT wire_key FROM @entries e WHERE key {in}$1{end} AND `+hasRequest, keys)
}

// lockWithoutRequests returns a parcel for each of some entries that has no request, and the keys of all that it has locked.
func (tx *Tx) lockWithoutRequests(keys []string, mode lockMode) (parcels []model.Parcel, locked []string) {
	if len(keys) == 0 {
		return nil, nil
	}
	locks := later(tx, only[string], `SELECT key FROM @entries WHERE key {in}$1{end} ORDER BY key `+string(mode), keys)
	// The condition gets a statement of its own, which sees whatever was committed during the wait.
	entries := tx.entries(`key {in}$1{end} AND NOT `+hasRequest, keys)
	locked = locks()
	for _, e := range entries {
		if _, isLocked := slices.BinarySearch(locked, e.Key); isLocked {
			parcels = append(parcels, model.Parcel{Entries: []model.Entry{e}})
		}
	}
	return parcels, locked
}

// notIn returns the keys that none of some parcels holds.
func notIn(parcels []model.Parcel, keys []string) []string {
	held := map[string]bool{}
	for _, p := range parcels {
		for _, e := range pointers(p.Entries) {
			held[e.Key] = true
		}
	}
	return slice.Filter(keys, func(key string) bool { return !held[key] })
}

// WithBody returns an entry with its body.
func (tx *Tx) WithBody(e model.Entry) model.Entry {
	e.Content.Body = slice.First(values[[]byte](tx, `SELECT body FROM @entries WHERE key = $1`, e.Key))
	return e
}
