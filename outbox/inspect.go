package outbox

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/oncebird/bird/outbox/internal/database"
)

// selectEntries takes a pending entry's progress from its request.
const selectEntries = `
	SELECT e.key, e.state, e.method, e.path, e.wire_key, e.digest, e.ids, coalesce(r.failure, e.failure),
		coalesce(r.attempts, e.attempts), coalesce(r.in_doubt_since, e.in_doubt_since), 
		coalesce(CASE WHEN r.lane = '' THEN r.due_at ELSE r.next_at END, 0),
		e.created_at, e.changed_at
	FROM {entries} e LEFT JOIN {requests} r ON e.state = 'pending' AND r.wire_key = e.wire_key `

func scanEntry(rows database.Rows) (*Entry, error) {
	var (
		e                             Entry
		ids, failure                  string
		doubt, due, created, modified int64
	)
	err := rows.Scan(&e.Key, &e.State, &e.Method, &e.Path, &e.WireKey, &e.digest, &ids, &failure, &e.Attempts, &doubt, &due, &created, &modified)
	e.InDoubtSince, e.DueAt, e.CreatedAt, e.ChangedAt = timeOf(doubt), timeOf(due), timeOf(created), timeOf(modified)
	if json.Unmarshal([]byte(ids), &e.IDs) != nil || json.Unmarshal([]byte(failure), &e.Failure) != nil {
		e.Failure = &Failure{Message: "the stored ids or error are damaged"}
	}
	return &e, err
}

// lookup adds to found the entries of the keys that it lacks.
func lookup(ctx context.Context, s session, keys []string, found map[string]*Entry) error {
	keys = slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return found[key] != nil })
	// PostgreSQL would answer a much longer list by reading the whole table.
	for chunk := range slices.Chunk(keys, rowsPerStatement) {
		entries, err := query(ctx, s, scanEntry, selectEntries+`WHERE e.key {in}$1{end}`, chunk)
		if err != nil {
			return err
		}
		for _, e := range entries {
			found[e.Key] = e
		}
	}
	return nil
}

// storable is false for text that no entry has as its key, and that PostgreSQL
// would answer with an error.
func storable(key string) bool { return utf8.ValidString(key) && !strings.ContainsRune(key, 0) }

func get(ctx context.Context, s session, key string) (*Entry, error) {
	if !storable(key) {
		return nil, ErrNotFound
	}
	found := map[string]*Entry{}
	err := lookup(ctx, s, []string{key}, found)
	if err == nil && found[key] == nil {
		err = ErrNotFound
	}
	return found[key], err
}

// Get returns the entry of a key, or [ErrNotFound].
func (b *Box) Get(ctx context.Context, key string) (*Entry, error) {
	entry, err := get(ctx, b.db, key)
	if err != nil {
		return nil, fmt.Errorf("outbox: key %.300q: %w", key, err)
	}
	return entry, nil
}

// List yields the entries in a state, in the order in which they entered it, and
// ends after an error. The loop may call other methods.
func (b *Box) List(ctx context.Context, state State) iter.Seq2[*Entry, error] {
	const pageSize = 500
	return func(yield func(*Entry, error) bool) {
		if !slices.Contains(states, state) {
			yield(nil, fmt.Errorf("outbox: unknown state %q; choose from %v", state, states))
			return
		}
		for changed, key := int64(0), ""; ; {
			var page []*Entry
			err := b.read(ctx, func(s session) (err error) {
				page, err = query(ctx, s, scanEntry, selectEntries+`
					WHERE e.state = $1 AND (e.changed_at, e.key) > ($2, $3) ORDER BY e.changed_at, e.key LIMIT $4`,
					string(state), changed, key, pageSize)
				return err
			})
			if err != nil {
				yield(nil, fmt.Errorf("outbox: listing: %w", err))
				return
			}
			for _, e := range page {
				if changed, key = max(e.ChangedAt.UnixMilli(), 0), e.Key; !yield(e, nil) {
					return
				}
			}
			if len(page) < pageSize {
				return
			}
		}
	}
}

// Counts counts the entries in each state.
func (b *Box) Counts(ctx context.Context) (Counts, error) {
	byState := map[State]int{}
	_, err := query(ctx, b.db, func(rows database.Rows) (state State, err error) {
		var n int
		err = rows.Scan(&state, &n)
		byState[state] = n
		return state, err
	}, `SELECT state, count(*) FROM {entries} GROUP BY state`)
	if err != nil {
		return Counts{}, fmt.Errorf("outbox: counting: %w", err)
	}
	return Counts{byState[StatePending], byState[StateAccepted], byState[StateRejected], byState[StateUnresolved]}, nil
}
