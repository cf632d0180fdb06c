package outbox

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/oncebird/bird/outbox/internal/slice"
)

// ProblemKind is a kind of thing that needs a person.
type ProblemKind string

// The kinds.
const (
	// ProblemPaused means that [Box.PauseAll] holds the outbox. A paused group is no problem.
	ProblemPaused ProblemKind = "paused"
	// ProblemNoWorker means that none has been alive in the last minute.
	ProblemNoWorker ProblemKind = "no_worker"
	// ProblemUnresolved means that there are unresolved entries.
	ProblemUnresolved ProblemKind = "unresolved"
	// ProblemRejected means that more entries were rejected in the last hour than [MaxRejected] allows.
	ProblemRejected ProblemKind = "rejected"
	// ProblemHeld means that a lane is held by anything but its rate limit.
	ProblemHeld ProblemKind = "held"
	// ProblemOverdue means that an entry has been due for longer than [MaxAge] allows.
	ProblemOverdue ProblemKind = "overdue"
)

// Problem is one thing that needs a person.
type Problem struct {
	Kind ProblemKind `json:"kind"`
	// Text quotes nothing of a message.
	Text string `json:"text"`
}

// Health is what needs a person, with the stats that show it.
type Health struct {
	Problems []Problem `json:"problems"`
	Stats    Stats     `json:"stats"`
}

// Err is nil if there are no problems, and otherwise names them all.
func (h Health) Err() error {
	if len(h.Problems) == 0 {
		return nil
	}
	return errors.New("not healthy: " + strings.Join(slice.Map(h.Problems, func(p Problem) string { return p.Text }), "; "))
}

// HealthOption moves a limit of [Box.Health].
type HealthOption func(*healthLimits)

type healthLimits struct {
	age      time.Duration
	rejected int
}

// MaxAge sets how long an entry may be due; an hour by default.
func MaxAge(d time.Duration) HealthOption { return func(l *healthLimits) { l.age = d } }

// MaxRejected sets how many entries may have been rejected in the last hour; none by default.
// It goes by [Stats.RecentlyRejected].
func MaxRejected(n int) HealthOption { return func(l *healthLimits) { l.rejected = n } }

// Health returns what needs a person. The error is the database's, and [Health.Err] is that of the problems.
// It costs what [Box.Stats] does, and needs no client.
func (b *Box) Health(ctx context.Context, opts ...HealthOption) (Health, error) {
	limits := healthLimits{age: time.Hour}
	for _, opt := range opts {
		opt(&limits)
	}
	stats, err := b.Stats(ctx)
	if err != nil {
		return Health{}, err
	}
	return Health{Problems: problemsOf(stats, limits), Stats: stats}, nil
}

// hasWorker reports whether one has been alive in the last minute.
func (s Stats) hasWorker() bool { return s.Now.Sub(s.WorkerSeenAt) <= time.Minute }

func problemsOf(s Stats, limits healthLimits) (found []Problem) {
	if s.Paused {
		found = append(found, Problem{ProblemPaused, "the whole outbox is paused"})
	}
	if !s.hasWorker() {
		found = append(found, Problem{ProblemNoWorker, "no worker has been alive in the last minute"})
	}
	if s.Entries.Unresolved > 0 {
		found = append(found, Problem{ProblemUnresolved, fmt.Sprint(s.Entries.Unresolved, " unresolved")})
	}
	if s.RecentlyRejected > limits.rejected {
		found = append(found, Problem{ProblemRejected, fmt.Sprint(s.RecentlyRejected, " rejected in the last hour")})
	}
	for _, lane := range s.Lanes {
		if lane.Held != "" && lane.Held != HoldQuota {
			found = append(found, Problem{ProblemHeld, fmt.Sprintf("%s is held: %s (%s)", lane.Lane, lane.Held, lane.HeldBy)})
		}
		if lane.OldestDue > limits.age {
			found = append(found, Problem{ProblemOverdue, fmt.Sprintf("%s has an entry that has been due for %v", lane.Lane, lane.OldestDue.Round(time.Second))})
		}
	}
	return found
}
