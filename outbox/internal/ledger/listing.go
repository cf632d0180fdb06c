package ledger

import (
	"math"
	"time"

	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// Listing chooses entries to go through a page at a time. Each follows one index, so a late page
// takes no longer than the first. It has one of these:
//
//   - Address, which is one of [model.Envelope.AddressKeys], for the entries that may be for it, newest first.
//     Two addresses can share a hash.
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

// KeysOfAddress returns those of all entries that may be for one, as in a [Listing].
func (tx *Tx) KeysOfAddress(address string) []string {
	return values[string](tx, `SELECT key FROM @addresses WHERE hash = $1`, tx.hashOfAddress(address))
}

// KeysOfGroup returns those of a group's entries in some states, and with orFollowed also of its calls that are
// followed. That takes one statement, so it misses no entry that is on its way from one of those to another.
func (tx *Tx) KeysOfGroup(group string, states []model.State, orFollowed bool) []string {
	statement := `SELECT key FROM @entries WHERE ` + byGroup + ` AND group_name = $1 AND state {in}$2{end}`
	if orFollowed {
		statement += ` UNION ALL SELECT key FROM @entries WHERE ` + isFollowedCall + ` AND group_name || '' = $1`
	}
	return slice.Unique(values[string](tx, statement, group, slice.Map(states, func(state model.State) string { return string(state) })))
}

// LastEntered returns when an entry last came into a state, and zero if none is in it.
func (tx *Tx) LastEntered(state model.State) time.Time {
	return slice.First(values[time.Time](tx, `SELECT coalesce(max(state_since), 0) FROM @entries WHERE `+byState+` AND state = $1`, string(state)))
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

// Arrival is an entry's coming into a state.
type Arrival struct {
	// Head is that of its chain.
	Key, Head string
	At        time.Time
	// IsCanceled is set if that was asked for, and it is not erased.
	IsCanceled bool
}

// Entered returns all entries that came into a state in a span of time, of one group or with none
// named of all.
func (tx *Tx) Entered(state model.State, group string, span model.Span) []Arrival {
	until := millisOf(span.Until)
	if until == 0 {
		until = math.MaxInt64
	}
	scope := `$1 = '' AND ` + byState
	if group != "" {
		scope = byGroup + ` AND group_name = $1`
	}
	fields := func(a *Arrival) row {
		return row{
			col("key", &a.Key), col("CASE WHEN chain = '' THEN key ELSE chain END", &a.Head), col("state_since", &a.At),
			col("cancel_wanted * (1 - erased)", &a.IsCanceled),
		}
	}
	return read(tx, fields, `FROM @entries WHERE `+scope+` AND state = $2 AND state_since BETWEEN $3 AND $4`,
		group, string(state), millisOf(span.Since), until)
}
