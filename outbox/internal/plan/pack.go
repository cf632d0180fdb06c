package plan

import (
	"slices"
	"time"

	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/model"
)

// A batch in doubt is not resent once any of its messages has expired. So messages share a
// batch if their expiries are close, or too far off to matter.
const closeExpiries = time.Minute

// ExpiriesBeside returns those of the messages that may be packed with one.
func ExpiriesBeside(first model.Request, now time.Time) model.Expiries {
	far := now.Add(wire.KeyLifetime)
	if first.Deadline.IsZero() || first.Deadline.After(far) {
		return model.Expiries{From: far.Add(time.Millisecond), Never: true}
	}
	return model.Expiries{From: first.Deadline.Add(-closeExpiries), To: first.Deadline.Add(closeExpiries)}
}

// Choose returns the loose requests that go in one batch, of candidates that are the most
// urgent first and within the range for the first. The first always goes.
func Choose(candidates []model.Request, limits channel.BatchLimits, now time.Time) (chosen []model.Request) {
	var (
		bytes int
		span  model.Span
	)
	chosen = slices.Grow(chosen, min(len(candidates), limits.Messages))
	expiriesMatter := len(candidates) > 0 && !ExpiriesBeside(candidates[0], now).Never
	for _, r := range candidates {
		wider := span.With(model.Span{Since: r.Deadline, Until: r.Deadline})
		tooWide := expiriesMatter && wider.Until.Sub(wider.Since) > closeExpiries
		if len(chosen) == 0 || len(chosen) < limits.Messages && bytes+r.Size <= limits.Bytes && !tooWide {
			chosen, bytes, span = append(chosen, r), bytes+r.Size, wider
		}
	}
	return chosen
}

// Pack joins loose parcels into one batch, which has to be leased before it is stored.
func Pack(singles []model.Parcel, m Moment) model.Parcel {
	batch := model.Request{WireKey: m.Rules.NewKey(), Form: model.Packed, Step: model.First}
	entries := make([]model.Entry, 0, len(singles))
	for _, p := range singles {
		batch.DueAt, batch.Attempts = wire.Earliest(batch.DueAt, p.Request.DueAt), max(batch.Attempts, p.Request.Attempts)
	}
	for _, p := range singles {
		for _, e := range p.Entries {
			e = e.With(p.Request)
			e.Attempts -= batch.Attempts // which it has had no part in
			entries = append(entries, e)
		}
	}
	return model.Gather(batch, entries)
}
