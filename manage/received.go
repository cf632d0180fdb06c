package manage

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/option"
)

// ErrNotInAThread means that [EmailThreadMessagesService.Find] has found no thread with the message.
var ErrNotInAThread = errors.New("no thread has the message; it may not be filed yet, or may not have come to a mailbox")

// Find returns a received message as its thread has it, with the ThreadID that Reply needs. It is
// for the event email.received, which names no thread. The second string, the sender's address, is not used.
//
// If the message is in no thread, or Bird does not know its id, the error matches [ErrNotInAThread].
// [EmailInboundMessagesService] reads any received message, in a thread or not.
func (s *EmailThreadMessagesService) Find(ctx context.Context, inboundMessageID, _ string, opts ...option.RequestOption) (*EmailThreadMessage, error) {
	message, err := s.find(ctx, inboundMessageID, opts)
	var answer *bird.APIError
	if errors.As(err, &answer) && answer.StatusCode == http.StatusNotFound {
		return nil, s.notInAThread(inboundMessageID, fmt.Errorf("%w: %w", ErrNotInAThread, answer))
	}
	return message, err
}

func (s *EmailThreadMessagesService) find(ctx context.Context, id string, opts []option.RequestOption) (*EmailThreadMessage, error) {
	inbound := EmailInboundMessagesService{client: s.client}
	received, err := inbound.Get(ctx, id, opts...)
	if err != nil {
		return nil, err
	}
	if received.ThreadID == "" {
		return nil, s.notInAThread(id, ErrNotInAThread)
	}
	return s.Get(ctx, received.ThreadID, id, opts...)
}

func (s *EmailThreadMessagesService) notInAThread(id string, cause error) error {
	return bridge.Open(s.client).Fail(newRequest(http.MethodGet, "/v1/email/inbound-messages/{id}", id), cause)
}
