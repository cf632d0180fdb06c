package plan

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/model"
)

// This file has what users ask for.

// Draft is a message that is about to be added.
type Draft struct {
	// Entry lacks its state and its times. The call that adds it finds its chain, and whether it is paused.
	Entry model.Entry
	// Flaw is why it is invalid, if it is.
	Flaw *model.Failure
	// Known is what a prepared operation knows of its attempts, by the ledger's clock.
	Known doubt.Record
}

// queued returns the parcel in which a draft's entry waits for its start.
func (d Draft) queued(wireKey string, m Moment) model.Parcel {
	e := d.Entry
	e.State, e.CreatedAt, e.CreatedByBird, e.StateSince = model.Pending, m.Now, m.BirdsNow, m.Now
	p := model.Alone(e, wireKey, wire.Latest(e.Terms.NotBefore, m.Now))
	p.Request.StartsLater = e.Terms.NotBefore.After(m.Now)
	return p
}

// Admit returns what a new entry becomes.
func Admit(d Draft, m Moment) model.Parcel {
	p := d.queued(d.Entry.Key, m)
	if d.Known.InDoubt() {
		r := &p.Request
		r.Doubt = d.Known.Queued(m.Now).NoLaterThan(m.Now)
		r.DueAt = dueInWindow(*r, m)
	}
	switch {
	case d.Flaw != nil:
		return endAll(p, model.Rejected, d.Flaw, m)[0]
	case d.Known.Conflict:
		return conflicted(p, &model.Failure{Message: "Bird has said that the operation's key belongs to another request", Code: wire.CodeKeyReuse, Kind: model.FailureKeyConflict}, m)[0]
	}
	return Tidy(p, m)[0]
}

// Cancel asks for the chosen entries of a parcel not to be sent. That is also kept of one that has failed, so
// that no retry of many sends it, and that its fallbacks stop.
func Cancel(p model.Parcel, chosen map[string]bool, m Moment) []model.Parcel {
	return withdraw(p, chosen, m, func(e model.Entry) model.Entry {
		e.CancelWanted = e.CancelWanted || canStillGo(e) || e.State == model.Rejected || e.State == model.Expired || e.State == model.Unresolved
		e.Bypassed = false
		return e
	})
}

// Erase erases the chosen entries of a parcel, and cancels those that can still go.
func Erase(p model.Parcel, chosen map[string]bool, m Moment) []model.Parcel {
	return withdraw(p, chosen, m, erased)
}

// EraseAndBypass is [Erase] that lets their fallbacks go on, as those can be for other people.
func EraseAndBypass(p model.Parcel, chosen map[string]bool, m Moment) []model.Parcel {
	return withdraw(p, chosen, m, func(e model.Entry) model.Entry {
		e.Bypassed = e.Bypassed || canStillGo(e) && !e.CancelWanted
		return erased(e)
	})
}

func canStillGo(e model.Entry) bool { return e.State == model.Pending || e.Call.MayGoAgain() }

func erased(e model.Entry) model.Entry {
	e.CancelWanted = e.CancelWanted || canStillGo(e)
	return e.Erase()
}

func withdraw(p model.Parcel, chosen map[string]bool, m Moment, change func(model.Entry) model.Entry) []model.Parcel {
	p = p.Clone()
	for i, e := range p.Entries {
		if chosen[e.Key] {
			p.Entries[i] = change(e)
		}
	}
	return Tidy(p, m)
}

// Resolve accepts on a person's word an entry that may have gone.
func Resolve(e model.Entry, ids []string, m Moment) ([]model.Parcel, error) {
	if err := checkMayHaveGone(e); err != nil {
		return nil, err
	}
	return []model.Parcel{{Entries: []model.Entry{e.Accept(model.Acceptance{IDs: ids, By: model.ByPerson}, m.Now)}}}, nil
}

// Abandon gives up on an unresolved entry. To do it again is no error.
func Abandon(e model.Entry, m Moment) ([]model.Parcel, error) {
	if err := checkMayHaveGone(e); err != nil {
		return nil, err
	}
	if e.State == model.Unresolved {
		e = e.Abandon(m.Now)
	}
	return []model.Parcel{{Entries: []model.Entry{e}}}, nil
}

func checkMayHaveGone(e model.Entry) error {
	if !e.State.MayHaveGone() {
		return fmt.Errorf("%w: it is %s, not unresolved", model.ErrWrongState, e.State)
	}
	return nil
}

// ErrNoBody is why an entry that is erased, invalid or damaged cannot be retried.
var ErrNoBody = errors.New("it has no sound body to send; use Replace, or enqueue it again under a new key")

// Retry sends a settled entry anew, by itself and with no expiry. It needs the body. In a chain it
// gets a stage: it is forced, or waits for the others again.
func Retry(e model.Entry, stage model.FallbackStage, m Moment) ([]model.Parcel, error) {
	switch {
	case e.State != model.Unresolved && e.State != model.Rejected:
		return nil, fmt.Errorf("%w: it is %s, not unresolved or rejected", model.ErrWrongState, e.State)
	case e.Erased || e.Damaged():
		return nil, ErrNoBody
	}
	e = e.Reopen(stage, m.Now)
	aliases := e.Content.Envelope.Aliases
	e.Content = model.ContentOf(e.Send()) // an earlier release kept less of it
	e.Content.Envelope.Aliases = aliases
	e.Terms.Packing, e.Terms.NotBefore, e.Terms.ExpiresAt = model.NoBatch, time.Time{}, time.Time{}
	e.ConflictAt = notAfter(e.ConflictAt, m.Now)
	p := model.Alone(e, m.Rules.NewKey(), m.Now)
	p.Request.Recheck = mayHaveGoneBefore(e) && e.Content.Listing == doubt.Marked && !e.Doubt.Since.IsZero()
	p.Request.DueAt = retryAt(p, m)
	return Tidy(p, m), nil
}

// retryAt is the earliest time for a parcel that a person has retried, and now for any other.
func retryAt(p model.Parcel, m Moment) time.Time {
	e, at := p.Entries[0], m.Now
	if p.Request.Recheck { // an entry can be unresolved sooner, as when the list was refused
		at = notAfter(e.Doubt.Until, m.Now.Add(wire.LockLifetime)).Add(m.Rules.ListLag)
	}
	return wire.Latest(m.Now, at, e.ConflictAt.Add(afterConflict))
}

// Replace gives new content to an entry of a parcel that provably never went.
func Replace(p model.Parcel, d Draft, m Moment) ([]model.Parcel, error) {
	e := &d.Entry
	after := Cancel(p, map[string]bool{e.Key: true}, m)
	at := slices.IndexFunc(after, func(p model.Parcel) bool { return slices.Contains(p.Keys(), e.Key) })
	i := slices.Index(after[at].Keys(), e.Key)
	old := after[at].Entries[i]
	switch {
	case old.WasUnresolved || old.State == model.Accepted:
		return nil, fmt.Errorf("%w: it is %s, and has or may have taken effect", model.ErrWrongState, p.Entries[slices.Index(p.Keys(), e.Key)].State)
	case old.State == model.Pending:
		return nil, model.ErrInDoubt
	case old.Erased:
		return nil, fmt.Errorf("%w: it was erased", model.ErrWrongState)
	case e.Fallback.For != "" && e.Fallback.For != old.Fallback.For:
		return nil, errors.New("it cannot become the fallback for another message; add it under a new key")
	}
	after[at].Entries = slices.Delete(slices.Clone(after[at].Entries), i, i+1)

	// A batch that came apart would give it back its own key, under which Bird may have stored a refusal.
	e.Terms.Packing = min(e.Terms.Packing, model.OwnBatch)
	if e.Terms.Group == "" {
		e.Terms.Group, e.Paused = old.Terms.Group, old.Paused
	}
	e.Chain = old.Chain
	e.Call.FormerIDs = old.Call.FormerIDs
	if old.Fallback.Stage != "" && e.Fallback.For == "" {
		e.Fallback = model.NewFallback(old.Fallback.For, old.Fallback.After)
	}
	e.Watch.Awaited = old.Watch.Awaited
	return append(after, Tidy(d.queued(m.Rules.NewKey(), m), m)...), nil
}

// Expose ends a pending entry that has lost its request, and with it the record of its doubt.
func Expose(p model.Parcel, m Moment) []model.Parcel {
	if p.HasRequest() {
		return []model.Parcel{p}
	}
	p.Request.Doubt = p.Request.Doubt.Spanning(p.Entries[0].StateSince, m.Now)
	return endAll(p, model.Unresolved, Damage, m)
}
