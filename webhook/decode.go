package webhook

import (
	"bytes"
	"encoding/json"
	"time"

	"github.com/oncebird/bird/internal/jsondec"
)

func decode(id string, body []byte) (*Event, error) {
	var envelope struct {
		Type      EventType       `json:"type"`
		Timestamp time.Time       `json:"timestamp"`
		Test      bool            `json:"test"`
		Data      json.RawMessage `json:"data"`
	}
	if !jsondec.Lenient(body, &envelope) || envelope.Type == "" && !envelope.Test {
		return nil, ErrMalformed
	}
	e := &Event{ID: id, Type: envelope.Type, Timestamp: envelope.Timestamp, Test: envelope.Test, Data: envelope.Data, Body: body}
	if e.Test && !bytes.HasPrefix(e.Data, []byte("{")) {
		return e, nil
	}
	e.setTyped()
	return e, nil
}

// setTyped sets the field that is for the event's type, if there is one.
func (e *Event) setTyped() {
	switch e.Type {
	case EmailAccepted, EmailProcessed, EmailDelivered, EmailDeferred, EmailBounced, EmailOutOfBandBounce,
		EmailRejected, EmailComplained, EmailOpened, EmailClicked, EmailUnsubscribed, EmailListUnsubscribed,
		EmailScheduled, EmailCanceled:
		e.Email = decodeData[EmailData](e.Data)
	case EmailReceived:
		e.Received = decodeData[ReceivedData](e.Data)
	case EmailSuppressionCreated:
		e.Suppression = decodeData[SuppressionData](e.Data)
	case VoiceCallInitiated, VoiceCallAnswered, VoiceCallEnded:
		e.Voice = decodeData[VoiceData](e.Data)
	case SMSAccepted, SMSSent, SMSDelivered, SMSUndelivered, SMSFailed, SMSRejected, SMSExpired, SMSReceived:
		e.SMS = decodeData[SMSData](e.Data)
	case SMSSuppressionCreated:
		e.SMSSuppression = decodeData[SMSSuppressionData](e.Data)
	case WhatsAppAccepted, WhatsAppSent, WhatsAppDelivered, WhatsAppRead, WhatsAppFailed, WhatsAppRejected, WhatsAppReceived, WhatsAppReacted:
		e.WhatsApp = decodeData[WhatsAppData](e.Data)
	case WhatsAppSuppressionCreated:
		e.WhatsAppSuppression = decodeData[WhatsAppSuppressionData](e.Data)
	case WhatsAppJoinRequestCreated, WhatsAppJoinRequestRevoked:
		e.WhatsAppGroup = decodeData[WhatsAppGroupData](e.Data)
	case VerifyCreated, VerifyVerified, VerifyFailed, VerifyAttemptSent, VerifyAttemptDelivered, VerifyAttemptUndelivered:
		e.Verify = decodeData[VerifyData](e.Data)
	case PreferenceRevoked, PreferenceGranted, PreferenceDeleted:
		e.Preference = decodeData[PreferenceData](e.Data)
	case DomainVerified, DomainFailed:
		e.Domain = decodeData[DomainData](e.Data)
	case MailboxMessageReceived, MailboxMessageSent, MailboxMessageDelivered, MailboxMessageFailed, MailboxThreadCreated, MailboxSuspended:
		e.Mailbox = decodeData[MailboxData](e.Data)
	}
}

// decodeData keeps what it can. Refusing an event for one odd field would only
// have Bird send it again until it gives up.
func decodeData[T any](data json.RawMessage) *T {
	typed := new(T)
	jsondec.Lenient(data, typed)
	return typed
}
