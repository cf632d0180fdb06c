package ledger

import (
	"cmp"
	"math"
	"strings"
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
//   - Group with State, or with a Status other than pending, by their groups and then their keys.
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

// afterGroup parts a group from a key, in the place of a listing that covers several. Neither can have it.
const afterGroup = "\t"

// PlaceOf returns that of an entry which the listing has.
func (l Listing) PlaceOf(e model.Entry) Place {
	switch {
	case l.Address != "":
		return Place{e.CreatedAt, e.Key}
	case l.Group == "" && l.State != "":
		return Place{e.StateSince, e.Key}
	case model.IsPrefix(l.Group):
		return Place{Key: e.Terms.Group + afterGroup + e.Key}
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

// KeysOfGroup returns those of the entries in some states that a name covers, and with orFollowed also of such calls as are followed.
func (tx *Tx) KeysOfGroup(name string, states []model.State, orFollowed bool) []string {
	return slice.Unique(values[string](tx, ofGroup(`SELECT key `, name, orFollowed), name, wordsOf(states)))
}

// EachOf gives take the same entries. They have only what says whether a person can act on them. A call can come twice.
func (tx *Tx) EachOf(name string, states []model.State, orFollowed bool, take func(*model.Entry)) {
	fields := func(e *model.Entry) row {
		return row{
			col("key", &e.Key), col("state", &e.State), col("wire_key", &e.WireKey), col("chain", &e.Chain),
			col("method", &e.Content.Method), col("path", &e.Content.Path), col("created_at", &e.CreatedAt), col("state_since", &e.StateSince),
			col("attempts", &e.Attempts), col("failure", &e.Failure), col("cancel_wanted", &e.CancelWanted), col("erased", &e.Erased),
		}
	}
	each(tx, fields, take, ofGroup(selecting(fields), name, orFollowed), name, wordsOf(states))
	tx.flush()
}

// ofGroup is one statement for those, so it misses no entry that is on its way from one state to another. The name is $1, and the states are $2.
func ofGroup(selectColumns, name string, orFollowed bool) string {
	statement := selectColumns + `FROM @entries WHERE ` + scopeOf(name) + ` AND state {in}$2{end}`
	if !orFollowed {
		return statement
	}
	statement += ` UNION ALL ` + selectColumns + `FROM @entries WHERE ` + isFollowedCall
	if name != model.Everything {
		statement += ` AND ` + isUnder(`group_name || ''`, name)
	}
	return statement
}

func wordsOf(states []model.State) []string {
	return slice.Map(states, func(state model.State) string { return string(state) })
}

// scopeOf is the condition for the entries that a name covers, where that is $1. It leads to an index that has their states.
func scopeOf(name string) string {
	if name == model.Everything {
		return `$1 = '' AND ` + byState
	}
	return byGroup + ` AND ` + isUnder("group_name", name)
}

// EachAdded gives take the entries that were added in a span of time, and that a name covers. They have only their
// keys, their states, their methods and their paths. An Until of zero is no bound.
func (tx *Tx) EachAdded(name string, span model.Span, take func(*model.Entry)) {
	fields := func(e *model.Entry) row {
		return row{col("key", &e.Key), col("state", &e.State), col("method", &e.Content.Method), col("path", &e.Content.Path)}
	}
	// An entry settles after it is added, which spares the reading of older ones. One statement misses none that is settling.
	added := selecting(fields) + `FROM @entries WHERE ` + scopeOf(name) + ` AND created_at BETWEEN $2 AND $3 AND `
	each(tx, fields, take, added+`state = 'pending' UNION ALL `+added+`state {in}$4{end} AND state_since >= $2`,
		name, millisOf(span.Since), cmp.Or(millisOf(span.Until), math.MaxInt64), wordsOf(model.States[1:]))
	tx.flush()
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
	case model.IsPrefix(l.Group):
		index, column, value := `e.`+byGroup, "e.state", string(l.State)
		if l.Status != "" {
			index, column, value = `e.fate <> ''`, "e.fate", string(l.Status)
		}
		group, key, _ := strings.Cut(key, afterGroup)
		order := `e.group_name, ` + column + `, e.key`
		return index + ` AND (` + order + `) > ($1, $2, $3) AND e.group_name < $4 AND ` + column + ` || '' = $2 ORDER BY ` + order + ` LIMIT $5`,
			[]any{max(group, l.Group), value, key, l.Group + afterAllText, most}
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
	State     model.State
	At        time.Time
	// IsCanceled is set if that was asked for, and it is not erased.
	IsCanceled bool
}

// Entered returns all entries that came into a state in a span of time, of one group or with none
// named of all.
func (tx *Tx) Entered(state model.State, group string, span model.Span) []Arrival {
	fields := func(a *Arrival) row {
		return row{
			col("key", &a.Key), col("CASE WHEN chain = '' THEN key ELSE chain END", &a.Head), col("state", &a.State), col("state_since", &a.At),
			col("cancel_wanted * (1 - erased)", &a.IsCanceled),
		}
	}
	return read(tx, fields, `FROM @entries WHERE `+scopeOf(group)+` AND state = $2 AND state_since BETWEEN $3 AND $4`,
		group, string(state), millisOf(span.Since), cmp.Or(millisOf(span.Until), math.MaxInt64))
}
