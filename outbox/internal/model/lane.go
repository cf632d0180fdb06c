package model

import (
	"strings"
	"time"

	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/wire"
)

// Lane is what the workers share about one rate limit.
type Lane struct {
	Name  string
	Quota Quota
	// Trouble is what the last worker with news said, at TroubleAt.
	Trouble   Trouble
	TroubleAt time.Time
	// ListTrouble is why Bird's list could not be read, the last time that was tried.
	ListTrouble string
	// ProbeAt is the earliest time for any worker to probe with a fresh entry.
	ProbeAt time.Time
	// ClaimedAt is when a worker last took a request of it.
	ClaimedAt time.Time
	Pace      Pace
	Cursors   Cursors
}

// Cursor says which group has the next turn, among those of one priority.
type Cursor struct {
	// Next is the first name that has not had its turn.
	Next string `json:"next,omitempty"`
	// Turns counts those since it came round, or the oldest requests had one.
	Turns int `json:"turns,omitempty"`
}

// After returns the cursor once a group has had its turn.
func (c Cursor) After(group string) Cursor {
	if group < c.Next { // it has come round
		c.Turns = 0
	}
	return Cursor{Next: NameAfter(group), Turns: c.Turns + 1}
}

// NameAfter returns the first name that a group can have after one, as none has a control character.
func NameAfter(group string) string { return group + "\x01" }

// Cursors has one for each priority. The ledger stores it as JSON.
type Cursors [Urgent - Bulk + 1]Cursor

// Of returns that of a priority.
func (all *Cursors) Of(p Priority) *Cursor { return &all[min(max(p, Bulk), Urgent)-Bulk] }

// Pace keeps a lane's first attempts apart, after Bird has turned calls away.
type Pace struct {
	// Gap is zero if they need not be.
	Gap time.Duration
	// NextAt is the earliest time for the next. SlowedAt is when the gap was last widened.
	NextAt, SlowedAt time.Time
}

// Hold is why a lane sends nothing, or only probes. The ledger stores these words.
type Hold string

// The holds. Package outbox says what they mean.
const (
	HoldQuota     Hold = "quota"
	HoldOutage    Hold = "outage"
	HoldAccount   Hold = "account"
	HoldList      Hold = "list"
	HoldWorkspace Hold = "workspace"
	HoldGuard     Hold = "guard"
)

// Trouble is a hold with its cause, which quotes nothing of a message.
type Trouble struct {
	Hold  Hold
	Cause string
}

// Held is the error of a worker that must not act on the ledger for now, because of its API key.
type Held struct {
	Trouble Trouble
	// Err is set if nobody has logged it.
	Err error
}

func (h *Held) Error() string { return h.Trouble.Cause }

// Quota is one window of a rate limit, from which all workers draw.
type Quota struct {
	Size, Spent int
	ResetAt     time.Time
	Source      QuotaSource
}

// QuotaSource says how much of a quota Bird has stated. The ledger stores these numbers.
type QuotaSource int

// The sources.
const (
	// NothingStated is a cautious guess.
	NothingStated QuotaSource = 0
	// SizeStated is a new window of the size of the last, with a guessed end.
	SizeStated QuotaSource = 1
	// WindowStated is a window that Bird has answered in.
	WindowStated QuotaSource = 2
)

// Left is how many requests the window still has.
func (q Quota) Left() int { return max(q.Size-q.Spent, 0) }

// Queue is the requests of a lane that differ only by their time. DueAt is that of its first.
type Queue struct {
	Lane     string
	Step     Step
	Priority Priority
	Form     Form
	DueAt    time.Time
}

// Expiries is a range of them. Never is set if it includes having none.
type Expiries struct {
	From, To time.Time
	Never    bool
}

// Has takes an expiry, or zero for none.
func (e Expiries) Has(expiry time.Time) bool {
	if e.Never {
		return expiry.IsZero() || !expiry.Before(e.From)
	}
	return !expiry.Before(e.From) && !expiry.After(e.To)
}

// RouteOfLane returns a request with no body that counts against a lane.
func RouteOfLane(lane string) wire.Request {
	method, path, _ := strings.Cut(lane, " ")
	return wire.Request{Method: method, Path: path}
}

// BatchLaneOf returns the lane that can take a lane's overflow, if one can.
func BatchLaneOf(lane string) (string, bool) {
	limits, ok := channel.BatchLimitsOf(RouteOfLane(lane))
	return limits.Lane, ok
}

// LimitsOfBatchLane returns those of the batches that are packed in a lane.
func LimitsOfBatchLane(lane string) channel.BatchLimits {
	return channel.RouteOf(RouteOfLane(lane)).BatchLimits()
}

// IsBatchLane reports whether a lane's requests are batches.
func IsBatchLane(lane string) bool { return channel.RouteOf(RouteOfLane(lane)).IsBatch() }
