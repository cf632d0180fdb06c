package ledger

import (
	"context"
	"time"

	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// Listen has the watchers told of the notices of other processes, until ctx ends.
func (l *Ledger) Listen(ctx context.Context) {
	l.store.db.Listen(ctx, func(noticesCome bool) {
		l.wakers.noticesCome.Store(noticesCome)
		l.wakers.tell(Work{Unknown: true})
	})
}

// NoticesCome reports whether [Ledger.Listen] hears them.
func (l *Ledger) NoticesCome() bool { return l.wakers.noticesCome.Load() }

// Outlook is what a poll has found. Its times are by this machine's clock, and zero is none.
type Outlook struct {
	Due Work
	// Next is when more comes due.
	Next         time.Time
	WorkerSeenAt time.Time
	// MayBeSetBack is set if it is worth asking [Tx.WasSetBack].
	MayBeSetBack bool
	// Stragglers are the groups that are not paused, but still have requests set aside. That happens to
	// what is added while its group is being resumed. They are looked for only with a heartbeat.
	Stragglers []string
}

// firstTime is a row of a poll: the first time of a lane, of a queue of tasks, or of what else is named.
type firstTime struct {
	of, name string
	at       time.Time
}

func firstTimeRow(f *firstTime) row {
	return row{col("of", &f.of), col("name", &f.name), col("at", &f.at)}
}

var firstTimes = `SELECT 'lane', lane, due_at FROM @requests WHERE ` + isFirstInItsQueue + ` AND NOT ` + isWaiting + `
	UNION ALL SELECT 'tasks', name, first_at FROM (` + firstOfEachTaskQueue + `) AS task_queues
	UNION ALL SELECT 'deadline', '', coalesce((SELECT min(deadline) FROM @requests WHERE deadline > 0), 0)
	UNION ALL SELECT 'worker', '', seen_at FROM @heartbeat
	UNION ALL SELECT 'latest', '', latest FROM (` + latestTimes + `) AS times`

// Poll finds what is due, and tells the watchers. With beat, it also records that a worker is alive.
// It takes one round trip where the driver has pipelines.
func (l *Ledger) Poll(ctx context.Context, beat bool) (Outlook, error) {
	var o Outlook
	transact := l.Read
	if beat {
		transact = l.Write
	}
	err := transact(ctx, func(tx *Tx) {
		o = Outlook{}
		if beat {
			tx.queue(`UPDATE @heartbeat SET seen_at = `+nowOrFirst, l.store.ownNow())
			each(tx, only, func(group *string) { o.Stragglers = append(o.Stragglers, *group) }, stragglers)
		}
		each(tx, firstTimeRow, func(first *firstTime) { o.add(*first, tx.header.Clock) }, firstTimes, l.store.ownNow())
	})
	if err == nil {
		l.wakers.tell(o.Due)
	}
	return o, err
}

func (o *Outlook) add(first firstTime, clock Clock) {
	switch {
	case first.of == "worker":
		o.WorkerSeenAt = clock.By(first.at)
	case first.of == "latest":
		o.MayBeSetBack = o.MayBeSetBack || isAhead(first.at, clock.Now)
	case first.at.After(clock.Now):
		o.Next = wire.Earliest(o.Next, clock.By(first.at))
	case first.of == "lane":
		o.Due.Lanes = appendNew(o.Due.Lanes, first.name)
	case first.of == "tasks":
		o.Due.Tasks = appendNew(o.Due.Tasks, model.TaskQueue(first.name).Kind())
	case first.of == "deadline":
		o.Due.Overdue = !first.at.IsZero()
	}
}

// WorkerSeenAt returns when a worker was last alive, and zero if none has run. A time that is ahead by more than
// some slack is from before the clock was set back, and says nothing.
func (tx *Tx) WorkerSeenAt(slack time.Duration) time.Time {
	seenAt := slice.First(values[time.Time](tx, `SELECT seen_at FROM @heartbeat`))
	if seenAt.After(tx.Now().Add(slack)) {
		return time.Time{}
	}
	return seenAt
}
