package ledger

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"

	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/outbox/internal/model"
)

// tombstone is all that is kept for good of an erased entry.
type tombstone struct {
	hash    string
	endedAs model.State
}

var tombstoneColumns = columns[tombstone]{
	text("hash", func(t *tombstone) *string { return &t.hash }),
	text("ended_as", func(t *tombstone) *model.State { return &t.endedAs }),
}

// saltedSum is of no use outside this ledger.
func (tx *Tx) saltedSum(secret string) []byte {
	h := hmac.New(sha256.New, []byte(tx.Header.salt))
	h.Write([]byte(secret))
	return h.Sum(nil)
}

func (tx *Tx) hash(secret string) string { return hex.EncodeToString(tx.saltedSum(secret)[:16]) }

// BeginErasure is the first step of a transaction that is meant to erase, so that it cannot
// deadlock with events. The caller has to [Ledger.Scrub] after the last such transaction.
func (tx *Tx) BeginErasure() error {
	tx.callerScrubs = true
	return tx.keepOutReports()
}

// keepOutReports waits for the events that are being recorded, and holds up others until the transaction ends.
func (tx *Tx) keepOutReports() error { return tx.execIfAny(tx.ledger.dialect.KeepOutReports) }

const stripReports = `UPDATE @deliveries SET address = '', reason = '', mark = '' WHERE `

// bury remembers erased entries, and takes what is personal out of their reports.
func (tx *Tx) bury(erased []*model.Entry) error {
	if len(erased) == 0 {
		return nil
	}
	tx.erased = true
	var keys, ids []string
	stones := pluck(erased, func(e *model.Entry) *tombstone {
		keys, ids = append(keys, e.Key), append(ids, linkable(e)...)
		return &tombstone{tx.hash(e.Key), e.State}
	})
	_, err := tombstoneColumns.insert(tx, "@tombstones", `ON CONFLICT (hash) DO UPDATE SET ended_as = excluded.ended_as`, stones)
	if err == nil {
		err = tx.keepOutReports()
	}
	if err == nil {
		_, err = tx.exec(stripReports+`mark <> '' AND mark {in}$1{end}`, keys)
	}
	if err == nil && len(ids) > 0 {
		_, err = tx.exec(stripReports+`message_id {in}$1{end}`, ids)
	}
	if err == nil && slices.ContainsFunc(erased, func(e *model.Entry) bool { return e.WasUnresolved && e.Content.Listing != doubt.Marked }) {
		_, err = tx.exec(stripReports + `unmatched_at > 0 AND mark = '' AND ` + unlinked)
	}
	return err
}

// hasErasedUnmarked reports whether an entry is erased that has neither a mark nor an id, such
// as an unresolved call. Any report that has no mark and matches no entry may be about it.
func (tx *Tx) hasErasedUnmarked() (bool, error) {
	found, err := values[int64](tx, `SELECT erased FROM @entries WHERE state IN ('unresolved', 'abandoned') AND erased = 1 AND listing <> $1 LIMIT 1`, int(doubt.Marked))
	return len(found) > 0, err
}

// Buried returns an entry for each of the keys that was ever erased. It has only its key and
// its state, so it is for a key that has no other.
func (tx *Tx) Buried(keys []string) (map[string]model.Entry, error) {
	if !tx.Header.hasTombstones || len(keys) == 0 {
		return nil, nil
	}
	byHash, buried := map[string]string{}, map[string]model.Entry{}
	for _, key := range keys {
		byHash[tx.hash(key)] = key
	}
	stones, err := tombstoneColumns.read(tx, `FROM @tombstones WHERE hash {in}$1{end}`, slices.Collect(maps.Keys(byHash)))
	for _, stone := range stones {
		buried[byHash[stone.hash]] = model.Entry{Key: byHash[stone.hash], State: stone.endedAs, Erased: true}
	}
	return buried, err
}
