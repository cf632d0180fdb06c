package webhook

import (
	"cmp"
	"strings"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/fate"
)

// DeliveryReport returns what the event says of a message that was sent, in the same
// terms for every channel. It returns false for any other event, and for a test event.
func (e *Event) DeliveryReport() (bird.DeliveryReport, bool) {
	kind := string(e.Type)
	r := bird.DeliveryReport{Status: kind[strings.LastIndexByte(kind, '.')+1:], At: e.Timestamp}
	var (
		statuses map[string]fate.Meaning
		lane     string
	)
	switch {
	case e.Test:
	case e.Email != nil:
		statuses, lane = fate.Of.Email, "POST /v1/email/messages"
		e.Email.fill(&r)
	case e.SMS != nil:
		statuses, lane = fate.Of.SMS, "POST /v1/sms/messages"
		r.MessageID, r.WorkspaceID, r.Reference, r.Address, r.Reason = e.SMS.SMSID, e.SMS.WorkspaceID, e.SMS.Reference, e.SMS.To, e.SMS.Error.Code
	case e.WhatsApp != nil && e.WhatsApp.Recipient == (bird.WhatsAppAddress{}): // one member does not speak for a group
		d := e.WhatsApp
		statuses, lane = fate.Of.WhatsApp, "POST /v1/whatsapp/messages"
		r.MessageID, r.WorkspaceID, r.Reference, r.Reason = d.WhatsAppID, d.WorkspaceID, d.Reference, d.Error.Code
		r.Address = cmp.Or(d.To.GroupID, d.To.PhoneNumber, d.To.BSUID)
	case e.Voice != nil:
		statuses = fate.Of.Voice
		r.MessageID, r.WorkspaceID, r.Address = e.Voice.LegID, e.Voice.WorkspaceID, e.Voice.To
		r.Status = map[string]string{"initiated": "ringing", "answered": "in_progress", "ended": string(e.Voice.Status)}[r.Status]
	case e.Verify != nil:
		d := e.Verify
		statuses = fate.Of.Verify
		r.MessageID, r.WorkspaceID, r.Address, r.Reason = d.VerificationID, d.WorkspaceID, cmp.Or(d.Address, d.To.PhoneNumber, d.To.Email), d.Reason
	}

	meaning, known := statuses[r.Status]
	r.Delivered, r.Failed, r.Rank = meaning.Delivered, meaning.Failed, meaning.Rank
	// No other event shows an acceptance: an open can be about last month's mail.
	if r.Status == "accepted" || r.Status == "scheduled" {
		r.AcceptedIn = lane
	}
	return r, known && r.MessageID != ""
}

func (d *EmailData) fill(r *bird.DeliveryReport) {
	r.MessageID, r.WorkspaceID, r.Reference, r.RecipientID, r.Address = d.EmailID, d.WorkspaceID, d.Reference, d.RecipientID, d.Recipient
	r.Reason = strings.TrimSpace(d.BounceCode + " " + d.BounceDescription + d.DeferReason + string(d.RejectionReason))
	if r.Status == "out_of_band_bounce" {
		r.Status = "bounced"
	}
}
