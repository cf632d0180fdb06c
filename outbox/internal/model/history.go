package model

import (
	"slices"
	"time"
)

// longestHistory is how many attempts are remembered.
const longestHistory = 10

// Effect is what came of an attempt that Bird did not accept. The ledger stores these words.
type Effect string

// The effects.
const (
	NothingRan Effect = "nothing_ran"
	MayHaveRun Effect = "may_have_run"
	Refused    Effect = "refused"
	KeyTaken   Effect = "key_taken"
)

// Try is one such attempt. Its cause quotes nothing of the message.
type Try struct {
	At     time.Time `json:"at"`
	Effect Effect    `json:"effect"`
	Cause  string    `json:"cause"`
}

// History has the last of them, oldest first. It is never changed, and nil is an empty one.
type History struct {
	Tries []Try `json:"tries"`
}

// With returns the history with one more attempt.
func (h *History) With(try Try) *History { return h.Then(&History{[]Try{try}}) }

// Then returns the history with a later one added.
func (h *History) Then(later *History) *History {
	switch {
	case later == nil:
		return h
	case h == nil:
		return later
	}
	all := slices.Concat(h.Tries, later.Tries)
	return &History{all[max(len(all)-longestHistory, 0):]}
}

// Evidence is how an acceptance became known. The ledger stores these words.
type Evidence string

// The kinds of evidence. Package outbox says what they mean.
const (
	ByAnswer Evidence = ""
	ByReplay Evidence = "replay"
	ByList   Evidence = "list"
	ByEvent  Evidence = "event"
	ByPerson Evidence = "person"
)
