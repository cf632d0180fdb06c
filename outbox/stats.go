package outbox

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/oncebird/bird/outbox/internal/database"
)

// Hold is why a lane sends nothing, or only probes.
type Hold string

// The reasons. A lane that is not held has none.
const (
	// HoldQuota means that Bird's rate limit is spent. That is normal in a bulk send.
	HoldQuota Hold = "quota"
	// HoldOutage means that several attempts in a row have failed.
	HoldOutage Hold = "outage"
	// HoldAccount means that Bird refused the last attempt because of the account,
	// as for a revoked API key or an empty wallet.
	HoldAccount Hold = "account"
)

// Stats is how an outbox is doing.
type Stats struct {
	// Lanes are those with pending entries, by name.
	Lanes []LaneStats `json:"lanes"`
	// WorkerSeenAt is when a worker was last alive, and zero if none has run. A living
	// one says so every 10 seconds.
	WorkerSeenAt time.Time `json:"worker_seen_at,omitzero"`
	// Now is the database's clock, which all of these times go by.
	Now time.Time `json:"now"`
}

// LaneStats is how the entries of one rate limit are doing.
type LaneStats struct {
	// Lane is such as "POST /v1/email/messages". It is empty for what a release with
	// schema version 1 has enqueued, until a worker takes that over.
	Lane string `json:"lane"`
	// Backlog counts the pending entries. InDoubt, which includes those in flight, and
	// Paused are among them.
	Backlog int `json:"backlog"`
	InDoubt int `json:"in_doubt"`
	Paused  int `json:"paused"`
	// OldestDue is how long the entry that has been due longest has waited.
	OldestDue time.Duration `json:"oldest_due"`
	Held      Hold          `json:"held,omitempty"`
	// HeldBy is the last error, for an outage or the account. It quotes nothing of a message.
	HeldBy string `json:"held_by,omitempty"`
	// WorkerSeenAt is as in Stats, since every worker works every lane.
	WorkerSeenAt time.Time `json:"worker_seen_at,omitzero"`
}

const (
	// heartbeat is how often a worker says that it is alive, and what holds its lanes.
	heartbeat = 10 * time.Second
	// workerRow is the row of the lanes table that is about the workers themselves.
	workerRow = "workers"
)

// Stats returns how each lane is doing. It reads the whole backlog, so call it every
// few seconds at most. It needs no client.
func (b *Box) Stats(ctx context.Context) (Stats, error) {
	type note struct {
		hold   laneHold
		seenAt int64
	}
	notes := map[string]note{}
	at, err := b.readHeader(ctx, b.db)
	if err == nil {
		_, err = query(ctx, b.db, func(rows database.Rows) (lane string, err error) {
			var n note
			err = rows.Scan(&lane, &n.hold.why, &n.hold.cause, &n.seenAt)
			notes[lane] = n
			return lane, err
		}, `SELECT name, held, held_by, seen_at FROM {lanes}`)
	}
	stats := Stats{WorkerSeenAt: timeOf(notes[workerRow].seenAt), Now: timeOf(at.now)}
	if err == nil {
		stats.Lanes, err = query(ctx, b.db, func(rows database.Rows) (l LaneStats, err error) {
			var oldest int64
			err = rows.Scan(&l.Lane, &l.Backlog, &l.InDoubt, &l.Paused, &oldest)
			l.OldestDue, l.WorkerSeenAt = millis(max(at.now-oldest, 0)), stats.WorkerSeenAt
			if n := notes[l.Lane]; millis(at.now-n.seenAt) < 3*heartbeat {
				l.Held, l.HeldBy = n.hold.why, n.hold.cause
			}
			return l, err
		}, `SELECT lane, sum(n), sum(CASE WHEN in_doubt_since > 0 THEN n ELSE 0 END), sum(CASE WHEN tier = $2 THEN n ELSE 0 END),
				min(CASE WHEN tier = $2 THEN $1 WHEN lane = '' THEN due_at ELSE next_at END)
			FROM (SELECT lane, tier, in_doubt_since, due_at, next_at, CASE WHEN batch_size = 0 THEN 1 ELSE batch_size END AS n FROM {requests}) r
			GROUP BY lane ORDER BY lane`, at.now, int(tierPaused))
	}
	if err != nil {
		return Stats{}, fmt.Errorf("outbox: reading the stats: %w", err)
	}
	return stats, nil
}

// laneHold is a worker's view of why a lane is held.
type laneHold struct {
	why   Hold
	cause string
}

func (l *lane) holdNow() laneHold {
	room, _, limited := l.courier.Room(l.name)
	l.mu.Lock()
	defer l.mu.Unlock()
	switch trouble := l.gate.trouble; {
	case trouble.why == HoldAccount, trouble.why == HoldQuota, trouble.why == HoldOutage && l.gate.held():
		return trouble
	case limited && room == 0:
		return laneHold{why: HoldQuota}
	}
	return laneHold{}
}

// publishAll writes what Stats shows of this worker: soon after it changes, and at each heartbeat.
func (w *worker) publishAll() {
	var (
		published map[string]laneHold
		beatAt    time.Time
	)
	w.repeat("saying that it is alive", time.Second, func(ctx context.Context) error {
		w.mu.Lock()
		lanes := slices.Collect(maps.Values(w.lanes))
		w.mu.Unlock()
		now, due := map[string]laneHold{workerRow: {}}, time.Since(beatAt) >= heartbeat
		for _, l := range lanes {
			now[l.name] = l.holdNow()
		}
		for name, hold := range now {
			if hold != published[name] || due && (hold.why != "" || name == workerRow) {
				_, err := w.db.exec(ctx, `
					INSERT INTO {lanes} (name, held, held_by, seen_at) VALUES ($1, $2, $3, {now})
					ON CONFLICT (name) DO UPDATE SET held = excluded.held, held_by = excluded.held_by, seen_at = excluded.seen_at`,
					name, string(hold.why), hold.cause)
				if err != nil {
					return err
				}
			}
		}
		if published = now; due {
			beatAt = time.Now()
		}
		return nil
	})
}
