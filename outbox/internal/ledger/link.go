package ledger

import (
	"slices"

	"github.com/oncebird/bird/outbox/internal/model"
)

// maxID bounds the ids that go in an index.
const maxID = 200

// IsID reports whether one of Bird's ids can be stored.
func IsID(id string) bool { return id != "" && len(id) <= maxID && storable(id) }

// link says which entry one of Bird's ids belongs to.
type link struct{ id, key string }

var linkColumns = columns[link]{
	text("id", func(l *link) *string { return &l.id }),
	text("key", func(l *link) *string { return &l.key }),
}

// isUnlinked is true of a report whose id no entry has.
const isUnlinked = `(SELECT 1 FROM @links l WHERE l.id = message_id LIMIT 1) IS NULL`

// linkedIDs returns all that some entries are found by.
func linkedIDs(entries ...*model.Entry) (ids []string) {
	for _, e := range entries {
		ids = append(ids, slices.Concat(e.IDs, []string{e.LegID}, e.Call.FormerIDs)...)
	}
	return slices.DeleteFunc(ids, func(id string) bool { return !IsID(id) })
}

func linksOf(entries []*model.Entry) (links []*link) {
	for _, e := range entries {
		for _, id := range linkedIDs(e) {
			links = append(links, &link{id, e.Key})
		}
	}
	return links
}

func (tx *Tx) link(entries []*model.Entry) {
	linkColumns.upsert(tx, "@links", `DO NOTHING`, linksOf(entries))
	tx.unsureIDs = append(tx.unsureIDs, linkedIDs(entries...)...)
}

// keysWithReports returns those of the entries that have one of some ids, of which there is a report.
func (tx *Tx) keysWithReports(ids []string) []string {
	return values[string](tx, `SELECT key FROM @links WHERE id {among}SELECT message_id FROM @deliveries WHERE message_id {in}$1{end}{end_among}`, ids)
}

func keysOf(entries []*model.Entry) []string {
	return pluck(entries, func(e *model.Entry) string { return e.Key })
}
