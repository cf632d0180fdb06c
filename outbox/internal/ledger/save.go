package ledger

import (
	"maps"
	"slices"

	"github.com/oncebird/bird/outbox/internal/model"
)

// Save writes what some locked parcels have become, with the tasks and the counts that follow from that.
// An entry that is only in after is new, and needs its body. If another transaction has just added
// its key, the whole transaction is repeated.
func (tx *Tx) Save(before, after []model.Parcel) {
	w := sortEntries(before, after)
	tx.insertEntries(w.added) // first, so that it is an entry's key that two such transactions meet on
	tx.saveRequests(before, after)
	tx.saveEntries(w)
	for _, key := range model.NeedDecisions(before, after) {
		tx.PutTask(model.NewTask(model.Decision, key, tx.Now()))
	}
}

// SaveEntries is [Tx.Save] for changes that leave requests as they are.
func (tx *Tx) SaveEntries(before, after []model.Entry) {
	tx.Save([]model.Parcel{{Entries: before}}, []model.Parcel{{Entries: after}})
}

// Change saves what each of some locked parcels becomes, and returns that.
func (tx *Tx) Change(before []model.Parcel, change func(model.Parcel) []model.Parcel) (after []model.Parcel) {
	for _, p := range before {
		after = append(after, change(p)...)
	}
	tx.Save(before, after)
	return after
}

func (tx *Tx) saveRequests(before, after []model.Parcel) {
	gone := make(map[string]*model.Request, len(before))
	for i, p := range before {
		if p.HasRequest() {
			gone[p.Request.WireKey] = &before[i].Request
		}
	}
	var (
		changed changes[model.Request]
		added   []*model.Request
	)
	for i, p := range after {
		r := &after[i].Request
		old := gone[r.WireKey]
		delete(gone, r.WireKey)
		switch {
		case !p.HasRequest(), old != nil && *old == *r:
			continue
		case old == nil:
			added = append(added, r)
		default:
			changed.add(old, r)
		}
		if r.IsReady() {
			tx.Wake(r.Lane)
		}
	}

	if len(gone) > 0 {
		tx.mustAnswer = true
		tx.queueCounted(expect(len(gone)), `DELETE FROM @requests WHERE wire_key {in}$1{end}`, slices.Collect(maps.Keys(gone)))
	}
	rowsOf(requestRow, added).inUse().insert(tx, "@requests", "", expect)
	changed.rows(requestRow).update(tx, "@requests", "")
}

// changes are rows as they were and as they are to be, in the same order.
type changes[Row any] struct{ before, after []*Row }

func (c *changes[Row]) add(before, after *Row) {
	c.before = append(c.before, before)
	c.after = append(c.after, after)
}

// rows returns them as they are to be, with only the columns that have changed.
func (c *changes[Row]) rows(fields func(*Row) row) rows {
	return rowsOf(fields, c.after).changedFrom(rowsOf(fields, c.before))
}

// entryWrites are some entries that are to be saved, by what that takes.
type entryWrites struct {
	added []*model.Entry
	// Each of the others is in one of these, by what becomes of its body.
	sameBody, noBody, newBody changes[model.Entry]
}

func sortEntries(before, after []model.Parcel) (w entryWrites) {
	stored := make(map[string]*model.Entry, len(before))
	for _, p := range before {
		for _, e := range pointers(p.Entries) {
			stored[e.Key] = e
		}
	}
	for _, p := range after {
		for _, e := range pointers(p.Entries) {
			old := stored[e.Key]
			if old != nil && e.Equal(old) {
				continue
			}
			*e = e.Trimmed()
			switch {
			case old == nil:
				w.added = append(w.added, e)
			case e.Content.Digest != old.Content.Digest || e.KeepsBody() && !old.KeepsBody():
				w.newBody.add(old, e)
			case old.KeepsBody() && !e.KeepsBody():
				w.noBody.add(old, e)
			default:
				w.sameBody.add(old, e)
			}
		}
	}
	return w
}

func (tx *Tx) insertEntries(entries []*model.Entry) {
	// After a race, the repeat has PostgreSQL say so in the way of the transaction's isolation
	// level. Otherwise one that cannot see the other's entry would never get further.
	clause := ""
	if tx.metDuplicate {
		clause, tx.mustAnswer = `ON CONFLICT (key) DO NOTHING`, true
	}
	const mostBytes = 8 << 20 // in one statement
	for len(entries) > 0 {
		n, bytes := 1, len(entries[0].Content.Body)
		for ; n < len(entries) && bytes+len(entries[n].Content.Body) <= mostBytes; n++ {
			bytes += len(entries[n].Content.Body)
		}
		rowsOf(wholeEntryRow, entries[:n]).inUse().insert(tx, "@entries", clause, expect)
		entries = entries[n:]
	}
}

// saveEntries is the one function that changes an entry's state.
func (tx *Tx) saveEntries(w entryWrites) {
	w.sameBody.rows(entryRow).update(tx, "@entries", "")
	w.noBody.rows(entryRow).update(tx, "@entries", ", body = NULL")
	w.newBody.rows(wholeEntryRow).update(tx, "@entries", "")

	var effects entryEffects
	for _, e := range w.added {
		tx.noteChange(&effects, &model.Entry{}, e)
	}
	for _, changed := range []changes[model.Entry]{w.sameBody, w.noBody, w.newBody} {
		for i, old := range changed.before {
			tx.count(old, -1)
			tx.noteChange(&effects, old, changed.after[i])
		}
	}
	linkRows(effects.linked).insert(tx, "@links", `ON CONFLICT DO NOTHING`, nil)
	tx.unsureIDs = append(tx.unsureIDs, linkedIDs(effects.linked...)...)
	tx.readdress(effects.readdressed.before, effects.readdressed.after)
	tx.foldTallies()
	tx.refreshStatuses(effects.withNewStatus)
	tx.bury(effects.erased)
	tx.stripFormerCalls(effects.turnedAway)
}

// entryEffects are the changed entries that other tables have to follow.
type entryEffects struct {
	linked, withNewStatus, erased, turnedAway []*model.Entry
	readdressed                               changes[model.Entry]
}

func (tx *Tx) noteChange(effects *entryEffects, old, e *model.Entry) {
	tx.count(e, 1)
	if e.HasSettledSince(*old) {
		tx.settled = append(tx.settled, e)
		tx.PutTask(model.NewTask(model.StateCallback, e.Key, tx.Now()))
	}
	hasNewIDs := len(e.IDs) > len(old.IDs)
	if hasNewIDs || e.LegID != old.LegID {
		effects.linked = append(effects.linked, e)
	}
	if e.MayHaveNewStatus(*old) {
		effects.withNewStatus = append(effects.withNewStatus, e)
	}
	if e.Erased && (!old.Erased || e.State != old.State || hasNewIDs) {
		effects.erased = append(effects.erased, e)
	}
	if len(e.Call.FormerIDs) > len(old.Call.FormerIDs) {
		effects.turnedAway = append(effects.turnedAway, e)
	}
	if !old.CreatedAt.Equal(e.CreatedAt) || !slices.Equal(old.Content.Envelope.Addresses(), e.Content.Envelope.Addresses()) {
		effects.readdressed.add(old, e)
	}
}
