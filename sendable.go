package bird

import (
	"slices"

	"github.com/oncebird/bird/internal/pasted"
)

// Sendable is what can be sent: the parameters of any channel's send, or a prepared
// [*Operation]. The outbox takes one.
type Sendable interface {
	// Both are zero for an operation.
	sendRequest() request
	recipients() []string
}

func (p EmailSendParams) sendRequest() request         { return p.request() }
func (p EmailSendBatchParams) sendRequest() request    { return p.request() }
func (p SMSSendParams) sendRequest() request           { return p.request() }
func (p SMSSendBatchParams) sendRequest() request      { return p.request() }
func (p WhatsAppSendParams) sendRequest() request      { return p.request() }
func (p VoiceCallsCreateParams) sendRequest() request  { return p.request() }
func (p VerifyCreateParams) sendRequest() request      { return p.request() }
func (p VerifyNextChannelParams) sendRequest() request { return p.request() }
func (*Operation) sendRequest() request                { return request{} }

func (p EmailSendParams) recipients() []string         { return slices.Concat(p.To, p.Cc, p.Bcc) }
func (p EmailSendBatchParams) recipients() []string    { return recipientsOf(p.Messages) }
func (p SMSSendBatchParams) recipients() []string      { return recipientsOf(p.Messages) }
func (p WhatsAppSendParams) recipients() []string      { return []string{p.To} }
func (p VoiceCallsCreateParams) recipients() []string  { return []string{p.To} }
func (p VerifyCreateParams) recipients() []string      { return []string{p.To.PhoneNumber, p.To.Email} }
func (p VerifyNextChannelParams) recipients() []string { return []string{p.To.PhoneNumber, p.To.Email} }
func (*Operation) recipients() []string                { return nil }

func (p SMSSendParams) recipients() []string {
	return []string{pasted.Abroad(p.To, countryCode(p.ToCountryCode))}
}

func recipientsOf[Message Sendable](messages []Message) (all []string) {
	for _, message := range messages {
		all = append(all, message.recipients()...)
	}
	return all
}
