package ledger

import (
	"fmt"
	"slices"

	"github.com/oncebird/bird/outbox/internal/model"
)

// Insert stores new entries, with their bodies, and returns the keys that were not taken.
// The entries are pending and have no request, until they are saved.
func (tx *Tx) Insert(entries []model.Entry) (map[string]bool, error) {
	const mostBytes = 8 << 20 // in one statement
	inserted, cs := map[string]bool{}, slices.Concat(columns[model.Entry]{entryKey}, entryAtStart, columns[model.Entry]{entryBody})
	for rows := pointers(entries); len(rows) > 0; {
		n, bytes := 1, len(rows[0].Content.Body)
		for ; n < len(rows) && bytes+len(rows[n].Content.Body) <= mostBytes; n++ {
			bytes += len(rows[n].Content.Body)
		}
		keys, err := cs.insert(tx, "@entries", `ON CONFLICT (key) DO NOTHING`, rows[:n])
		if err != nil {
			return nil, err
		}
		for _, key := range keys {
			inserted[key] = true
		}
		tx.changes.Errands = tx.changes.Errands || slices.ContainsFunc(rows[:n], func(e *model.Entry) bool { return !e.Errand.At.IsZero() })
		rows = rows[n:]
	}
	added := slices.DeleteFunc(pointers(entries), func(e *model.Entry) bool { return !inserted[e.Key] })
	for _, e := range added {
		tx.count(e, "", 1)
	}
	return inserted, tx.readdress(nil, added)
}

// Save writes what some locked parcels have become. Every entry has to be in both.
func (tx *Tx) Save(before, after []model.Parcel) error {
	if err := tx.saveRequests(before, after); err != nil {
		return err
	}
	return tx.saveEntries(before, after)
}

func (tx *Tx) saveRequests(before, after []model.Parcel) error {
	gone := make(map[string]*model.Request, len(before))
	for i, p := range before {
		if p.HasRequest() {
			gone[p.Request.WireKey] = &before[i].Request
		}
	}
	var was, kept, added []*model.Request
	for i, p := range after {
		r := &after[i].Request
		switch old := gone[r.WireKey]; {
		case !p.HasRequest():
		case old == nil:
			added = append(added, r)
		case *old != *r:
			was, kept = append(was, old), append(kept, r)
		}
		delete(gone, r.WireKey)
	}

	if len(gone) > 0 {
		keys := make([]string, 0, len(gone))
		for key := range gone {
			keys = append(keys, key)
		}
		deleted, err := tx.exec(`DELETE FROM @requests WHERE wire_key {in}$1{end}`, keys)
		if err := expect("@requests", len(keys), deleted, err); err != nil {
			return err
		}
	}
	written, err := requestColumns.insert(tx, "@requests", "", added)
	if err := expect("@requests", len(added), int64(len(written)), err); err != nil {
		return err
	}
	return requestColumns.changed(was, kept).update(tx, "@requests", requestKey, "", kept)
}

// entryChanges are entries as they were and as they are to be, in the same order.
type entryChanges struct{ before, after []*model.Entry }

func (c *entryChanges) add(before, after *model.Entry) {
	c.before, c.after = append(c.before, before), append(c.after, after)
}

// entryWrites are what some changes to entries take.
type entryWrites struct {
	sameBody, noBody, newBody, readdressed entryChanges
	newIDs, erased                         []*model.Entry
	// refated may have a new fate to store, and justAccepted has the keys of those that had none.
	refated      []model.Entry
	justAccepted map[string]bool
}

func (w *entryWrites) add(old, e *model.Entry) {
	switch {
	case e.Content.Digest != old.Content.Digest || e.KeepsBody() && !old.KeepsBody():
		w.newBody.add(old, e)
	case old.KeepsBody() && !e.KeepsBody():
		e.Content.Envelope.Subject, e.Content.Envelope.Template = "", ""
		w.noBody.add(old, e)
	default:
		w.sameBody.add(old, e)
	}
	if len(e.IDs) > len(old.IDs) || e.LegID != old.LegID {
		w.newIDs = append(w.newIDs, e)
	}
	if e.Erased && (!old.Erased || e.State != old.State || len(e.IDs) > len(old.IDs)) {
		w.erased = append(w.erased, e)
	}
	if !sameAddressees(old, e) {
		w.readdressed.add(old, e)
	}
	if mayHaveNewFate(old, e) {
		w.refated, w.justAccepted[e.Key] = append(w.refated, *e), old.State != model.Accepted
	}
}

// saveEntries is the one function that writes an entry's state.
func (tx *Tx) saveEntries(before, after []model.Parcel) error {
	stored := map[string]*model.Entry{}
	for _, p := range before {
		for i := range p.Entries {
			stored[p.Entries[i].Key] = &p.Entries[i]
		}
	}
	w := entryWrites{justAccepted: map[string]bool{}}
	for _, p := range after {
		for _, e := range pointers(p.Entries) {
			switch old := stored[e.Key]; {
			case old == nil:
				return fmt.Errorf("entry %.80q is saved without being locked", e.Key)
			case !e.Equal(*old):
				w.add(old, e)
				tx.changes.note(old, e)
				// An entry leaves the accepted state only as a call that never rang, and so with no fate stored.
				tx.count(old, "", -1)
				tx.count(e, "", 1)
			}
		}
	}

	err := entryColumns.changed(w.sameBody.before, w.sameBody.after).update(tx, "@entries", entryKey, "", w.sameBody.after)
	if err == nil {
		err = entryColumns.changed(w.noBody.before, w.noBody.after).update(tx, "@entries", entryKey, ", body = NULL", w.noBody.after)
	}
	if err == nil {
		err = entryWithItsBody[1:].update(tx, "@entries", entryKey, "", w.newBody.after)
	}
	if err == nil {
		err = tx.link(w.newIDs)
	}
	if err == nil {
		err = tx.readdress(w.readdressed.before, w.readdressed.after)
	}
	if err == nil {
		err = tx.storeFates(w.refated, w.justAccepted)
	}
	if err == nil {
		err = tx.bury(w.erased)
	}
	return err
}

// Rehearse makes each kind of write that a claim can make to a parcel, to learn whether the
// database takes them. The caller rolls that back.
func (tx *Tx) Rehearse(p model.Parcel, newKey string) error {
	leased, moved := p, p.Clone()
	leased.Request.Lease, leased.Request.Attempts, leased.Request.DueAt = newKey, p.Request.Attempts+1, tx.Now()
	moved.Request.WireKey = newKey
	for i := range moved.Entries {
		moved.Entries[i].WireKey = newKey
	}
	if err := tx.Save([]model.Parcel{p}, []model.Parcel{leased}); err != nil {
		return err
	}
	return tx.Save([]model.Parcel{leased}, []model.Parcel{moved})
}
