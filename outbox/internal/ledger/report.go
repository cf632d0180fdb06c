package ledger

import (
	"cmp"
	"slices"

	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// Subject is what a report is about: one of Bird's ids, and the mark that its message carried.
type Subject struct{ ID, Mark string }

// Owners are the entries that some reports are about.
type Owners struct {
	// Entries are locked. They have settled, but for a call that was turned away under the id.
	Entries []model.Entry

	byID map[string][]*model.Entry
	// buried has the marks that are the keys of erased entries.
	buried map[string]model.State
}

// Of returns the entries that have one of Bird's ids.
func (o Owners) Of(id string) []*model.Entry { return o.byID[id] }

// IsErased reports whether a subject is an erased entry, or a call that never rang, which can since have been
// replaced by one to another number. If no entry has its id, that goes by its mark.
func (o Owners) IsErased(s Subject) bool {
	if owners := o.Of(s.ID); len(owners) > 0 {
		return slices.ContainsFunc(owners, func(e *model.Entry) bool { return e.Erased || slices.Contains(e.Call.FormerIDs, s.ID) })
	}
	return o.buried[s.Mark] != ""
}

// LockOwners is the first step of a transaction that records reports. It locks the entries that are about
// some subjects, and those that have some keys. No entry is then erased between this look and the write.
func (tx *Tx) LockOwners(subjects []Subject, keys []string) Owners {
	tx.queue(tx.store.dialect.KeepOutErasures)
	ids := slice.Map(subjects, func(s Subject) string { return s.ID })
	o := Owners{byID: map[string][]*model.Entry{}}
	o.Entries = tx.entries(`key {among}SELECT key FROM @links WHERE id {in}$1{end} UNION ALL SELECT key FROM @entries WHERE key {in}$2{end}{end_among}
		ORDER BY key {for_update}`, ids, keys)
	for _, e := range pointers(o.Entries) {
		for _, id := range linkedIDs(e) {
			o.byID[id] = append(o.byID[id], e)
		}
	}
	unmatched := slice.Filter(subjects, func(s Subject) bool { return len(o.Of(s.ID)) == 0 })
	if len(unmatched) == 0 {
		return o
	}
	marks := slice.Map(unmatched, func(s Subject) string { return s.Mark })
	o.buried = tx.buried(marks)
	if tx.flush() && slices.Contains(marks, "") && tx.hasErasedUnmarked() {
		o.buried[""] = model.Unresolved
	}
	return o
}

// Holders returns the entries that have one of Bird's ids, or whose key an event about it has carried. It is the
// first step of a transaction, and holds up events and others like it until that ends.
func (tx *Tx) Holders(ids []string) []model.Entry {
	if len(ids) == 0 {
		return nil
	}
	tx.queue(tx.store.dialect.KeepOutReports)
	return tx.entries(`key {among}SELECT key FROM @links WHERE id {in}$1{end} UNION ALL SELECT mark FROM @deliveries WHERE message_id {in}$1{end}{end_among}`, ids)
}

// SaveReports keeps each report that outweighs the one that its recipient has.
func (tx *Tx) SaveReports(reports []model.Report) {
	// In one order for everyone, two transactions cannot deadlock.
	sorted := pointers(reports)
	byRecipient := func(a, b *model.Report) int {
		return cmp.Or(cmp.Compare(a.MessageID, b.MessageID), cmp.Compare(plain(a.RecipientID), plain(b.RecipientID)))
	}
	slices.SortFunc(sorted, func(a, b *model.Report) int { return cmp.Or(byRecipient(a, b), cmp.Compare(b.Weight, a.Weight)) })
	sorted = slices.CompactFunc(sorted, func(a, b *model.Report) bool { return byRecipient(a, b) == 0 })
	for _, r := range sorted {
		if !r.UnmatchedAt.IsZero() {
			tx.unsureIDs = append(tx.unsureIDs, r.MessageID)
		}
	}
	rowsOf(reportRow, sorted).insert(tx, "@deliveries", keepTheHeavier, nil)
}

var keepTheHeavier = `ON CONFLICT (message_id, recipient_id) DO UPDATE SET ` + reportRow(new(model.Report))[2:].list("%s = excluded.%s") + `
	WHERE excluded.weight > @deliveries.weight`

// keysWithReports returns those of the entries that have one of some ids, of which there is a report.
func (tx *Tx) keysWithReports(ids []string) []string {
	return values[string](tx, `SELECT key FROM @links WHERE id {among}SELECT message_id FROM @deliveries WHERE message_id {in}$1{end}{end_among}`, ids)
}

// noteLateReports is [Tx.NoteReports] for entries that were accepted without seeing theirs.
func (tx *Tx) noteLateReports(keys []string) {
	if len(keys) > 0 {
		tx.NoteReports(tx.entries(`key {in}$1{end} ORDER BY key {for_update}`, keys))
	}
}

// Reports returns those about some entries, by Bird's id.
func (tx *Tx) Reports(entries []model.Entry) map[string][]model.Report {
	return tx.reportsOf(pointers(entries))
}

func (tx *Tx) reportsOf(entries []*model.Entry) map[string][]model.Report {
	var ids []string
	for _, e := range entries {
		ids = append(ids, e.MessageIDs()...)
	}
	ids = slice.Filter(ids, IsID)
	if len(ids) == 0 {
		return nil
	}
	byMessage := map[string][]model.Report{}
	for _, r := range read(tx, reportRow, `FROM @deliveries WHERE message_id {in}$1{end}`, ids) {
		byMessage[r.MessageID] = append(byMessage[r.MessageID], r)
	}
	return byMessage
}

func storesItsStatus(e *model.Entry) bool { return e.State == model.Accepted && e.Terms.Group != "" }

// refreshStatuses works out the delivery statuses of locked entries. Those that are known go to the
// callback, and those of a group are stored, in the entries too.
func (tx *Tx) refreshStatuses(entries []*model.Entry) {
	var changed rows
	reports := tx.reportsOf(entries)
	for _, e := range entries {
		status := tx.store.statusOf(*e, reports)
		if status == model.DeliveryPending {
			status = ""
		} else {
			tx.PutTask(model.NewTask(model.DeliveryCallback, e.Key, tx.Now()))
		}
		if storesItsStatus(e) && status != e.Delivery {
			tx.count(e, -1)
			e.Delivery = status
			tx.count(e, 1)
			changed = append(changed, row{col("key", &e.Key), col("fate", &e.Delivery)})
		}
	}
	changed.update(tx, "@entries", "")
}

// NoteReports has workers look at locked entries that Bird has said more about. So whoever looks at one
// meanwhile has either seen the reports, or looks again.
func (tx *Tx) NoteReports(entries []model.Entry) {
	var stored []*model.Entry
	for _, e := range pointers(entries) {
		switch {
		case e.State != model.Accepted:
			continue
		case storesItsStatus(e):
			stored = append(stored, e)
		default: // which spares an event the reading of all reports
			tx.PutTask(model.NewTask(model.DeliveryCallback, e.Key, tx.Now()))
		}
		if e.IsFollowed() {
			tx.PutTask(model.NewTask(model.Decision, e.Key, tx.Now()))
		}
	}
	tx.refreshStatuses(stored)
}
