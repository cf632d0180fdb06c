package bird

import (
	"context"
	"iter"
	"net/http"
	"time"

	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/jsonenc"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/option"
)

// The methods in this file answer a message that was received in the last 15 days.

// WhatsAppMarkReadParams go with a read receipt.
type WhatsAppMarkReadParams struct {
	// TypingIndicator shows the contact that an answer is on its way.
	TypingIndicator bool
}

// MarkRead sends a read receipt for a received message.
func (s *WhatsAppService) MarkRead(ctx context.Context, id string, params WhatsAppMarkReadParams, opts ...option.RequestOption) error {
	return s.client.act(ctx, withObject(itemRequest(http.MethodPost, channel.WhatsAppPath, id, "/read"), func(w *jsonenc.Writer) {
		w.Bool("typing_indicator", &params.TypingIndicator)
	}), opts)
}

// React puts one emoji on a received message, in place of any earlier one. The result
// has its ID and Emoji; ReactionEvents shows what became of it.
func (s *WhatsAppService) React(ctx context.Context, id, emoji string, opts ...option.RequestOption) (*WhatsAppReactionEvent, error) {
	return do[WhatsAppReactionEvent](ctx, s.client, withObject(itemRequest(http.MethodPut, channel.WhatsAppPath, id, "/reaction"), func(w *jsonenc.Writer) {
		writeRequired(w, "emoji", emoji)
	}), opts)
}

// RemoveReaction takes our emoji off a received message.
func (s *WhatsAppService) RemoveReaction(ctx context.Context, id string, opts ...option.RequestOption) error {
	return s.client.act(ctx, itemRequest(http.MethodDelete, channel.WhatsAppPath, id, "/reaction"), opts)
}

// ReactionEvents yields the reactions to a message and their removals, and ends after an error.
func (s *WhatsAppService) ReactionEvents(ctx context.Context, id string, opts ...option.RequestOption) iter.Seq2[*WhatsAppReactionEvent, error] {
	r := itemRequest(http.MethodGet, channel.WhatsAppPath, id, "/reaction-events")
	return list[WhatsAppReactionEvent](ctx, s.client, r, pageQuery(wire.MaxPageSize, "", ""), opts)
}

// WhatsAppReactionEvent is a reaction, or its removal.
type WhatsAppReactionEvent struct {
	ID string `json:"id"`
	// Emoji is empty for a removal.
	Emoji      string          `json:"emoji,omitempty"`
	Status     WhatsAppStatus  `json:"status,omitempty"`
	From       WhatsAppAddress `json:"from,omitzero"`
	Error      WhatsAppError   `json:"error,omitzero"`
	OccurredAt time.Time       `json:"occurred_at,omitzero"`
}
