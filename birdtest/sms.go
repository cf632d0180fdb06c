package birdtest

import (
	"net/http"
	"slices"
	"time"

	"github.com/oncebird/bird"
)

// SMS returns every SMS accepted so far, in all workspaces, oldest first.
func (s *Server) SMS() []Message { return s.sent("sms") }

// SetSMSFate has each later SMS to a number go through statuses, one delivery time
// apart: SetSMSFate(to, "failed", "delivered") gives a late delivery report. With
// none, as by default, it is delivered.
func (s *Server) SetSMSFate(to string, statuses ...bird.SMSStatus) { setFate(s, "sms", to, statuses) }

// ReceiveSMS has a contact write to the workspace of [APIKey], and returns the
// message's id. Files make it an MMS.
func (s *Server) ReceiveSMS(from, to, body string, files ...Attachment) (id string) {
	m := inboundText("sms", from, to, body)
	var media []fields
	ids := make([]string, len(files))
	for i, f := range files {
		ids[i] = newID("smf")
		media = append(media, fields{"id": marshal(ids[i]), "mime_type": marshal(f.ContentType), "filename": marshal(orNull(f.Filename))})
	}
	if media != nil {
		m.view["media"], m.hook["media"] = marshal(media), marshal(media)
	}
	m.both("text", body)
	m.describeSMS(countSegments(body), media != nil)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.store(nil, m, "sms")
	for i, f := range files {
		s.keepFile(ids[i], m.ID, f)
	}
	return m.ID
}

func (s *Server) sendSMS(x *exchange) reply {
	return s.acceptSMS(x, oneMessage, func(views []fields) fields { return views[0] })
}

func (s *Server) sendSMSBatch(x *exchange) reply {
	return s.acceptSMS(x, batchOfMessages, func(views []fields) fields {
		return fields{"data": marshal(views), "summary": marshal(fields{"accepted_count": marshal(len(views))})}
	})
}

// acceptSMS accepts all of a request's messages, or none.
func (s *Server) acceptSMS(x *exchange, split func(value) []value, answer func([]fields) fields) reply {
	body, ok := x.parseBody()
	if !ok {
		return x.refusal(http.StatusBadRequest, "The body is not JSON.")
	}
	var messages []*text
	for _, item := range split(body) {
		messages = append(messages, readSMS(item))
	}
	if len(*body.found) > 0 {
		return x.invalid(*body.found)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.ContainsFunc(messages, func(m *text) bool { return s.smsBlocks.find(x.workspace, m.To, m.From) != nil }) {
		return x.named(http.StatusUnprocessableEntity, "E12077", "SMSRecipientSuppressed", "A recipient is suppressed for this sender.")
	}
	views := make([]fields, len(messages))
	for i, m := range messages {
		s.store(x, m, "sms")
		views[i] = m.view.with(fields{"status": marshal("accepted")})
	}
	return jsonReply(http.StatusAccepted, answer(views))
}

func (s *Server) listSMS(x *exchange) reply {
	f := x.filters()
	codes, country, contentType := f.all("error_code"), f.text("country"), f.oneOf("content_type", []string{"sms", "mms"})
	return s.listTexts(f, "sms", func(m *text, now time.Time) bool {
		return (len(codes) == 0 || slices.Contains(codes, troubles["sms"][m.state(now).status])) &&
			admits(country, countryOf(m.To)) && (contentType == "" || string(m.view["content_type"]) == `"`+contentType+`"`)
	})
}
