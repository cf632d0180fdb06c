package outbox

import (
	"context"
	"time"

	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/worker"
)

// Counts is the number of entries in each state.
type Counts struct {
	Pending    int `json:"pending"`
	Accepted   int `json:"accepted"`
	Rejected   int `json:"rejected"`
	Unresolved int `json:"unresolved"`
	Expired    int `json:"expired"`
	Canceled   int `json:"canceled"`
	Skipped    int `json:"skipped"`
	Abandoned  int `json:"abandoned"`
}

// Counts counts the entries in each state.
func (b *Box) Counts(ctx context.Context) (Counts, error) {
	n, err := ledger.Query(ctx, b.ledger, (*ledger.Tx).Count)
	return countsOf(n), errorAbout("counting", err)
}

func countsOf(n map[model.State]int) Counts {
	return Counts{
		n[model.Pending], n[model.Accepted], n[model.Rejected], n[model.Unresolved], n[model.Expired], n[model.Canceled], n[model.Skipped], n[model.Abandoned],
	}
}

// Hold is why a lane sends nothing, or only probes.
type Hold string

// The reasons. A lane that is not held has none.
const (
	// HoldQuota means that Bird's rate limit is spent, or that it has turned calls away. That is normal in a bulk send.
	HoldQuota Hold = "quota"
	// HoldOutage means that several attempts in a row have failed.
	HoldOutage Hold = "outage"
	// HoldAccount means that Bird refused the last attempt because of the account,
	// as for a revoked API key or an empty wallet.
	HoldAccount Hold = "account"
	// HoldList means that entries in doubt are not resent, as Bird's list is refused, down or
	// behind. Untried entries still go.
	HoldList Hold = "list"
	// HoldWorkspace means that the worker's API key is of another workspace than the outbox's, or that
	// Bird has not confirmed which it is of.
	HoldWorkspace Hold = "workspace"
	// HoldGuard means that a guard has failed for some entries, and is asked again after a backoff. Other entries still go.
	HoldGuard Hold = "guard"
)

// Stats is how an outbox is doing.
type Stats struct {
	// ID and Location together tell any two outboxes apart. ID is random, and a copy of the database has the same.
	// Location is the path of the SQLite file, or the PostgreSQL database and schema.
	ID       string `json:"id"`
	Location string `json:"location"`
	// Paused is set from [Box.PauseAll] until [Box.ResumeAll].
	Paused bool `json:"paused"`
	// Entries counts them by state, as [Box.Counts] does, but reads none that has settled. Its Pending
	// is the sum of the lanes' backlogs.
	Entries Counts `json:"entries"`
	// Lanes are those with pending entries, by name.
	Lanes []LaneStats `json:"lanes"`
	// WorkerSeenAt is when a worker was last alive, and zero if none has run, or none since the clock was set back.
	// A living one says so every 10 seconds.
	WorkerSeenAt time.Time `json:"worker_seen_at,omitzero"`
	// RecentlyRejected counts the entries that were rejected in the last hour, and still are. It leaves out
	// those that a guard has refused, whose recipient has opted out, or that have been canceled or erased since.
	RecentlyRejected int `json:"recently_rejected"`
	// Now is the database's clock, which all of these times go by.
	Now time.Time `json:"now"`
}

// LaneStats is how the entries of one rate limit are doing.
type LaneStats struct {
	// Lane is such as "POST /v1/email/messages".
	Lane string `json:"lane"`
	// Backlog counts the pending entries. Among them are InDoubt, which includes those in flight,
	// Paused, Postponed by a guard, and Waiting: the fallbacks whose time has not come.
	Backlog   int `json:"backlog"`
	InDoubt   int `json:"in_doubt"`
	Paused    int `json:"paused"`
	Postponed int `json:"postponed"`
	Waiting   int `json:"waiting"`
	// OldestDue is how long the entry that has been due longest has waited.
	OldestDue time.Duration `json:"oldest_due"`
	Held      Hold          `json:"held,omitempty"`
	// HeldBy is the cause, such as the last error. It quotes nothing of a message.
	HeldBy string `json:"held_by,omitempty"`
	// WorkerSeenAt is as in Stats, since every worker works every lane.
	WorkerSeenAt time.Time `json:"worker_seen_at,omitzero"`
}

// Stats returns how each lane is doing. It reads the whole backlog, so call it every
// few seconds at most. It needs no client.
func (b *Box) Stats(ctx context.Context) (Stats, error) {
	stats, err := ledger.Query(ctx, b.ledger, readStats)
	return stats, errorAbout("reading the stats", err)
}

func readStats(tx *ledger.Tx) Stats {
	stats := briefStats(tx)
	stats.ID, stats.Location = tx.Identity()
	stats.Entries = countsOf(tx.Tallied())
	stats.RecentlyRejected = tx.RejectedSince(stats.Now.Add(-time.Hour))
	for _, backlog := range tx.Backlogs() {
		l := stats.laneOf(tx.Lane(backlog.Lane), backlog.InDoubt > 0 || backlog.Unread > 0, backlog.Undecided)
		l.Backlog, l.InDoubt, l.Paused = backlog.Entries, backlog.InDoubt, backlog.Paused
		l.Postponed, l.Waiting = backlog.Postponed, backlog.Waiting
		if !backlog.FirstDue.IsZero() {
			l.OldestDue = max(stats.Now.Sub(backlog.FirstDue), 0)
		}
		stats.Lanes = append(stats.Lanes, l)
		stats.Entries.Pending += l.Backlog
	}
	return stats
}

// briefStats has what takes no counting.
func briefStats(tx *ledger.Tx) Stats {
	return Stats{WorkerSeenAt: tx.WorkerSeenAt(worker.Heartbeat), Now: tx.Now(), Paused: tx.Header().IsPaused}
}

// laneOf returns a lane with what holds it. The other arguments are those of [plan.HoldOf].
func (s Stats) laneOf(row model.Lane, needsList bool, undecided int) LaneStats {
	l := LaneStats{Lane: row.Name, WorkerSeenAt: s.WorkerSeenAt}
	if s.Now.Sub(s.WorkerSeenAt) < 3*worker.Heartbeat { // what a worker has said holds only while one is alive
		trouble := plan.HoldOf(row, needsList, undecided, s.Now)
		l.Held, l.HeldBy = Hold(trouble.Hold), trouble.Cause
	}
	return l
}
