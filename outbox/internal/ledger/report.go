package ledger

import (
	"cmp"
	"slices"

	"github.com/oncebird/bird/outbox/internal/database"
	"github.com/oncebird/bird/outbox/internal/model"
)

// maxID bounds the ids that go in an index.
const maxID = 200

// IsID reports whether one of Bird's ids can be stored.
func IsID(id string) bool { return id != "" && len(id) <= maxID && storable(id) }

// link says which entry one of Bird's ids belongs to.
type link struct{ id, key string }

var linkColumns = columns[link]{text("id", func(l *link) *string { return &l.id }), text("key", func(l *link) *string { return &l.key })}

func linkable(e *model.Entry) []string {
	return slices.DeleteFunc(slices.Concat(e.IDs, []string{e.LegID}, e.Call.FormerIDs), func(id string) bool { return !IsID(id) })
}

func (tx *Tx) link(entries []*model.Entry) error {
	var links []*link
	for _, e := range entries {
		for _, id := range linkable(e) {
			links = append(links, &link{id, e.Key})
		}
	}
	_, err := linkColumns.insert(tx, "@links", `ON CONFLICT DO NOTHING`, links)
	return err
}

// KeepOutErasures begins a transaction that records reports. No entry is then erased between
// the look at it and the write.
func (tx *Tx) KeepOutErasures() error { return tx.execIfAny(tx.ledger.dialect.KeepOutErasures) }

// Subject is what a report is about: one of Bird's ids, and the mark that its message carried.
type Subject struct{ ID, Mark string }

// Owner is what the entries that have an id say about it. If none has it, Erased goes by the mark.
type Owner struct {
	Keys   []string
	Erased bool
	// Envelope has the addresses of one of them.
	Envelope model.Envelope
}

// Known reports whether any entry has the id.
func (o Owner) Known() bool { return len(o.Keys) > 0 }

// Owners returns those of some subjects.
func (tx *Tx) Owners(subjects []Subject) (map[Subject]Owner, error) {
	ids, hashes := pluck(subjects, func(s Subject) string { return s.ID }), pluck(subjects, func(s Subject) string { return tx.hash(s.Mark) })
	byID, buried := map[string]Owner{}, map[string]bool{}
	err := tx.query(func(rows database.Rows) error {
		var (
			id, key, hash string
			erased        int64
			to, aliases   cell
			e             model.Entry
		)
		err := rows.Scan(&id, &key, &erased, &to.text, &aliases.text, &hash)
		entryAddresses.set(&e, to)
		entryAliases.set(&e, aliases)
		byID[id], buried[hash] = Owner{append(byID[id].Keys, key), byID[id].Erased || erased != 0, e.Content.Envelope}, true
		return err
	}, `SELECT l.id, l.key, e.erased, e.addresses, e.aliases, '' FROM @links l CROSS JOIN @entries e WHERE e.key = l.key AND l.id {in}$1{end}
		UNION ALL SELECT '', '', 0, 'null', 'null', hash FROM @tombstones WHERE hash {in}$2{end}`, ids, hashes)
	if err == nil && slices.ContainsFunc(subjects, func(s Subject) bool { return s.Mark == "" && !byID[s.ID].Known() }) {
		buried[tx.hash("")], err = tx.hasErasedUnmarked()
	}

	owners := make(map[Subject]Owner, len(subjects))
	for i, s := range subjects {
		if owners[s] = byID[s.ID]; !owners[s].Known() {
			owners[s] = Owner{Erased: buried[hashes[i]]}
		}
	}
	return owners, err
}

// SaveReports keeps each report that outweighs the one that its recipient has.
func (tx *Tx) SaveReports(reports []model.Report) error {
	// In one order for everyone, two transactions cannot deadlock.
	rows := pointers(reports)
	same := func(a, b *model.Report) int {
		return cmp.Or(cmp.Compare(a.MessageID, b.MessageID), cmp.Compare(plain(a.RecipientID), plain(b.RecipientID)))
	}
	slices.SortFunc(rows, func(a, b *model.Report) int { return cmp.Or(same(a, b), cmp.Compare(b.Weight, a.Weight)) })
	rows = slices.CompactFunc(rows, func(a, b *model.Report) bool { return same(a, b) == 0 })
	_, err := reportColumns.insert(tx, "@deliveries", `ON CONFLICT (message_id, recipient_id) DO UPDATE SET `+
		reportColumns[2:].list("%s = excluded.%s")+` WHERE excluded.weight > @deliveries.weight`, rows)
	return err
}

// Reports returns those about some entries, by Bird's id.
func (tx *Tx) Reports(entries []model.Entry) (map[string][]model.Report, error) {
	var ids []string
	for _, e := range entries {
		ids = append(ids, e.MessageIDs()...)
	}
	if len(ids) == 0 {
		return nil, nil
	}
	reports, err := reportColumns.read(tx, `FROM @deliveries WHERE message_id {in}$1{end}`, slices.DeleteFunc(ids, func(id string) bool { return !IsID(id) }))
	byMessage := map[string][]model.Report{}
	for _, r := range reports {
		byMessage[r.MessageID] = append(byMessage[r.MessageID], r)
	}
	return byMessage, err
}
