package doubt

import "time"

// Kept is what a queue stores between the steps of a request. A queue sees every attempt,
// so it goes on as one long call would, and not as a new call that resumes a [Record].
type Kept struct {
	Record
	Runs    int
	Cleared bool
	// RefusedSince is set once a refusal that was no replay has followed the doubt.
	RefusedSince bool
	// Lag is the most that the list has been seen to lag.
	Lag time.Duration
}

// Keep returns what a queue stores of the state.
func (s State) Keep() Kept {
	if !s.InDoubt() {
		return Kept{Record: Record{Conflict: s.Conflict}}
	}
	return Kept{Record: s.Record, Runs: s.Runs, Cleared: s.Cleared, RefusedSince: s.refusedSince, Lag: s.list.lag}
}

// State returns the state in which the next step begins.
func (k Kept) State() State {
	return State{Record: k.Record, Runs: k.Runs, Cleared: k.Cleared, refusedSince: k.RefusedSince, lockedAt: k.lockTaken(), list: listState{lag: k.Lag}}
}
