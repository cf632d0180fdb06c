package outbox

import (
	"context"
	"slices"
	"strconv"
	"time"
)

// decision is what becomes of a claim. Either the request stays, or it ends and
// each of its members is in results or in successors.
type decision struct {
	claim *claim

	// stay keeps the request, to be tried again.
	stay bool
	// harmless takes back the doubt that the claim added.
	harmless bool
	// untried takes back the attempt: the rate limit kept it from being made.
	untried bool

	results []result
	// successors are new requests, free of doubt.
	successors []request

	// wait and failure are for the request that stays, or for its successors.
	wait    time.Duration
	failure *Failure
}

// result is an entry's way out of the pending state.
type result struct {
	key     string
	state   State
	ids     []string
	failure *Failure
}

// end gives every member the same result.
func (c *claim) end(state State, failure *Failure) *decision {
	d := &decision{claim: c}
	for _, m := range c.members {
		d.results = append(d.results, result{key: m.key(), state: state, failure: failure})
	}
	return d
}

// record writes decisions, except those whose lease has passed to another worker.
func (b *Box) record(ctx context.Context, decisions []*decision) error {
	return b.transact(ctx, func(tx session) error {
		var ended []*decision
		for _, d := range decisions {
			if !d.stay {
				ended = append(ended, d)
			} else if err := release(ctx, tx, d); err != nil {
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
			if err := succeed(ctx, tx, d); err != nil {
				return err
			}
		}
		return b.writeResults(ctx, tx, ended)
	})
}

func release(ctx context.Context, tx session, d *decision) error {
	set := `lease = '', job_id = 0, due_at = {now} + $3, failure = $4`
	if d.harmless {
		set += `, in_doubt_since = earlier_doubt`
	}
	if d.untried {
		set += `, attempts = attempts - 1`
	}
	_, err := tx.exec(ctx, `UPDATE {requests} SET `+set+` WHERE wire_key = $1 AND lease = $2`,
		d.claim.wireKey, d.claim.lease, d.wait.Milliseconds(), column(d.failure))
	return err
}

// succeed moves members to their new requests.
func succeed(ctx context.Context, tx session, d *decision) error {
	var schedules []schedule
	for _, r := range d.successors {
		if _, err := tx.exec(ctx, `UPDATE {entries} SET wire_key = $1 WHERE key {in}$2{end}`, r.wireKey, pluck(r.members, member.key)); err != nil {
			return err
		}
		schedules = append(schedules, schedule{request: r, wait: d.wait, attempts: d.claim.attempts, failure: d.failure})
	}
	return insertRequests(ctx, tx, schedules)
}

func (b *Box) writeResults(ctx context.Context, tx session, decisions []*decision) error {
	var rows [][6]string
	for _, d := range decisions {
		for _, r := range d.results {
			doubt := int64(0)
			if r.state == StateUnresolved {
				doubt = d.claim.doubtNow
			}
			rows = append(rows, [...]string{r.key, string(r.state), column(r.ids), column(r.failure), strconv.Itoa(d.claim.attempts), strconv.FormatInt(doubt, 10)})
		}
	}
	notifyAt := "0"
	if b.config.callback != nil {
		notifyAt = "{now}"
	}
	for chunk := range slices.Chunk(rows, rowsPerStatement) {
		_, err := tx.exec(ctx, `
			UPDATE {entries} SET state = v.value ->> 1, ids = v.value ->> 2, failure = v.value ->> 3,
				attempts = CAST(v.value ->> 4 AS {integer}), in_doubt_since = CAST(v.value ->> 5 AS {integer}),
				body = CASE WHEN v.value ->> 1 <> 'accepted' THEN body END, changed_at = {now}, notify_at = `+notifyAt+`
			FROM {elements}($1) AS v WHERE {entries}.key = v.value ->> 0`, column(chunk))
		if err != nil {
			return err
		}
	}
	return nil
}
