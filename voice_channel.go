package bird

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"

	"github.com/oncebird/bird/internal/fate"
	"github.com/oncebird/bird/internal/jsondec"
	"github.com/oncebird/bird/internal/proof"
	"github.com/oncebird/bird/internal/wire"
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

func outlineSentCall(message json.RawMessage) (proof.Outline, bool) {
	var call struct {
		From string `json:"from"`
		To   string `json:"to"`
	}
	if json.Unmarshal(message, &call) != nil || call.From == "" || call.To == "" {
		return proof.Outline{}, false
	}
	filter := VoiceLegsListParams{Direction: "outbound", From: call.From, To: call.To}.query()
	return proof.Outline{Sender: call.From, Recipients: call.To, Filter: url.Values(filter)}, true
}

func outlineListedLeg(row json.RawMessage) proof.Outline {
	var leg VoiceLeg
	jsondec.Lenient(row, &leg)
	return proof.Outline{ID: cmp.Or(leg.CallID, leg.ID), LegID: leg.ID, CreatedAt: leg.StartedAt, Sender: leg.From, Recipients: leg.To}
}

func legReports(ctx context.Context, c *Client, id string) ([]DeliveryReport, error) {
	leg, err := c.Voice.Legs.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	return DeliveryReport{
		MessageID: id, Address: leg.To, Status: string(leg.Status), Reason: string(leg.RejectionReason),
		At: wire.Latest(leg.StartedAt, leg.AnsweredAt, leg.EndedAt),
	}.meaning(fate.Of.Voice), nil
}
