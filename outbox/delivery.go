package outbox

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/oncebird/bird/internal/delivery"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/database"
)

// DeliveryStatus is a message's fate, as far as Bird has reported it. Any of them can
// still change: a late bounce overrides a delivery, and a late report an SMS failure.
type DeliveryStatus string

const (
	// DeliveryPending means that the entry is pending or unresolved, or that some
	// recipient has no outcome yet.
	DeliveryPending DeliveryStatus = "pending"
	// DeliveryDelivered means that every recipient got it, or that a call was answered.
	DeliveryDelivered DeliveryStatus = "delivered"
	// DeliveryFailed means that nobody got it. That includes an entry that was
	// rejected, expired or canceled.
	DeliveryFailed DeliveryStatus = "failed"
	// DeliveryPartial means that some recipients got it, and the others did not.
	DeliveryPartial DeliveryStatus = "partial"
)

var deliveryStatuses = []DeliveryStatus{DeliveryPending, DeliveryDelivered, DeliveryFailed, DeliveryPartial}

// Delivery is what has become of one entry.
type Delivery struct {
	Key    string         `json:"key"`
	Status DeliveryStatus `json:"status"`
	// State is the entry's, which says why one that was never accepted has no recipients.
	State      State       `json:"state"`
	Recipients []Recipient `json:"recipients,omitempty"`
}

// Recipient is the last word on one recipient of a message.
type Recipient struct {
	MessageID string `json:"message_id"`
	// Address and Reason are empty once the entry is erased.
	Address string `json:"address,omitempty"`
	// Status and Reason are Bird's own, such as "bounced" and "550 no such mailbox".
	Status string    `json:"status"`
	Reason string    `json:"reason,omitempty"`
	At     time.Time `json:"at,omitzero"`
	// Fate is what Status comes to. It is never partial.
	Fate DeliveryStatus `json:"fate"`

	// whole is set for a report about the message, and not one recipient.
	whole bool
}

// DeliveryCounts is the number of entries with each fate.
type DeliveryCounts struct {
	Pending   int `json:"pending"`
	Delivered int `json:"delivered"`
	Failed    int `json:"failed"`
	Partial   int `json:"partial"`
}

// Delivery returns an entry's fate, from what [Box.Record] and [Box.Refresh] have taken in.
func (b *Box) Delivery(ctx context.Context, key string) (*Delivery, error) {
	entry, err := b.Get(ctx, key)
	if err != nil {
		return nil, err
	}
	deliveries, err := b.deliveries(ctx, []*Entry{entry})
	if err != nil {
		return nil, keyError(key, err)
	}
	return deliveries[0], nil
}

// Refresh reads an entry's fate from Bird, for those who have no webhook. It reads
// nothing for an entry that is not accepted. For a code, and for an entry that was
// erased, the error matches errors.ErrUnsupported.
func (b *Box) Refresh(ctx context.Context, key string) (*Delivery, error) {
	entry, err := b.Get(ctx, key)
	if err != nil {
		return nil, err
	}
	if b.client == nil {
		return nil, errNoClient
	}
	var reports []delivery.Report
	for _, id := range entry.messageIDs() {
		more, err := delivery.Read(ctx, b.client, wire.Request{Method: entry.Method, Path: entry.Path}, id)
		if err != nil {
			return nil, keyError(key, err)
		}
		reports = append(reports, more...)
	}
	err = b.transactAgain(ctx, func(tx session) error {
		for _, report := range reports {
			if err := cmp.Or(linkIDs(ctx, tx, []link{{report.MessageID, key}}), recordReport(ctx, tx, report)); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, keyError(key, err)
	}
	return b.Delivery(ctx, key)
}

// GroupDeliveries yields the fates of a group's entries that have a status, or all for
// an empty one, and ends after an error. With [DeliveryFailed] it is the bounce report.
func (b *Box) GroupDeliveries(ctx context.Context, group string, status DeliveryStatus) iter.Seq2[*Delivery, error] {
	return func(yield func(*Delivery, error) bool) {
		if status != "" && !slices.Contains(deliveryStatuses, status) {
			yield(nil, fmt.Errorf("outbox: unknown status %q; choose from %v", status, deliveryStatuses))
			return
		}
		for _, state := range states {
			for page, err := range b.groupPages(ctx, group, state) {
				var deliveries []*Delivery
				if err == nil {
					deliveries, err = b.deliveries(ctx, page)
				}
				if err != nil {
					yield(nil, groupError(group, err))
					return
				}
				for _, d := range deliveries {
					if (status == "" || d.Status == status) && !yield(d, nil) {
						return
					}
				}
			}
		}
	}
}

// GroupDeliveryCounts counts a group's entries by their fate. While the group is being
// sent, an entry that settles meanwhile can be counted twice.
func (b *Box) GroupDeliveryCounts(ctx context.Context, group string) (DeliveryCounts, error) {
	n := map[DeliveryStatus]int{}
	for d, err := range b.GroupDeliveries(ctx, group, "") {
		if err != nil {
			return DeliveryCounts{}, err
		}
		n[d.Status]++
	}
	return DeliveryCounts{n[DeliveryPending], n[DeliveryDelivered], n[DeliveryFailed], n[DeliveryPartial]}, nil
}

// messageIDs are those that Bird reports on.
func (e *Entry) messageIDs() []string {
	if e.LegID != "" {
		return []string{e.LegID}
	}
	return e.IDs
}

// deliveries works out the fate of each entry. None is stored, so none can be stale.
func (b *Box) deliveries(ctx context.Context, entries []*Entry) ([]*Delivery, error) {
	var ids []string
	for _, e := range entries {
		ids = append(ids, e.messageIDs()...)
	}
	byMessage := map[string][]Recipient{}
	err := b.read(ctx, func(s session) error {
		recipients, err := query(ctx, s, func(rows database.Rows) (r Recipient, err error) {
			var (
				id string
				at int64
			)
			err = rows.Scan(&r.MessageID, &id, &r.Address, &r.Status, &r.Reason, &at, &r.Fate)
			r.At, r.whole = timeOf(at), id == ""
			return r, err
		}, `SELECT message_id, recipient_id, address, status, reason, occurred_at, fate FROM {deliveries}
			WHERE message_id {in}$1{end} ORDER BY message_id, recipient_id`, ids)
		for _, r := range recipients {
			byMessage[r.MessageID] = append(byMessage[r.MessageID], r)
		}
		return err
	})

	deliveries := make([]*Delivery, len(entries))
	for i, e := range entries {
		d := &Delivery{Key: e.Key, State: e.State}
		for _, id := range e.messageIDs() {
			d.Recipients = append(d.Recipients, byMessage[id]...)
		}
		for j := 0; e.Erased && j < len(d.Recipients); j++ {
			d.Recipients[j].Address, d.Recipients[j].Reason = "", ""
		}
		d.Status, deliveries[i] = rollUp(e, d.Recipients), d
	}
	return deliveries, err
}

func rollUp(e *Entry, recipients []Recipient) DeliveryStatus {
	switch e.State {
	case StatePending, StateUnresolved:
		return DeliveryPending
	case StateRejected, StateExpired, StateCanceled:
		return DeliveryFailed
	case StateAccepted:
	}
	n := map[DeliveryStatus]int{}
	for _, r := range recipients {
		n[r.Fate]++
	}
	// One report speaks for all recipients if it is about the whole of the only message.
	heardOfAll := len(recipients) >= max(e.recipients, 1) || len(e.IDs) == 1 && slices.ContainsFunc(recipients, func(r Recipient) bool { return r.whole })
	switch {
	case n[DeliveryPending] > 0 || !heardOfAll:
		return DeliveryPending
	case n[DeliveryFailed] == 0:
		return DeliveryDelivered
	case n[DeliveryDelivered] == 0:
		return DeliveryFailed
	}
	return DeliveryPartial
}
