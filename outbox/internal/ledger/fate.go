package ledger

import (
	"slices"

	"github.com/oncebird/bird/outbox/internal/model"
)

// An accepted entry of a group has its fate stored beside it, so that a group's fates can be counted
// and listed without working each one out. The column is empty while that is pending, and for any other entry. It
// is written in the transaction that changes the entry or its reports, under the entry's lock.

// FateOf works out an entry's fate from the reports about some entries, by Bird's id.
type FateOf func(model.Entry, map[string][]model.Report) model.Fate

func storesItsFate(e *model.Entry) bool { return e.State == model.Accepted && e.Terms.Group != "" }

// mayHaveNewFate reports whether a change to an entry can have given it one.
func mayHaveNewFate(old, e *model.Entry) bool {
	return storesItsFate(e) && (old.State != e.State || len(old.IDs) != len(e.IDs) || old.Call.Stage != e.Call.Stage)
}

type storedFate struct {
	key  string
	fate model.Fate
}

var storedFateColumns = columns[storedFate]{
	text("key", func(s *storedFate) *string { return &s.key }),
	text("fate", func(s *storedFate) *model.Fate { return &s.fate }),
}

// storedFates returns those that some entries have, by key.
func (tx *Tx) storedFates(keys []string) (map[string]model.Fate, error) {
	fates := map[string]model.Fate{}
	if len(keys) == 0 {
		return fates, nil
	}
	return fates, storedFateColumns.each(tx, func(s *storedFate) { fates[s.key] = s.fate }, `SELECT key, fate FROM @entries WHERE key {in}$1{end}`, keys)
}

// storeFates writes those of locked entries. fresh has the keys of any that are known to have none stored.
func (tx *Tx) storeFates(entries []model.Entry, fresh map[string]bool) error {
	reports, err := tx.Reports(entries)
	if err != nil {
		return err
	}
	stored, err := tx.storedFates(slices.DeleteFunc(keysOf(entries), func(key string) bool { return fresh[key] }))
	if err != nil {
		return err
	}
	var changed []*storedFate
	for _, e := range pointers(entries) {
		fate := tx.ledger.fateOf(*e, reports)
		if fate == model.FatePending {
			fate = ""
		}
		if fate != stored[e.Key] {
			tx.count(e, stored[e.Key], -1)
			tx.count(e, fate, 1)
			changed = append(changed, &storedFate{e.Key, fate})
		}
	}
	return storedFateColumns[1:].update(tx, "@entries", storedFateColumns[0], "", changed)
}

func keysOf(entries []model.Entry) []string {
	return pluck(entries, func(e model.Entry) string { return e.Key })
}

// refreshFates is [Tx.storeFates] for those of some locked entries that need it.
func (tx *Tx) refreshFates(keys []string) error {
	entries, err := entryColumns.read(tx, `FROM @entries WHERE key {in}$1{end} AND group_name || '' <> '' AND state || '' = 'accepted'`, keys)
	if err != nil {
		return err
	}
	return tx.storeFates(entries, nil)
}

// AwaitAcceptances waits for any transaction that may be accepting the entries of a group with some
// keys. One that begins later sees the reports that are committed by now. It locks only requests that
// may have gone, since a lock costs the commit a wait for the disk.
func (tx *Tx) AwaitAcceptances(keys []string) (err error) {
	if keys = slices.DeleteFunc(keys, func(key string) bool { return key == "" || !storable(key) }); len(keys) > 0 && tx.ledger.dialect.Words.ForUpdate != "" {
		_, err = values[string](tx, `SELECT wire_key FROM @requests WHERE doubt_since > 0 AND wire_key = ANY(ARRAY(
			SELECT wire_key FROM @entries WHERE key {in}$1{end} AND group_name || '' <> '' AND '' || state = 'pending')) ORDER BY wire_key {for_update}`, keys)
	}
	return err
}
