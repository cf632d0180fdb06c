package bird

import (
	"errors"
	"reflect"

	"github.com/oncebird/bird/option"
)

// Sendable is what can be sent: the parameters of any channel's send, or a prepared
// [*Operation]. The outbox takes one.
type Sendable interface {
	// sendRequest is zero for an operation.
	sendRequest() request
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

// PrepareAny is the Prepare method of whichever channel message is of. It returns
// an operation as it is.
func (c *Client) PrepareAny(message Sendable, opts ...option.RequestOption) (*Operation, error) {
	if v := reflect.ValueOf(message); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return c.prepare(request{err: errors.New("the message is nil")}, opts)
	}
	if op, prepared := message.(*Operation); prepared {
		return op, nil
	}
	return c.prepare(message.sendRequest(), opts)
}
