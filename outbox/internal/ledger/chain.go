package ledger

import (
	"maps"
	"slices"

	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// HeadsOf returns that of each chain that some entries are in.
func HeadsOf(entries []model.Entry) []string {
	return slice.Unique(slice.Map(entries, model.Entry.Head))
}

// KeysOfChains returns those of the entries of some chains, by head.
func (tx *Tx) KeysOfChains(heads []string) map[string][]string {
	keys := map[string][]string{}
	fields := func(e *model.Entry) row { return row{col("key", &e.Key), col("head", &e.Chain)} }
	for chunk := range slices.Chunk(heads, Chunk) {
		found := later(tx, fields, `SELECT key, key FROM @entries WHERE key {in}$1{end}
			UNION ALL SELECT key, chain FROM @entries WHERE chain <> '' AND chain {in}$2{end}`, chunk, chunk)
		for _, e := range found() {
			keys[e.Chain] = append(keys[e.Chain], e.Key)
		}
	}
	return keys
}

func allOf(byHead map[string][]string) []string {
	return slices.Concat(slices.Collect(maps.Values(byHead))...)
}

// Chains returns the entries of those with some heads. It takes no lock.
func (tx *Tx) Chains(heads []string) map[string]model.Standing {
	keys := append(allOf(tx.KeysOfChains(heads)), heads...) // a head may be known only by its tombstone
	return tx.Find(slice.Unique(keys))
}

// EntriesOf returns those that were found, in no order.
func EntriesOf(found map[string]model.Standing) []model.Entry {
	return slice.Map(slices.Collect(maps.Values(found)), func(s model.Standing) model.Entry { return s.Entry })
}

// TryLockChains returns the heads of those of some chains that nobody else is changing, and the parcels
// that hold their entries. It waits for no lock, as chains share batches in every order.
func (tx *Tx) TryLockChains(heads []string) (locked []string, parcels []model.Parcel) {
	byHead := tx.KeysOfChains(heads)
	keys := allOf(byHead)
	if len(keys) == 0 {
		return nil, nil
	}
	parcels = tx.tryLockEntries(keys)
	busy := notIn(parcels, keys)
	isBusy := func(key string) bool { return slices.Contains(busy, key) }
	return slice.Filter(heads, func(head string) bool { return !slices.ContainsFunc(byHead[head], isBusy) }), parcels
}
