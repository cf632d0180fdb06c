package channel

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/oncebird/bird/guard"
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

func shownBy(what string) func([]byte) Caution {
	return func([]byte) Caution { return toRead(what) }
}

// costly has the endpoints, of no channel, that reach people or start a charge. Those with a caution are never
// resent after an attempt that may have taken effect.
var costly = channel{endpoints: []endpoint{
	{
		method: http.MethodPost, path: "/v1/email/broadcasts", acceptance: Item, declined: failedBroadcast,
		reach: reach{by: guard.Email, unnamed: true, unless: isDraft}, caution: unlessDraft,
	},
	{
		method: http.MethodPost, path: "/v1/email/broadcasts/*/send", reach: unnamed(guard.Email), acceptance: Item, declined: failedBroadcast,
		caution: shownBy("the broadcast's status (Broadcasts.Get in package manage)"),
	},
	{method: http.MethodPost, path: "/v1/email/broadcasts/*/resume", reach: unnamed(guard.Email)}, // it skips those who have it already
	{method: http.MethodPost, path: "/v1/email/broadcasts/*/test", reach: named(guard.Email), caution: shownBy("the inbox of the test's recipient")},
	{
		method: http.MethodPost, path: "/v1/numbers/orders", acceptance: Item, declined: failedOrder,
		caution: shownBy("the list of orders (Numbers.Orders.List in package manage)"),
	},
	{
		method: http.MethodPost, path: "/v1/email/mailboxes/*/messages", reach: named(guard.Email), acceptance: Item,
		caution: ofMail("the mailbox's sent folder (Email.Threads.List in package manage, with Folder set to sent)"),
	},
	{
		method: http.MethodPost, path: "/v1/email/threads/*/messages/*/reply", reach: unnamed(guard.Email), acceptance: Item,
		caution: ofMail("the thread's messages (Email.Threads.Messages.List in package manage)"),
	},
	{
		method: http.MethodPost, path: "/v1/voice/verified-numbers", reach: named(guard.Voice),
		caution: shownBy("the verified numbers (GET /v1/voice/verified-numbers)"),
	},
	{
		method: http.MethodPost, path: "/v1/voice/verified-numbers/*/verify", reach: unnamed(guard.Voice),
		caution: shownBy("the number's status (GET /v1/voice/verified-numbers/{id})"),
	},
	{
		method: http.MethodPost, path: "/v1/sms/senders/*/registrations",
		caution: shownBy("the sender's status in that country (GET /v1/sms/senders/{id}/requirements)"),
	},
	{
		method: http.MethodPost, path: "/v1/compliance/submissions",
		caution: shownBy("the status of what it is about, such as a sender's (GET /v1/sms/senders/{id}/requirements)"),
	},
	{method: http.MethodPost, path: "/v1/compliance/submissions/*/contact-confirmation", reach: unnamed(guard.Email), caution: shownBy("the contact's inbox")},
}}

func isScheduled(body []byte) bool {
	at := jsondec.Member(body, "scheduled_at")
	return at != nil && string(at) != "null"
}

// isDraft reports whether a new broadcast is neither sent nor scheduled.
func isDraft(body []byte) bool {
	var broadcast struct{ Send bool }
	return json.Unmarshal(body, &broadcast) == nil && !broadcast.Send && !isScheduled(body)
}

func unlessDraft(body []byte) Caution {
	if isDraft(body) {
		return Caution{}
	}
	return toRead("the list of broadcasts (Broadcasts.List in package manage)")
}

// ofMail is for a mailbox's mail, which is in no thread while it is scheduled.
func ofMail(onceSent string) func([]byte) Caution {
	return func(body []byte) Caution {
		if json.Valid(body) && isScheduled(body) {
			return toRead("the mailbox's scheduled messages (GET /v1/email/mailboxes/{id}/scheduled-messages), and once it is due " + onceSent)
		}
		return toRead(onceSent)
	}
}

// failedBroadcast is nil for one that failed on the way, as that has taken effect.
func failedBroadcast(answer []byte) *Decline {
	var broadcast struct {
		Status    string
		Reason    string `json:"failure_reason"`
		Detail    string `json:"failure_detail"`
		StartedAt string `json:"started_at"`
		SentCount int    `json:"sent_count"`
	}
	if jsondec.Lenient(answer, &broadcast); broadcast.Status != "failed" || broadcast.StartedAt != "" || broadcast.SentCount > 0 {
		return nil
	}
	return &Decline{Reason: because("the broadcast failed before it started", broadcast.Reason, broadcast.Detail)}
}

func failedOrder(answer []byte) *Decline {
	var order struct {
		Status string
		Reason string `json:"failure_reason"`
	}
	if jsondec.Lenient(answer, &order); order.Status != "failed" {
		return nil
	}
	return &Decline{Reason: because("the order failed", order.Reason)}
}
