package ledger

import (
	"slices"
	"time"

	"github.com/oncebird/bird/outbox/internal/database"
	"github.com/oncebird/bird/outbox/internal/model"
)

// joined is an entry with what users see of its request.
type joined struct {
	entry   model.Entry
	request model.Request
}

var joinedColumns = append(pluck(entryColumns, func(c column[model.Entry]) column[joined] {
	return column[joined]{name: "e." + c.name, kind: c.kind, set: func(j *joined, v cell) { c.set(&j.entry, v) }}
}), columns[joined]{
	number("coalesce(r.attempts, 0)", func(j *joined) *int { return &j.request.Attempts }),
	instant("coalesce(r.doubt_since, 0)", func(j *joined) *time.Time { return &j.request.Doubt.Since }),
	instant("coalesce(r.due_at, 0)", func(j *joined) *time.Time { return &j.request.DueAt }),
	renamed("coalesce(r.failure, 'null')", failure(func(j *joined) **model.Failure { return &j.request.Failure })),
	renamed("coalesce(r.history, 'null')", history(func(j *joined) **model.History { return &j.request.History })),
}...)

func renamed[Row any](name string, c column[Row]) column[Row] {
	c.name = name
	return c
}

func (tx *Tx) standings(where string, args ...any) ([]model.Standing, error) {
	rows, err := columns[joined](joinedColumns).read(tx, `FROM @entries e LEFT JOIN @requests r ON e.state = 'pending' AND r.wire_key = e.wire_key WHERE `+where, args...)
	return pluck(rows, func(j joined) model.Standing { return model.StandingOf(j.entry, j.request) }), err
}

// mostKeys go in one statement, as PostgreSQL would answer a much longer list by reading the whole table.
const mostKeys = 100

// Find returns the entries of those keys that are known, if only by a tombstone.
func (tx *Tx) Find(keys []string) (map[string]model.Standing, error) {
	found := make(map[string]model.Standing, len(keys))
	keys = slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !storable(key) })
	for chunk := range slices.Chunk(keys, mostKeys) {
		standings, err := tx.standings(`e.key {in}$1{end}`, chunk)
		if err != nil {
			return nil, err
		}
		for _, s := range standings {
			found[s.Entry.Key] = s
		}
	}
	buried, err := tx.Buried(slices.DeleteFunc(keys, func(key string) bool { return found[key].Entry.Key != "" }))
	for key, e := range buried {
		found[key] = model.Standing{Entry: e}
	}
	return found, err
}

// Get returns the entry of one key, or ErrNotFound.
func (tx *Tx) Get(key string) (model.Standing, error) {
	found, err := tx.Find([]string{key})
	if _, known := found[key]; err == nil && !known {
		err = model.ErrNotFound
	}
	return found[key], err
}

// PageByTime returns a chunk of the entries in a state, in the order in which they entered
// it. after is the last of the page before, and zero at first.
func (tx *Tx) PageByTime(state model.State, after model.Entry) ([]model.Standing, error) {
	return tx.standings(`e.state = $1 AND (e.state_since, e.key) > ($2, $3) ORDER BY e.state_since, e.key LIMIT $4`,
		string(state), millisOf(after.StateSince), after.Key, Chunk)
}

// PageOfGroup is [Tx.PageByTime] for one group, in the order of the keys.
func (tx *Tx) PageOfGroup(group string, state model.State, after model.Entry) ([]model.Standing, error) {
	return tx.standings(`e.group_name <> '' AND e.group_name = $1 AND e.state = $2 AND e.key > $3 ORDER BY e.key LIMIT $4`,
		group, string(state), after.Key, Chunk)
}

// Count returns the number of entries in each state, of one group or with none named of all.
func (tx *Tx) Count(group string) (map[model.State]int, error) {
	counts, where, args := map[model.State]int{}, "", []any(nil)
	if group != "" {
		where, args = `WHERE `+inGroup, []any{group}
	}
	return counts, tx.query(func(rows database.Rows) error {
		var (
			state string
			n     int
		)
		err := rows.Scan(&state, &n)
		counts[model.State(state)] = n
		return err
	}, `SELECT state, count(*) FROM @entries `+where+` GROUP BY state`, args...)
}

// CountSince returns how many entries are in a state that they entered after a time.
func (tx *Tx) CountSince(state model.State, since time.Time) (int, error) {
	n, err := values[int64](tx, `SELECT count(*) FROM @entries WHERE state = $1 AND state_since > $2`, string(state), millisOf(since))
	if err != nil {
		return 0, err
	}
	return int(n[0]), nil
}
