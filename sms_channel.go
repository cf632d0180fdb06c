package bird

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/oncebird/bird/internal/fate"
	"github.com/oncebird/bird/internal/jsondec"
	"github.com/oncebird/bird/internal/pasted"
)

const (
	smsPath        = "/v1/sms/messages"
	smsBatchesPath = "/v1/sms/batches"
)

var smsChannel = channel{
	endpoints: []endpoint{
		{method: http.MethodPost, path: smsPath, kind: sendOne, accepts: acceptsAs[created]},
		{method: http.MethodPost, path: smsBatchesPath, kind: sendBatch, accepts: acceptsAs[SMSBatch]},
	},
	// What is bounded is the answer, as Bird may not keep one of over 256 KiB for a
	// replay. Nothing says that a 5xx cannot leave a batch partly queued.
	batch:   batchRules{path: smsBatchesPath, messages: 100, bytes: 250 << 10, size: smsAnswerSize},
	listing: &listing{path: smsPath, hasReference: true, sent: outlineSentSMS, listed: outlineListedSMS},
	reports: smsReports,
}

// smsAnswerSize is a generous guess at what a message adds to the answer to a batch.
func smsAnswerSize(message []byte) int {
	const ownFields, escape, longestText = 1000, len(`\u003c`), 1836
	size := ownFields + len(message)
	for _, c := range message {
		if c == '<' || c == '>' || c == '&' {
			size += escape
		} else if c >= utf8.RuneSelf {
			size += escape / 2
		}
	}
	if bytes.Contains(message, []byte(`"template"`)) {
		size += longestText * escape / 2
	}
	return size
}

// The text is never compared, since Bird masks codes in it and smart encoding rewrites it.
func outlineSentSMS(message json.RawMessage) (outline, bool) {
	var sent struct {
		To        string `json:"to"`
		Reference string `json:"reference"`
	}
	if json.Unmarshal(message, &sent) != nil || sent.To == "" {
		return outline{}, false
	}
	filter := query{"direction": {"outbound"}}
	filter.addPhone("to", sent.To)
	return outline{reference: sent.Reference, recipients: international(sent.To), filter: filter}, true
}

// international returns a number as Bird will list it. It is empty for one in
// national form, which only Bird can complete.
func international(number string) string {
	if number, err := pasted.Phone(number); err == nil && strings.HasPrefix(number, "+") {
		return number
	}
	return ""
}

func outlineListedSMS(row json.RawMessage) outline {
	var listed struct {
		ID        string    `json:"id"`
		Direction string    `json:"direction"`
		To        string    `json:"to"`
		Reference string    `json:"reference"`
		CreatedAt time.Time `json:"created_at"`
	}
	if jsondec.Lenient(row, &listed); listed.Direction == "inbound" {
		return outline{createdAt: listed.CreatedAt}
	}
	return outline{id: listed.ID, createdAt: listed.CreatedAt, reference: listed.Reference, recipients: listed.To}
}

func smsReports(ctx context.Context, c *Client, id string) ([]DeliveryReport, error) {
	m, err := c.SMS.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	r := DeliveryReport{MessageID: id, Address: m.To, Status: string(m.Status), At: latest(m.CreatedAt, latest(m.SentAt, latest(m.DeliveredAt, m.LastError.OccurredAt)))}
	if fate.Of.SMS[r.Status].Failed {
		r.Reason = m.LastError.Code
	}
	return r.meaning(fate.Of.SMS), nil
}
