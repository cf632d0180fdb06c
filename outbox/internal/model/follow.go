package model

import (
	"cmp"
	"slices"
	"time"

	"github.com/oncebird/bird/internal/wire"
)

// This file has what the ledger knows of the entries that workers follow after they are added
// or accepted: calls, fallbacks, and the messages that those wait on. Most entries are none of
// these, so the ledger stores each struct as JSON, and a zero one as null.

// Fallback makes an entry wait on another. The head of a chain is for no other. It gets a stage once a
// fallback has been let go, since that one can make it needless.
type Fallback struct {
	For   string        `json:"for"`
	After time.Duration `json:"after_ns"`
	Stage FallbackStage `json:"stage"`
	// CameDueAt is when a worker found that its time had come.
	CameDueAt time.Time `json:"turn_at,omitzero"`
	// Since is when it was released. While it waits, the other messages have to be read after that time.
	Since time.Time `json:"since,omitzero"`
}

// FallbackStage is how far a fallback has come.
type FallbackStage string

// The stages.
const (
	Waiting FallbackStage = "waiting"
	// Released means that it may go, as no other message had reached its person.
	Released FallbackStage = "released"
	// Needless means that one has, or that an earlier one was canceled. It is skipped once it is free of doubt.
	Needless FallbackStage = "needless"
	// Forced means that a person has retried it, so that it goes whatever the others do.
	Forced FallbackStage = "forced"
)

// NewFallback returns one that waits.
func NewFallback(forKey string, after time.Duration) Fallback {
	return Fallback{For: forKey, After: after, Stage: Waiting}
}

// IsFallback reports whether the entry is one.
func (e Entry) IsFallback() bool { return e.Fallback.For != "" }

// Awaits reports whether the other messages of its chain can still stop the entry.
func (e Entry) Awaits() bool {
	return e.State == Pending && (e.Fallback.Stage == Waiting || e.Fallback.Stage == Released)
}

// Head returns the key of the first message of its chain, which can be its own.
func (e Entry) Head() string { return cmp.Or(e.Chain, e.Key) }

// Call is what is particular to a voice call.
type Call struct {
	// FirstDigit is set for one that was made with Ask. Digit is what was pressed of all on offer.
	FirstDigit string `json:"first_digit,omitempty"`
	Digit      string `json:"digit,omitempty"`
	// Stage is empty until Bird has given it a leg.
	Stage CallStage `json:"stage,omitempty"`
	// FormerIDs are those of the calls and the legs that Bird has turned away.
	FormerIDs []string `json:"former_ids,omitempty"`
	// RestoredAt is set if the ledger was restored from a backup before the call was over.
	RestoredAt time.Time `json:"restored_at,omitzero"`
}

// CallStage is what a worker has read of an accepted call.
type CallStage string

// The stages.
const (
	// CallFollowed means that it is not known to be over.
	CallFollowed CallStage = "followed"
	// CallTurnedAway means that it never rang because of Bird's limits, and is about to be pending again.
	CallTurnedAway CallStage = "turned_away"
	// CallOver means that it has ended, and that any digit is known.
	CallOver CallStage = "over"
	// CallUnclear means that it has ended, and that Bird does not show what came of it.
	CallUnclear CallStage = "unclear"
	// CallLost means that its leg could not be read, and is no longer tried.
	CallLost CallStage = "lost"
)

// MayGoAgain reports whether an accepted call can still turn out never to have rung.
func (c Call) MayGoAgain() bool { return c.Stage == CallFollowed || c.Stage == CallTurnedAway }

// TurnedAway makes an accepted call pending again.
func (e Entry) TurnedAway(now time.Time) Entry {
	e.Call.FormerIDs, e.Call.Stage = slices.Concat(e.Call.FormerIDs, e.IDs, []string{e.LegID}), ""
	e.IDs, e.LegID, e.AcceptedBy = nil, "", ByAnswer
	e.Watch = Watch{Awaited: e.Watch.Awaited, TakenUpAt: wire.Earliest(e.Watch.TakenUpAt, e.StateSince)}
	if !e.WasUnresolved {
		e.Doubt, e.DoubtByBird = Span{}, Span{}
	}
	return e.enter(Pending, now)
}

// Watch is what workers note of an entry whose delivery status they need.
type Watch struct {
	// Awaited is set while a message of its chain can still be stopped.
	Awaited bool `json:"awaited,omitempty"`
	// TakenUpAt is when a worker first tried or held it, while it was awaited.
	TakenUpAt time.Time `json:"taken_up_at,omitzero"`
	// ReadAt is when the last reading of its delivery status began, or when that failed. UnreadSince is set
	// while they fail.
	ReadAt      time.Time `json:"read_at,omitzero"`
	UnreadSince time.Time `json:"unread_since,omitzero"`
	// SetBackAt is when a worker found that it had entered its state in the future.
	SetBackAt time.Time `json:"set_back_at,omitzero"`
}

// WaitsFrom is when it entered its state, for the waits that count from then.
func (e Entry) WaitsFrom() time.Time { return wire.Earliest(e.StateSince, e.Watch.SetBackAt) }

// IsFollowed reports whether a change to the entry calls for a [Decision].
func (e Entry) IsFollowed() bool {
	return e.Fallback.Stage != "" || e.Watch.Awaited || e.Call.Stage != ""
}
