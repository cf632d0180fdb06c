package outbox

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/riverqueue/river"

	"github.com/oncebird/bird/outbox/internal/database"
)

// chore is work that every Run does when it starts, and then at an interval.
type chore struct {
	name     string
	interval time.Duration
	do       func(context.Context) error
}

func (b *Box) chores() []chore {
	return []chore{
		{"scheduling what is due", 200 * time.Millisecond, b.sweep},
		{"calling back", 200 * time.Millisecond, b.notify},
		{"replacing lost jobs", min(b.config.lease/3, 10*time.Second), b.heal},
		{"cleaning up", time.Minute, b.clean},
	}
}

func (b *Box) repeat(ctx context.Context, c chore) {
	for ctx.Err() == nil {
		wait := c.interval
		if err := c.do(ctx); err != nil && ctx.Err() == nil {
			b.report(c.name, err)
			wait = max(wait, 2*time.Second)
		}
		sleep(ctx, wait)
	}
}

// has reports whether a query has a row. It spares an idle outbox a write lock
// at every tick.
func (b *Box) has(ctx context.Context, from string) (bool, error) {
	rows, err := query(ctx, b.db, scanOne[int], `SELECT 1 `+from+` LIMIT 1`)
	return len(rows) > 0, err
}

// sweep gives a job to each request whose wait, or whose lease, is over.
func (b *Box) sweep(ctx context.Context) error {
	const due = `FROM {requests} WHERE job_id = 0 AND due_at <= {now}`
	for more := true; more; {
		if found, err := b.has(ctx, due); !found {
			return err
		}
		err := b.transact(ctx, func(tx session) error {
			var keys []string
			jobs, err := query(ctx, tx, func(rows database.Rows) (river.InsertManyParams, error) {
				var key, queue string
				err := rows.Scan(&key, &queue)
				keys = append(keys, key)
				return newJob(key, knownQueue(queue), priorityAgain), err
			}, `SELECT wire_key, queue `+due+` ORDER BY due_at LIMIT $1 {skip_locked}`, rowsPerStatement)
			if more = len(jobs) == rowsPerStatement; err != nil || len(jobs) == 0 {
				return err
			}
			results, err := tx.insertJobs(ctx, jobs)
			for i := 0; err == nil && i < len(results); i++ {
				_, err = tx.exec(ctx, `UPDATE {requests} SET job_id = $2 WHERE wire_key = $1`, keys[i], results[i].Job.ID)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// knownQueue keeps a damaged name from failing the whole sweep.
func knownQueue(name string) string {
	if slices.Contains(queues, name) {
		return name
	}
	return queueLarge
}

// heal hands the sweep each request whose job is no longer waiting: its worker
// died before the claim, or another River client discarded it.
func (b *Box) heal(ctx context.Context) error {
	_, err := b.db.exec(ctx, `
		UPDATE {requests} SET job_id = 0 WHERE wire_key IN (
			SELECT wire_key FROM {requests} r WHERE job_id <> 0
			AND NOT EXISTS (SELECT 1 FROM {jobs} j WHERE j.id = r.job_id AND j.state = 'available') {skip_locked})`)
	return err
}

// clean deletes old entries and spent jobs, and exposes pending entries that have
// lost their request, and with it the record of their doubt.
func (b *Box) clean(ctx context.Context) error {
	const limit = 1000 // per statement, so that workers get a turn
	drain := func(statement string, args ...any) error {
		for {
			if n, err := b.db.exec(ctx, statement, append([]any{limit}, args...)...); err != nil || n < limit {
				return err
			}
		}
	}
	err := errors.Join(
		drain(`DELETE FROM {entries} WHERE key IN (
			SELECT key FROM {entries} WHERE state IN ('accepted', 'rejected') AND changed_at < {now} - $2 LIMIT $1 {skip_locked})`,
			b.config.retention.Milliseconds()),
		drain(`DELETE FROM {jobs} WHERE id IN (
			SELECT id FROM {jobs} WHERE kind = $2
			AND (finalized_at IS NOT NULL OR state <> 'available' AND attempted_at < {hour_ago}) LIMIT $1 {skip_locked})`, jobKind),
		drain(`UPDATE {entries} SET state = 'unresolved', failure = $2, changed_at = {now}, notify_at = {now} WHERE key IN (
			SELECT key FROM {entries} e WHERE state = 'pending'
			AND NOT EXISTS (SELECT 1 FROM {requests} r WHERE r.wire_key = e.wire_key) LIMIT $1 {skip_locked})`,
			column(failureOf(errDamaged))),
	)
	if err == nil && b.dialect.Cleanup != "" {
		_, err = b.db.exec(ctx, b.dialect.Cleanup)
	}
	return err
}
