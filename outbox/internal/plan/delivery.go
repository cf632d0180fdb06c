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
	Status model.DeliveryStatus
	// LastWords has the last report on each of its recipients.
	LastWords []model.Report
	// Reached is set if it has reached its person, as of ReachedAt. Hopeless is set if it is not going to.
	Reached, Hopeless bool
	ReachedAt         time.Time
}

// StatusAmong returns an entry's delivery status, given the reports about it and others.
func StatusAmong(e model.Entry, all map[string][]model.Report) model.DeliveryStatus {
	return Reports(all).DeliveryOf(e).Status
}

// StatusesOfGroup counts entries by their delivery statuses, given their number in each state, and that of the
// accepted ones with each delivery status but pending.
func StatusesOfGroup(states map[model.State]int, ofAccepted map[model.DeliveryStatus]int) map[model.DeliveryStatus]int {
	statuses := map[model.DeliveryStatus]int{}
	for state, n := range states {
		status, _ := StatusOf(model.Entry{State: state}, nil)
		statuses[status] += n
	}
	for status, n := range ofAccepted {
		statuses[status], statuses[model.DeliveryPending] = statuses[status]+n, statuses[model.DeliveryPending]-n
	}
	return statuses
}

// DeliveryOf works that out.
func (all Reports) DeliveryOf(e model.Entry) Delivery {
	var reports []model.Report
	for _, id := range e.MessageIDs() {
		reports = append(reports, all[id]...)
	}
	var d Delivery
	d.Status, d.LastWords = StatusOf(e, reports)
	d.Reached = d.Status == model.DeliveryDelivered && e.Call.Digit == e.Call.FirstDigit
	d.Hopeless = d.Status == model.DeliveryFailed || d.Status == model.DeliveryDelivered && !d.Reached
	for _, r := range d.LastWords {
		if d.Reached {
			d.ReachedAt = wire.Latest(d.ReachedAt, r.At)
		}
	}
	return d
}

// News returns what the delivery callback has to hear of an entry, in the form of Told, or nothing.
func (d Delivery) News(e model.Entry) string {
	if news := string(d.Status) + e.Call.Digit; d.Status != model.DeliveryPending && news != e.Told {
		return news
	}
	return ""
}

// StatusOf returns what has become of an entry, and the last word on each of its recipients.
// The reports are those about its ids.
func StatusOf(e model.Entry, reports []model.Report) (model.DeliveryStatus, []model.Report) {
	last := lastWords(e, reports)
	switch e.State {
	case model.Pending, model.Unresolved:
		return model.DeliveryPending, last
	case model.Rejected, model.Expired:
		return model.DeliveryFailed, last
	case model.Canceled, model.Skipped:
		return model.DeliveryCanceled, last
	case model.Abandoned:
		return model.DeliveryUnknown, last
	case model.Accepted:
	}
	return statusOfCall(e.Call, reportedStatus(e, last), last), last
}

// reportedStatus is that of an accepted entry, by the last word on each of its recipients.
func reportedStatus(e model.Entry, last []model.Report) model.DeliveryStatus {
	n, heardOfAll := map[model.DeliveryStatus]int{}, len(last) >= max(e.Content.Recipients, 1)
	for _, r := range last {
		n[r.Delivery]++
		heardOfAll = heardOfAll || r.RecipientID == "" && !e.Content.IsBatch
	}
	switch {
	case n[model.DeliveryPending] > 0 || !heardOfAll:
		return model.DeliveryPending
	case n[model.DeliveryUnknown] > 0:
		return model.DeliveryUnknown
	case n[model.DeliveryDelivered] > 0 && n[model.DeliveryFailed] > 0:
		return model.DeliveryPartial
	case n[model.DeliveryDelivered] > 0:
		return model.DeliveryDelivered
	case n[model.DeliveryFailed] > 0:
		return model.DeliveryFailed
	}
	return model.DeliveryCanceled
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
			r.Status, r.Reason, r.At, r.Delivery, r.Weight = all.Status, all.Reason, all.At, all.Delivery, all.Weight
		}
		if !e.Content.IsBatch {
			who.messageID = ""
		}
		if other, seen := best[who]; !seen || cmp.Or(hope(r.Delivery)-hope(other.Delivery), cmp.Compare(other.MessageID, r.MessageID)) > 0 {
			best[who] = r
		}
	}
	return slices.SortedFunc(maps.Values(best), func(a, b model.Report) int {
		return cmp.Or(cmp.Compare(a.MessageID, b.MessageID), cmp.Compare(a.RecipientID, b.RecipientID))
	})
}

func hope(status model.DeliveryStatus) int {
	return slices.Index([]model.DeliveryStatus{model.DeliveryCanceled, model.DeliveryFailed, model.DeliveryUnknown, model.DeliveryPending, model.DeliveryDelivered}, status)
}
