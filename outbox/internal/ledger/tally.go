package ledger

import (
	"maps"
	"slices"

	"github.com/oncebird/bird/outbox/internal/model"
)

// An accepted entry of a group has its fate stored beside it, so that a group's fates can be counted
// without working each one out. The column is empty while that is pending, and for any other entry. It
// is written in the transaction that changes the entry or its reports, under the entry's lock.

// FateOf works out an entry's fate from the reports about some entries, by Bird's id.
type FateOf func(model.Entry, map[string][]model.Report) model.Fate

func isTallied(e *model.Entry) bool { return e.State == model.Accepted && e.Terms.Group != "" }

// mayHaveNewFate reports whether a change to an entry can have given it one.
func mayHaveNewFate(old, e *model.Entry) bool {
	return isTallied(e) && (old.State != e.State || len(old.IDs) != len(e.IDs) || old.Call.Stage != e.Call.Stage)
}

// tally stores the fates of locked entries. fresh has the keys of those that have none stored.
func (tx *Tx) tally(entries []model.Entry, fresh map[string]bool) error {
	reports, err := tx.Reports(entries)
	if err != nil {
		return err
	}
	keys := map[model.Fate][]string{}
	for _, e := range entries {
		if fate := tx.ledger.fateOf(e, reports); fate != model.FatePending {
			keys[fate] = append(keys[fate], e.Key)
		} else if !fresh[e.Key] {
			keys[""] = append(keys[""], e.Key)
		}
	}
	for _, fate := range slices.Sorted(maps.Keys(keys)) {
		if _, err := tx.exec(`UPDATE @entries SET fate = $1 WHERE key {in}$2{end} AND fate || '' <> $1`, string(fate), keys[fate]); err != nil {
			return err
		}
	}
	return nil
}

// retally is [Tx.tally] for those of some locked entries that need it.
func (tx *Tx) retally(keys []string) error {
	entries, err := entryColumns.read(tx, `FROM @entries WHERE key {in}$1{end} AND group_name || '' <> '' AND state || '' = 'accepted'`, keys)
	if err != nil {
		return err
	}
	return tx.tally(entries, nil)
}

// AwaitAcceptances waits for any transaction that may be accepting the entries of a group with some
// keys. One that begins later sees the reports that are committed by now.
func (tx *Tx) AwaitAcceptances(keys []string) (err error) {
	if keys = slices.DeleteFunc(keys, func(key string) bool { return key == "" || !storable(key) }); len(keys) > 0 && tx.ledger.dialect.Words.ForUpdate != "" {
		_, err = values[string](tx, `SELECT wire_key FROM @requests WHERE wire_key = ANY(ARRAY(
			SELECT wire_key FROM @entries WHERE key {in}$1{end} AND group_name || '' <> '' AND '' || state = 'pending')) ORDER BY wire_key {for_update}`, keys)
	}
	return err
}
