// Package model has the outbox's entries and requests as values, and their transitions.
// It does no I/O. All times are by the ledger's clock, and zero is none.
//
// An entry is one key of the user's. A request is what goes on the wire for one pending
// entry, or for a batch of them. A parcel is a request with its entries. A task is work that
// follows a change to an entry, such as a callback.
package model

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"github.com/oncebird/bird/internal/wire"
)

// State is where an entry stands. The ledger stores these words.
type State string

// The states. Package outbox says what they mean.
const (
	Pending    State = "pending"
	Accepted   State = "accepted"
	Rejected   State = "rejected"
	Unresolved State = "unresolved"
	Expired    State = "expired"
	Canceled   State = "canceled"
	Skipped    State = "skipped"
	Abandoned  State = "abandoned"
)

// States are all of them. Pending is first.
var States = []State{Pending, Accepted, Rejected, Unresolved, Expired, Canceled, Skipped, Abandoned}

// MayHaveGone reports whether an entry that has settled in the state may or may not have taken effect.
func (s State) MayHaveGone() bool { return s == Unresolved || s == Abandoned }

// Priority orders the requests of a lane. The ledger stores these numbers.
type Priority int

// The priorities.
const (
	Bulk   Priority = -1
	Normal Priority = 0
	Urgent Priority = 1
)

// Packing says what batch an entry may go in. The ledger stores these numbers.
type Packing int

// The kinds of packing.
const (
	// NoBatch is for a prepared operation, a retry, what goes at most once, and a channel that has no batches.
	NoBatch Packing = 0
	// OwnBatch is for a message that may go in a batch, but not beside others.
	OwnBatch Packing = 1
	// AnyBatch is for a message that the list can prove by itself.
	AnyBatch Packing = 2
)

// Span is the time in which something may have taken effect.
type Span = wire.Span

// Terms are how an entry is to be sent.
type Terms struct {
	Priority Priority
	Packing  Packing
	Group    string
	// NotBefore and ExpiresAt are the user's.
	NotBefore, ExpiresAt time.Time
	// AtMostOnce keeps it from being resent in doubt.
	AtMostOnce bool
	// KeepsSubject has its subject outlast its body.
	KeepsSubject bool
}

// Entry is what the ledger knows of one key.
type Entry struct {
	Key     string
	State   State
	WireKey string
	Content Content
	Terms   Terms
	// Trace is the tracer's text.
	Trace string

	IDs   []string
	LegID string
	// Failure is kept by its request while it is pending.
	Failure *Failure
	// Attempts has those of its request added while it is pending. A batch counts on from the member that has had the
	// most, so for the others this can then be negative.
	Attempts int
	// History is that of the requests that it has left.
	History    *History
	AcceptedBy Evidence
	// Doubt is when it may have taken effect, by the requests that it has left. DoubtByBird is that by
	// Bird's clock, as far as that was known.
	Doubt, DoubtByBird Span
	// ConflictAt is when Bird last said that its wire key belongs to another request.
	ConflictAt time.Time

	WasUnresolved, PossibleDuplicate, CancelWanted, Erased bool
	// Bypassed is set if it was canceled only because its address was erased. That stops none of its fallbacks.
	Bypassed bool

	CreatedAt, StateSince time.Time
	// CreatedByBird is CreatedAt by Bird's clock, if that was known.
	CreatedByBird time.Time
	// Paused is set while a pause holds its group, or the whole outbox. The ledger reads that with the entry, and does not store it there.
	Paused bool

	// Delivery is the status of an accepted entry of a group, which the ledger keeps up to date so
	// that a group's can be counted. It is empty while that is pending, and for any other entry.
	Delivery DeliveryStatus
	// Told is what the delivery callback has last heard, and is empty if that is not known.
	Told string

	// Chain is the key of the message at the head of a fallback's chain, and empty for any other entry.
	Chain    string
	Fallback Fallback
	Call     Call
	Watch    Watch
}

// Equal reports whether two entries are the same. A copy shares its body, which is then not read.
func (e *Entry) Equal(other *Entry) bool {
	return e.State == other.State && e.WireKey == other.WireKey && reflect.DeepEqual(e, other)
}

// Send returns its request under its own key. It needs the body.
func (e Entry) Send() wire.Request {
	return wire.Request{Key: e.Key, Method: e.Content.Method, Path: e.Content.Path, ContentType: e.Content.ContentType, Body: e.Content.Body}
}

// Damaged reports whether its request is not what was added. It needs the body.
func (e Entry) Damaged() bool { return e.Content.Digest != e.Send().Digest() }

// KeepsBody reports whether it can still be sent, if only by a retry or as a call that is turned away.
func (e Entry) KeepsBody() bool {
	return e.State == Pending || !e.Erased && (e.State == Unresolved || e.State == Rejected || e.Call.MayGoAgain())
}

// Trimmed returns an entry without what lasts only as long as its body is kept.
func (e Entry) Trimmed() Entry {
	if e.KeepsBody() {
		return e
	}
	e.Content.Body = nil
	if !e.Terms.KeepsSubject {
		e.Content.Envelope.Subject = ""
	}
	return e
}

// With returns a pending entry with the attempts of its request.
func (e Entry) With(r Request) Entry {
	e.Attempts, e.History = e.Attempts+r.Attempts, e.History.Then(r.History)
	return e
}

// HasExpired reports whether its time is up.
func (e Entry) HasExpired(now time.Time) bool {
	return !e.Terms.ExpiresAt.IsZero() && !now.Before(e.Terms.ExpiresAt)
}

// MessageIDs are those that Bird reports on.
func (e Entry) MessageIDs() []string {
	if e.LegID != "" {
		return []string{e.LegID}
	}
	return e.IDs
}

// CanShareIDWith reports whether one of Bird's ids can be that of both entries. Bird gives a second code
// for the same person the id of the first, and lists neither.
func (e Entry) CanShareIDWith(other Entry) bool {
	areCodes := e.Content.List() == "" && other.Content.List() == ""
	return e.Key == other.Key || areCodes && slices.ContainsFunc(other.Content.Envelope.To, e.Content.Envelope.Has)
}

// End takes an entry out of the pending state, other than by acceptance. One that was once
// unresolved may have taken effect then, so it can only become that again.
func (e Entry) End(state State, why *Failure, now time.Time) Entry {
	if e.WasUnresolved && state != Unresolved {
		open := Failure{Message: "it was " + string(state), Kind: FailureNotResent}
		if why != nil {
			open = *why
		}
		open.Message = "its retry did not go, but an earlier attempt may have taken effect: " + open.Message
		state, why = Unresolved, &open
	}
	e.WasUnresolved = state == Unresolved
	if !e.WasUnresolved {
		e.Doubt, e.DoubtByBird = Span{}, Span{}
	}
	e.Failure = why
	return e.enter(state, now)
}

// Acceptance is the knowledge that an entry took effect.
type Acceptance struct {
	Key string
	// Digest, if set, is that of the content that went.
	Digest string
	IDs    []string
	LegID  string
	By     Evidence
	// Doubt is that of the attempt, if the ledger may have lost it.
	Doubt Span
	// MayBeSecond is set if another run is known, or cannot be ruled out.
	MayBeSecond bool
}

// Accept settles an entry in any state. One that is accepted already gains the ids that it lacks.
func (e Entry) Accept(a Acceptance, now time.Time) Entry {
	if len(a.IDs) > 0 && slices.Contains(e.Call.FormerIDs, a.IDs[0]) { // late word of a call that never rang
		return e
	}
	had := len(e.IDs)
	for _, id := range a.IDs {
		if id != "" && !slices.Contains(e.IDs, id) {
			e.IDs = append(slices.Clip(e.IDs), id)
		}
	}
	e.PossibleDuplicate = e.PossibleDuplicate || a.MayBeSecond || had > 0 && len(e.IDs) > had
	e.LegID, e.Doubt = cmp.Or(e.LegID, a.LegID), e.Doubt.With(a.Doubt)
	if e.LegID != "" && e.Call.Stage == "" {
		e.Call.Stage = CallFollowed
		if e.Erased {
			e.Call.Stage = CallLost
		}
	}
	if e.State == Accepted {
		return e
	}
	e.Failure, e.AcceptedBy = nil, a.By
	return e.enter(Accepted, now)
}

// Abandon gives up on an unresolved entry. Its doubt stays, so that later proof is still taken.
func (e Entry) Abandon(now time.Time) Entry {
	e.Watch.TakenUpAt = wire.Earliest(e.Watch.TakenUpAt, e.StateSince) // its fallbacks do not wait anew
	return e.enter(Abandoned, now)
}

// Reopen makes a settled entry pending, on a person's word. If it has a part in a chain, it gets a stage there.
func (e Entry) Reopen(stage FallbackStage, now time.Time) Entry {
	e.Failure, e.CancelWanted, e.Watch.TakenUpAt = nil, false, time.Time{}
	e.Call.RestoredAt = time.Time{} // no other copy of the ledger had the key that it now gets
	if e.Fallback.Stage != "" {
		e.Fallback = Fallback{For: e.Fallback.For, After: e.Fallback.After, Stage: stage}
	}
	return e.enter(Pending, now)
}

// Erase removes what is personal. A pending entry keeps its request until it settles.
func (e Entry) Erase() Entry {
	e.Erased, e.Failure, e.Trace = true, nil, ""
	if e.State != Pending {
		e.Content.Path, e.Content.Body, e.Content.Envelope = "", nil, Envelope{}
	}
	if e.Call.MayGoAgain() {
		e.Call.Stage = CallLost
	}
	return e
}

func (e Entry) enter(state State, now time.Time) Entry {
	e.State, e.StateSince, e.Watch.SetBackAt = state, now, time.Time{}
	if state == Pending {
		e.Told = ""
	}
	if e.Erased {
		e = e.Erase()
	}
	return e
}
