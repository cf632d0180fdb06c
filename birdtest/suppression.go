package birdtest

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/oncebird/bird/internal/pasted"
)

// suppression blocks sends to a recipient. For an SMS, it blocks those of one sender.
type suppression struct {
	resource
	to, from, reason string
	hasEnded         bool
}

// suppressions are those of one channel.
type suppressions struct {
	collection[*suppression]
	channel, idPrefix string
	// recipient is what Bird calls that.
	recipient string
	// byRecipient has the items by their recipient in lower case.
	byRecipient map[string][]*suppression
}

// The reasons that the stand-in tells apart.
const (
	byHand      = "manual"
	byStop      = "keyword_stop"
	byComplaint = "complaint"
)

func (s *Server) suppressionRoutes() {
	s.emailBlocks = suppressions{channel: "email", idPrefix: "sup", recipient: "email"}
	s.smsBlocks = suppressions{channel: "sms", idPrefix: "ssu", recipient: "destination"}
	s.whatsAppBlocks = suppressions{channel: "whatsapp", idPrefix: "sup", recipient: "address"} // its prefix is not confirmed
	for c, filters := range map[*suppressions][]string{&s.emailBlocks: nil, &s.smsBlocks: {"originator"}, &s.whatsAppBlocks: {"waba"}} {
		c.byRecipient = map[string][]*suppression{}
		path := "/v1/" + c.channel + "/suppressions"
		s.route("POST "+path, "write", func(x *exchange) reply { return s.suppressByHand(x, c) })
		s.route("GET "+path, "list", c.list(s, append(filters, c.recipient, "reason")...))
		s.route("GET "+path+"/{id}", "read", c.with(s, c.get))
		s.route("DELETE "+path+"/{id}", "write", c.with(s, c.lift))
	}
}

// Unsubscribe has an address opt out, in every workspace. From then on marketing mail to it,
// and mail with no category, is accepted and then rejected. Transactional mail still arrives.
// The stand-in knows no template's category, and takes it for marketing.
func (s *Server) Unsubscribe(address string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unsubscribed[typedAddress(address)] = true
}

// typedAddress takes one from a test as the client takes it from its user.
func typedAddress(address string) string {
	address, _ = pasted.Address(address)
	return strings.ToLower(address)
}

// The methods from here on need the lock, apart from suppressByHand.

// inForce returns those that hold for a recipient at a time.
func (c *suppressions) inForce(workspace, to, from string, at time.Time) (found []*suppression) {
	for _, block := range c.byRecipient[strings.ToLower(to)] {
		if block.workspace == workspace && block.from == from && !block.hasEnded && block.exists(at) {
			found = append(found, block)
		}
	}
	return found
}

func (c *suppressions) lift(x *exchange, gone *suppression) reply {
	to := strings.ToLower(gone.to)
	c.byRecipient[to] = slices.DeleteFunc(c.byRecipient[to], func(block *suppression) bool { return block == gone })
	return c.remove(x, gone)
}

func withReason(blocks []*suppression, reason string) *suppression {
	if at := slices.IndexFunc(blocks, func(block *suppression) bool { return block.reason == reason }); at >= 0 {
		return blocks[at]
	}
	return nil
}

// blocksEmail reports whether a message is kept from an address. Transactional mail is sent despite a complaint.
func (s *Server) blocksEmail(m *message, address string) bool {
	isMarketing := m.Category == "marketing"
	applies := func(block *suppression) bool { return isMarketing || block.reason != byComplaint }
	return isMarketing && s.unsubscribed[strings.ToLower(address)] || slices.ContainsFunc(s.emailBlocks.inForce(m.WorkspaceID, address, "", s.now()), applies)
}

// blocksOf returns the suppressions of a text's channel, and those that hold between a contact and one of the workspace's numbers.
func (s *Server) blocksOf(channel, workspace, contact, number string) (c *suppressions, from string, inForce []*suppression) {
	c, from = &s.smsBlocks, number
	if channel == "whatsapp" { // whose records name no sender
		c, from = &s.whatsAppBlocks, ""
	}
	return c, from, c.inForce(workspace, contact, from, s.now())
}

func (s *Server) blocksText(workspace string, m *text) bool {
	_, _, blocks := s.blocksOf(m.channel, workspace, m.To, m.From)
	return len(blocks) > 0
}

// suppress adds one with its event. own has the members that say where it comes from.
func (s *Server) suppress(c *suppressions, block *suppression, own fields) {
	event := fields{c.recipient: marshal(block.to), "reason": marshal(block.reason)}
	since := marshal(block.createdAt)
	lasting := fields{"blocking": marshal(true), "effective_at": since, "last_asserted_at": since, "ended_at": null, "ended_reason": null, "ended_effective_at": null}
	view := fields{"applies_to": marshal("all")}
	switch c.channel {
	case "email":
		view["scope"] = marshal(fields{"type": marshal("workspace"), "id": marshal(block.workspace)})
	case "sms":
		event["originator"] = marshal(block.from)
		view = view.with(lasting).with(fields{"source_sms_id": null, "source_end_sms_id": null})
	case "whatsapp":
		event["waba"] = null
		view = view.with(lasting).with(fields{"source_whatsapp_id": null})
	}
	block.view = view.with(event).with(own)
	s.register(&block.resource, c.idPrefix)
	c.items = append(c.items, block)
	to := strings.ToLower(block.to)
	c.byRecipient[to] = append(c.byRecipient[to], block)
	event["suppression_id"], event["workspace_id"] = marshal(block.id), marshal(block.workspace)
	s.announce(c.channel+"_suppression.created", block.createdAt, event, block.cause)
}

// suppressByHand answers 200 for a suppression that there is already.
func (s *Server) suppressByHand(x *exchange, c *suppressions) reply {
	block := &suppression{resource: resource{workspace: x.workspace}, reason: byHand}
	refusal, ok := x.readObject(func(o object) {
		switch to := o.take(c.recipient).required(); c.channel {
		case "email":
			block.to = to.matching(emailPattern)
		case "sms":
			block.to, block.from = to.matching(phonePattern), o.take("originator").required().text(1, 20)
		case "whatsapp":
			block.to = to.matching(whatsAppRecipientPattern)
			if account := o.take("waba"); account.present() {
				account.refuse("is not served by the stand-in, which has no business accounts")
			}
		}
	})
	if !ok {
		return refusal
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	block.createdAt = s.now()
	if known := withReason(c.inForce(x.workspace, block.to, block.from, block.createdAt), byHand); known != nil {
		return jsonReply(http.StatusOK, known.view)
	}
	s.suppress(c, block, fields{"origin": marshal("api_key")})
	return jsonReply(http.StatusCreated, block.view)
}

// suppressingEvents has those of an email that cause a suppression, with what that says of itself.
var suppressingEvents = map[string]struct{ reason, origin, appliesTo string }{
	"email.bounced":    {"hard_bounce", "bounce_event", "all"},
	"email.complained": {byComplaint, "complaint_event", "non_transactional"},
}

// suppressAfter adds the suppression that an event of an email will cause, if any. Bird's sandbox adds none.
func (s *Server) suppressAfter(m *message, r *recipient, event eventJSON) {
	kind, suppresses := suppressingEvents[event.Type]
	if !suppresses {
		return
	}
	to := strings.ToLower(r.address.Email)
	if strings.HasSuffix(to, sandboxDomain) || withReason(s.emailBlocks.inForce(m.WorkspaceID, to, "", event.OccurredAt), kind.reason) != nil {
		return
	}
	block := &suppression{resource: resource{workspace: m.WorkspaceID, createdAt: event.OccurredAt, cause: m}, to: to, reason: kind.reason}
	s.suppress(&s.emailBlocks, block, fields{
		"origin": marshal(kind.origin), "applies_to": marshal(kind.appliesTo), "source_email_id": marshal(m.ID), "source_recipient_id": marshal(r.id),
	})
}

// optOut follows a contact's STOP, and reports whether that is news.
func (s *Server) optOut(stop *text) bool {
	c, from, blocks := s.blocksOf(stop.channel, stop.WorkspaceID, stop.From, stop.To)
	if known := withReason(blocks, byStop); known != nil {
		known.view["last_asserted_at"] = marshal(stop.CreatedAt)
		return false
	}
	block := &suppression{resource: resource{workspace: stop.WorkspaceID, createdAt: stop.CreatedAt}, to: stop.From, from: from, reason: byStop}
	s.suppress(c, block, fields{"origin": marshal("keyword"), "source_" + stop.channel + "_id": marshal(stop.ID)})
	return true
}

// optIn follows a contact's START, and reports whether that has ended their STOP. The record stays.
func (s *Server) optIn(start *text) bool {
	_, _, blocks := s.blocksOf(start.channel, start.WorkspaceID, start.From, start.To)
	block := withReason(blocks, byStop)
	if block == nil {
		return false
	}
	now := marshal(start.CreatedAt)
	block.hasEnded = true
	block.view = block.view.with(fields{"blocking": marshal(false), "ended_at": now, "ended_effective_at": now, "ended_reason": marshal("keyword_start")})
	if start.channel == "sms" {
		block.view["source_end_sms_id"] = marshal(start.ID)
	}
	return true
}
