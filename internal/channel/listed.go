package channel

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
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

// AnswerWith makes the answer that was lost out of nothing but the ids that a request got, if any.
func (r Route) AnswerWith(ids []string) transport.Response {
	if len(ids) == 0 {
		return transport.Response{}
	}
	rows := make([]*proof.Outline, len(ids))
	for i, id := range ids {
		row, _ := json.Marshal(map[string]string{"id": id}) // strings always encode
		rows[i] = &proof.Outline{Row: row}
	}
	return r.ListedAnswer(rows)
}

// IDs returns those in an acceptance, one for each message. It is quicker than [Route.Receipts].
func (r Route) IDs(answer []byte) (ids []string) {
	rows := slices.Values([][]byte{answer})
	if r.kind == sendBatch {
		rows = jsondec.Rows(answer, "data")
	}
	for row := range rows {
		id, _ := jsondec.Text(jsondec.Member(row, "id"))
		ids = append(ids, id)
	}
	return ids
}

// PagePath returns the path of a full page. filter is an encoded query, and the cursor of the first page is empty.
func (l *List) PagePath(filter, cursor string) string {
	query, _ := url.ParseQuery(filter) // we encoded it
	maps.Copy(query, l.Query)
	query.Set("limit", strconv.Itoa(wire.MaxPageSize))
	if cursor != "" {
		query.Set("starting_after", cursor)
	}
	return l.Path + "?" + query.Encode()
}

// ReadPage outlines the rows of a page. next is empty on the last.
func (l *List) ReadPage(body []byte) (rows []*proof.Outline, next string) {
	next, _ = jsondec.Text(jsondec.Member(body, "next_cursor")) // what is no string is no cursor
	for row := range jsondec.Rows(body, "data") {
		listed := l.listed(row)
		listed.Row = row
		rows = append(rows, &listed)
	}
	return rows, next
}

// CreatedIn returns the encoded filter for the messages of a span, whose end is left out. It is empty for a zero one. Legs have no such filter.
func CreatedIn(span wire.Span) string {
	if span.Until.IsZero() {
		return ""
	}
	return url.Values{"created_after": {span.Since.UTC().Format(time.RFC3339Nano)}, "created_before": {span.Until.UTC().Format(time.RFC3339Nano)}}.Encode()
}

// MarkedPage is what a page says of the keys that have gone.
type MarkedPage struct {
	// Marks are what may be the keys of its messages, oldest first.
	Marks []string
	// Oldest is the time of its last row, and zero if no page follows it.
	Oldest time.Time
}

// Marks reads those of a page.
func (l *List) Marks(page []byte) (marked MarkedPage) {
	rows, next := l.ReadPage(page)
	for _, row := range slices.Backward(rows) {
		if key := cmp.Or(row.SpareKey, row.MetadataKey, row.Reference); key != "" {
			marked.Marks = append(marked.Marks, key)
		}
		if next != "" {
			marked.Oldest = wire.Earliest(marked.Oldest, row.CreatedAt)
		}
	}
	return marked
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
	r := jsondec.Open(m.Metadata)
	defer r.Close()
	for name := range r.Members() {
		o.HasMetadata = true
		switch string(name) {
		case proof.MetadataMark:
			o.MetadataKey, _ = jsondec.Text(r.Value()) // what is no string is no key
		case proof.SpareMark:
			o.SpareKey, _ = jsondec.Text(r.Value())
		}
	}
	o.Reference = m.Reference
	return o
}
