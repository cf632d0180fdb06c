package bird

import (
	"context"
	"iter"
	"net/http"
	"time"

	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/pasted"
	"github.com/oncebird/bird/option"
)

// SMSService sends SMS and MMS, and follows them to delivery.
type SMSService struct {
	client *Client
}

// Send sends one SMS. A nil error means that Bird accepted it, which is not delivery;
// for any other, ask [OutcomeOf]. An SMS cannot be scheduled or canceled.
func (s *SMSService) Send(ctx context.Context, params SMSSendParams, opts ...option.RequestOption) (*SMSMessage, error) {
	return do[SMSMessage](ctx, s.client, params.request(), opts)
}

// PrepareSend freezes what Send would send, for [Client.Submit] with an
// [*SMSMessage]. It does no I/O.
func (s *SMSService) PrepareSend(params SMSSendParams, opts ...option.RequestOption) (*Operation, error) {
	return s.client.prepare(params.request(), opts)
}

// SendBatch sends up to 100 SMS under one key. One that is invalid refuses all.
//
// The answer repeats each text, and Bird may not keep one of over 256 KiB for a
// replay. So with [option.WithoutLookup], send long texts in smaller batches.
func (s *SMSService) SendBatch(ctx context.Context, params SMSSendBatchParams, opts ...option.RequestOption) (*SMSBatch, error) {
	return do[SMSBatch](ctx, s.client, params.request(), opts)
}

// PrepareSendBatch freezes what SendBatch would send, for [Client.Submit] with an
// [*SMSBatch]. It does no I/O.
func (s *SMSService) PrepareSendBatch(params SMSSendBatchParams, opts ...option.RequestOption) (*Operation, error) {
	return s.client.prepare(params.request(), opts)
}

// Get returns one message, sent or received. Just after acceptance it can give a 404.
func (s *SMSService) Get(ctx context.Context, id string, opts ...option.RequestOption) (*SMSMessage, error) {
	return do[SMSMessage](ctx, s.client, itemRequest(http.MethodGet, channel.SMSPath, id, ""), opts)
}

// Wait polls a message, in the way of [EmailService.Wait], until its status is
// [SMSStatus.Final], failed or undelivered.
//
// The last two are not final. Bird has stopped trying, but a late report from the
// carrier can still turn either into delivered. Sending the SMS again can duplicate it.
func (s *SMSService) Wait(ctx context.Context, id string, opts ...option.RequestOption) (*SMSMessage, error) {
	over := func(m *SMSMessage) bool {
		return m.Status.Final() || m.Status == SMSStatusFailed || m.Status == SMSStatusUndelivered
	}
	return wait(ctx, s.client, itemRequest(http.MethodGet, channel.SMSPath, id, ""), over, opts)
}

// SMSEventsParams filters a message's events.
type SMSEventsParams struct {
	// Type is such as "sms.delivered". Package webhook has constants.
	Type string
}

// Events yields what happened to a message, oldest first, and ends after an error.
func (s *SMSService) Events(ctx context.Context, id string, params SMSEventsParams, opts ...option.RequestOption) iter.Seq2[*SMSEvent, error] {
	q := newQuery()
	q.add("type", params.Type)
	return list[SMSEvent](ctx, s.client, itemRequest(http.MethodGet, channel.SMSPath, id, "/events"), q, opts)
}

// Media downloads a file of a received MMS. The caller closes it. Bird answers 410
// once the file is gone, and 404 if it has expired or cannot be read yet.
func (s *SMSService) Media(ctx context.Context, id, mediaID string, opts ...option.RequestOption) (*Media, error) {
	return s.client.download(ctx, mediaRequest(channel.SMSPath, id, mediaID), opts)
}

// SMSListParams filters and pages a list of messages. Zero fields are not sent.
type SMSListParams struct {
	// Limit is the size of a page, 1 to 100, and not of the whole list.
	Limit         int
	StartingAfter string
	// EndingBefore makes List page towards newer messages.
	EndingBefore string

	Reference string
	To        string
	From      string
	Direction Direction
	Category  Category
	// Tags are "name" or "name:value", and all must match.
	Tags       []string
	Statuses   []SMSStatus
	ErrorCodes []string
	// Country is two letters, such as "NL". ContentType is "sms" or "mms".
	Country     string
	ContentType string
	// CreatedAfter is inclusive, CreatedBefore is not.
	CreatedAfter  time.Time
	CreatedBefore time.Time
}

func (p SMSListParams) query() *query {
	q := pageQuery(p.Limit, p.StartingAfter, p.EndingBefore)
	q.add("reference", p.Reference)
	q.addTyped("to", p.To, pasted.Phone)
	q.addTyped("from", p.From, pasted.Phone)
	q.add("direction", string(p.Direction))
	q.add("category", string(p.Category))
	q.add("tag", p.Tags...)
	for _, status := range p.Statuses {
		q.add("status", string(status))
	}
	q.add("error_code", p.ErrorCodes...)
	q.add("country", countryCode(p.Country))
	q.add("content_type", p.ContentType)
	q.addTime("created_after", p.CreatedAfter)
	q.addTime("created_before", p.CreatedBefore)
	return q
}

var listSMS = request{Method: http.MethodGet, Path: channel.SMSPath}

// List yields every matching message, received ones too, newest first. It ends after
// an error. The list can lag: an empty one does not prove that nothing was sent.
func (s *SMSService) List(ctx context.Context, params SMSListParams, opts ...option.RequestOption) iter.Seq2[*SMSMessage, error] {
	return list[SMSMessage](ctx, s.client, listSMS, params.query(), opts)
}

// ListPage returns one page of what List yields. A page can be empty and still have a next.
func (s *SMSService) ListPage(ctx context.Context, params SMSListParams, opts ...option.RequestOption) (*Page[SMSMessage], error) {
	return page[SMSMessage](ctx, s.client, listSMS, params.query(), opts)
}
