// Package delivery says what has become of a message, in the same terms for every channel.
// Events and reads go by one table of statuses, so that they agree.
package delivery

import "time"

// meaning is what a status says.
type meaning struct {
	// Delivered and Failed are both false while it is under way.
	Delivered, Failed bool
	// Rank says which of two statuses holds: the higher, and between equals the later.
	Rank int
}

var (
	accepted  = meaning{Rank: 1}
	moving    = meaning{Rank: 2}
	delayed   = meaning{Rank: 3}
	delivered = meaning{Delivered: true, Rank: 4}
	failed    = meaning{Failed: true, Rank: 4}
	// seen is more than delivered: the person has acted on it.
	seen = meaning{Delivered: true, Rank: 5}
	// bounced overrides a delivery, whichever came first.
	bounced = meaning{Failed: true, Rank: 6}
)

// statusesOf has the statuses of each channel.
var statusesOf = struct{ Email, SMS, WhatsApp, Voice, Verify map[string]meaning }{
	Email: map[string]meaning{
		"scheduled": {}, "accepted": accepted, "processed": moving, "deferred": delayed, "delivered": delivered, "complained": seen,
		"rejected": failed, "canceled": bounced, "bounced": bounced,
	},
	SMS: map[string]meaning{
		"accepted": accepted, "sent": moving, "delivered": delivered, "undelivered": failed, "failed": failed, "rejected": failed, "expired": failed,
	},
	WhatsApp: map[string]meaning{"accepted": accepted, "sent": moving, "delivered": delivered, "read": seen, "failed": failed, "rejected": failed},
	Voice: map[string]meaning{
		"ringing": moving, "in_progress": delivered, "answered": seen,
		"no_answer": failed, "busy": failed, "canceled": failed, "failed": failed, "rejected": failed, "unknown": failed,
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

// explained completes a report from its status. It returns none for an unknown one.
func (r Report) explained(statuses map[string]meaning) []Report {
	m, known := statuses[r.Status]
	if !known {
		return nil
	}
	r.Delivered, r.Failed, r.Rank = m.Delivered, m.Failed, m.Rank
	return []Report{r}
}
