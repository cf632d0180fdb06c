package ledger

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/oncebird/bird/outbox/internal/model"
)

type taskID struct {
	key  string
	kind model.TaskKind
}

// PutTask gives a locked entry a task, in place of any of that kind. It is written at the commit.
func (tx *Tx) PutTask(t model.Task) { tx.tasks[taskID{t.Key, t.Kind}] = &t }

// DropTask takes a task from a locked entry, at the commit.
func (tx *Tx) DropTask(kind model.TaskKind, key string) { tx.tasks[taskID{key, kind}] = nil }

var replaceTask = `(key, kind) DO UPDATE SET ` + taskColumns[2:].fromExcluded()

func (tx *Tx) saveTasks() {
	var put, dropped []*model.Task
	byKey := func(a, b taskID) int { return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.kind, b.kind)) }
	for _, id := range slices.SortedFunc(maps.Keys(tx.tasks), byKey) {
		t := tx.tasks[id]
		if t == nil {
			dropped = append(dropped, &model.Task{Key: id.key, Kind: id.kind})
			continue
		}
		put = append(put, t)
		if t.Lease == "" {
			tx.work.Tasks = appendNew(tx.work.Tasks, t.Kind)
		}
	}
	taskColumns[:2].remove(tx, "@tasks", dropped)
	taskColumns.upsert(tx, "@tasks", replaceTask, put)
	clear(tx.tasks)
}

// Tasks returns those that some entries had when the transaction began.
func (tx *Tx) Tasks(keys []string) []model.Task {
	return taskColumns.read(tx, `FROM @tasks WHERE key {in}$1{end}`, keys)
}

// TaskQueue is one that is not empty, with the time of its first task.
type TaskQueue struct {
	Name  model.TaskQueue
	DueAt time.Time
}

var taskQueueColumns = columns[TaskQueue]{
	text("name", func(q *TaskQueue) *model.TaskQueue { return &q.Name }),
	instant("first_at", func(q *TaskQueue) *time.Time { return &q.DueAt }),
}

var firstOfEachTaskQueue = `SELECT name, (SELECT min(due_at) FROM @tasks WHERE queue = name) AS first_at
	FROM (` + distinct("@tasks", "queue", "queue > ''") + `) AS queues`

// TaskQueues returns them in the order of their names.
func (tx *Tx) TaskQueues() []TaskQueue {
	queues := taskQueueColumns.later(tx, firstOfEachTaskQueue)()
	slices.SortFunc(queues, func(a, b TaskQueue) int { return cmp.Compare(a.Name, b.Name) })
	return queues
}

// DueTask is a task with its entry. An entry that is pending must not be changed through it.
type DueTask struct {
	Task  model.Task
	Entry model.Entry
}

// LockDueTasks returns tasks of a queue that are due, oldest first, and whose entries nobody else is changing.
func (tx *Tx) LockDueTasks(queue model.TaskQueue, most int) (due []DueTask) {
	tasks := taskColumns.read(tx, `FROM @tasks WHERE queue = $1 AND due_at <= $2 ORDER BY due_at LIMIT $3 {skip_locked}`,
		string(queue), millisOf(tx.Now()), most)
	if len(tasks) == 0 {
		return nil
	}
	keys := pluck(tasks, func(t model.Task) string { return t.Key })
	entries := map[string]model.Entry{}
	for _, e := range entryAsRead.read(tx, `FROM @entries e WHERE key {in}$1{end} {skip_locked}`, keys) {
		entries[e.Key] = e
	}
	for _, t := range tasks {
		if e, isLocked := entries[t.Key]; isLocked {
			due = append(due, DueTask{t, e})
		}
	}
	if len(due) < len(tasks) { // one whose entry was deleted by hand would stay in front for good
		tx.queue(`DELETE FROM @tasks WHERE key {in}$1{end} AND (SELECT 1 FROM @entries e WHERE e.key = @tasks.key) IS NULL`, keys)
	}
	return due
}

// isFollowing is true of the tasks that keep an entry followed, by their queue or by their kind.
const isFollowing = ` >= '` + string(model.Decision) + `'`

// followedCalls selects the accepted calls that have such a task.
const followedCalls = `FROM @entries e WHERE key {among}SELECT key FROM @tasks WHERE queue` + isFollowing + `{end_among} AND leg_id <> ''`

// FollowedCalls returns those that are not known to be over, of one group or with none named of all.
func (tx *Tx) FollowedCalls(group string) []model.Entry {
	return entryAsRead.read(tx, followedCalls+` AND ($1 = '' OR group_name || '' = $1)`, group)
}
