package plan

import (
	"cmp"
	"time"

	"github.com/oncebird/bird/internal/proof"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/model"
)

// Restore is the knowledge that the ledger has lost what happened after some time.
type Restore struct {
	From time.Time
	// Noticed is set if a worker found it out, and From is only that of one message which
	// the ledger missed. Others may have gone earlier, and other workers may still be sending.
	Noticed bool
}

// Restored puts a parcel in doubt if it may have been sent since the backup. It also takes
// the calls that are followed, as they may have been placed again.
func Restored(p model.Parcel, restore Restore, m Moment) []model.Parcel {
	p = SetBack(p, m).Clone() // the backup can be from a time at which the clock was ahead
	for i, e := range p.Entries {
		if e.Content.IsCall() {
			p.Entries[i].Call.RestoredAt = m.Now
		}
	}
	r := takenOver(p.Request)
	if !p.HasRequest() || len(p.Entries) == 0 || !r.InDoubt() && p.Request.Lease == "" && r.DueAt.After(wire.Latest(m.Now, m.BirdsNow)) {
		return Tidy(p, m)
	}
	since, until := wire.Earliest(restore.From, m.Now), m.Now
	byBird := model.Span{Since: restore.From}
	if restore.Noticed {
		since, until = wire.Earliest(since, r.DueAt), until.Add(wire.LockLifetime)
		if added := addedByBird(p.Entries[0], m); !added.IsZero() {
			byBird.Since = wire.Earliest(byBird.Since, wire.Latest(added, p.NotBefore()))
		}
	}
	if !m.BirdsNow.IsZero() {
		byBird.Until = m.BirdsNow.Add(until.Sub(m.Now))
	}

	parcels := []model.Parcel{{Request: r, Entries: p.Entries}}
	if !r.InDoubt() && len(p.Entries) > 1 { // its parts may have gone one by one
		parcels = apart(r, p.Entries)
	}
	for i := range parcels {
		r := &parcels[i].Request
		r.Assumed, r.Recheck, r.DueAt = r.Assumed || !r.InDoubt(), false, m.Now
		r.Doubt = r.Doubt.Restored(since, until, m.Now, !restore.Noticed).SpanningByBird(byBird)
	}
	return TidyAll(parcels, m)
}

// IsUntried reports whether the ledger holds that nothing of a parcel has ever taken effect.
func IsUntried(p model.Parcel) bool {
	return p.HasRequest() && len(p.Entries) > 0 && !p.Request.InDoubt() && !p.Entries[0].WasUnresolved
}

// addedByBird is when an entry was added by Bird's clock, and zero if the ledger's has to do. If that was ahead
// by an amount that nobody knows, it allows for a day.
func addedByBird(e model.Entry, m Moment) time.Time {
	if e.CreatedByBird.IsZero() && m.IsAhead(e.CreatedAt) {
		return cmp.Or(m.BirdsNow, m.Now).Add(-24 * time.Hour)
	}
	return e.CreatedByBird
}

// PeriodOfMissedSend is when an untried entry would have gone, if the ledger is behind.
func PeriodOfMissedSend(e model.Entry, m Moment) proof.Period {
	byBird := model.Span{Since: addedByBird(e, m), Until: cmp.Or(m.BirdsNow, m.Now)}
	return proof.Period{From: notAfter(e.CreatedAt, m.Now), To: m.Now, Clock: proof.EarlierCall, ByBird: byBird}
}

// MissedSend is an untried entry that Bird lists.
type MissedSend struct {
	Entry model.Entry
	// At is the listed message's time.
	At time.Time
}

// ShowsRestore reports whether the ledger has to be behind. One message from the moment at
// which its entry was added can also be another request under the same key, which the list
// cannot tell from ours. Sending the entry under that key has Bird tell, while it remembers.
func ShowsRestore(missed []MissedSend, m Moment) bool {
	const moment = 3 * time.Second
	if len(missed) != 1 {
		return len(missed) > 1
	}
	e, at := missed[0].Entry, missed[0].At
	underItsKey := e.WireKey == e.Key && (e.Terms.Priority != model.Bulk || e.Terms.Packing == model.NoBatch)
	return !underItsKey || at.Sub(cmp.Or(addedByBird(e, m), e.CreatedAt)) > moment || wire.Latest(m.Now, m.BirdsNow).Sub(at) >= wire.ResendWindow
}
