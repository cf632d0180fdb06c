package ledger

import (
	"maps"
	"slices"

	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// BeginErasure is the first step of a transaction that is meant to erase, so that it cannot deadlock
// with events. It waits for those that are being recorded, and holds up others until it ends. The caller
// has to [Ledger.Scrub] after the last such transaction.
func (tx *Tx) BeginErasure() {
	tx.callerScrubs = true
	tx.queue(tx.store.dialect.KeepOutReports)
}

const stripReports = `UPDATE @deliveries SET address = '', reason = '', mark = '' WHERE `

// bury remembers erased entries, and takes what is personal out of their reports.
func (tx *Tx) bury(erased []*model.Entry) {
	if len(erased) == 0 {
		return
	}
	tx.hasErased = true
	stones := rows(slice.Map(erased, func(e *model.Entry) row { return tombstoneRow(&tombstone{tx.hash(e.Key), e.State}) }))
	stones.insert(tx, "@tombstones", `ON CONFLICT (hash) DO UPDATE SET ended_as = excluded.ended_as`, nil)
	tx.queue(tx.store.dialect.KeepOutReports)
	tx.queue(stripReports+`mark <> '' AND mark {in}$1{end}`, keysOf(erased))
	tx.queue(stripReports+`message_id {in}$1{end}`, linkedIDs(erased...))
	if slices.ContainsFunc(erased, func(e *model.Entry) bool { return e.WasUnresolved && e.Content.Listing != doubt.Marked }) {
		tx.queue(stripReports + `unmatched_at > 0 AND mark = '' AND ` + isUnlinked)
	}
}

// stripFormerCalls takes the number out of the reports on calls that Bird has turned away. Their entries can
// get another, and would then not be found by that one.
func (tx *Tx) stripFormerCalls(entries []*model.Entry) {
	var ids []string
	for _, e := range entries {
		ids = append(ids, e.Call.FormerIDs...)
	}
	if len(ids) > 0 {
		tx.queue(stripReports+`message_id {in}$1{end}`, slice.Filter(ids, IsID))
	}
}

// hasErasedUnmarked reports whether an entry is erased that has neither a mark nor an id, such
// as an unresolved call. Any report that has no mark and matches no entry may be about it.
func (tx *Tx) hasErasedUnmarked() bool {
	return slice.First(values[bool](tx, `SELECT erased FROM @entries
		WHERE `+byState+` AND state IN ('unresolved', 'abandoned') AND erased = 1 AND listing <> $1 LIMIT 1`, int(doubt.Marked)))
}

// buried returns the state in which each of some keys was erased, if it ever was. It is filled at the next read.
func (tx *Tx) buried(keys []string) map[string]model.State {
	byHash, buried := make(map[string]string, len(keys)), map[string]model.State{}
	for _, key := range keys {
		byHash[tx.hash(key)] = key
	}
	each(tx, tombstoneRow, func(t *tombstone) { buried[byHash[t.hash]] = t.endedAs },
		`SELECT hash, ended_as FROM @tombstones WHERE hash {in}$1{end}`, slices.Collect(maps.Keys(byHash)))
	return buried
}

// UnmatchedAddresses returns those that are wanted of the addresses in the reports that came before
// any entry had their id. It reads all such reports.
func (tx *Tx) UnmatchedAddresses(wanted func(string) bool) (found []string) {
	each(tx, only, func(address *string) {
		if wanted(*address) {
			found = appendNew(found, *address)
		}
	}, `SELECT address FROM @deliveries WHERE unmatched_at > 0 AND address <> ''`)
	tx.flush()
	return found
}

// EraseUnmatched takes what is personal out of those reports.
func (tx *Tx) EraseUnmatched(addresses []string) {
	tx.exec(stripReports+`unmatched_at > 0 AND address {in}$1{end}`, addresses)
}
