package ledger

import (
	"slices"

	"github.com/oncebird/bird/outbox/internal/model"
)

// Reports returns those about some entries, by Bird's id.
func (tx *Tx) Reports(entries []model.Entry) map[string][]model.Report {
	return tx.reportsOf(pointers(entries))
}

func (tx *Tx) reportsOf(entries []*model.Entry) map[string][]model.Report {
	var ids []string
	for _, e := range entries {
		ids = append(ids, e.MessageIDs()...)
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { return !IsID(id) })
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
