package plan

import (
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
	p = p.Clone()
	for i, e := range p.Entries {
		if e.Content.IsCall() {
			p.Entries[i].Call.RestoredAt = m.Now
		}
	}
	r := takenOver(p.Request)
	if !p.HasRequest() || len(p.Entries) == 0 || !r.InDoubt() && p.Request.Lease == "" && r.DueAt.After(m.Now) {
		return Tidy(p, m)
	}
	since, until := wire.Earliest(restore.From, m.Now), m.Now
	if restore.Noticed {
		since, until = wire.Earliest(since, r.DueAt), until.Add(wire.LockLifetime)
	}

	parcels := []model.Parcel{{Request: r, Entries: p.Entries}}
	if !r.InDoubt() && len(p.Entries) > 1 { // its parts may have gone one by one
		parcels = apart(r, p.Entries)
	}
	for i := range parcels {
		r := &parcels[i].Request
		r.Assumed, r.Recheck, r.DueAt = r.Assumed || !r.InDoubt(), false, m.Now
		r.Doubt = r.Doubt.Restored(since, until, m.Now, !restore.Noticed)
	}
	return TidyAll(parcels, m)
}

// IsUntried reports whether the ledger holds that nothing of a parcel has ever taken effect.
func IsUntried(p model.Parcel) bool {
	return p.HasRequest() && len(p.Entries) > 0 && !p.Request.InDoubt() && !p.Entries[0].WasUnresolved
}

// PeriodOfMissedSend is when an untried entry would have gone, if the ledger is behind.
func PeriodOfMissedSend(e model.Entry, now time.Time) proof.Period {
	return proof.Period{From: e.CreatedAt, To: now, Clock: proof.EarlierCall}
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
func ShowsRestore(missed []MissedSend, now time.Time) bool {
	const moment = 3 * time.Second
	if len(missed) != 1 {
		return len(missed) > 1
	}
	e, at := missed[0].Entry, missed[0].At
	underItsKey := e.WireKey == e.Key && (e.Terms.Priority != model.Bulk || e.Terms.Packing == model.NoBatch)
	return !underItsKey || at.Sub(e.CreatedAt) > moment || now.Sub(at) >= wire.ResendWindow
}
