package channel

import (
	"time"

	"github.com/oncebird/bird/internal/jsondec"
)

// Caution limits the resending of a request that reaches people or starts a charge, and cannot
// be looked for. It is zero for any other.
type Caution struct {
	// Advice says how a person can learn whether the request took effect.
	Advice string
	// Window is the time from its doubt in which a second run does no harm, and is mostly zero.
	// Timeout is then that of an attempt, so that several fit.
	Window, Timeout time.Duration
}

// Never reports whether the request is not resent at all.
func (c Caution) Never() bool { return c.Advice != "" && c.Window == 0 }

// Caution returns that of a request.
func (r Route) Caution(body []byte) Caution {
	if r.caution == nil {
		return Caution{}
	}
	return r.caution(body)
}

func toRead(what string) Caution {
	return Caution{Advice: "read " + what + ", and send it again only if that does not show it"}
}

// withMethod adds the method of package manage that reads something.
func withMethod(what, method string) string { return what + " (" + method + " in package manage)" }

func shownBy(what, method string) func([]byte) Caution {
	return func([]byte) Caution { return toRead(withMethod(what, method)) }
}

func shownInInbox(ofWhom string) func([]byte) Caution {
	return func([]byte) Caution { return toRead("the inbox of " + ofWhom) }
}

func isScheduled(body []byte) bool {
	at := jsondec.Member(body, "scheduled_at")
	return at != nil && string(at) != "null"
}

// isDraft reports whether a new broadcast is neither sent nor scheduled.
func isDraft(body []byte) bool {
	var broadcast struct{ Send bool }
	return jsondec.Strict(body, &broadcast) == nil && !broadcast.Send && !isScheduled(body)
}

func unlessDraft(body []byte) Caution {
	if isDraft(body) {
		return Caution{}
	}
	return toRead(withMethod("the list of broadcasts", "Broadcasts.List"))
}

// ofMail is for a mailbox's mail, which is in no thread while it is scheduled.
func ofMail(what, method string) func([]byte) Caution {
	onceSent := withMethod(what, method)
	untilThen := withMethod("the mailbox's scheduled messages", "Email.Mailboxes.ScheduledMessages.List")
	return func(body []byte) Caution {
		if jsondec.Valid(body) && isScheduled(body) {
			return toRead(untilThen + ", and once it is due " + onceSent)
		}
		return toRead(onceSent)
	}
}
