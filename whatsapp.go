package bird

import (
	"context"
	"iter"
	"net/http"
	"time"

	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/jsonenc"
	"github.com/oncebird/bird/internal/pasted"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/option"
)

// WhatsAppService sends WhatsApp messages, and follows them to delivery.
type WhatsAppService struct {
	client *Client
}

// Send sends one message. A nil error means that Bird accepted it, which is not
// delivery; for any other, ask [OutcomeOf].
//
// Anything but a template is refused, unless the contact has written or called in
// the last 24 hours.
func (s *WhatsAppService) Send(ctx context.Context, params WhatsAppSendParams, opts ...option.RequestOption) (*WhatsAppMessage, error) {
	return do[WhatsAppMessage](ctx, s.client, params.request(), opts)
}

// PrepareSend freezes what Send would send, for [Client.Submit] with a
// [*WhatsAppMessage]. It does no I/O.
func (s *WhatsAppService) PrepareSend(params WhatsAppSendParams, opts ...option.RequestOption) (*Operation, error) {
	return s.client.prepare(params.request(), opts)
}

// Get returns one message, sent or received. Just after acceptance it can give a 404.
func (s *WhatsAppService) Get(ctx context.Context, id string, opts ...option.RequestOption) (*WhatsAppMessage, error) {
	return do[WhatsAppMessage](ctx, s.client, itemRequest(http.MethodGet, channel.WhatsAppPath, id, ""), opts)
}

// Wait polls a message until its status is [WhatsAppStatus.Final], in the way of
// [EmailService.Wait]. Being read is no status, and can come later: see ReadAt. A
// message to a group stays sent until every member has it, so give ctx a deadline.
func (s *WhatsAppService) Wait(ctx context.Context, id string, opts ...option.RequestOption) (*WhatsAppMessage, error) {
	final := func(m *WhatsAppMessage) bool { return m.Status.Final() }
	return wait(ctx, s.client, itemRequest(http.MethodGet, channel.WhatsAppPath, id, ""), final, opts)
}

// WhatsAppEventsParams filters a message's events.
type WhatsAppEventsParams struct {
	// Type is such as "whatsapp.read". Package webhook has constants.
	Type string
}

// Events yields what happened to a message, oldest first, and ends after an error.
func (s *WhatsAppService) Events(ctx context.Context, id string, params WhatsAppEventsParams, opts ...option.RequestOption) iter.Seq2[*WhatsAppEvent, error] {
	q := newQuery()
	q.add("type", params.Type)
	return list[WhatsAppEvent](ctx, s.client, itemRequest(http.MethodGet, channel.WhatsAppPath, id, "/events"), q, opts)
}

// Media downloads a file of a received message. The caller closes it. Bird answers
// 410 once the file is gone, and 404 if it has expired or cannot be read yet.
func (s *WhatsAppService) Media(ctx context.Context, id, mediaID string, opts ...option.RequestOption) (*Media, error) {
	return s.client.download(ctx, mediaRequest(channel.WhatsAppPath, id, mediaID), opts)
}

// WhatsAppListParams filters and pages a list of messages. Zero fields are not sent.
type WhatsAppListParams struct {
	// Limit is the size of a page, 1 to 100, and not of the whole list.
	Limit         int
	StartingAfter string
	// EndingBefore makes List page towards newer messages.
	EndingBefore string

	Reference string
	// To never matches a group; GroupID does.
	To        string
	From      string
	BSUID     string
	GroupID   string
	Direction Direction
	Category  Category
	// Tags are "name" or "name:value", and all must match.
	Tags     []string
	Statuses []WhatsAppStatus
	// CreatedAfter is inclusive, CreatedBefore is not.
	CreatedAfter  time.Time
	CreatedBefore time.Time
}

func (p WhatsAppListParams) query() *query {
	q := pageQuery(p.Limit, p.StartingAfter, p.EndingBefore)
	q.add("reference", p.Reference)
	q.addTyped("to", p.To, pasted.Phone)
	q.addTyped("from", p.From, pasted.Phone)
	q.add("bsuid", p.BSUID)
	q.add("group_id", p.GroupID)
	q.add("direction", string(p.Direction))
	q.add("category", string(p.Category))
	q.add("tag", p.Tags...)
	for _, status := range p.Statuses {
		q.add("status", string(status))
	}
	q.addTime("created_after", p.CreatedAfter)
	q.addTime("created_before", p.CreatedBefore)
	return q
}

var listWhatsApp = request{Method: http.MethodGet, Path: channel.WhatsAppPath}

// List yields every matching message, received ones too, newest first. It ends after
// an error. The list can lag: an empty one does not prove that nothing was sent.
func (s *WhatsAppService) List(ctx context.Context, params WhatsAppListParams, opts ...option.RequestOption) iter.Seq2[*WhatsAppMessage, error] {
	return list[WhatsAppMessage](ctx, s.client, listWhatsApp, params.query(), opts)
}

// ListPage returns one page of what List yields.
func (s *WhatsAppService) ListPage(ctx context.Context, params WhatsAppListParams, opts ...option.RequestOption) (*Page[WhatsAppMessage], error) {
	return page[WhatsAppMessage](ctx, s.client, listWhatsApp, params.query(), opts)
}

// The methods below answer a message that was received in the last 15 days.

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
