package ledger

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/oncebird/bird/outbox/internal/model"
)

// This file lists entries for people to look through, a page at a time. Each listing follows one index.

// Place is where an entry is in a listing. At is zero in one that goes by the keys.
type Place struct {
	At  time.Time
	Key string
}

// Listing returns the places that follow one, which is zero at first.
type Listing func(tx *Tx, after Place, most int) ([]Place, error)

var placeKey = text("key", func(p *Place) *string { return &p.Key })

func (tx *Tx) newestFirst(table, timeColumn, where string, arg any, after Place, most int) ([]Place, error) {
	before := millisOf(after.At)
	if after.Key == "" {
		before = math.MaxInt64
	}
	cs := columns[Place]{placeKey, instant(timeColumn, func(p *Place) *time.Time { return &p.At })}
	return cs.read(tx, `FROM `+table+` WHERE `+where+` AND (`+timeColumn+`, key) < ($2, $3) ORDER BY `+timeColumn+` DESC, key DESC LIMIT $4`,
		arg, before, plain(after.Key), most)
}

// ForAddress lists the entries that may be for any spelling of an address, newest first.
func ForAddress(spellings []string) Listing {
	return func(tx *Tx, after Place, most int) (all []Place, _ error) {
		for _, spelling := range spellings {
			places, err := tx.newestFirst("@addresses", "created_at", `hash = $1`, tx.hashOfAddress(spelling), after, most)
			if err != nil {
				return nil, err
			}
			all = append(all, places...)
		}
		slices.SortStableFunc(all, func(a, b Place) int { return cmp.Or(b.At.Compare(a.At), strings.Compare(b.Key, a.Key)) })
		all = slices.Compact(all)
		return all[:min(len(all), most)], nil
	}
}

// InState lists those in a state, the last to enter it first.
func InState(state model.State) Listing {
	return func(tx *Tx, after Place, most int) ([]Place, error) {
		return tx.newestFirst("@entries", "state_since", `state = $1`, string(state), after, most)
	}
}

// OfGroup lists a group's entries in a state, by their keys.
func OfGroup(group string, state model.State) Listing {
	return func(tx *Tx, after Place, most int) ([]Place, error) {
		return columns[Place]{placeKey}.read(tx, `FROM @entries WHERE `+inGroup+` AND state = $2 AND key > $3 ORDER BY key LIMIT $4`,
			group, string(state), plain(after.Key), most)
	}
}

// OfGroupWithFate lists a group's accepted entries that have a fate other than pending, by their keys.
func OfGroupWithFate(group string, fate model.Fate) Listing {
	return func(tx *Tx, after Place, most int) ([]Place, error) {
		return columns[Place]{placeKey}.read(tx, `FROM @entries WHERE fate <> '' AND group_name = $1 AND fate = $2 AND key > $3 ORDER BY key LIMIT $4`,
			group, string(fate), plain(after.Key), most)
	}
}

// WithID lists those that have one of Bird's ids, by their keys.
func WithID(id string) Listing {
	return func(tx *Tx, after Place, most int) ([]Place, error) {
		if !IsID(id) {
			return nil, nil
		}
		return columns[Place]{placeKey}.read(tx, `FROM @links WHERE id = $1 AND key > $2 ORDER BY key LIMIT $3`, id, plain(after.Key), most)
	}
}

// KeysOf returns those of some places.
func KeysOf(places []Place) []string { return pluck(places, func(p Place) string { return p.Key }) }

// At returns the entries at some places, in their order. It leaves out any that is gone.
func (tx *Tx) At(places []Place) (standings []model.Standing, err error) {
	found, err := tx.Find(KeysOf(places))
	for _, place := range places {
		if s := found[place.Key]; !s.Entry.CreatedAt.IsZero() {
			standings = append(standings, s)
		}
	}
	return standings, err
}

// Entered returns all entries that came into a state in a span of time, of one group or with none
// named of all. Each has the time at which it did.
func (tx *Tx) Entered(state model.State, group string, span model.Span) ([]Place, error) {
	until := millisOf(span.Until)
	if until == 0 {
		until = math.MaxInt64
	}
	where := `$1 = '' AND state = $2 AND state_since BETWEEN $3 AND $4`
	if group != "" {
		where = inGroup + ` AND state = $2 AND state_since + 0 BETWEEN $3 AND $4`
	}
	cs := columns[Place]{placeKey, instant("state_since", func(p *Place) *time.Time { return &p.At })}
	return cs.read(tx, `FROM @entries WHERE `+where, group, string(state), millisOf(span.Since), until)
}
