// Package channel is the channel table: what is particular to email, SMS, WhatsApp, voice,
// Verify and each of Bird's other writes, as data. The retry loop, the look-ups and the
// outbox ask it, and name no channel and no path.
package channel

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/oncebird/bird/internal/jsondec"
	"github.com/oncebird/bird/internal/proof"
	"github.com/oncebird/bird/internal/wire"
)

// channel is what the sends of one have in common. Each is in a file of its own.
type channel struct {
	// batch is zero if it has no batches.
	batch batchRules
	// list is nil if Bird lists nothing of it.
	list *List
	// explain adds what it can to Bird's refusal of one message. It can be nil.
	explain func(message json.RawMessage) []error
}

// write is a row of [writes].
type write struct {
	method string
	// path has a * in place of each id.
	path string
	// channel is nil unless it sends messages that Bird lists.
	channel *channel
	kind    kind
	reach   reach
	// acceptance is what Bird answers when it takes the request.
	acceptance Shape
	// unconfirmedConflicts is set if a 409 with an unknown code may be about the key.
	unconfirmedConflicts bool
	// declined is nil unless a 2xx can say no.
	declined func(answer []byte) *Decline
	// caution is nil unless the request is not resent as others are.
	caution func(body []byte) Caution
}

type kind int

const (
	otherAction kind = iota
	sendOne          // the body is one message, and the answer has its id
	sendBatch        // the body is {"messages":[…]}, and the answer {"data":[…]}
)

// List is how a channel's messages are found in Bird's list.
type List struct {
	Path string
	// Query is what every read of it needs.
	Query url.Values
	// HasReference is set if its messages can carry a key. Without one, nothing is proof.
	HasReference bool

	// listed outlines a row. Without an id, only its time is used.
	listed func(row json.RawMessage) proof.Outline
	// sent outlines a message of a request, and reports whether it is one.
	sent func(message json.RawMessage) (proof.Outline, bool)
}

// Route is a request's place in the table.
type Route struct {
	*channel
	*write
}

var (
	noChannel = new(channel)
	// elsewhere is the route of a read, and of a write that the table lacks.
	elsewhere = Route{noChannel, new(write)}
)

// RouteOf looks a request up by its method and path.
func RouteOf(r wire.Request) Route {
	if wire.IsRead(r.Method) {
		return elsewhere
	}
	target := r.Endpoint()
	for i := range writes {
		if w := &writes[i]; w.method == r.Method && w.matches(target) {
			return Route{cmp.Or(w.channel, noChannel), w}
		}
	}
	return elsewhere
}

func (w *write) matches(target string) bool {
	start, _, hasID := strings.Cut(w.path, "*")
	if !hasID || !strings.HasPrefix(target, start) { // which is far quicker than a match
		return target == w.path
	}
	matched, _ := path.Match(w.path, target) // the table's patterns are well formed
	return matched
}

// Acceptance is what Bird answers when it takes the request. It is nil if the table lacks it.
func (r Route) Acceptance() Shape { return r.acceptance }

// UnconfirmedConflicts reports whether a 409 with an unknown code may be about the key.
func (r Route) UnconfirmedConflicts() bool { return r.unconfirmedConflicts }

// List returns the list in which Bird shows what the request sends, or nil if there is none.
func (r Route) List() *List { return r.list }

// IsBatch reports whether the request holds a list of messages.
func (r Route) IsBatch() bool { return r.kind == sendBatch }

// messages returns those in a request's body, or nil if it has none.
func (r Route) messages(body []byte) []json.RawMessage {
	switch r.kind {
	case sendOne:
		return []json.RawMessage{body}
	case sendBatch:
		var batch struct {
			Messages []json.RawMessage `json:"messages"`
		}
		if jsondec.Strict(body, &batch) == nil {
			return batch.Messages
		}
	case otherAction:
	}
	return nil
}

// ErrTooManyValues is for a request whose messages would take too much memory to read.
var ErrTooManyValues = fmt.Errorf("its body is too large: it has over %d JSON values, or over %d in one array or object", jsondec.MaxValues, jsondec.MaxItems)

// CheckSize refuses a request whose messages cannot be counted or looked for.
func CheckSize(r wire.Request) error {
	if RouteOf(r).kind != otherAction && jsondec.CheckSize(r.Body) != nil {
		return ErrTooManyValues
	}
	return nil
}
