package bird

import (
	"context"
	"iter"
	"net/http"
	"time"

	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/pasted"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/option"
)

// EmailService sends email and follows it to delivery.
type EmailService struct {
	client *Client
}

// Send sends one email. A nil error means that Bird accepted it, which is not
// delivery; for any other, ask [OutcomeOf].
//
// An unset Category means marketing, which is not sent to people who have
// unsubscribed. Receipts and password resets want [CategoryTransactional].
func (s *EmailService) Send(ctx context.Context, params EmailSendParams, opts ...option.RequestOption) (*EmailMessage, error) {
	return do[EmailMessage](ctx, s.client, params.request(), opts)
}

// PrepareSend freezes what Send would send, for [Client.Submit] with an
// [*EmailMessage]. It does no I/O.
func (s *EmailService) PrepareSend(params EmailSendParams, opts ...option.RequestOption) (*Operation, error) {
	return s.client.prepare(params.request(), opts)
}

// SendBatch sends up to 100 emails under one key. Bird accepts all or none, and
// counts the batch once against its rate limit.
func (s *EmailService) SendBatch(ctx context.Context, params EmailSendBatchParams, opts ...option.RequestOption) (*EmailBatch, error) {
	return do[EmailBatch](ctx, s.client, params.request(), opts)
}

// PrepareSendBatch freezes what SendBatch would send, for [Client.Submit] with
// an [*EmailBatch]. It does no I/O.
func (s *EmailService) PrepareSendBatch(params EmailSendBatchParams, opts ...option.RequestOption) (*Operation, error) {
	return s.client.prepare(params.request(), opts)
}

// Get returns one message, with its status rolled up across recipients. Just
// after acceptance it can give a 404.
func (s *EmailService) Get(ctx context.Context, id string, opts ...option.RequestOption) (*EmailMessage, error) {
	return do[EmailMessage](ctx, s.client, itemRequest(http.MethodGet, channel.EmailsPath, id, ""), opts)
}

// Cancel cancels a scheduled message. Bird refuses any other with a 409, also
// one that is already canceled.
func (s *EmailService) Cancel(ctx context.Context, id string, opts ...option.RequestOption) error {
	return s.client.act(ctx, itemRequest(http.MethodPost, channel.EmailsPath, id, "/cancel"), opts)
}

// EmailListParams filters and pages a list of messages. Zero fields are not sent.
type EmailListParams struct {
	// Limit is the size of a page, 1 to 100, and not of the whole list.
	Limit         int
	StartingAfter string
	// EndingBefore makes List page towards newer messages.
	EndingBefore string

	Reference string
	// To also matches cc and bcc.
	To   string
	From string
	// Tags are "name" or "name:value", and all must match.
	Tags        []string
	Status      EmailStatus
	Category    EmailCategory
	BroadcastID string
	// CreatedAfter is inclusive, CreatedBefore is not.
	CreatedAfter  time.Time
	CreatedBefore time.Time
}

func (p EmailListParams) query() *query {
	q := pageQuery(p.Limit, p.StartingAfter, p.EndingBefore)
	q.add("reference", p.Reference)
	q.addTyped("to", p.To, pasted.Address)
	q.addTyped("from", p.From, pasted.Address)
	q.add("tag", p.Tags...)
	q.add("status", string(p.Status))
	q.add("category", string(p.Category))
	q.add("broadcast_id", p.BroadcastID)
	q.addTime("created_after", p.CreatedAfter)
	q.addTime("created_before", p.CreatedBefore)
	return q
}

var listEmails = request{Method: http.MethodGet, Path: channel.EmailsPath}

// List yields every matching message, newest first, and ends after an error.
// The list can lag: an empty one does not prove that nothing was sent.
func (s *EmailService) List(ctx context.Context, params EmailListParams, opts ...option.RequestOption) iter.Seq2[*EmailMessage, error] {
	return list[EmailMessage](ctx, s.client, listEmails, params.query(), opts)
}

// ListPage returns one page of what List yields.
func (s *EmailService) ListPage(ctx context.Context, params EmailListParams, opts ...option.RequestOption) (*Page[EmailMessage], error) {
	return page[EmailMessage](ctx, s.client, listEmails, params.query(), opts)
}

// Wait polls a message until its status is [EmailStatus.Final]. A scheduled
// message is waited for too, so give ctx a deadline.
//
// It rides out a 404 and passing failures for as long as
// [option.WithMaxElapsed] allows. With any error, also when ctx ends, it returns
// the last state that it saw, or nil if there was none.
func (s *EmailService) Wait(ctx context.Context, id string, opts ...option.RequestOption) (*EmailMessage, error) {
	final := func(m *EmailMessage) bool { return m.Status.Final() }
	return wait(ctx, s.client, itemRequest(http.MethodGet, channel.EmailsPath, id, ""), final, opts)
}

// Recipients yields one row per delivery of a message, and ends after an error.
func (s *EmailService) Recipients(ctx context.Context, id string, opts ...option.RequestOption) iter.Seq2[*EmailRecipient, error] {
	r := itemRequest(http.MethodGet, channel.EmailsPath, id, "/recipients")
	return list[EmailRecipient](ctx, s.client, r, pageQuery(wire.MaxPageSize, "", ""), opts)
}

// EmailEventsParams filters a message's events.
type EmailEventsParams struct {
	Type EmailEventType
}

// Events yields what happened to a message, oldest first, and ends after an error.
func (s *EmailService) Events(ctx context.Context, id string, params EmailEventsParams, opts ...option.RequestOption) iter.Seq2[*EmailEvent, error] {
	q := pageQuery(wire.MaxPageSize, "", "")
	q.add("type", string(params.Type))
	return list[EmailEvent](ctx, s.client, itemRequest(http.MethodGet, channel.EmailsPath, id, "/events"), q, opts)
}

// EmailContentParams picks whose copy of a message to read.
type EmailContentParams struct {
	// RecipientID is needed if the message was personalized for several people.
	RecipientID string
}

// Content returns a message's bodies. Bird answers 404 if it stores none, 425
// if it has not stored them yet, and 410 once they have expired.
func (s *EmailService) Content(ctx context.Context, id string, params EmailContentParams, opts ...option.RequestOption) (*EmailContent, error) {
	q := newQuery()
	q.add("recipient_id", params.RecipientID)
	r := with(itemRequest(http.MethodGet, channel.EmailsPath, id, "/content"), q)
	r.Expect = channel.Object
	return do[EmailContent](ctx, s.client, r, opts)
}
