package bird

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"

	"github.com/oncebird/bird/internal/proof"
)

// channels is the channel table. Each row is in its channel's own file. The retry
// loop, the look-ups and the outbox ask it, and name no channel and no path.
var channels []*channel

// The rows' reads take the road that asks the table, which a declaration would make a cycle.
func init() {
	channels = []*channel{&emailChannel, &smsChannel, &whatsAppChannel, &voiceChannel, &verifyChannel}
}

// channel is what is particular to one way of reaching people.
type channel struct {
	// endpoints are its mutations.
	endpoints []endpoint
	// batch is zero if it has no batches.
	batch batchRules
	// listing is nil if Bird lists nothing of it.
	listing *listing
	// reports reads what has become of a message. It is nil if that cannot be read.
	reports func(ctx context.Context, c *Client, id string) ([]DeliveryReport, error)
	// recipients counts those of a message. It is nil if there is always one.
	recipients func(message json.RawMessage) int
	// explain adds what it can to Bird's refusal of one message. It can be nil.
	explain func(message json.RawMessage) []ErrorDetail
}

// endpoint is one mutation of a channel.
type endpoint struct {
	method string
	// path has a * in place of an id.
	path string
	kind endpointKind
	// accepts reports whether a 2xx is Bird's acceptance.
	accepts func(Response) bool
	// unconfirmedConflicts is set if a 409 with an unknown code may be about the key.
	unconfirmedConflicts bool
}

type endpointKind int

const (
	otherAction endpointKind = iota
	sendOne                  // the body is one message, and the answer has its id
	sendBatch                // the body is {"messages":[…]}, and the answer {"data":[…]}
)

// batchRules describe a channel's batches.
type batchRules struct {
	path string
	// messages and bytes are the most that the outbox puts in one.
	messages, bytes int
	// size is what a message counts towards bytes. If it is nil, that is its length.
	size func(message []byte) int
	// allOrNothing is set if one listed message shows that the whole batch went.
	allOrNothing bool
}

// listing is how a channel's messages are found in Bird's list.
type listing struct {
	path string
	// hasReference is set if messages carry a reference. Without one, nothing is proof.
	hasReference bool
	// sent outlines a message of a request, and reports whether it is one.
	sent func(message json.RawMessage) (proof.Outline, bool)
	// listed outlines a row of the list. Without an id, only its time is used.
	listed func(row json.RawMessage) proof.Outline
}

// route is an operation's place in the table. Both fields are nil for an endpoint
// that the table lacks.
type route struct {
	channel  *channel
	endpoint *endpoint
}

func routeOf(op *Operation) route {
	path := op.endpoint()
	for _, ch := range channels {
		for i := range ch.endpoints {
			if e := &ch.endpoints[i]; e.method == op.Method && e.matches(path) {
				return route{ch, e}
			}
		}
	}
	return route{}
}

func (e *endpoint) matches(path string) bool {
	before, after, hasID := strings.Cut(e.path, "*")
	if !hasID {
		return path == e.path
	}
	id, starts := strings.CutPrefix(path, before)
	id, ends := strings.CutSuffix(id, after)
	return starts && ends && !strings.Contains(id, "/")
}

func (r route) kind() endpointKind {
	if r.endpoint == nil {
		return otherAction
	}
	return r.endpoint.kind
}

// messages returns those in a request's body, or nil if it has none.
func (r route) messages(body []byte) []json.RawMessage {
	switch r.kind() {
	case sendOne:
		return []json.RawMessage{body}
	case sendBatch:
		var batch struct {
			Messages []json.RawMessage `json:"messages"`
		}
		if json.Unmarshal(body, &batch) == nil {
			return batch.Messages
		}
	case otherAction:
	}
	return nil
}

// acceptsAs accepts the answers that the typed method with the result T does.
func acceptsAs[T any, P answer[T]](resp Response) bool {
	return new(typedReader[T, P]).read(resp) == nil
}

// acceptsStatus is for an answer that has nothing in it to know it by.
func acceptsStatus(status int) func(Response) bool {
	return func(resp Response) bool {
		return resp.Status == status && (len(bytes.TrimSpace(resp.Body)) == 0 || json.Valid(resp.Body))
	}
}
