package ledger

import (
	"cmp"
	"errors"
	"slices"

	"github.com/oncebird/bird/outbox/internal/model"
)

// LockRequests returns the parcels of those wire keys that have one, without bodies.
func (tx *Tx) LockRequests(wireKeys []string) ([]model.Parcel, error) {
	if len(wireKeys) == 0 {
		return nil, nil
	}
	return tx.lock(`wire_key {in}$1{end} ORDER BY wire_key {for_update}`, wireKeys)
}

// LockPage returns the parcels whose wire keys come next after one.
func (tx *Tx) LockPage(after string) ([]model.Parcel, error) {
	return tx.lock(`wire_key > $1 ORDER BY wire_key LIMIT $2 {for_update}`, after, Chunk)
}

func (tx *Tx) lock(where string, args ...any) ([]model.Parcel, error) {
	requests, err := requestColumns.read(tx, `FROM @requests WHERE `+where, args...)
	if err != nil {
		return nil, err
	}
	return tx.fill(requests, entryColumns)
}

// FillWithBodies returns the parcels of some requests, in their order.
func (tx *Tx) FillWithBodies(requests []model.Request) ([]model.Parcel, error) {
	return tx.fill(requests, entryWithItsBody)
}

func (tx *Tx) fill(requests []model.Request, cs columns[model.Entry]) ([]model.Parcel, error) {
	if len(requests) == 0 {
		return nil, nil
	}
	parcels, place := make([]model.Parcel, len(requests)), make(map[string]int, len(requests))
	for i, r := range requests {
		parcels[i].Request, place[r.WireKey] = r, i
	}
	err := cs.each(tx, func(e *model.Entry) {
		p := &parcels[place[e.WireKey]]
		p.Entries = append(p.Entries, *e)
	}, `SELECT `+cs.list("%s")+` FROM @entries WHERE `+isPending+` AND wire_key {in}$1{end}`, pluck(requests, func(r model.Request) string { return r.WireKey }))
	for _, p := range parcels { // the database would copy each body to sort them
		slices.SortFunc(p.Entries, func(a, b model.Entry) int { return cmp.Compare(a.Key, b.Key) })
	}
	return parcels, err
}

// LockEntries returns the parcels that hold those of the keys that have an entry, without
// bodies. An entry with no request comes in a parcel of its own.
func (tx *Tx) LockEntries(keys []string) (parcels []model.Parcel, err error) {
	keys = slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !storable(key) })
	// Workers can move an entry to another request, or settle it, until it is locked.
	const mostRounds = 20
	tried := map[string]bool{}
	for round := 0; len(keys) > 0; round++ {
		if round == mostRounds {
			return nil, errors.New("the entries are changing too quickly to be locked")
		}
		seen, err := columns[model.Entry]{entryKey, entryState, entryAtStart[0]}.read(tx, `FROM @entries WHERE key {in}$1{end}`, keys)
		if err != nil {
			return nil, err
		}
		var wireKeys, apart []string
		for _, e := range seen {
			if e.State == model.Pending && !tried[e.WireKey] {
				wireKeys = append(wireKeys, e.WireKey)
			} else {
				apart = append(apart, e.Key)
			}
		}
		for _, wireKey := range wireKeys {
			tried[wireKey] = true
		}
		locked, err := tx.LockRequests(wireKeys)
		if err != nil {
			return nil, err
		}
		alone, err := tx.lockWithoutRequests(apart)
		if err != nil {
			return nil, err
		}
		parcels = slices.Concat(parcels, locked, alone)

		held := map[string]bool{}
		for _, p := range parcels {
			for _, e := range p.Entries {
				held[e.Key] = true
			}
		}
		keys = slices.DeleteFunc(keysOf(seen), func(key string) bool { return held[key] })
		for _, e := range seen { // it may be back in a request of that key, as when a batch comes apart
			if !held[e.Key] && slices.Contains(apart, e.Key) {
				delete(tried, e.WireKey)
			}
		}
	}
	return parcels, nil
}

// hasNoRequest is true of an entry that has settled, or whose request is lost.
const hasNoRequest = `(state <> 'pending' OR NOT EXISTS (SELECT 1 FROM @requests r WHERE r.wire_key = @entries.wire_key))`

func (tx *Tx) lockWithoutRequests(keys []string) ([]model.Parcel, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	// The condition gets a statement of its own, which sees whatever was committed during the wait.
	if err := tx.lockInOrder(keys); err != nil {
		return nil, err
	}
	entries, err := entryColumns.read(tx, `FROM @entries WHERE key {in}$1{end} AND `+hasNoRequest, keys)
	return pluck(entries, func(e model.Entry) model.Parcel { return model.Parcel{Entries: []model.Entry{e}} }), err
}

// lockInOrder locks the rows of some entries, where rows have locks.
func (tx *Tx) lockInOrder(keys []string) (err error) {
	if tx.ledger.dialect.Words.ForUpdate != "" {
		_, err = values[string](tx, `SELECT key FROM @entries WHERE key {in}$1{end} ORDER BY key {for_update}`, keys)
	}
	return err
}

// WithBody returns an entry with its body.
func (tx *Tx) WithBody(e model.Entry) (model.Entry, error) {
	found, err := columns[model.Entry]{entryBody}.read(tx, `FROM @entries WHERE key = $1`, e.Key)
	if len(found) > 0 {
		e.Content.Body = found[0].Content.Body
	}
	return e, err
}

// Change locks the parcels of some keys, and saves what each becomes.
func (tx *Tx) Change(keys []string, change func(model.Parcel) []model.Parcel) (after []model.Parcel, err error) {
	before, err := tx.LockEntries(keys)
	if err != nil {
		return nil, err
	}
	for _, p := range before {
		after = append(after, change(p)...)
	}
	return after, tx.Save(before, after)
}

// ChangeEach is [Tx.Change] for what leaves requests as they are. It is given only entries that have settled.
func (tx *Tx) ChangeEach(keys []string, change func(model.Entry) model.Entry) error {
	parcels, err := tx.lockWithoutRequests(keys)
	var before []model.Entry
	for _, p := range parcels {
		if e := p.Entries[0]; e.State != model.Pending {
			before = append(before, e)
		}
	}
	return cmp.Or(err, tx.SaveSettled(before, pluck(before, change)))
}
