// Package fate says what each of Bird's statuses means for a delivery. Events and
// reads both go by it, so that they agree.
package fate

// Meaning is what a status says.
type Meaning struct {
	// Delivered and Failed are both false while it is under way.
	Delivered, Failed bool
	// Rank says which of two statuses holds: the higher, and between equals the later.
	Rank int
}

var (
	accepted  = Meaning{Rank: 1}
	moving    = Meaning{Rank: 2}
	delayed   = Meaning{Rank: 3}
	delivered = Meaning{Delivered: true, Rank: 4}
	failed    = Meaning{Failed: true, Rank: 4}
	// seen is more than delivered: the person has acted on it.
	seen = Meaning{Delivered: true, Rank: 5}
	// bounced overrides a delivery, whichever came first.
	bounced = Meaning{Failed: true, Rank: 6}
)

// Of has the statuses of each channel.
var Of = struct{ Email, SMS, WhatsApp, Voice, Verify map[string]Meaning }{
	Email: map[string]Meaning{
		"scheduled": {}, "accepted": accepted, "processed": moving, "deferred": delayed, "delivered": delivered, "complained": seen,
		"rejected": failed, "canceled": bounced, "bounced": bounced,
	},
	SMS: map[string]Meaning{
		"accepted": accepted, "sent": moving, "delivered": delivered, "undelivered": failed, "failed": failed, "rejected": failed, "expired": failed,
	},
	WhatsApp: map[string]Meaning{"accepted": accepted, "sent": moving, "delivered": delivered, "read": seen, "failed": failed, "rejected": failed},
	Voice: map[string]Meaning{
		"ringing": moving, "in_progress": delivered, "answered": seen,
		"no_answer": failed, "busy": failed, "canceled": failed, "failed": failed, "rejected": failed, "unknown": failed,
	},
	// Bird falls back to another channel after an attempt that is undelivered.
	Verify: map[string]Meaning{"created": accepted, "sent": moving, "undelivered": delayed, "delivered": delivered, "verified": seen, "failed": failed},
}
