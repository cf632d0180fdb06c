package channel

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/oncebird/bird/internal/wire"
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

// BatchLimits say how single sends can be joined by [JoinBatch].
type BatchLimits struct {
	// Lane is that of the batches.
	Lane string
	// Messages and Bytes are the most that one batch should hold.
	Messages, Bytes int
	// Size is what this send counts towards Bytes.
	Size int
}

// BatchLimitsOf returns those of a send's channel, and false if it cannot go in a batch.
func BatchLimitsOf(send wire.Request) (BatchLimits, bool) {
	r := RouteOf(send)
	if r.kind != sendOne || r.batch.path == "" || send.Path != send.Endpoint() {
		return BatchLimits{}, false
	}
	limits := r.BatchLimits()
	if limits.Size = len(send.Body); r.batch.size != nil {
		limits.Size = r.batch.size(send.Body)
	}
	return limits, true
}

// BatchLimits returns those of the route's channel, with no size.
func (r Route) BatchLimits() BatchLimits {
	return BatchLimits{Lane: http.MethodPost + " " + r.batch.path, Messages: r.batch.messages, Bytes: r.batch.bytes}
}

// JoinBatch makes one batch, under key, of single sends of one channel. Each keeps its
// bytes, and the same sends give the same batch in every release.
func JoinBatch(key string, sends []wire.Request) (wire.Request, error) {
	if len(sends) == 0 {
		return wire.Request{}, errors.New("a batch needs a message")
	}
	size := 0
	for i, send := range sends {
		if _, ok := BatchLimitsOf(send); !ok || send.Path != sends[0].Path {
			return wire.Request{}, fmt.Errorf("message %d cannot go in this batch", i)
		}
		size += len(send.Body) + 1
	}
	const start, end = `{"messages":[`, `]}`
	body := append(make([]byte, 0, len(start)+size+len(end)), start...)
	for _, send := range sends {
		body = append(append(body, send.Body...), ',')
	}
	return wire.Request{
		Key: key, Method: http.MethodPost, Path: RouteOf(sends[0]).batch.path, ContentType: sends[0].ContentType,
		Body: append(body[:len(body)-1], end...),
	}, nil
}
