package ledger

import (
	"slices"
	"time"

	"github.com/oncebird/bird/outbox/internal/model"
)

// This file finds the entries that workers follow: calls, and the messages of chains.

var errandColumns = columns[model.Errand]{
	text("name", func(e *model.Errand) *model.ErrandQueue { return &e.Queue }),
	instant("at", func(e *model.Errand) *time.Time { return &e.At }),
}

var firstOfEachErrandQueue = `SELECT name, (SELECT min(errand_at) FROM @entries WHERE errand_at > 0 AND errand = name) FROM (` +
	distinct("@entries", "errand", "errand_at > 0") + `) AS queues ORDER BY name`

// Errands returns the first of each queue that is not empty, in the order of the queues.
func (tx *Tx) Errands() ([]model.Errand, error) {
	return errandColumns.scan(tx, firstOfEachErrandQueue)
}

const errandIsDue = `errand_at > 0 AND errand = $1 AND errand_at <= $2 ORDER BY errand_at LIMIT $3`

// HeadsToDecide returns those of the chains that some entries have due for a decision.
func (tx *Tx) HeadsToDecide(most int) ([]string, error) {
	due, err := columns[model.Entry]{entryKey, entryChain}.read(tx, `FROM @entries WHERE `+errandIsDue, string(model.Decide), millisOf(tx.Now()), most)
	return HeadsOf(due), err
}

// HeadsOf returns that of each chain that some entries are in.
func HeadsOf(entries []model.Entry) []string {
	return slices.Compact(slices.Sorted(slices.Values(pluck(entries, model.Entry.Head))))
}

// LockReads returns entries whose read is due, and that nobody else is changing. They have settled.
func (tx *Tx) LockReads(queue model.ErrandQueue, most int) ([]model.Entry, error) {
	return entryColumns.read(tx, `FROM @entries WHERE `+errandIsDue+` {skip_locked}`, string(queue), millisOf(tx.Now()), most)
}

// LockUntold returns entries that may have news for the delivery callback, in the way of [Tx.LockReads].
func (tx *Tx) LockUntold(most int) ([]model.Entry, error) {
	return entryColumns.read(tx, `FROM @entries WHERE tell_at > 0 AND tell_at <= $1 ORDER BY tell_at LIMIT $2 {skip_locked}`, millisOf(tx.Now()), most)
}

// SaveSettled is [Tx.Save] for entries that have no request, before or after.
func (tx *Tx) SaveSettled(before, after []model.Entry) error {
	return tx.Save([]model.Parcel{{Entries: before}}, []model.Parcel{{Entries: after}})
}

// FallbacksOf returns the keys of all that the chains with some heads have, by head.
func (tx *Tx) FallbacksOf(heads []string) (map[string][]string, error) {
	keys := map[string][]string{}
	for chunk := range slices.Chunk(heads, mostKeys) {
		found, err := columns[model.Entry]{entryKey, entryChain}.read(tx, `FROM @entries WHERE chain <> '' AND chain {in}$1{end}`, chunk)
		if err != nil {
			return nil, err
		}
		for _, e := range found {
			keys[e.Chain] = append(keys[e.Chain], e.Key)
		}
	}
	return keys, nil
}

// KeysOfChains returns those of the chains with some heads, which are among them.
func (tx *Tx) KeysOfChains(heads []string) ([]string, error) {
	fallbacks, err := tx.FallbacksOf(heads)
	keys := slices.Clone(heads)
	for _, some := range fallbacks {
		keys = append(keys, some...)
	}
	return keys, err
}

// Chains returns the entries of those with some heads. It takes no lock.
func (tx *Tx) Chains(heads []string) (map[string]model.Standing, error) {
	keys, err := tx.KeysOfChains(heads)
	if err != nil {
		return nil, err
	}
	return tx.Find(keys)
}

// EntriesOf returns those that were found, in no order.
func EntriesOf(found map[string]model.Standing) (entries []model.Entry) {
	for _, s := range found {
		entries = append(entries, s.Entry)
	}
	return entries
}

// KeysOfFollowedCalls returns those of the accepted calls that have an errand, of one group or
// with none named of all.
func (tx *Tx) KeysOfFollowedCalls(group string) ([]string, error) {
	return values[string](tx, `SELECT key FROM @entries WHERE `+isFollowedCall+` AND ($1 = '' OR group_name || '' = $1)`, group)
}

// NoteReports has workers look at entries that Bird has said more about. It takes their locks,
// so whoever looks at one meanwhile has either seen the reports, or looks again.
func (tx *Tx) NoteReports(keys []string) error {
	if len(keys) == 0 {
		return nil
	}
	if err := tx.lockInOrder(keys); err != nil {
		return err
	}
	const which = ` WHERE key {in}$2{end} AND state || '' = 'accepted' AND `
	now := millisOf(tx.Now())
	if _, err := tx.exec(`UPDATE @entries SET tell_at = $1`+which+`(tell_at + 0 = 0 OR tell_at + 0 > $1)`, now, keys); err != nil {
		return err
	}
	followed, err := tx.exec(`UPDATE @entries SET errand = '', errand_at = $1`+which+`(watch <> 'null' OR errand_at + 0 > 0)`, now, keys)
	if tx.changes.Fates, tx.changes.Errands = true, tx.changes.Errands || followed > 0; err != nil {
		return err
	}
	return tx.refreshFates(keys)
}
