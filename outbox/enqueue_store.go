package outbox

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/oncebird/bird/outbox/internal/database"
)

// storeBatches packs the members whose keys are new. Those without a digest are
// stored as rejected.
func (b *Box) storeBatches(ctx context.Context, tx session, members []member, invalid map[string]*Failure, stored map[string]*Entry) error {
	// In one order for everyone, two transactions with the same keys cannot deadlock.
	members = slices.SortedStableFunc(slices.Values(members), func(a, b member) int { return strings.Compare(a.key(), b.key()) })
	members = slices.CompactFunc(members, func(a, b member) bool { return a.key() == b.key() })
	if err := lookup(ctx, tx, pluck(members, member.key), stored); err != nil {
		return err
	}
	var valid, refused []member
	for _, m := range members {
		switch {
		case stored[m.key()] != nil:
		case m.digest == "":
			refused = append(refused, m)
		default:
			valid = append(valid, m)
		}
	}
	if err := b.store(ctx, tx, pack(valid), stored); err != nil {
		return err
	}
	for _, m := range refused {
		_, err := tx.exec(ctx, `
			INSERT INTO {entries} (key, state, wire_key, place, method, path, content_type, digest, failure, created_at, changed_at, notify_at)
			VALUES ($1, 'rejected', '', 0, $2, $3, '', '', $4, {now}, {now}, {now}) ON CONFLICT (key) DO NOTHING`,
			m.key(), m.op.Method, m.op.Path, column(invalid[m.key()]))
		if err != nil {
			return err
		}
	}
	return nil
}

// store writes requests with their entries, and adds the entries to stored. It leaves
// out the members whose keys are taken, if only a moment ago.
func (b *Box) store(ctx context.Context, tx session, requests []request, stored map[string]*Entry) error {
	var rows []requestRow
	for _, r := range requests {
		if err := insertEntries(ctx, tx, r, stored); err != nil {
			return err
		}
		if r.members = slices.DeleteFunc(r.members, func(m member) bool { return stored[m.key()] == nil }); len(r.members) > 0 {
			rows = append(rows, requestRow{request: r, doubtSince: millisOf(stored[r.members[0].key()].InDoubtSince)})
		}
	}
	if err := insertRequests(ctx, tx, rows); err != nil || len(rows) == 0 {
		return err
	}
	return b.offerTurn(ctx, tx, rows[0].lane(), rows[0].priority)
}

// offerTurn has River tell the workers that a lane has work. It does not if it has
// just done so: a worker that has had a turn keeps looking for a while.
func (b *Box) offerTurn(ctx context.Context, tx session, lane string, priority tier) error {
	const recently = time.Second
	if last, ok := b.offered.Load(lane); ok && time.Since(last.(time.Time)) < recently {
		return nil
	}
	b.offered.Store(lane, time.Now())
	return tx.offerTurn(ctx, lane, priority)
}

func insertEntries(ctx context.Context, tx session, r request, stored map[string]*Entry) error {
	var args arguments
	wireKey, place := args.add(r.wireKey), 0
	rows := list(r.members, func(m member) string {
		place++
		return "('pending', {now}, {now}, " + wireKey + ", " + args.add(m.key(), place, m.op.Method, m.op.Path, m.op.ContentType, m.digest, m.op.Body) + ")"
	})
	_, err := query(ctx, tx, func(rows database.Rows) (*Entry, error) {
		var now int64
		if err := rows.Scan(&place, &now); err != nil {
			return nil, err
		}
		m := r.members[place-1]
		stored[m.key()] = newEntry(m, r.wireKey, timeOf(now))
		return nil, nil
	}, `INSERT INTO {entries} (state, created_at, changed_at, wire_key, key, place, method, path, content_type, digest, body)
		VALUES `+rows+` ON CONFLICT (key) DO NOTHING RETURNING place, created_at`, args...)
	return err
}

func newEntry(m member, wireKey string, now time.Time) *Entry {
	e := &Entry{
		Key: m.key(), State: StatePending, Method: m.op.Method, Path: m.op.Path, WireKey: wireKey,
		DueAt: now, CreatedAt: now, ChangedAt: now, digest: m.digest,
	}
	if since := m.op.InDoubtSince; !since.IsZero() { // by its age, as the clocks may differ
		e.InDoubtSince = timeOf(max(now.UnixMilli()-max(time.Since(since).Milliseconds(), 0), 1))
	}
	return e
}
