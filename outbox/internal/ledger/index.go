package ledger

import (
	"encoding/binary"
	"slices"

	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// This file has the two indexes that are tables of their own: by address, and by Bird's id.

func (tx *Tx) hashOfAddress(address string) int64 {
	return int64(binary.BigEndian.Uint64(tx.saltedSum(plain(address))))
}

// addressRows returns those of some entries, each of which is found by some texts.
func (tx *Tx) addressRows(entries []*model.Entry, foundBy func(model.Envelope) []string) (all rows) {
	for _, e := range entries {
		for _, address := range foundBy(e.Content.Envelope) {
			all = append(all, addressRow(tx.hashOfAddress(address), e.CreatedAt, e.Key))
		}
	}
	return all
}

// readdress brings the index in line with entries that have changed, come or gone.
func (tx *Tx) readdress(before, after []*model.Entry) {
	tx.addressRows(before, model.Envelope.AddressKeys).remove(tx, "@addresses")
	tx.addressRows(after, model.Envelope.AddressKeys).insert(tx, "@addresses", `ON CONFLICT DO NOTHING`, nil)
}

// IsID reports whether one of Bird's ids can be stored in an index.
func IsID(id string) bool { return id != "" && len(id) <= 200 && storable(id) }

// isUnlinked is true of a report whose id no entry has.
const isUnlinked = `(SELECT 1 FROM @links l WHERE l.id = message_id LIMIT 1) IS NULL`

// linkedIDs returns all that some entries are found by.
func linkedIDs(entries ...*model.Entry) (ids []string) {
	for _, e := range entries {
		ids = append(ids, slices.Concat(e.IDs, []string{e.LegID}, e.Call.FormerIDs)...)
	}
	return slice.Filter(ids, IsID)
}

func linkRows(entries []*model.Entry) (all rows) {
	for _, e := range entries {
		for _, id := range linkedIDs(e) {
			all = append(all, linkRow(id, e.Key))
		}
	}
	return all
}

func keysOf(entries []*model.Entry) []string {
	return slice.Map(entries, func(e *model.Entry) string { return e.Key })
}
