package ledger

import (
	"slices"

	"github.com/oncebird/bird/outbox/internal/model"
)

// PutTask gives a locked entry a task, in place of any of that kind. It is written at the commit.
func (tx *Tx) PutTask(t model.Task) { tx.tasks[taskID{t.Key, t.Kind}] = &t }

// DropTask takes a task from a locked entry, at the commit.
func (tx *Tx) DropTask(kind model.TaskKind, key string) { tx.tasks[taskID{key, kind}] = nil }

var replaceTask = `ON CONFLICT (key, kind) DO UPDATE SET ` + taskRow(new(model.Task))[2:].list("%s = excluded.%s")

func (tx *Tx) saveTasks() {
	var put, dropped rows
	for id, t := range tx.tasks {
		if t == nil {
			dropped = append(dropped, row{col("key", &id.key), col("kind", &id.kind)})
			continue
		}
		put = append(put, taskRow(t))
		if t.Lease == "" {
			tx.work.Tasks = appendNew(tx.work.Tasks, t.Kind)
		}
	}
	dropped.remove(tx, "@tasks")
	put.insert(tx, "@tasks", replaceTask, nil)
	clear(tx.tasks)
}

// Tasks returns those that some entries had when the transaction began.
func (tx *Tx) Tasks(keys []string) []model.Task {
	return read(tx, taskRow, `FROM @tasks WHERE key {in}$1{end}`, keys)
}

var firstOfEachTaskQueue = `SELECT name, (SELECT min(due_at) FROM @tasks WHERE queue = name) AS first_at
	FROM (` + distinct("@tasks", "queue", "TRUE") + `) AS queues`

// FirstTasks returns the queue and the time of the first task of each, in the order of the queues.
func (tx *Tx) FirstTasks() []model.Task {
	fields := func(t *model.Task) row { return row{col("name", &t.Queue), col("first_at", &t.DueAt)} }
	return later(tx, fields, firstOfEachTaskQueue+` ORDER BY name`)()
}

// DueTask is a task with its entry. An entry that is pending must not be changed through it.
type DueTask struct {
	Task  model.Task
	Entry model.Entry
}

// LockDueTasks returns tasks of a queue that are due, oldest first, and whose entries nobody else is changing.
// It locks the entries and never the tasks, or two transactions could each hold a task of the other's entry.
func (tx *Tx) LockDueTasks(queue model.TaskQueue, most int) []DueTask {
	return tx.dueTasks(queue, most, skipLocked)
}

// PeekDueTasks is [Tx.LockDueTasks] that takes no lock. It is for entries that may be pending, which are locked by their requests.
func (tx *Tx) PeekDueTasks(queue model.TaskQueue, most int) []DueTask {
	return tx.dueTasks(queue, most, "")
}

func (tx *Tx) dueTasks(queue model.TaskQueue, most int, mode lockMode) (due []DueTask) {
	const itsEntry = `SELECT 1 FROM @entries e WHERE e.key = @tasks.key `
	now := millisOf(tx.Now())
	keys := values[string](tx, `SELECT key FROM @tasks WHERE queue = $1 AND due_at <= $2 AND (`+itsEntry+string(mode)+`) IS NOT NULL
		ORDER BY due_at LIMIT $3`, string(queue), now, most)
	if len(keys) == 0 { // one whose entry was deleted by hand would stay due for good
		tx.queue(`DELETE FROM @tasks WHERE queue = $1 AND due_at <= $2 AND (`+itsEntry+`) IS NULL`, string(queue), now)
		return nil
	}
	entries := map[string]model.Entry{}
	each(tx, entryAsRead, func(e *model.Entry) { entries[e.Key] = *e }, selectEntries+`key {in}$1{end}`, keys)
	tasks := tx.Tasks(keys) // anew, as one can have changed just before its entry was locked
	for _, t := range tasks {
		if e, exists := entries[t.Key]; exists && t.Queue == queue && !t.DueAt.After(tx.Now()) {
			due = append(due, DueTask{t, e})
		}
	}
	slices.SortFunc(due, func(a, b DueTask) int { return a.Task.DueAt.Compare(b.Task.DueAt) })
	return due
}

// isFollowing is true of the tasks that keep an entry followed, by their queue or by their kind.
const isFollowing = ` >= '` + string(model.Decision) + `'`

// isFollowedCall is true of the accepted calls that have such a task.
const isFollowedCall = `key {among}SELECT key FROM @tasks WHERE queue` + isFollowing + `{end_among} AND leg_id <> ''`

// FollowedCalls returns those that are not known to be over.
func (tx *Tx) FollowedCalls() []model.Entry { return tx.entries(isFollowedCall) }
