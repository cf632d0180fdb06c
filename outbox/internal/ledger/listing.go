package ledger

import (
	"math"
	"time"

	"github.com/oncebird/bird/outbox/internal/model"
)

// Listing chooses entries to go through a page at a time. Each follows one index, so a late page
// takes no longer than the first. It has one of these:
//
//   - Address, for the entries that may be for it, newest first. Two addresses can share a hash.
//   - ID, for those that have one of Bird's ids, by their keys.
//   - Group with State, or with a Status other than pending, by their keys.
//   - State, for those in it. The last to enter it is first, unless OldestFirst is set.
type Listing struct {
	Address, ID, Group string
	State              model.State
	Status             model.DeliveryStatus
	OldestFirst        bool
}

// Place is where an entry is in a listing. At is zero in one that goes by the keys.
type Place struct {
	At  time.Time
	Key string
}

// PlaceOf returns that of an entry which the listing has.
func (l Listing) PlaceOf(e model.Entry) Place {
	switch {
	case l.Address != "":
		return Place{e.CreatedAt, e.Key}
	case l.Group == "" && l.State != "":
		return Place{e.StateSince, e.Key}
	}
	return Place{Key: e.Key}
}

// Page returns the entries that follow a place, which is zero at first.
func (tx *Tx) Page(l Listing, after Place, most int) []model.Standing {
	where, args := tx.pageOf(l, after, most)
	return tx.standings(where, args...)
}

// Skim is [Tx.Page] that reads only what a [Place] is made of.
func (tx *Tx) Skim(l Listing, after Place, most int) []model.Entry {
	where, args := tx.pageOf(l, after, most)
	return read(tx, placeRow, `FROM @entries e WHERE `+where, args...)
}

func placeRow(e *model.Entry) row {
	return row{col("key", &e.Key), col("created_at", &e.CreatedAt), col("state_since", &e.StateSince)}
}

func (tx *Tx) pageOf(l Listing, after Place, most int) (where string, args []any) {
	key, at := plain(after.Key), millisOf(after.At)
	if key == "" && !l.OldestFirst {
		at = math.MaxInt64
	}
	switch {
	case l.Address != "":
		return `e.key {among}SELECT key FROM @addresses WHERE hash = $1 AND (created_at, key) < ($2, $3) ORDER BY created_at DESC, key DESC LIMIT $4{end_among}
			ORDER BY e.created_at DESC, e.key DESC`, []any{tx.hashOfAddress(l.Address), at, key, most}
	case l.Status != "":
		return `e.fate <> '' AND e.group_name = $1 AND (e.fate, e.key) > ($2, $3) AND e.fate <= $2 ORDER BY e.fate, e.key LIMIT $4`,
			[]any{l.Group, string(l.Status), key, most}
	case l.Group != "":
		return `e.` + byGroup + ` AND e.group_name = $1 AND (e.state, e.key) > ($2, $3) AND e.state <= $2 ORDER BY e.state, e.key LIMIT $4`,
			[]any{l.Group, string(l.State), key, most}
	case l.State != "" && l.OldestFirst:
		return byState + ` AND e.state = $1 AND (e.state_since, e.key) > ($2, $3) ORDER BY e.state_since, e.key LIMIT $4`,
			[]any{string(l.State), at, key, most}
	case l.State != "":
		return byState + ` AND e.state = $1 AND (e.state_since, e.key) < ($2, $3) ORDER BY e.state_since DESC, e.key DESC LIMIT $4`,
			[]any{string(l.State), at, key, most}
	}
	if !IsID(l.ID) {
		l.ID = "" // which no entry has
	}
	return `e.key {among}SELECT key FROM @links WHERE id = $1 AND key > $2 ORDER BY key LIMIT $3{end_among} ORDER BY e.key`, []any{l.ID, key, most}
}

// Entered returns all entries that came into a state in a span of time, of one group or with none
// named of all. Each has the time at which it did.
func (tx *Tx) Entered(state model.State, group string, span model.Span) []Place {
	until := millisOf(span.Until)
	if until == 0 {
		until = math.MaxInt64
	}
	scope := `$1 = '' AND ` + byState
	if group != "" {
		scope = byGroup + ` AND group_name = $1`
	}
	fields := func(p *Place) row { return row{col("key", &p.Key), col("state_since", &p.At)} }
	return read(tx, fields, `FROM @entries WHERE `+scope+` AND state = $2 AND state_since BETWEEN $3 AND $4`,
		group, string(state), millisOf(span.Since), until)
}
