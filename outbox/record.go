package outbox

import (
	"context"
	"slices"
)

// record writes decisions, except those whose lease has passed to another worker.
func (b *Box) record(ctx context.Context, decisions []*decision) error {
	return b.transact(ctx, func(tx session) error {
		var ended []*decision
		for _, d := range decisions {
			if !d.kept {
				ended = append(ended, d)
			} else if err := putBack(ctx, tx, d); err != nil {
				return err
			}
		}
		if len(ended) == 0 {
			return nil
		}
		leases, err := query(ctx, tx, scanOne[string], `DELETE FROM {requests} WHERE wire_key {in}$1{end} AND lease {in}$2{end} RETURNING lease`,
			pluck(ended, func(d *decision) string { return d.claim.wireKey }), pluck(ended, func(d *decision) string { return d.claim.lease }))
		if err != nil {
			return err
		}
		ended = slices.DeleteFunc(ended, func(d *decision) bool { return !slices.Contains(leases, d.claim.lease) })
		for _, d := range ended {
			if err := startSuccessors(ctx, tx, d); err != nil {
				return err
			}
		}
		return b.writeResults(ctx, tx, ended)
	})
}

// putBack ends the lease on a request that is kept.
func putBack(ctx context.Context, tx session, d *decision) error {
	next := d.claim.priority
	if d.inDoubt() {
		next = tierDoubt
	}
	_, err := tx.exec(ctx, `
		UPDATE {requests} SET lease = '', tier = $3, next_at = $4, attempts = $5, in_doubt_since = $6, doubt_until = $7,
			doubts = $8, list_down_since = $9, failure = coalesce(nullif($10, 'null'), failure)
		WHERE wire_key = $1 AND lease = $2`,
		d.claim.wireKey, d.claim.lease, int(next), d.nextAt, d.attempts, d.doubtSince, d.doubtUntil, d.doubts, d.listDownSince, column(d.failure))
	return err
}

// startSuccessors moves members to their new requests.
func startSuccessors(ctx context.Context, tx session, d *decision) error {
	var rows []requestRow
	for _, r := range d.successors {
		if _, err := tx.exec(ctx, `UPDATE {entries} SET wire_key = $1 WHERE key {in}$2{end}`, r.wireKey, pluck(r.members, member.key)); err != nil {
			return err
		}
		rows = append(rows, requestRow{request: r, nextAt: d.nextAt, attempts: d.attempts, failure: d.failure})
	}
	return insertRequests(ctx, tx, rows)
}

func (b *Box) writeResults(ctx context.Context, tx session, decisions []*decision) error {
	var results []result
	for _, d := range decisions {
		for _, r := range d.results {
			if r.Attempts = d.attempts; r.State == StateUnresolved {
				r.DoubtSince = d.claim.doubtStart()
			}
			results = append(results, r)
		}
	}
	for chunk := range slices.Chunk(results, rowsPerStatement) {
		_, err := tx.exec(ctx, `
			UPDATE {entries} SET state = v.value ->> 'state', ids = v.value ->> 'ids', failure = v.value ->> 'failure',
				leg_id = v.value ->> 'leg_id', attempts = CAST(v.value ->> 'attempts' AS {integer}),
				in_doubt_since = CAST(v.value ->> 'doubt_since' AS {integer}),
				was_unresolved = CASE WHEN v.value ->> 'state' = 'unresolved' THEN 1 ELSE was_unresolved END,
				body = CASE WHEN v.value ->> 'state' <> 'accepted' THEN body END, changed_at = {now}, notify_at = `+b.notifyAt()+`
			FROM {elements}($1) AS v WHERE {entries}.key = v.value ->> 'key'`, column(chunk))
		if err != nil {
			return err
		}
	}
	return nil
}

// notifyAt is the SQL for when a worker's callback is due for an entry that it has just settled.
func (b *Box) notifyAt() string {
	if b.config.callback == nil {
		return "0"
	}
	return "{now}"
}
