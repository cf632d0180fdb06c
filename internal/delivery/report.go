// Package delivery says what has become of a message, in the same terms for every channel.
// Events and reads go by one table of statuses, so that they agree.
package delivery

import "time"

// Status is a delivery status: what one of Bird's own statuses comes to. The outbox stores these words.
type Status string

// The delivery statuses.
const (
	Pending   Status = "pending"
	Delivered Status = "delivered"
	Failed    Status = "failed"
	// Canceled means that the sender took the message back.
	Canceled Status = "canceled"
	// Unknown means that it is over, and that Bird cannot say how it ended.
	Unknown Status = "unknown"
)

// meaning is what a status says.
type meaning struct {
	Delivery Status
	// Rank says which of two statuses holds: the higher, and between equals the later.
	Rank int
}

var (
	accepted  = meaning{Pending, 1}
	moving    = meaning{Pending, 2}
	delayed   = meaning{Pending, 3}
	delivered = meaning{Delivered, 4}
	failed    = meaning{Failed, 4}
	// untold yields to any word on how it ended.
	untold = meaning{Unknown, 3}
	// seen is more than delivered: the person has acted on it.
	seen = meaning{Delivered, 5}
	// bounced overrides a delivery, whichever came first.
	bounced = meaning{Failed, 6}
	// takenBack is for a scheduled email.
	takenBack = meaning{Canceled, 6}
)

// statusesOf has the statuses of each channel.
var statusesOf = struct{ Email, SMS, WhatsApp, Voice, Verify map[string]meaning }{
	Email: map[string]meaning{
		"scheduled": {}, "accepted": accepted, "processed": moving, "deferred": delayed, "delivered": delivered, "complained": seen,
		"rejected": failed, "canceled": takenBack, "bounced": bounced,
	},
	SMS: map[string]meaning{
		"accepted": accepted, "sent": moving, "delivered": delivered, "undelivered": failed, "failed": failed, "rejected": failed, "expired": failed,
	},
	WhatsApp: map[string]meaning{"accepted": accepted, "sent": moving, "delivered": delivered, "read": seen, "failed": failed, "rejected": failed},
	Voice: map[string]meaning{
		"ringing": moving, "in_progress": delivered, "answered": seen,
		"no_answer": failed, "busy": failed, "canceled": failed, "failed": failed, "rejected": failed, "unknown": untold,
	},
	// Bird falls back to another channel after an attempt that is undelivered.
	Verify: map[string]meaning{"created": accepted, "sent": moving, "undelivered": delayed, "delivered": delivered, "verified": seen, "failed": failed},
}

// Report is one thing that Bird has said of a delivery.
type Report struct {
	// MessageID is Bird's id for the message, or for a call's leg.
	MessageID string
	// RecipientID tells apart the recipients of one message. It is empty for a report
	// about the whole of it. It is never an address.
	RecipientID string
	Address     string
	// Status and Reason are Bird's own words.
	Status, Reason string
	At             time.Time

	Delivery Status
	// Rank says which of two reports holds: the higher, and between equals the later.
	// It is zero for a report that says nothing of delivery.
	Rank int

	// The rest is set by an event.
	WorkspaceID string
	// Mark is where the message would carry its key.
	Mark string
	// AcceptedIn is set if the event shows the acceptance of a single send. It is the
	// lane of such sends.
	AcceptedIn string
}

// explained completes a report from its status. It returns none for an unknown one.
func (r Report) explained(statuses map[string]meaning) []Report {
	m, known := statuses[r.Status]
	if !known {
		return nil
	}
	r.Delivery, r.Rank = m.Delivery, m.Rank
	return []Report{r}
}
