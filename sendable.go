package bird

// Sendable is what can be sent: the parameters of any channel's send, or a prepared
// [*Operation]. The outbox takes one.
type Sendable interface {
	// sendRequest is zero for an operation.
	sendRequest() request
}

func (p EmailSendParams) sendRequest() request { return p.request() }

func (p EmailSendBatchParams) sendRequest() request { return p.request() }

func (p SMSSendParams) sendRequest() request { return p.request() }

func (p SMSSendBatchParams) sendRequest() request { return p.request() }

func (p WhatsAppSendParams) sendRequest() request { return p.request() }

func (p VoiceCallsCreateParams) sendRequest() request { return p.request() }

func (p VerifyCreateParams) sendRequest() request { return p.request() }

func (p VerifyNextChannelParams) sendRequest() request { return p.request() }

func (*Operation) sendRequest() request { return request{} }
