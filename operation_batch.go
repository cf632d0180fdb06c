package bird

import (
	"errors"
	"fmt"
	"net/http"
)

// Lane names the rate limit that the operation counts against, by its method and
// its path without ids, such as "POST /v1/email/messages". A queue that keeps
// lanes apart is not held up in one by a spent quota in another.
func (op *Operation) Lane() string { return op.request().Lane() }

// BatchLimits say how single sends can be joined by [JoinBatch].
type BatchLimits struct {
	// Lane is that of the batches.
	Lane string
	// Messages and Bytes are the most that one batch should hold.
	Messages, Bytes int
	// Size is what this operation counts towards Bytes.
	Size int
}

// BatchLimits returns those of the operation's channel, and false if the operation
// cannot go in a batch.
func (op *Operation) BatchLimits() (BatchLimits, bool) {
	r := routeOf(op)
	if r.kind() != sendOne || r.channel.batch.path == "" || op.Path != op.endpoint() {
		return BatchLimits{}, false
	}
	rules := r.channel.batch
	limits := BatchLimits{Lane: http.MethodPost + " " + rules.path, Messages: rules.messages, Bytes: rules.bytes, Size: len(op.Body)}
	if rules.size != nil {
		limits.Size = rules.size(op.Body)
	}
	return limits, true
}

// JoinBatch makes one batch, under key, of single sends of one channel. Each keeps
// its bytes, and the same sends give the same batch in every release. The batch is
// free of doubt, so join only sends that cannot have taken effect on their own.
func JoinBatch(key string, sends ...*Operation) (*Operation, error) {
	if len(sends) == 0 {
		return nil, errors.New("bird: a batch needs a message")
	}
	size := 0
	for i, send := range sends {
		if _, ok := send.BatchLimits(); !ok || send.Path != sends[0].Path {
			return nil, fmt.Errorf("bird: operation %d cannot go in this batch", i)
		}
		size += len(send.Body) + 1
	}
	const start, end = `{"messages":[`, `]}`
	body := append(make([]byte, 0, len(start)+size+len(end)), start...)
	for _, send := range sends {
		body = append(append(body, send.Body...), ',')
	}
	return &Operation{
		Key: key, Method: http.MethodPost, Path: routeOf(sends[0]).channel.batch.path, ContentType: sends[0].ContentType,
		Body: append(body[:len(body)-1], end...), CreatedAt: sends[0].CreatedAt,
	}, nil
}
