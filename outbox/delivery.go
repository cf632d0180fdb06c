package outbox

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/oncebird/bird/internal/delivery"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/slice"
	"github.com/oncebird/bird/webhook"
)

// DeliveryStatus says whether a message has arrived, as far as Bird has reported it. Any of them can
// still change: a late bounce overrides a delivery, and a late report an SMS failure.
type DeliveryStatus string

const (
	// DeliveryPending means that the entry is pending or unresolved, or that some
	// recipient has no outcome yet.
	DeliveryPending DeliveryStatus = "pending"
	// DeliveryDelivered means that every recipient got it, or that a call was answered. A call that
	// was made with bird.Ask is pending until it is over, and what was pressed is known.
	DeliveryDelivered DeliveryStatus = "delivered"
	// DeliveryFailed means that nobody got it. That includes an entry that was
	// rejected or expired.
	DeliveryFailed DeliveryStatus = "failed"
	// DeliveryPartial means that some recipients got it, and the others did not.
	DeliveryPartial DeliveryStatus = "partial"
	// DeliveryCanceled means that it was taken back, in the outbox or at Bird, or was skipped.
	DeliveryCanceled DeliveryStatus = "canceled"
	// DeliveryUnknown means that a call is over, and that Bird cannot say how it ended. It
	// may have rung, and been answered. For a call that asks, a digit may have been pressed.
	// It is also the delivery status of an entry that was abandoned.
	DeliveryUnknown DeliveryStatus = "unknown"
)

var deliveryStatuses = []DeliveryStatus{DeliveryPending, DeliveryDelivered, DeliveryFailed, DeliveryPartial, DeliveryCanceled, DeliveryUnknown}

func checkStatus(status DeliveryStatus) error {
	if !slices.Contains(deliveryStatuses, status) {
		return fmt.Errorf("unknown status %.80q; choose from %v", status, deliveryStatuses)
	}
	return nil
}

// Delivery is what has become of one entry.
type Delivery struct {
	Key    string         `json:"key"`
	Status DeliveryStatus `json:"status"`
	State  State          `json:"state"`
	// Recipients has those that Bird has reported on. For an entry that was rejected or has expired, it has all.
	Recipients []Recipient `json:"recipients,omitempty"`
	// Digit is what was pressed in a call that was made with bird.Ask. With [DeliveryDelivered], an
	// empty one means that nothing on offer was.
	Digit string `json:"digit,omitempty"`
	// FirstDigit is set for any such call. It is the first on offer, by which the call reaches its person.
	FirstDigit string `json:"first_digit,omitempty"`
}

// Recipient is the last word on one person, under whatever ids Bird has reported them.
type Recipient struct {
	// MessageID is empty if the message never left.
	MessageID string `json:"message_id"`
	// Address and Reason are empty once the entry is erased.
	Address string `json:"address,omitempty"`
	// Status and Reason are Bird's own, such as "bounced" and "550 no such mailbox". For a message
	// that never left, they are the entry's state and its failure.
	Status string    `json:"status"`
	Reason string    `json:"reason,omitempty"`
	At     time.Time `json:"at,omitzero"`
	// Delivery is the delivery status that Status comes to. It is never partial.
	Delivery DeliveryStatus `json:"delivery"`
}

// DeliveryCounts is the number of entries with each delivery status.
type DeliveryCounts struct {
	Pending   int `json:"pending"`
	Delivered int `json:"delivered"`
	Failed    int `json:"failed"`
	Partial   int `json:"partial"`
	Canceled  int `json:"canceled"`
	Unknown   int `json:"unknown"`
}

// Record takes in a webhook event. Give it to the verifier's handler:
//
//	http.Handle("/bird", verifier.Handler(box.Record))
//
// Events can come in any order, and any number of times. One that matches no entry is
// kept for 3 hours, since it can come before its id is known. Events that say nothing
// of a send, or are of another workspace, are passed over. An error is the database's.
//
// An accepted or scheduled event that carries an entry's key, and is from
// the time of that entry's doubt, is proof: it settles an entry that is in doubt or unresolved.
func (b *Box) Record(ctx context.Context, event *webhook.Event) error {
	if event == nil {
		return nil
	}
	if report, ok := delivery.FromEvent(event); ok {
		return errorAbout("recording an event", b.recorder.Record(ctx, report))
	}
	return nil
}

// Delivery returns an entry's delivery status, from what [Box.Record], [Box.Refresh] and the workers have taken in.
func (b *Box) Delivery(ctx context.Context, key string) (*Delivery, error) {
	found, err := ledger.Query(ctx, b.ledger, func(tx *ledger.Tx) *Delivery { return deliveriesOf(tx, []model.Standing{tx.Get(key)})[0] })
	return found, keyError(key, err)
}

// Refresh reads an entry's delivery status from Bird, for those who have no webhook. It reads
// nothing for an entry that is not accepted. For a code, and for an entry that was
// erased, the error matches errors.ErrUnsupported.
func (b *Box) Refresh(ctx context.Context, key string) (*Delivery, error) {
	if b.client == nil {
		return nil, errNoClient
	}
	if err := b.recorder.Refresh(ctx, b.client, key); err != nil {
		return nil, keyError(key, err)
	}
	return b.Delivery(ctx, key)
}

// GroupDeliveries yields the delivery statuses of a group's entries that have a status, or all for
// an empty one, and ends after an error. With [DeliveryFailed] it is the bounce report.
func (b *Box) GroupDeliveries(ctx context.Context, group string, status DeliveryStatus) iter.Seq2[*Delivery, error] {
	searches := slice.Map(model.States, func(state model.State) search {
		s := inGroup(group, state)
		s.withDeliveries = true
		if status != "" {
			s.refusal = cmp.Or(checkStatus(status), s.refusal)
		}
		return s
	})
	wanted := func(page *Page) []*Delivery {
		return slice.Filter(page.Deliveries, func(d *Delivery) bool { return status == "" || d.Status == status })
	}
	return each(ctx, b, groupSubject(group), wanted, searches...)
}

// deliveriesOf works out that of each entry.
func deliveriesOf(tx *ledger.Tx, standings []model.Standing) []*Delivery {
	entries := slice.Map(standings, func(s model.Standing) model.Entry { return s.Entry })
	reports := plan.Reports(tx.Reports(entries))
	return slice.Map(entries, func(e model.Entry) *Delivery { return deliveryOf(e, reports.DeliveryOf(e)) })
}

func deliveryOf(e model.Entry, found plan.Delivery) *Delivery {
	d := &Delivery{Key: e.Key, Status: DeliveryStatus(found.Status), State: State(e.State), Digit: e.Call.Digit, FirstDigit: e.Call.FirstDigit}
	if e.State == model.Rejected || e.State == model.Expired {
		d.Recipients = neverReached(e)
	}
	for _, r := range found.LastWords {
		if e.Erased {
			r = r.Erased()
		}
		d.Recipients = append(d.Recipients, Recipient{MessageID: r.MessageID, Address: r.Address, Status: r.Status, Reason: r.Reason, At: r.At, Delivery: DeliveryStatus(r.Delivery)})
	}
	return d
}

// neverReached returns the recipients of an entry that has failed before it left.
func neverReached(e model.Entry) []Recipient {
	all := Recipient{Status: string(e.State), Reason: "it expired before it could be sent", At: e.StateSince, Delivery: DeliveryFailed}
	if e.Failure != nil {
		all.Reason = e.Failure.Message
	}
	addresses := e.Content.Envelope.To
	if len(addresses) == 0 && !e.Erased { // which may be the reason
		addresses = []string{""}
	}
	return slice.Map(addresses, func(address string) Recipient {
		one := all
		one.Address = address
		return one
	})
}
