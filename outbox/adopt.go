package outbox

import (
	"context"

	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/database"
)

// A process of schema version 1 can still be running after the migration. It goes by
// due_at, which is never for the requests of this version, so it leaves them alone.
// Its own requests have no lane, and are its to send until a worker of ours adopts them.
const (
	unadopted = ""
	// neverDue is in the year 9000, which version 1 can still print.
	neverDue = "221845392000000"
)

// adoptable leaves out the requests that a worker of version 1 is sending.
const adoptable = `lane = '' AND (lease = '' OR due_at <= {now})`

// adoption is what version 2 has to know of a request of version 1.
type adoption struct {
	WireKey string `json:"wire_key"`
	Lane    string `json:"lane"`
	Size    int    `json:"size"`
}

// adopt takes over the requests of version 1, with their doubt.
func (b *Box) adopt(ctx context.Context) error {
	return b.inChunks(ctx, func(tx session) (int64, error) {
		keys, err := query(ctx, tx, scanOne[string], `SELECT wire_key FROM {requests} WHERE `+adoptable+` LIMIT $1 {skip_locked}`, chunkSize)
		if err != nil {
			return 0, err
		}
		return int64(len(keys)), adoptRequests(ctx, tx, keys)
	})
}

// adoptRequests needs the requests locked. It ends any lease on them.
func adoptRequests(ctx context.Context, tx session, wireKeys []string) error {
	if len(wireKeys) == 0 {
		return nil
	}
	adoptions, err := query(ctx, tx, func(rows database.Rows) (a adoption, err error) {
		var (
			op        wire.Request
			batchSize int
		)
		err = rows.Scan(&a.WireKey, &batchSize, &op.Method, &op.Path, &a.Size)
		a.Lane = laneOf(op, batchSize > 0)
		return a, err
	}, `SELECT r.wire_key, r.batch_size, coalesce(max(e.method), 'POST'), coalesce(max(e.path), '/'), coalesce(sum(length(e.body)), 0)
		FROM {requests} r LEFT JOIN {entries} e ON e.wire_key = r.wire_key AND e.`+unsettled+`
		WHERE r.wire_key {in}$1{end} GROUP BY r.wire_key, r.batch_size`, wireKeys)
	if err != nil {
		return err
	}
	// Version 1 kept no record of how its last attempt ended, so that may still be running.
	_, err = tx.exec(ctx, `
		UPDATE {requests} SET lane = v.value ->> 'lane', size = CAST(v.value ->> 'size' AS {integer}),
			next_at = due_at, due_at = `+neverDue+`, job_id = 0, lease = '',
			tier = CASE WHEN in_doubt_since > 0 THEN 0 ELSE priority END,
			doubts = CASE WHEN in_doubt_since > 0 THEN $2 ELSE 0 END,
			doubt_until = CASE WHEN in_doubt_since > 0 THEN due_at + $3 ELSE 0 END
		FROM {elements}($1) AS v WHERE wire_key = v.value ->> 'wire_key'`, column(adoptions), manyDoubts, runTime.Milliseconds())
	if err != nil {
		return err
	}
	// An entry that became pending again was retried, perhaps from unresolved.
	_, err = tx.exec(ctx, `UPDATE {entries} SET was_unresolved = 1 WHERE `+unsettled+` AND wire_key {in}$1{end} AND changed_at > created_at`, wireKeys)
	return err
}
