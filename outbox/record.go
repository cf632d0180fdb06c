package outbox

import (
	"context"
	"errors"
	"slices"

	"github.com/oncebird/bird/outbox/internal/database"
)

// record writes decisions, except those whose lease has passed to another worker.
func (b *Box) record(ctx context.Context, decisions []*decision) error {
	return b.transactAgain(ctx, func(tx session) error {
		var (
			ended []*decision
			// resting are the requests that are free of doubt now, and may have unwanted entries.
			resting []string
		)
		for _, d := range decisions {
			if !d.kept {
				ended = append(ended, d)
				continue
			}
			if err := putBack(ctx, tx, d); err != nil {
				return err
			}
			if !d.inDoubt() {
				resting = append(resting, d.claim.wireKey)
			}
		}
		ended, err := removeRequests(ctx, tx, ended)
		if err != nil {
			return err
		}
		for _, d := range ended {
			if err := startSuccessors(ctx, tx, d); err != nil {
				return err
			}
			resting = append(resting, pluck(d.successors, func(r request) string { return r.wireKey })...)
		}
		if err := b.writeResults(ctx, tx, ended); err != nil || len(resting) == 0 {
			return err
		}
		return dropUnwanted(ctx, tx, resting)
	})
}

// removeRequests deletes the requests that have ended, and returns the decisions whose lease held.
func removeRequests(ctx context.Context, tx session, ended []*decision) ([]*decision, error) {
	if len(ended) == 0 {
		return nil, nil
	}
	leases, err := query(ctx, tx, scanOne[string], `DELETE FROM {requests} WHERE wire_key {in}$1{end} AND lease {in}$2{end} RETURNING lease`,
		pluck(ended, func(d *decision) string { return d.claim.wireKey }), pluck(ended, func(d *decision) string { return d.claim.lease }))
	return slices.DeleteFunc(ended, func(d *decision) bool { return !slices.Contains(leases, d.claim.lease) }), err
}

// putBack ends the lease on a request that is kept.
func putBack(ctx context.Context, tx session, d *decision) error {
	next := d.claim.priority
	if d.inDoubt() {
		next = tierDoubt
	} else if d.paused {
		next = tierPaused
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
	if len(d.successors) == 0 {
		return nil
	}
	var (
		rows  []requestRow
		moves []link // from a wire key to an entry
	)
	for _, r := range d.successors {
		for _, m := range r.members {
			moves = append(moves, link{r.wireKey, m.key()})
		}
		rows = append(rows, requestRow{request: r, nextAt: d.nextAt, attempts: d.attempts, failure: d.failure, paused: r.members[0].paused})
	}
	_, err := tx.exec(ctx, `UPDATE {entries} SET wire_key = v.value ->> 'id' FROM {elements}($1) AS v WHERE {entries}.key = v.value ->> 'key'`, column(moves))
	if err != nil {
		return err
	}
	return insertRequests(ctx, tx, rows)
}

func (b *Box) writeResults(ctx context.Context, tx session, decisions []*decision) error {
	var results []result
	for _, d := range decisions {
		for _, r := range d.results {
			r.Attempts, r.DoubtSince, r.DoubtUntil = d.attempts, d.claim.doubtStart(), d.claim.doubtUntil
			results = append(results, r)
		}
	}
	for chunk := range slices.Chunk(results, chunkSize) {
		if err := b.writeChunk(ctx, tx, chunk); err != nil {
			return err
		}
	}
	return nil
}

func (b *Box) writeChunk(ctx context.Context, tx session, results []result) error {
	var erased []string
	written := map[string]bool{}
	_, err := query(ctx, tx, func(rows database.Rows) (key string, err error) {
		var isErased int
		if err = rows.Scan(&key, &isErased); isErased == 1 {
			erased = append(erased, key)
		}
		written[key] = true
		return key, err
	}, `UPDATE {entries} SET state = v.value ->> 'state', ids = v.value ->> 'ids', failure = v.value ->> 'failure',
			leg_id = v.value ->> 'leg_id', attempts = CAST(v.value ->> 'attempts' AS {integer}),
			in_doubt_since = CASE WHEN v.value ->> 'state' = 'unresolved' THEN CAST(v.value ->> 'doubt_since' AS {integer}) ELSE 0 END,
			proof_from = CAST(v.value ->> 'doubt_since' AS {integer}), proof_until = CAST(v.value ->> 'doubt_until' AS {integer}),
			was_unresolved = CASE WHEN v.value ->> 'state' = 'unresolved' THEN 1 ELSE was_unresolved END,
			conflicted = conflicted | CAST(v.value ->> 'conflicted' AS {integer}),
			body = CASE WHEN v.value ->> 'state' <> 'accepted' THEN body END, changed_at = {now}, notify_at = `+b.notifyAt()+`
		FROM {elements}($1) AS v WHERE {entries}.key = v.value ->> 'key' AND state <> 'accepted' RETURNING key, erased`, column(results))
	if err != nil {
		return err
	}

	var links []link
	for _, r := range results {
		if !written[r.Key] { // an event has accepted it first, perhaps under another id
			if err := addLateIDs(ctx, tx, r); err != nil {
				return err
			}
			continue
		}
		for _, id := range append(slices.Clip(r.ids), r.LegID) {
			links = append(links, link{id, r.Key})
		}
	}
	if err := linkIDs(ctx, tx, links); err != nil || len(erased) == 0 {
		return err
	}
	return eraseEntries(ctx, tx, erased)
}

func addLateIDs(ctx context.Context, tx session, r result) error {
	e, err := get(ctx, tx, r.Key)
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	return addIDs(ctx, tx, e, r.ids)
}

// notifyAt is the SQL for when a worker's callback is due for an entry that it has just settled.
func (b *Box) notifyAt() string {
	if b.config.callback == nil {
		return "0"
	}
	return "{now}"
}
