package plan

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/model"
)

// Reports are those about some of Bird's ids.
type Reports map[string][]model.Report

// Delivery is what has become of an entry.
type Delivery struct {
	Fate model.Fate
	// LastWords has the last report on each of its recipients.
	LastWords []model.Report
	// Reached is set if it has reached its person, as of ReachedAt. Hopeless is set if it is not going to.
	Reached, Hopeless bool
	ReachedAt         time.Time
}

// FateAmong returns an entry's fate, given the reports about it and others.
func FateAmong(e model.Entry, all map[string][]model.Report) model.Fate {
	return Reports(all).DeliveryOf(e).Fate
}

// FatesOfGroup counts entries by their fates, given their number in each state, and that of the
// accepted ones with each fate but pending.
func FatesOfGroup(states map[model.State]int, ofAccepted map[model.Fate]int) map[model.Fate]int {
	fates := map[model.Fate]int{}
	for state, n := range states {
		fate, _ := FateOf(model.Entry{State: state}, nil)
		fates[fate] += n
	}
	for fate, n := range ofAccepted {
		fates[fate], fates[model.FatePending] = fates[fate]+n, fates[model.FatePending]-n
	}
	return fates
}

// DeliveryOf works that out.
func (all Reports) DeliveryOf(e model.Entry) Delivery {
	var reports []model.Report
	for _, id := range e.MessageIDs() {
		reports = append(reports, all[id]...)
	}
	var d Delivery
	d.Fate, d.LastWords = FateOf(e, reports)
	d.Reached = d.Fate == model.FateDelivered && e.Call.Digit == e.Call.FirstDigit
	d.Hopeless = d.Fate == model.FateFailed || d.Fate == model.FateDelivered && !d.Reached
	for _, r := range d.LastWords {
		if d.Reached {
			d.ReachedAt = wire.Latest(d.ReachedAt, r.At)
		}
	}
	return d
}

// News returns what the delivery callback has to hear of an entry, in the form of Told, or nothing.
func (d Delivery) News(e model.Entry) string {
	if news := string(d.Fate) + e.Call.Digit; d.Fate != model.FatePending && news != e.Told {
		return news
	}
	return ""
}

// Telling returns an entry whose news, if it has any, is leased to a worker. Until that reports,
// what the callback has heard is not known.
func Telling(e model.Entry, d Delivery, leasedUntil time.Time) model.Entry {
	if e.TellAt = (time.Time{}); d.News(e) != "" {
		e.Told, e.TellAt = "", leasedUntil
	}
	return e
}

// Told ends that lease. heard is empty if the call failed, and next is then the time of another.
// If Bird has said more meanwhile, another worker may have told it first, so the entry is looked at again.
func Told(e model.Entry, heard string, leasedUntil, next, now time.Time) model.Entry {
	if !e.TellAt.Equal(leasedUntil) {
		next = wire.Latest(next, now)
	}
	e.Told, e.TellAt = heard, next
	return e
}

// FateOf returns what has become of an entry, and the last word on each of its recipients.
// The reports are those about its ids.
func FateOf(e model.Entry, reports []model.Report) (model.Fate, []model.Report) {
	last := lastWords(e, reports)
	switch e.State {
	case model.Pending, model.Unresolved:
		return model.FatePending, last
	case model.Rejected, model.Expired:
		return model.FateFailed, last
	case model.Canceled, model.Skipped:
		return model.FateCanceled, last
	case model.Abandoned:
		return model.FateUnknown, last
	case model.Accepted:
	}
	return fateOfCall(e.Call, reportedFate(e, last), last), last
}

// reportedFate is that of an accepted entry, by the last word on each of its recipients.
func reportedFate(e model.Entry, last []model.Report) model.Fate {
	n, heardOfAll := map[model.Fate]int{}, len(last) >= max(e.Content.Recipients, 1)
	for _, r := range last {
		n[r.Fate]++
		heardOfAll = heardOfAll || r.RecipientID == "" && !e.Content.IsBatch
	}
	switch {
	case n[model.FatePending] > 0 || !heardOfAll:
		return model.FatePending
	case n[model.FateUnknown] > 0:
		return model.FateUnknown
	case n[model.FateDelivered] > 0 && n[model.FateFailed] > 0:
		return model.FatePartial
	case n[model.FateDelivered] > 0:
		return model.FateDelivered
	case n[model.FateFailed] > 0:
		return model.FateFailed
	}
	return model.FateCanceled
}

// recipient is one person of one message. Without an address, Bird's id has to stand for them.
type recipient struct {
	messageID, recipientID string
	person                 int64
}

func recipientOf(e model.Entry, r model.Report) recipient {
	who := recipient{messageID: r.MessageID, person: cmp.Or(r.Person, model.PersonOf(r.Address))}
	if e.Content.Recipients == 1 {
		who.person = 0
	} else if who.person == 0 {
		who.recipientID = r.RecipientID
	}
	return who
}

// lastWords returns one report for each person.
func lastWords(e model.Entry, reports []model.Report) []model.Report {
	// Within a message the heaviest holds, and one about the whole message speaks for everyone.
	heaviest, whole := map[recipient]model.Report{}, map[string]model.Report{}
	for _, r := range reports {
		if who := recipientOf(e, r); r.Weight >= heaviest[who].Weight {
			heaviest[who] = r
		}
		if r.RecipientID == "" {
			whole[r.MessageID] = r
		}
	}
	// If Bird ran a message twice, a person has it once either copy has arrived.
	best := map[recipient]model.Report{}
	for who, r := range heaviest {
		if all := whole[r.MessageID]; all.Weight > r.Weight {
			r.Status, r.Reason, r.At, r.Fate, r.Weight = all.Status, all.Reason, all.At, all.Fate, all.Weight
		}
		if !e.Content.IsBatch {
			who.messageID = ""
		}
		if other, seen := best[who]; !seen || cmp.Or(hope(r.Fate)-hope(other.Fate), cmp.Compare(other.MessageID, r.MessageID)) > 0 {
			best[who] = r
		}
	}
	return slices.SortedFunc(maps.Values(best), func(a, b model.Report) int {
		return cmp.Or(cmp.Compare(a.MessageID, b.MessageID), cmp.Compare(a.RecipientID, b.RecipientID))
	})
}

func hope(fate model.Fate) int {
	return slices.Index([]model.Fate{model.FateCanceled, model.FateFailed, model.FateUnknown, model.FatePending, model.FateDelivered}, fate)
}
