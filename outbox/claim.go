package outbox

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/oncebird/bird/outbox/internal/database"
)

var errLeaseLost = errors.New("the lease ran out")

// claim is a worker's hold on a request.
type claim struct {
	request
	// lease fences every write. It is empty if the request was not to be had.
	lease string
	// asked is a local time no later than the start of the lease.
	asked time.Time
	// doubt is the doubt from before this claim by the database's clock, and
	// localDoubt is the same by ours. Both are zero if there was none.
	doubt, localDoubt time.Time
	// doubtNow is the ledger's doubt with this claim's own.
	doubtNow  int64
	batchSize int
	attempts  int
}

const selectMembers = `SELECT wire_key, place, key, method, path, content_type, digest, body FROM {entries} `

type memberRow struct {
	wireKey string
	place   int
	member
}

func scanMember(rows database.Rows) (r memberRow, err error) {
	err = rows.Scan(&r.wireKey, &r.place, &r.op.Key, &r.op.Method, &r.op.Path, &r.op.ContentType, &r.digest, &r.op.Body)
	return r, err
}

// takeClaims leases the requests that are due, and in the same commit puts them
// in doubt, before any byte of them leaves.
func (b *Box) takeClaims(ctx context.Context, claims []*claim) error {
	byKey, asked := map[string]*claim{}, time.Now()
	for _, c := range claims {
		byKey[c.wireKey] = c // of two jobs for one request, one gets it
	}
	return b.transact(ctx, func(tx session) error {
		const statement = `
			UPDATE {requests} SET lease = $1 || wire_key, due_at = {now} + $2, job_id = 0, attempts = attempts + 1,
				earlier_doubt = in_doubt_since, in_doubt_since = coalesce(nullif(in_doubt_since, 0), {now})
			WHERE wire_key {in}$3{end} AND due_at <= {now}
			RETURNING wire_key, lease, batch_size, attempts, earlier_doubt, in_doubt_since, {now}`
		taken, err := query(ctx, tx, func(rows database.Rows) (string, error) {
			c := claim{asked: asked}
			var earlier, now int64
			if err := rows.Scan(&c.wireKey, &c.lease, &c.batchSize, &c.attempts, &earlier, &c.doubtNow, &now); err != nil {
				return "", err
			}
			if c.batch, c.doubt = c.batchSize > 0, timeOf(earlier); earlier != 0 {
				c.localDoubt = asked.Add(-max(timeOf(now).Sub(c.doubt), 0))
			}
			*byKey[c.wireKey] = c
			return c.wireKey, nil
		}, statement, rand.Text(), b.config.lease.Milliseconds(), slices.Collect(maps.Keys(byKey)))
		if err != nil || len(taken) == 0 {
			return err
		}
		// Asked for 'pending', a planner without statistics walks the whole backlog.
		rows, err := query(ctx, tx, scanMember, selectMembers+`
			WHERE state NOT IN ('accepted', 'rejected', 'unresolved') AND wire_key {in}$1{end}`, taken)
		slices.SortFunc(rows, func(a, b memberRow) int { return a.place - b.place }) // the database would copy each body
		for _, row := range rows {
			byKey[row.wireKey].members = append(byKey[row.wireKey].members, row.member)
		}
		return err
	})
}

// hold renews c's lease until stop is called. The context ends when the lease does.
// Time counts from when a write was asked for, since a slow one uses up the lease.
func (b *Box) hold(ctx context.Context, c *claim) (held context.Context, stop func()) {
	held, cancel := context.WithCancelCause(ctx)
	lease := b.config.lease
	expiry := time.AfterFunc(lease-time.Since(c.asked), func() { cancel(errLeaseLost) })
	renewal := time.AfterFunc(lease/3-time.Since(c.asked), func() {
		for held.Err() == nil {
			asked := time.Now()
			write, done := outliving(held)
			renewed, err := b.db.exec(write, `UPDATE {requests} SET due_at = {now} + $3 WHERE wire_key = $1 AND lease = $2`,
				c.wireKey, c.lease, lease.Milliseconds())
			done()
			switch {
			case held.Err() != nil:
			case err != nil:
				b.report("renewing a lease", err)
			case renewed == 0:
				cancel(errLeaseLost)
			default:
				expiry.Reset(lease - time.Since(asked))
			}
			sleep(held, lease/3-time.Since(asked))
		}
	})
	return held, func() {
		cancel(nil)
		renewal.Stop()
		expiry.Stop()
	}
}

// sleep waits for d, and reports whether ctx is still alive.
func sleep(ctx context.Context, d time.Duration) bool {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}
