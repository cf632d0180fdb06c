package bird

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/oncebird/bird/internal/fate"
)

// DeliveryReport is one thing that Bird has said of a delivery, in the same terms for
// every channel. The outbox gets them from webhook events and from [Client.DeliveryReports].
type DeliveryReport struct {
	// MessageID is Bird's id for the message, or for a call's leg.
	MessageID string
	// RecipientID tells apart the recipients of one message. It is empty for a report
	// about the whole of it. It is never an address.
	RecipientID string
	Address     string
	// Status and Reason are Bird's own words.
	Status, Reason string
	At             time.Time

	// Delivered and Failed are both false while it is under way.
	Delivered, Failed bool
	// Rank says which of two reports holds: the higher, and between equals the later.
	// It is zero for a report that says nothing of delivery.
	Rank int

	// The rest is set by an event.
	WorkspaceID, Reference string
	// AcceptedIn is set if the event shows the acceptance of a single send. It is the
	// lane of such sends.
	AcceptedIn string
}

// meaning completes a report from its status. It returns none for an unknown one.
func (r DeliveryReport) meaning(statuses map[string]fate.Meaning) []DeliveryReport {
	m, known := statuses[r.Status]
	if !known {
		return nil
	}
	r.Delivered, r.Failed, r.Rank = m.Delivered, m.Failed, m.Rank
	return []DeliveryReport{r}
}

// DeliveryReports reads from Bird what has become of a message that op sent, on any
// channel. For a call, id is that of its leg. Where Bird has nothing to read, the
// error matches errors.ErrUnsupported.
func (c *Client) DeliveryReports(ctx context.Context, op *Operation, id string) ([]DeliveryReport, error) {
	r := routeOf(op)
	if r.kind() == otherAction || r.channel.reports == nil {
		return nil, fmt.Errorf("bird: %w: Bird has no read for what %s sends", errors.ErrUnsupported, op.Lane())
	}
	return r.channel.reports(ctx, c, id)
}

// Recipients counts those that the operation's messages go to. It is zero if that is not known.
func (op *Operation) Recipients() (n int) {
	r := routeOf(op)
	for _, message := range r.messages(op.Body) {
		if r.channel.recipients == nil {
			n++
		} else {
			n += r.channel.recipients(message)
		}
	}
	return n
}
