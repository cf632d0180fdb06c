package birdtest

import (
	"maps"
	"net/http"
	"strings"
)

// Handle serves an endpoint with a handler of your own, by a pattern of
// http.ServeMux such as "POST /v1/numbers". It wins over a built-in route. Keys,
// faults and quotas apply to it, so handler is not called for a replay.
func (s *Server) Handle(pattern string, handler http.Handler) { s.handled.Handle(pattern, handler) }

// muxFor picks who serves a request. A pattern for a whole subtree, such as "/v1/",
// takes what is not built in, and leaves email and voice alone.
func (s *Server) muxFor(r *http.Request) *http.ServeMux {
	_, own := s.handled.Handler(r)
	_, builtIn := s.builtIn.Handler(r)
	subtree := strings.HasSuffix(own, "/") || strings.HasSuffix(own, "...}")
	emailOrVoice := strings.Contains(builtIn, "/v1/email/messages") || strings.Contains(builtIn, "/v1/email/batches") || strings.Contains(builtIn, "/v1/voice/")
	if own == "" || subtree && emailOrVoice {
		return s.builtIn
	}
	return s.handled
}

// route adds a built-in endpoint, which counts against a rate-limit policy.
func (s *Server) route(pattern, policy string, serve func(*exchange) reply) {
	s.policies[pattern] = policy
	s.builtIn.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		x, _ := r.Context().Value(exchangeKey{}).(*exchange)
		answer := serve(x)
		maps.Copy(w.Header(), answer.header)
		w.WriteHeader(answer.status)
		_, _ = w.Write(answer.body)
	})
}

func (s *Server) routes() {
	s.route("POST /v1/email/messages", "email_send", s.sendEmail)
	s.route("POST /v1/email/batches", "email_batch", s.sendBatch)
	s.route("GET /v1/email/messages", "list", s.listEmails)
	s.route("GET /v1/email/messages/{id}", "read", s.withMessage(getEmail))
	s.route("POST /v1/email/messages/{id}/cancel", "write", s.withMessage(s.cancelEmail))
	s.route("GET /v1/email/messages/{id}/recipients", "list", s.withMessage(listRecipients))
	s.route("GET /v1/email/messages/{id}/events", "list", s.withMessage(listEvents))
	s.route("GET /v1/email/messages/{id}/content", "read", s.withMessage(getContent))

	s.route("POST /v1/sms/messages", "sms_send", s.sendSMS)
	s.route("POST /v1/sms/batches", "sms_batch", s.sendSMSBatch)
	s.route("GET /v1/sms/messages", "list", s.listSMS)
	s.route("POST /v1/whatsapp/messages", "whatsapp_send", s.sendWhatsApp)
	s.route("GET /v1/whatsapp/messages", "list", s.listWhatsApp)
	for _, channel := range []string{"sms", "whatsapp"} {
		one := "GET /v1/" + channel + "/messages/{id}"
		s.route(one, "read", s.withText(channel, getText))
		s.route(one+"/events", "list", s.withText(channel, listTextEvents))
		s.route(one+"/media/{media}", "read", s.withText(channel, s.locateMedia))
	}
	s.route("POST /v1/whatsapp/messages/{id}/read", "write", s.answering(markRead))
	s.route("PUT /v1/whatsapp/messages/{id}/reaction", "write", s.answering(react))
	s.route("DELETE /v1/whatsapp/messages/{id}/reaction", "write", s.answering(react))
	s.route("GET /v1/whatsapp/messages/{id}/reaction-events", "list", s.withText("whatsapp", listReactions))

	s.route("POST /v1/verify/verifications", "write", s.createVerification)
	s.route("POST /v1/verify/verifications/next-channel", "write", s.nextChannel)
	s.route("POST /v1/verify/verifications/check", "write", s.checkCode)

	s.route("POST /v1/voice/calls", "write", s.createCall)
	s.route("GET /v1/voice/legs", "list", s.listLegs)
	s.route("GET /v1/voice/legs/{id}", "read", s.withCall(getLeg))
	s.route("GET /v1/voice/legs/{id}/trace", "read", s.withCall(getTrace))
	// Bird's TypeScript client, as of 0.63.0, reads legs under their older names.
	s.route("GET /v1/voice/calls", "list", s.listLegs)
	s.route("GET /v1/voice/calls/{id}", "read", s.withCall(getLeg))

	s.suppressionRoutes()
	s.endpointRoutes()
	s.route("GET "+workspacePath, "read", getWorkspace)
	s.route("/", "", func(x *exchange) reply {
		return x.refusal(http.StatusNotFound, "The stand-in has no such endpoint.")
	})
}
