package outbox

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/oncebird/bird/outbox/internal/database"
)

// storeNew stores the members whose keys are new, in the requests that arrange makes
// of them. Those without a digest are stored as rejected.
func (b *Box) storeNew(ctx context.Context, tx session, members []member, invalid map[string]*Failure, stored map[string]*Entry, arrange func([]member) []request) error {
	// In one order for everyone, two transactions with the same keys cannot deadlock.
	members = slices.SortedStableFunc(slices.Values(members), func(a, b member) int { return strings.Compare(a.key(), b.key()) })
	members = slices.CompactFunc(members, func(a, b member) bool { return a.key() == b.key() })
	if len(members) > 1 { // so that known keys leave no gaps in batches
		if err := lookup(ctx, tx, pluck(members, member.key), stored); err != nil {
			return err
		}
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
	if err := b.store(ctx, tx, arrange(valid), stored); err != nil {
		return err
	}
	for _, m := range refused {
		_, err := tx.exec(ctx, `
			INSERT INTO {entries} (key, state, wire_key, place, method, path, content_type, digest, failure, group_name, created_at, changed_at, notify_at)
			VALUES ($1, 'rejected', '', 0, $2, $3, '', '', $4, $5, {now}, {now}, {now}) ON CONFLICT (key) DO NOTHING`,
			m.key(), m.op.Method, m.op.Path, column(invalid[m.key()]), m.group)
		if err != nil {
			return err
		}
	}
	return nil
}

// store writes requests with their entries, and adds the entries to stored. It leaves
// out the members whose keys are taken, if only a moment ago.
func (b *Box) store(ctx context.Context, tx session, requests []request, stored map[string]*Entry) error {
	if err := b.insertEntries(ctx, tx, requests, stored); err != nil {
		return err
	}
	paused, err := pausedGroups(ctx, tx, requests)
	if err != nil {
		return err
	}
	var rows []requestRow
	urgency := map[string]tier{} // by lane
	for _, r := range requests {
		if r.members = slices.DeleteFunc(r.members, func(m member) bool { return stored[m.key()] == nil }); len(r.members) == 0 {
			continue
		}
		first := r.members[0]
		row := requestRow{request: r, paused: paused[first.group], doubtSince: millisOf(stored[first.key()].InDoubtSince)}
		if first.notBefore > stored[first.key()].CreatedAt.UnixMilli() {
			row.nextAt = first.notBefore
		}
		rows, urgency[r.lane()] = append(rows, row), min(cmp.Or(urgency[r.lane()], tierBulk), r.priority)
	}
	if err := insertRequests(ctx, tx, rows); err != nil {
		return err
	}
	for lane, priority := range urgency {
		if err := b.offerTurn(ctx, tx, lane, priority); err != nil {
			return err
		}
	}
	return nil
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

// entryRow is a member in its place in a request.
type entryRow struct {
	*member
	wireKey string
	place   int
}

func (b *Box) insertEntries(ctx context.Context, tx session, requests []request, stored map[string]*Entry) error {
	const maxBytes = 16 << 20 // in one statement
	var (
		chunk []entryRow
		size  int
	)
	trace := b.config.tracer.Capture(ctx)
	for _, r := range requests {
		for i := range r.members {
			if len(chunk) == rowsPerStatement || size+len(r.members[i].op.Body) > maxBytes {
				if err := insertEntryRows(ctx, tx, chunk, trace, stored); err != nil {
					return err
				}
				chunk, size = chunk[:0], 0
			}
			chunk, size = append(chunk, entryRow{&r.members[i], r.wireKey, i + 1}), size+len(r.members[i].op.Body)
		}
	}
	return insertEntryRows(ctx, tx, chunk, trace, stored)
}

func insertEntryRows(ctx context.Context, tx session, chunk []entryRow, trace string, stored map[string]*Entry) error {
	if len(chunk) == 0 {
		return nil
	}
	var args arguments
	byKey, traceArg := map[string]entryRow{}, args.add(trace)
	rows := list(chunk, func(r entryRow) string {
		byKey[r.key()] = r
		return "('pending', {now}, {now}, " + traceArg + ", " + literals(r.place, int(r.priority), flag(r.packable), r.recipients) + ", " +
			args.add(r.wireKey, r.key(), r.op.Method, r.op.Path, r.op.ContentType, r.digest, r.group, r.expiresAt, r.op.Body) + ")"
	})
	_, err := query(ctx, tx, func(rows database.Rows) (key string, err error) {
		var now int64
		if err = rows.Scan(&key, &now); err == nil {
			stored[key] = newEntry(byKey[key], timeOf(now))
		}
		return key, err
	}, `INSERT INTO {entries} (state, created_at, changed_at, trace, place, priority, packable, recipients,
			wire_key, key, method, path, content_type, digest, group_name, expires_at, body)
		VALUES `+rows+` ON CONFLICT (key) DO NOTHING RETURNING key, created_at`, args...)
	return err
}

func newEntry(r entryRow, now time.Time) *Entry {
	e := &Entry{
		Key: r.key(), State: StatePending, Method: r.op.Method, Path: r.op.Path, WireKey: r.wireKey,
		Group: r.group, Priority: Priority(tierNormal - r.priority), ExpiresAt: timeOf(r.expiresAt),
		DueAt: timeOf(max(now.UnixMilli(), r.notBefore)), CreatedAt: now, ChangedAt: now, digest: r.digest, recipients: r.recipients,
	}
	if since := r.doubtSince; !since.IsZero() { // by its age, as the clocks may differ
		e.InDoubtSince = timeOf(max(now.UnixMilli()-max(time.Since(since).Milliseconds(), 0), 1))
	}
	return e
}
