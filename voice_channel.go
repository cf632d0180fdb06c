package bird

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"

	"github.com/oncebird/bird/internal/fate"
	"github.com/oncebird/bird/internal/jsondec"
)

const (
	callsPath = "/v1/voice/calls"
	legsPath  = "/v1/voice/legs"
)

var voiceChannel = channel{
	endpoints: []endpoint{
		{method: http.MethodPost, path: callsPath, kind: sendOne, accepts: acceptsAs[created], unconfirmedConflicts: true},
	},
	listing: &listing{path: legsPath, sent: outlineSentCall, listed: outlineListedLeg},
	reports: legReports,
}

func outlineSentCall(message json.RawMessage) (outline, bool) {
	var call struct {
		From string `json:"from"`
		To   string `json:"to"`
	}
	if json.Unmarshal(message, &call) != nil || call.From == "" || call.To == "" {
		return outline{}, false
	}
	filter := VoiceLegsListParams{Direction: "outbound", From: call.From, To: call.To}.query()
	return outline{sender: call.From, recipients: call.To, filter: filter}, true
}

func outlineListedLeg(row json.RawMessage) outline {
	var leg VoiceLeg
	jsondec.Lenient(row, &leg)
	return outline{id: cmp.Or(leg.CallID, leg.ID), legID: leg.ID, createdAt: leg.StartedAt, sender: leg.From, recipients: leg.To}
}

func legReports(ctx context.Context, c *Client, id string) ([]DeliveryReport, error) {
	leg, err := c.Voice.Legs.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	return DeliveryReport{
		MessageID: id, Address: leg.To, Status: string(leg.Status), Reason: string(leg.RejectionReason),
		At: latest(leg.StartedAt, latest(leg.AnsweredAt, leg.EndedAt)),
	}.meaning(fate.Of.Voice), nil
}
