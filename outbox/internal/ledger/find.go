package ledger

import (
	"slices"
	"time"

	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/model"
)

// joined is an entry with what users see of its request.
type joined struct {
	entry   model.Entry
	request model.Request
	// decideAt is set for a fallback that has a decision coming.
	decideAt time.Time
}

var joinedColumns columns[joined] = append(pluck(entryAsRead, func(c column[model.Entry]) column[joined] {
	return column[joined]{name: c.name, kind: c.kind, set: func(j *joined, v cell) { c.set(&j.entry, v) }}
}),
	number("coalesce(r.attempts, 0)", func(j *joined) *int { return &j.request.Attempts }),
	instant("coalesce(r.doubt_since, 0)", func(j *joined) *time.Time { return &j.request.Doubt.Since }),
	instant("coalesce(r.due_at, 0)", func(j *joined) *time.Time { return &j.request.DueAt }),
	renamed("coalesce(r.failure, 'null')", failure(func(j *joined) **model.Failure { return &j.request.Failure })),
	renamed("coalesce(r.history, 'null')", history(func(j *joined) **model.History { return &j.request.History })),
	instant(`CASE WHEN e.chain = '' THEN 0 ELSE coalesce((SELECT t.due_at FROM @tasks t WHERE t.key = e.key AND t.kind = '`+string(model.Decision)+`'), 0) END`,
		func(j *joined) *time.Time { return &j.decideAt }),
)

var selectJoined = `SELECT ` + joinedColumns.names("") + `
	FROM @entries e LEFT JOIN @requests r ON e.state = 'pending' AND r.wire_key BETWEEN e.wire_key AND e.wire_key WHERE `

// standings returns entries as users see them, from a table named e.
func (tx *Tx) standings(where string, args ...any) []model.Standing {
	return pluck(joinedColumns.later(tx, selectJoined+where, args...)(), func(j joined) model.Standing {
		if j.entry.Fallback.Stage == model.Waiting {
			j.request.DueAt = wire.Latest(j.request.DueAt, j.decideAt)
		}
		return model.StandingOf(j.entry, j.request)
	})
}

// Find returns the entries of those keys that are known. One that is known only by its tombstone
// has only its key and its state.
func (tx *Tx) Find(keys []string) map[string]model.Standing {
	found := map[string]model.Standing{}
	keys = slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !storable(key) })
	for chunk := range slices.Chunk(keys, Chunk) {
		buried := tx.buriedLater(chunk)
		standings := tx.standings(`e.key {in}$1{end}`, chunk)
		for key, state := range buried() {
			found[key] = model.Standing{Entry: model.Entry{Key: key, State: state, Erased: true, WasUnresolved: state.MayHaveGone()}}
		}
		for _, s := range standings {
			found[s.Entry.Key] = s
		}
	}
	return found
}

// Get returns the entry of one key, or ErrNotFound.
func (tx *Tx) Get(key string) (model.Standing, error) {
	s, known := tx.Find([]string{key})[key]
	if !known {
		return s, model.ErrNotFound
	}
	return s, nil
}
