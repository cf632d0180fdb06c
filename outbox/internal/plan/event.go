package plan

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/oncebird/bird/internal/proof"
	"github.com/oncebird/bird/outbox/internal/model"
)

// Announcement is an event of the outbox's workspace that says that Bird accepted a message.
type Announcement struct {
	MessageID string
	// Lane is that of the channel's single sends.
	Lane string
	At   time.Time
}

// Announced takes events as proof for the entries of a parcel.
func Announced(p model.Parcel, byMark map[string][]Announcement, m Moment) []model.Parcel {
	proven := map[string][]model.Acceptance{}
	for _, e := range p.Entries {
		for _, a := range byMark[e.Key] {
			if a.proves(e, p.Request) {
				proven[e.Key] = append(proven[e.Key], model.Acceptance{IDs: []string{a.MessageID}})
			}
		}
	}
	if len(proven) == 0 {
		return []model.Parcel{p}
	}
	return Tidy(Accept(p, proven, m), m)
}

func (a Announcement) proves(e model.Entry, r model.Request) bool {
	sameChannel := e.Content.Lane() == a.Lane || e.Erased && e.Content.Path == "" && !e.Content.IsBatch
	span := r.Span().With(e.Doubt)
	// An event comes with no reading of Bird's clock.
	period := periodOver(span, proof.OtherProcess)
	return sameChannel && e.ConflictAt.IsZero() && period.Holds(a.At, 0)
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
	case model.Canceled:
		return model.FateCanceled, last
	case model.Accepted:
	}

	n, heardOfAll := map[model.Fate]int{}, len(last) >= max(e.Content.Recipients, 1)
	for _, r := range last {
		n[r.Fate]++
		heardOfAll = heardOfAll || r.RecipientID == "" && !e.Content.IsBatch
	}
	switch {
	case n[model.FatePending] > 0 || !heardOfAll:
		return model.FatePending, last
	case n[model.FateUnknown] > 0:
		return model.FateUnknown, last
	case n[model.FateDelivered] > 0 && n[model.FateFailed] > 0:
		return model.FatePartial, last
	case n[model.FateDelivered] > 0:
		return model.FateDelivered, last
	case n[model.FateFailed] > 0:
		return model.FateFailed, last
	}
	return model.FateCanceled, last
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
