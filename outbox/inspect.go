package outbox

import (
	"cmp"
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
		e.created_at, e.changed_at, e.leg_id, e.group_name, e.priority, e.expires_at, e.cancel_wanted, e.erased,
		e.recipients, e.was_unresolved, e.conflicted, e.proof_from, coalesce(r.doubt_until, e.proof_until)
	FROM {entries} e LEFT JOIN {requests} r ON e.state = 'pending' AND r.wire_key = e.wire_key `

func scanEntry(rows database.Rows) (*Entry, error) {
	var (
		e                                              Entry
		ids, failure                                   string
		doubt, due, created, modified                  int64
		expires, proofFrom, proofUntil                 int64
		priority, cancel, erased, unresolved, conflict int
	)
	err := rows.Scan(&e.Key, &e.State, &e.Method, &e.Path, &e.WireKey, &e.digest, &ids, &failure, &e.Attempts, &doubt, &due, &created, &modified,
		&e.LegID, &e.Group, &priority, &expires, &cancel, &erased, &e.recipients, &unresolved, &conflict, &proofFrom, &proofUntil)
	e.InDoubtSince, e.DueAt, e.CreatedAt, e.ChangedAt, e.ExpiresAt = timeOf(doubt), timeOf(due), timeOf(created), timeOf(modified), timeOf(expires)
	e.Priority, e.CancelWanted, e.Erased, e.wasUnresolved = Priority(int(tierNormal)-priority), cancel == 1, erased == 1, unresolved == 1
	if json.Unmarshal([]byte(ids), &e.IDs) != nil || json.Unmarshal([]byte(failure), &e.Failure) != nil {
		e.Failure = &Failure{Message: "the stored ids or error are damaged"}
	}
	// Version 1 kept a conflict only in the error.
	e.conflicted = conflict == 1 || e.Failure != nil && e.Failure.Code == codeKeyReuse
	if e.State == StatePending {
		proofFrom = 0
	}
	e.proof = proofPeriod{timeOf(cmp.Or(doubt, proofFrom)), timeOf(proofUntil)}
	if e.Erased {
		e.Failure = nil
	}
	return &e, err
}

const codeKeyReuse = "E01005"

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
		return nil, keyError(key, err)
	}
	return entry, nil
}

// pageSize is how many entries a list reads at a time.
const pageSize = 500

// List yields the entries in a state, in the order in which they entered it, and
// ends after an error. The loop may call other methods.
func (b *Box) List(ctx context.Context, state State) iter.Seq2[*Entry, error] {
	return flatten(b.pages(ctx, state, func(last Entry) (string, []any) {
		return `e.state = $1 AND (e.changed_at, e.key) > ($2, $3) ORDER BY e.changed_at, e.key`, []any{string(state), millisOf(last.ChangedAt), last.Key}
	}))
}

// ListGroup is [Box.List] for one group, in the order of the keys.
func (b *Box) ListGroup(ctx context.Context, group string, state State) iter.Seq2[*Entry, error] {
	return flatten(b.groupPages(ctx, group, state))
}

func (b *Box) groupPages(ctx context.Context, group string, state State) iter.Seq2[[]*Entry, error] {
	if err := checkGroup(group); err != nil {
		return func(yield func([]*Entry, error) bool) { yield(nil, err) }
	}
	return b.pages(ctx, state, func(last Entry) (string, []any) {
		return `e.group_name <> '' AND e.group_name = $1 AND e.state = $2 AND e.key > $3 ORDER BY e.key`, []any{group, string(state), last.Key}
	})
}

// pages yields entries some at a time. after gives the condition and order for those
// that follow an entry, which is zero at first.
func (b *Box) pages(ctx context.Context, state State, after func(last Entry) (where string, args []any)) iter.Seq2[[]*Entry, error] {
	return func(yield func([]*Entry, error) bool) {
		if !slices.Contains(states, state) {
			yield(nil, fmt.Errorf("unknown state %q; choose from %v", state, states))
			return
		}
		for last := (Entry{}); ; {
			var page []*Entry
			err := b.read(ctx, func(s session) (err error) {
				where, args := after(last)
				page, err = query(ctx, s, scanEntry, selectEntries+`WHERE `+where+` LIMIT `+literals(pageSize), args...)
				return err
			})
			more := err == nil && len(page) == pageSize
			if more {
				last = *page[pageSize-1]
			}
			if !yield(page, err) || !more {
				return
			}
		}
	}
}

func flatten(pages iter.Seq2[[]*Entry, error]) iter.Seq2[*Entry, error] {
	return func(yield func(*Entry, error) bool) {
		for page, err := range pages {
			if err != nil {
				yield(nil, fmt.Errorf("outbox: listing: %w", err))
				return
			}
			for _, e := range page {
				if !yield(e, nil) {
					return
				}
			}
		}
	}
}

// Counts counts the entries in each state.
func (b *Box) Counts(ctx context.Context) (Counts, error) { return b.count(ctx, "") }

func (b *Box) count(ctx context.Context, where string, args ...any) (Counts, error) {
	n := map[State]int{}
	_, err := query(ctx, b.db, func(rows database.Rows) (state State, err error) {
		var count int
		err = rows.Scan(&state, &count)
		n[state] = count
		return state, err
	}, `SELECT state, count(*) FROM {entries} `+where+` GROUP BY state`, args...)
	if err != nil {
		return Counts{}, fmt.Errorf("outbox: counting: %w", err)
	}
	return Counts{n[StatePending], n[StateAccepted], n[StateRejected], n[StateUnresolved], n[StateExpired], n[StateCanceled]}, nil
}
