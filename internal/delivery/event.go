package delivery

import (
	"cmp"
	"strings"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/proof"
	"github.com/oncebird/bird/webhook"
)

// FromEvent returns what an event says of a message that was sent. It returns
// false for any other event, and for a test event.
func FromEvent(e *webhook.Event) (Report, bool) {
	kind := string(e.Type)
	r := Report{Status: kind[strings.LastIndexByte(kind, '.')+1:], At: e.Timestamp}
	var (
		statuses map[string]meaning
		lane     string
	)
	switch {
	case e.Test:
	case e.Email != nil:
		statuses, lane = statusesOf.Email, "POST "+channel.EmailsPath
		r.fill(e.Email)
	case e.SMS != nil:
		statuses, lane = statusesOf.SMS, "POST "+channel.SMSPath
		r.MessageID, r.WorkspaceID, r.Mark, r.Address, r.Reason = e.SMS.SMSID, e.SMS.WorkspaceID, markOf(e.SMS.Reference, e.SMS.Metadata), e.SMS.To, e.SMS.Error.Code
	case e.WhatsApp != nil && e.WhatsApp.Recipient == (bird.WhatsAppAddress{}): // one member does not speak for a group
		d := e.WhatsApp
		statuses, lane = statusesOf.WhatsApp, "POST "+channel.WhatsAppPath
		r.MessageID, r.WorkspaceID, r.Mark, r.Reason = d.WhatsAppID, d.WorkspaceID, markOf(d.Reference, d.Metadata), d.Error.Code
		r.Address = cmp.Or(d.To.GroupID, d.To.PhoneNumber, d.To.BSUID)
	case e.Voice != nil:
		statuses = statusesOf.Voice
		r.MessageID, r.WorkspaceID, r.Address = e.Voice.LegID, e.Voice.WorkspaceID, e.Voice.To
		r.Status = map[string]string{"initiated": "ringing", "answered": "in_progress", "ended": string(e.Voice.Status)}[r.Status]
	case e.Verify != nil:
		d := e.Verify
		statuses = statusesOf.Verify
		r.MessageID, r.WorkspaceID, r.Address, r.Reason = d.VerificationID, d.WorkspaceID, cmp.Or(d.Address, d.To.PhoneNumber, d.To.Email), d.Reason
	}

	m, known := statuses[r.Status]
	r.Delivery, r.Rank = m.Delivery, m.Rank
	// No other event shows an acceptance: an open can be about last month's mail.
	if r.Status == "accepted" || r.Status == "scheduled" {
		r.AcceptedIn = lane
	}
	return r, known && r.MessageID != ""
}

func (r *Report) fill(d *webhook.EmailData) {
	r.MessageID, r.WorkspaceID, r.Mark, r.RecipientID, r.Address = d.EmailID, d.WorkspaceID, markOf(d.Reference, d.Metadata), d.RecipientID, d.Recipient
	r.Reason = strings.TrimSpace(d.BounceCode + " " + d.BounceDescription + d.DeferReason + string(d.RejectionReason))
	if r.Status == "out_of_band_bounce" {
		r.Status = "bounced"
	}
}

// markOf prefers the metadata, as a key goes there only if the reference is the user's own.
func markOf(reference string, metadata map[string]any) string {
	key, _ := metadata[proof.MetadataMark].(string)
	spare, _ := metadata[proof.SpareMark].(string)
	return cmp.Or(spare, key, reference)
}
