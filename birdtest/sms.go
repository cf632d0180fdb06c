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
func (s *Server) SetSMSFate(to string, statuses ...bird.SMSStatus) {
	setFate(s, "sms", typedNumber(to), statuses)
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
	if blame(x, messages, func(m *text) bool { return !m.ignoresSuppression && s.blocksText(x.workspace, m) }) {
		return x.named(http.StatusUnprocessableEntity, "E12077", "SMSRecipientSuppressed", "A recipient is suppressed for this sender.")
	}
	views := make([]fields, len(messages))
	for i, m := range messages {
		s.send(x, m)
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
