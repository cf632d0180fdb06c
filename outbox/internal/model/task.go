package model

import (
	"strconv"
	"strings"
	"time"
)

// TaskKind is a kind of work that follows a change to an entry. The ledger stores these words.
type TaskKind string

// The kinds of task. Their queues sort in this order.
const (
	// DeliveryCallback tells the application of a new delivery status.
	DeliveryCallback TaskKind = "callback-delivery"
	// StateCallback tells the application that an entry has settled.
	StateCallback TaskKind = "callback-state"
	// Decision works out what follows for the entry's chain.
	Decision TaskKind = "decision"
	// Read asks Bird for the entry's delivery status.
	Read TaskKind = "read"
)

// Task is one piece of such work. An entry has at most one task of each kind.
type Task struct {
	Key   string
	Kind  TaskKind
	Queue TaskQueue
	// WantedAt is when the task is or was first due. A lease does not move it.
	WantedAt time.Time
	// DueAt and Lease are as in a [Request].
	DueAt time.Time
	Lease string
}

// NewTask returns a task that waits in the queue of its kind.
func NewTask(kind TaskKind, key string, at time.Time) Task {
	return Task{Key: key, Kind: kind, Queue: TaskQueue(kind), WantedAt: at, DueAt: at}
}

// TaskOf returns an entry's task of one kind, or zero if it is not among some.
func TaskOf(tasks []Task, kind TaskKind, key string) Task {
	for _, t := range tasks {
		if t.Key == key && t.Kind == kind {
			return t
		}
	}
	return Task{}
}

// Leased returns the task as a worker holds it until a time.
func (t Task) Leased(token string, until time.Time) Task {
	t.Lease, t.DueAt = token, until
	return t
}

// TaskQueue names the tasks that are taken together, in the order of their times. Reads have
// several queues, and each other kind has one.
type TaskQueue string

// Urgency is how much a read matters.
type Urgency int

// The urgencies, in the order in which they get the quota.
const (
	// Decisive holds up a fallback whose time has come.
	Decisive Urgency = 0
	// Close follows a call, or a message that an urgent fallback waits on.
	Close Urgency = 1
	// Routine can find a failure early.
	Routine Urgency = 2
)

// ReadQueue returns the queue of the reads of one urgency in one of Bird's lists.
func ReadQueue(urgency Urgency, list string) TaskQueue {
	return TaskQueue(string(Read) + " " + strconv.Itoa(int(urgency)) + " " + list)
}

// Kind returns that of the queue's tasks.
func (q TaskQueue) Kind() TaskKind {
	kind, _, _ := strings.Cut(string(q), " ")
	return TaskKind(kind)
}

// Reads returns what [ReadQueue] was given.
func (q TaskQueue) Reads() (Urgency, string) {
	number, list, _ := strings.Cut(strings.TrimPrefix(string(q), string(Read)+" "), " ")
	urgency, _ := strconv.Atoi(number)
	return Urgency(urgency), list
}

// HasSettledSince reports whether an entry has come into a state other than pending, since it was old.
func (e Entry) HasSettledSince(old Entry) bool {
	return e.State != Pending && (e.State != old.State || !e.StateSince.Equal(old.StateSince))
}

// MayHaveNewStatus reports whether its delivery status can differ from that of old, given the same reports.
func (e Entry) MayHaveNewStatus(old Entry) bool {
	return e.HasSettledSince(old) || e.State == Accepted && (len(e.IDs) != len(old.IDs) || e.Call.Stage != old.Call.Stage)
}

// NeedDecisions returns the keys of the followed entries that have changed in a way that their
// chains can depend on. An entry that is not in before is new.
func NeedDecisions(before, after []Parcel) (keys []string) {
	was := followedOf(before)
	for key, is := range followedOf(after) {
		if is != was[key] {
			keys = append(keys, key)
		}
	}
	return keys
}

// followed is what a decision reads of an entry and its request.
type followed struct {
	state                  State
	stateSince             time.Time
	digest                 string
	ids                    int
	erased, paused         bool
	cancelWanted, bypassed bool
	fallback               Fallback
	callStage              CallStage
	watch                  Watch
}

func followedOf(parcels []Parcel) map[string]followed {
	all := map[string]followed{}
	for _, p := range parcels {
		for _, e := range p.Entries {
			if e.IsFollowed() {
				all[e.Key] = followed{e.State, e.StateSince, e.Content.Digest, len(e.IDs), e.Erased, p.Request.Paused, e.CancelWanted, e.Bypassed, e.Fallback, e.Call.Stage, e.Watch}
			}
		}
	}
	return all
}
