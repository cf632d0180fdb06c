package birdtest

import (
	"net/http"
	"strings"

	"github.com/oncebird/bird/internal/pasted"
)

// suppression blocks sends to a recipient. For an SMS, it blocks those of one sender.
type suppression struct {
	resource
	to, from string
}

type suppressions struct{ collection[*suppression] }

func (s *Server) suppressionRoutes() {
	for path, c := range map[string]*suppressions{"/v1/email/suppressions": &s.emailBlocks, "/v1/sms/suppressions": &s.smsBlocks} {
		s.route("GET "+path+"/{id}", "read", c.with(s, c.get))
		s.route("DELETE "+path+"/{id}", "write", c.with(s, c.remove))
	}
	s.route("POST /v1/email/suppressions", "write", s.suppressEmail)
	s.route("GET /v1/email/suppressions", "list", s.emailBlocks.list(s, "email", "reason"))
	s.route("POST /v1/sms/suppressions", "write", s.suppressSMS)
	s.route("GET /v1/sms/suppressions", "list", s.smsBlocks.list(s, "destination", "originator", "reason"))
}

// Unsubscribe has an address opt out, in every workspace. From then on marketing mail to it,
// and mail with no category, is accepted and then rejected. Transactional mail still arrives.
// The stand-in knows no template's category, and takes it for marketing.
func (s *Server) Unsubscribe(address string) {
	address, _ = pasted.Address(address)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unsubscribed[strings.ToLower(address)] = true
}

// find needs the lock.
func (c *suppressions) find(workspace, to, from string) *suppression {
	for _, block := range c.items {
		if block.workspace == workspace && strings.EqualFold(block.to, to) && block.from == from {
			return block
		}
	}
	return nil
}

func (s *Server) suppressEmail(x *exchange) reply {
	var address string
	if refusal, ok := x.readObject(func(o object) { address = o.take("email").required().matching(emailPattern) }); !ok {
		return refusal
	}
	return s.suppress(x, &s.emailBlocks, "sup", address, "", fields{
		"email": marshal(address), "scope": marshal(fields{"type": marshal("workspace"), "id": marshal(x.workspace)}),
	})
}

func (s *Server) suppressSMS(x *exchange) reply {
	var to, from string
	if refusal, ok := x.readObject(func(o object) {
		to, from = o.take("destination").required().matching(phonePattern), o.take("originator").required().text(1, 20)
	}); !ok {
		return refusal
	}
	now := marshal(s.Now())
	return s.suppress(x, &s.smsBlocks, "ssu", to, from, fields{
		"destination": marshal(to), "originator": marshal(from), "blocking": marshal(true), "effective_at": now, "last_asserted_at": now,
		"source_sms_id": null, "ended_at": null, "ended_reason": null, "ended_effective_at": null, "source_end_sms_id": null,
	})
}

// suppress answers 200 for a suppression that there is already.
func (s *Server) suppress(x *exchange, c *suppressions, idPrefix, to, from string, view fields) reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := c.find(x.workspace, to, from); known != nil {
		return jsonReply(http.StatusOK, known.view)
	}
	view = view.with(fields{"reason": marshal("manual"), "origin": marshal("api_key"), "applies_to": marshal("all")})
	block := &suppression{s.newResource(x, idPrefix, view), to, from}
	c.items = append(c.items, block)
	return jsonReply(http.StatusCreated, block.view)
}
