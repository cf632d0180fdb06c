package channel

import (
	"cmp"
	"encoding/json"
	"net/url"
	"time"

	"github.com/oncebird/bird/internal/jsondec"
	"github.com/oncebird/bird/internal/proof"
)

// The paths of voice.
const (
	CallsPath = "/v1/voice/calls"
	LegsPath  = "/v1/voice/legs"
)

// AllLegs is the status filter that shows live legs too. Without one, Bird lists only finished ones.
const AllLegs = "ringing,in_progress,answered,no_answer,busy,canceled,failed,rejected,unknown"

// IsLive reports whether a leg's status is that of one which is going on.
func IsLive(status string) bool { return status == "ringing" || status == "in_progress" }

// IsRejected reports whether a leg's status is that of Bird's own refusal.
func IsRejected(status string) bool { return status == "rejected" }

// MayBeAnswered reports whether someone may have picked up a leg that is over.
func MayBeAnswered(status string, answeredAt time.Time) bool {
	return status == "answered" || status == "unknown" || !answeredAt.IsZero()
}

// IsOverCallRate reports whether a leg was rejected because calls came too fast, or too many at
// once. Bird says that on the leg, after its 202, and such a call never rang.
func IsOverCallRate(status, rejectionReason string) bool {
	return IsRejected(status) && (rejectionReason == "calls_per_second_exceeded" || rejectionReason == "concurrent_calls_exceeded")
}

var voice = channel{
	list: &List{Path: LegsPath, Query: url.Values{"direction": {"outbound"}, "status": {AllLegs}}, sent: outlineSentCall, listed: outlineListedLeg},
}

// callFields are what a call can be recognized by, in a request or in the list of legs.
type callFields struct {
	ID        string    `json:"id"`
	CallID    string    `json:"call_id"`
	StartedAt time.Time `json:"started_at"`
	From      string    `json:"from"`
	To        string    `json:"to"`
	Status    string    `json:"status"`
	Rejection string    `json:"rejection_reason"`
}

func outlineSentCall(message json.RawMessage) (proof.Outline, bool) {
	var call callFields
	if jsondec.Strict(message, &call) != nil || call.From == "" || call.To == "" {
		return proof.Outline{}, false
	}
	from, to := cleanNumber(call.From), cleanNumber(call.To)
	return proof.Outline{Sender: from, Recipients: to, Filter: url.Values{"from": {from}, "to": {to}}}, true
}

func outlineListedLeg(row json.RawMessage) proof.Outline {
	var leg callFields
	jsondec.Lenient(row, &leg)
	if IsOverCallRate(leg.Status, leg.Rejection) { // it never rang, so it is no reason to hold a call back
		return proof.Outline{CreatedAt: leg.StartedAt}
	}
	return proof.Outline{ID: cmp.Or(leg.CallID, leg.ID), LegID: leg.ID, CreatedAt: leg.StartedAt, Sender: leg.From, Recipients: leg.To}
}
