package model

import (
	"cmp"
	"slices"
	"time"

	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/screen"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// Form is what a request is made of. The ledger stores these numbers.
type Form int

// The forms.
const (
	// Single is one entry, which goes as it is.
	Single Form = 0
	// Loose is one entry, which may yet be packed.
	Loose Form = 1
	// Packed is a batch that comes apart again once it is free of doubt.
	Packed Form = 2
	// Joined is a batch that stays together, such as half of one that was refused.
	Joined Form = 3
)

// IsBatch reports whether the entries are joined into a batch on the wire.
func (f Form) IsBatch() bool { return f == Packed || f == Joined }

// Step is what a worker does next with a request. The ledger stores these numbers.
type Step int

// The steps, in the order in which a lane takes them.
const (
	// Look is a look at Bird's list.
	Look Step = 0
	// Resend is an attempt in doubt.
	Resend Step = 1
	// First is an attempt that is free of doubt.
	First Step = 2
	// Wait is that of a fallback that is not released. No lane takes it.
	Wait Step = 3
)

// Request is what goes on the wire under one key.
type Request struct {
	WireKey string
	Form    Form
	// Members is how many entries its bytes were made of.
	Members int

	Step Step
	// DueAt is the time of the step, or the end of the lease.
	DueAt time.Time
	// Lease is the token of the worker that holds it, or held it last and never reported.
	Lease    string
	Attempts int
	Failure  *Failure
	// History has its attempts under this wire key. TriedAt is set from the lease for one until its report.
	History *History
	TriedAt time.Time
	// StartsLater is set if it was added with a start time that had not come.
	StartsLater bool

	// Ruling is the guards' last word, and Objections counts those in a row.
	Ruling     screen.Ruling
	Objections int

	Doubt doubt.State
	// Assumed is set while its only doubt is that the ledger was restored from a backup.
	Assumed bool
	// Recheck is set on the retry of an unresolved entry, until the list has been read for it.
	Recheck bool

	// The rest follows from its entries, and is kept to find it by.
	Lane     string
	Priority Priority
	Size     int
	// Pending counts its entries. That is less than Members once some of a batch have settled.
	Pending int
	// Group is that of its entry, if it has only one.
	Group  string
	Paused bool
	// Deadline is when it must no longer be sent.
	Deadline time.Time
}

// InDoubt reports whether it may have taken effect.
func (r Request) InDoubt() bool { return r.Doubt.InDoubt() }

// Span is the time of its doubt.
func (r Request) Span() Span { return Span{Since: r.Doubt.Since, Until: r.Doubt.Until} }

// Parcel is a request with its entries, in the order of their keys. Entries that have
// settled come in a parcel with no request.
type Parcel struct {
	Request Request
	Entries []Entry
}

// Alone returns the parcel that sends an entry by itself, or in which it waits to be packed.
func Alone(e Entry, wireKey string, dueAt time.Time) Parcel {
	r := Request{WireKey: wireKey, Form: Single, DueAt: dueAt}
	if e.Terms.Packing == AnyBatch {
		r.Form = Loose
	} else if e.Terms.Packing == OwnBatch && e.Terms.Priority == Bulk {
		r.Form = Joined
	}
	return Gather(r, []Entry{e})
}

// Gather returns the parcel in which a new request holds some entries.
func Gather(r Request, entries []Entry) Parcel {
	entries = slices.Clone(entries)
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Key, b.Key) })
	for i := range entries {
		entries[i].WireKey = r.WireKey
	}
	r.Members = len(entries)
	return Parcel{r, entries}.Summarized()
}

// HasRequest is false for a parcel of settled entries.
func (p Parcel) HasRequest() bool { return p.Request.WireKey != "" }

// IsReady reports whether a lane can take the request, now or at its time.
func (r Request) IsReady() bool { return r.Lease == "" && !r.Paused && r.Step != Wait }

// EntriesOf returns those of some parcels.
func EntriesOf(parcels []Parcel) []Entry {
	return slices.Concat(slice.Map(parcels, func(p Parcel) []Entry { return p.Entries })...)
}

// Clone returns a parcel whose entries can be assigned to.
func (p Parcel) Clone() Parcel {
	p.Entries = slices.Clone(p.Entries)
	return p
}

// Summarized returns the parcel with the lane, priority, size, count and group that its entries give it.
func (p Parcel) Summarized() Parcel {
	r, first := &p.Request, p.Entries[0]
	r.Lane, r.Priority, r.Size, r.Pending, r.Group = first.Content.Lane(), Bulk, 0, len(p.Entries), ""
	for _, e := range p.Entries {
		r.Priority, r.Size = max(r.Priority, e.Terms.Priority), r.Size+e.Content.Size
	}
	if r.Form.IsBatch() || r.Form == Loose && r.Priority == Bulk {
		limits, _ := first.Content.BatchLimits()
		r.Lane = cmp.Or(limits.Lane, r.Lane)
	}
	if len(p.Entries) == 1 {
		r.Group = first.Terms.Group
	}
	return p
}

// FirstExpiry is the earliest of its entries'.
func (p Parcel) FirstExpiry() (first time.Time) {
	for _, e := range p.Entries {
		first = wire.Earliest(first, e.Terms.ExpiresAt)
	}
	return first
}

// NotBefore is the latest of its entries'.
func (p Parcel) NotBefore() (last time.Time) {
	for _, e := range p.Entries {
		last = wire.Latest(last, e.Terms.NotBefore)
	}
	return last
}

// Listing is the most that any of its entries leaves in Bird's list.
func (p Parcel) Listing() (most doubt.Trace) {
	for _, e := range p.Entries {
		most = max(most, e.Content.Listing)
	}
	return most
}

// Keys are those of its entries.
func (p Parcel) Keys() []string { return KeysOf(p.Entries) }

// KeysOf returns those of some entries.
func KeysOf(entries []Entry) []string {
	return slice.Map(entries, func(e Entry) string { return e.Key })
}

// Wire returns the request's key and bytes. It needs the bodies.
func (p Parcel) Wire() (wire.Request, error) {
	sends := slice.Map(p.Entries, Entry.Send)
	if p.Request.Form.IsBatch() || len(sends) != 1 {
		return channel.JoinBatch(p.Request.WireKey, sends)
	}
	sends[0].Key = p.Request.WireKey
	return sends[0], nil
}

// Standing is an entry with what users see of its request. That is zero once it has settled.
type Standing struct {
	Entry   Entry
	Request Request
}
