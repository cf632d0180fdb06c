package outbox

import (
	"context"
	"time"

	"github.com/oncebird/bird/outbox/internal/database"
)

// The sweep looks often while there is work, and seldom while there is none.
const (
	sweepGap       = 20 * time.Millisecond
	busyInterval   = 200 * time.Millisecond
	idleInterval   = 1500 * time.Millisecond
	busyAfterwards = 3 * time.Second
)

// sweepAll takes the turns that no job brings: when a wait or a lease is over, and
// when a job is lost or late.
func (w *worker) sweepAll() {
	var busyUntil time.Time
	for sleep(w.run, sweepGap) {
		wait, err := w.sweep(w.run)
		if err != nil && w.run.Err() == nil {
			w.report("looking for what is due", err)
			wait = idleInterval
		}
		if wait <= 0 {
			wait, busyUntil = busyInterval, time.Now().Add(busyAfterwards)
		} else if time.Now().Before(busyUntil) {
			wait = min(wait, busyInterval)
		}
		select {
		case <-time.After(wait):
		case <-w.changed:
		case <-w.enqueued: // perhaps in a transaction that has yet to commit
			busyUntil = time.Now().Add(busyAfterwards)
		case <-w.run.Done():
		}
	}
}

// selectDue gives the time until something is due, for each tier of each lane, for
// the expiries and for the callbacks. It steps through the index, so a backlog costs nothing.
const selectDue = `
	WITH RECURSIVE lanes (name) AS (
		SELECT min(lane) FROM {requests}
		UNION ALL SELECT (SELECT min(lane) FROM {requests} WHERE lane > name) FROM lanes WHERE name IS NOT NULL
	), tiers (tier) AS (VALUES (0), (1), (2), (3), (4))
	SELECT 'lane', name, (SELECT min(next_at) FROM {requests} r WHERE r.lane = lanes.name AND r.tier = tiers.tier) - {now}
		FROM lanes, tiers WHERE name IS NOT NULL
	UNION ALL SELECT 'expiries', '', min(expires_at) - {now} FROM {requests} WHERE ` + expiring + `
	UNION ALL SELECT 'callbacks', '', min(notify_at) - {now} FROM {entries} WHERE notify_at > 0`

type due struct {
	kind, lane string
	// millis is nil if nothing is to come.
	millis *int64
}

// sweep starts what is due. It returns the time until more is, or zero if some was.
func (w *worker) sweep(ctx context.Context) (wait time.Duration, err error) {
	all, err := query(ctx, w.db, func(rows database.Rows) (d due, err error) {
		err = rows.Scan(&d.kind, &d.lane, &d.millis)
		return d, err
	}, selectDue)

	wait = idleInterval
	for _, d := range all {
		if d.millis == nil || d.kind == "callbacks" && w.config.callback == nil {
			continue
		}
		wait = min(wait, time.Duration(min(max(*d.millis, 0), idleInterval.Milliseconds()))*time.Millisecond)
		switch {
		case *d.millis > 0:
		case d.kind == "callbacks":
			nudge(w.callbacksDue)
		case d.kind == "expiries":
			nudge(w.expiriesDue)
		default:
			w.busy.Go(w.lane(d.lane).turn)
		}
	}
	return wait, err
}
