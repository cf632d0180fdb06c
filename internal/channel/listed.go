package channel

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/oncebird/bird/internal/jsondec"
	"github.com/oncebird/bird/internal/proof"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/transport"
)

// Why a request cannot be looked for.
var (
	errNotListed  = fmt.Errorf("%w: Bird does not list what this endpoint does", errors.ErrUnsupported)
	errNoMessages = errors.New("the body is not what this endpoint takes")
)

// Sought outlines a request's messages, each with the request's key. The caller adds
// what it knows of the doubt.
func (r Route) Sought(request wire.Request) (proof.Sought, error) {
	if r.List() == nil {
		return proof.Sought{}, errNotListed
	}
	sought := proof.Sought{AllOrNothing: r.batch.allOrNothing}
	for _, message := range r.messages(request.Body) {
		sent, ok := r.list.sent(message)
		if !ok {
			return proof.Sought{}, errNoMessages
		}
		sought.Sent, sought.Keys = append(sought.Sent, sent), append(sought.Keys, request.Key)
	}
	if len(sought.Sent) == 0 {
		return proof.Sought{}, errNoMessages
	}
	return sought, nil
}

// ListedAnswer makes the answer that was lost out of the rows that prove a request.
func (r Route) ListedAnswer(rows []*proof.Outline) transport.Response {
	body := slices.Clone(rows[0].Row)
	if r.kind == sendBatch {
		body = []byte(`{"data":[`)
		for _, listed := range rows {
			body = append(append(body, listed.Row...), ',')
		}
		body = fmt.Appendf(body[:len(body)-1], `],"summary":{"accepted_count":%d}}`, len(rows))
	}
	return transport.Response{Status: http.StatusAccepted, Header: http.Header{"Content-Type": {wire.JSON}}, Body: body, Reconciled: true}
}

// Receipt is what an acceptance says of one message. A field is zero if it does not say.
type Receipt struct {
	ID        string    `json:"id"`
	LegID     string    `json:"initial_leg_id"`
	CreatedAt time.Time `json:"created_at"`
}

// Receipts reads an acceptance, which has one for each message.
func (r Route) Receipts(answer []byte) []Receipt {
	var all struct {
		Receipt
		Data []Receipt `json:"data"`
	}
	if jsondec.CheckSize(answer) == nil {
		jsondec.Lenient(answer, &all)
	}
	if r.kind != sendBatch && all.ID != "" {
		return []Receipt{all.Receipt}
	}
	return all.Data
}

// marks are where a message can carry its key, in a request or in the list.
type marks struct {
	Reference string          `json:"reference"`
	Metadata  json.RawMessage `json:"metadata"`
}

// on returns an outline with the marks.
func (m marks) on(o proof.Outline) proof.Outline {
	var members map[string]json.RawMessage
	if json.Unmarshal(m.Metadata, &members) == nil && len(members) > 0 {
		o.HasMetadata = true
		_ = json.Unmarshal(members[proof.MetadataMark], &o.MetadataKey) // what is no string is no key
	}
	o.Reference = m.Reference
	return o
}
