package ledger

import (
	"context"
	"time"

	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/database"
	"github.com/oncebird/bird/outbox/internal/model"
)

// Listen has the watchers told of the notices of other processes, until ctx ends.
func (l *Ledger) Listen(ctx context.Context) {
	l.store.db.Listen(ctx, func(noticesCome bool) {
		l.watchers.noticesCome.Store(noticesCome)
		l.watchers.tell(Work{Unknown: true})
	})
}

// NoticesCome reports whether [Ledger.Listen] hears them.
func (l *Ledger) NoticesCome() bool { return l.watchers.noticesCome.Load() }

// Outlook is what a poll has found. Its times are by this machine's clock, and zero is none.
type Outlook struct {
	Due Work
	// Next is when more comes due.
	Next         time.Time
	WorkerSeenAt time.Time
	// Stragglers are the groups that are not paused, but still have requests set aside. That happens to
	// what is added while its group is being resumed. They are looked for only with a heartbeat.
	Stragglers []string
}

// firstTime is a row of a poll: the first time of a lane, of a queue of tasks, or of what else is named.
type firstTime struct {
	of, name string
	at       time.Time
}

var (
	firstTimeColumns = columns[firstTime]{
		text("of", func(f *firstTime) *string { return &f.of }),
		text("name", func(f *firstTime) *string { return &f.name }),
		instant("at", func(f *firstTime) *time.Time { return &f.at }),
	}
	firstTimes = `SELECT 'lane', lane, due_at FROM @requests WHERE ` + isFirstInItsQueue + ` AND NOT ` + isWaiting + `
		UNION ALL SELECT 'tasks', name, first_at FROM (` + firstOfEachTaskQueue + `) AS task_queues
		UNION ALL SELECT 'deadline', '', coalesce((SELECT min(deadline) FROM @requests WHERE deadline > 0), 0)
		UNION ALL SELECT 'worker', '', seen_at FROM @heartbeat`
)

// Poll finds what is due, and tells the watchers. With beat, it also records that a worker is alive.
// It takes one round trip where the driver has pipelines.
func (l *Ledger) Poll(ctx context.Context, beat bool) (Outlook, error) {
	var (
		firsts     func() []firstTime
		stragglers = func() []string { return nil }
		purpose    = database.Reading
	)
	if beat {
		purpose = database.Writing
	}
	tx, err := l.transact(ctx, l.own(ctx, purpose), func(tx *Tx) error {
		if beat {
			tx.queue(`UPDATE @heartbeat SET seen_at = coalesce(nullif({now}, 0), $1)`, millisOf(time.Now()))
			stragglers = valuesLater[string](tx, distinct("@requests", "group_name", "paused = 1")+` AND `+isPaused("names.name")+` = 0`)
		}
		firsts = firstTimeColumns.later(tx, firstTimes)
		return nil
	})
	if err != nil {
		return Outlook{}, err
	}
	outlook := outlookOf(firsts(), tx.header.Clock)
	outlook.Stragglers = stragglers()
	l.watchers.tell(outlook.Due)
	return outlook, nil
}

func outlookOf(firsts []firstTime, clock Clock) (o Outlook) {
	for _, first := range firsts {
		switch {
		case first.of == "worker":
			o.WorkerSeenAt = clock.By(first.at)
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
	return o
}

// WorkerSeenAt returns when a worker was last alive, and zero if none has run.
func (tx *Tx) WorkerSeenAt() time.Time {
	return timeOf(value[int64](tx, `SELECT seen_at FROM @heartbeat`))
}
