package channel

import (
	"encoding/json"
	"net/http"

	"github.com/oncebird/bird/internal/jsondec"
)

// costly has the endpoints that reach people or spend money, and leave no mark to look up. Only
// Bird's record of the key keeps them from running twice, so none is resent once that may be gone.
var costly = channel{endpoints: []endpoint{
	{
		method: http.MethodPost, path: "/v1/email/broadcasts", acceptance: Item, declined: failedBroadcast, harmless: isDraft,
		toRead: "the list of broadcasts (Broadcasts.List in package manage)",
	},
	{
		method: http.MethodPost, path: "/v1/email/broadcasts/*/send", acceptance: Item, declined: failedBroadcast,
		toRead: "the broadcast's status (Broadcasts.Get in package manage)",
	},
	{
		method: http.MethodPost, path: "/v1/numbers/orders", acceptance: Item, declined: failedOrder,
		toRead: "the list of orders (Numbers.Orders.List in package manage)",
	},
	{
		method: http.MethodPost, path: "/v1/email/mailboxes/*/messages", acceptance: Item,
		toRead: "the mailbox's threads (Email.Threads.List in package manage)",
	},
	{
		method: http.MethodPost, path: "/v1/email/threads/*/messages/*/reply", acceptance: Item,
		toRead: "the thread's messages (Email.Threads.Messages.List in package manage)",
	},
}}

// Costly reports whether a request must not be resent once Bird may have lost its key, and
// what a person can read to learn whether it took effect.
func (r Route) Costly(body []byte) (toRead string, costly bool) {
	return r.toRead, r.toRead != "" && (r.harmless == nil || !r.harmless(body))
}

// isDraft reports whether a new broadcast is neither sent nor scheduled.
func isDraft(body []byte) bool {
	var broadcast struct {
		Send        bool
		ScheduledAt *string `json:"scheduled_at"`
	}
	return json.Unmarshal(body, &broadcast) == nil && !broadcast.Send && broadcast.ScheduledAt == nil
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
