package ledger

import (
	"fmt"
	"maps"
	"slices"

	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/slice"
)

func standingRow(s *model.Standing) row {
	r := &s.Request
	// A fallback that waits is due when its next decision is, unless its own start is later.
	dueAt := `coalesce((SELECT t.due_at FROM @tasks t WHERE chain <> '' AND r.step = ` + fmt.Sprint(int(model.Wait)) + ` AND t.key = e.key
		AND kind = '` + string(model.Decision) + `' AND t.due_at > r.due_at), r.due_at, 0)`
	return append(entryAsRead(&s.Entry),
		col("coalesce(its_attempts, 0)", &r.Attempts), col("coalesce(its_doubt, 0)", &r.Doubt.Since), col(dueAt, &r.DueAt),
		col("coalesce(lane, '')", &r.Lane), col("coalesce(step, 0)", &r.Step),
		col("coalesce(its_history, 'null')", &r.History), col("coalesce(its_failure, 'null')", &r.Failure).orElse(func() { r.Failure = unreadable }),
	)
}

var selectStandings = selecting(standingRow) + `FROM @entries e LEFT JOIN (
	SELECT wire_key AS its_key, attempts AS its_attempts, doubt_since AS its_doubt, lane, step, due_at, history AS its_history, failure AS its_failure FROM @requests
) r ON state = 'pending' AND its_key BETWEEN wire_key AND wire_key WHERE `

// standings returns entries as users see them, from a table named e.
func (tx *Tx) standings(where string, args ...any) []model.Standing {
	return later(tx, standingRow, selectStandings+where, args...)()
}

// Find returns the entries of those keys that are known. One that is known only by its tombstone
// has only its key and its state.
func (tx *Tx) Find(keys []string) map[string]model.Standing {
	found := map[string]model.Standing{}
	keys = slice.Filter(keys, storable)
	for chunk := range slices.Chunk(keys, Chunk) {
		buried := tx.buried(chunk)
		standings := tx.standings(`e.key {in}$1{end}`, chunk)
		for key, state := range buried {
			found[key] = model.Standing{Entry: model.Entry{Key: key, State: state, Erased: true, WasUnresolved: state.MayHaveGone()}}
		}
		for _, s := range standings {
			found[s.Entry.Key] = s
		}
	}
	return found
}

// Known returns those of some keys that [Tx.Find] would find. It is far cheaper where that is none.
func (tx *Tx) Known(keys []string) []string {
	buried := tx.buried(keys)
	known := values[string](tx, `SELECT key FROM @entries WHERE key {in}$1{end}`, keys)
	return slices.AppendSeq(known, maps.Keys(buried))
}

// Get returns the entry of one key, or fails the transaction with ErrNotFound.
func (tx *Tx) Get(key string) model.Standing {
	s, known := tx.Find([]string{key})[key]
	if !known {
		tx.Fail(model.ErrNotFound)
	}
	return s
}
