package birdtest

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/oncebird/bird"
)

const (
	serviceWindow = 24 * time.Hour
	// replyWindow is how long a received message can be quoted, read or reacted to.
	replyWindow = 15 * 24 * time.Hour
)

var whatsAppRecipientPattern = shaped(`^(\+[1-9][0-9]{3,14}|[A-Z]{2}\.[0-9A-Za-z.]+|wag_[0-9a-hjkmnp-tv-z]{26})$`, "a number such as +12025550178, a user id such as US.123, or a group's id")

// WhatsApp returns every WhatsApp message accepted so far, in all workspaces, oldest first.
func (s *Server) WhatsApp() []Message { return s.sent("whatsapp") }

// SetWhatsAppFate is [Server.SetSMSFate] for WhatsApp. It also takes "read".
func (s *Server) SetWhatsAppFate(to string, statuses ...bird.WhatsAppStatus) {
	setFate(s, "whatsapp", typedNumber(to), statuses)
}

// WithOpenWhatsAppWindow takes every contact to have written just now, so that any
// content can be sent to them. Bird does not.
func WithOpenWhatsAppWindow() Option { return set(func(c *config) { c.openWindow = true }) }

func isGroup(to string) bool { return strings.HasPrefix(to, "wag_") }

func whatsAppAddress(name string) fields {
	switch {
	case isGroup(name):
		return fields{"group_id": marshal(name)}
	case strings.HasPrefix(name, "+"):
		return fields{"phone_number": marshal(name)}
	}
	return fields{"bsuid": marshal(name)}
}

func (m *text) describeWhatsApp() {
	parties := fields{"from": marshal(whatsAppAddress(m.From)), "to": marshal(whatsAppAddress(m.To)), "direction": marshal(m.direction())}
	m.view, m.hook = m.view.with(parties), m.hook.with(parties)
}

func (s *Server) sendWhatsApp(x *exchange) reply {
	body, ok := x.parseBody()
	if !ok {
		return x.refusal(http.StatusBadRequest, "The body is not JSON.")
	}
	o := body.object()
	m := &text{Message: Message{JSON: body.raw}, channel: "whatsapp", view: fields{}, hook: fields{}}
	m.To = o.take("to").required().matching(whatsAppRecipientPattern)
	m.readWhatsAppContent(o)
	from := o.take("from")
	switch supplied := isGroup(m.To) || strings.HasPrefix(m.Template, "bird_"); {
	case supplied && from.present():
		from.refuse("cannot go with a group or a built-in template")
	case !supplied:
		from.required()
	}
	m.From = cmp.Or(from.matching(phonePattern), standInNumber)
	quoted := o.take("in_reply_to_message_id").id("wam")
	m.answers = quoted
	m.both("in_reply_to_message_id", quoted)
	m.readLabels(o)
	m.describeWhatsApp()
	if o.close(); len(*body.found) > 0 {
		return x.invalid(*body.found)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	now, original := s.now(), s.whatsApp.byID[quoted]
	open := s.config.openWindow || isGroup(m.To) || now.Sub(s.wroteAt[scoped{x.workspace, m.To}]) < serviceWindow
	switch {
	case isGroup(m.To) && m.view["interactive"] != nil:
		return x.named(http.StatusUnprocessableEntity, "", "WhatsAppGroupContentNotSupported", "A group takes no interactive content.")
	case quoted != "" && (original == nil || original.WorkspaceID != x.workspace):
		return x.named(http.StatusNotFound, "", "WhatsAppReferencedMessageNotFound", "No such message to quote.")
	case quoted != "" && (now.Sub(original.CreatedAt) > replyWindow || original.From != m.To && original.To != m.To):
		return x.named(http.StatusUnprocessableEntity, "", "WhatsAppMessageNotQuotable", "That message is too old, or of another conversation.")
	case m.Template == "" && !open:
		closed := "The contact has not written in the last 24 hours, so only a template is accepted."
		if s.inbox == nil { // which has advice of its own
			closed += " In a test, call ReceiveWhatsApp first."
		}
		return x.named(http.StatusUnprocessableEntity, "E15044", "WhatsAppServiceWindowClosed", closed)
	}
	s.send(x, m)
	return jsonReply(http.StatusAccepted, m.view.with(fields{"status": marshal("accepted")}))
}

func (s *Server) listWhatsApp(x *exchange) reply {
	f := x.filters()
	party, group := cmp.Or(f.text("bsuid"), f.text("phone_number")), f.text("group_id")
	return s.listTexts(f, "whatsapp", func(m *text, _ time.Time) bool {
		return (admits(party, m.To) || party == m.From) && admits(group, m.To)
	})
}

// answering runs serve on a received message that is recent enough, with the request's body.
func (s *Server) answering(serve func(*exchange, *text, object, time.Time) reply) func(*exchange) reply {
	return s.withText("whatsapp", func(x *exchange, m *text, now time.Time) reply {
		body, ok := x.parseBody()
		switch {
		case len(x.body) == 0:
			body.raw = []byte("{}")
		case !ok:
			return x.refusal(http.StatusBadRequest, "The body is not JSON.")
		}
		if !m.inbound || now.Sub(m.CreatedAt) > replyWindow {
			return x.named(http.StatusUnprocessableEntity, "", "UnprocessableEntity", "Only a message received in the last 15 days can be answered.")
		}
		return serve(x, m, body.object(), now)
	})
}

func markRead(x *exchange, _ *text, o object, _ time.Time) reply {
	typing, _ := decode[bool](o.take("typing_indicator"), "a boolean")
	if o.close(); len(*o.found) > 0 {
		return x.invalid(*o.found)
	}
	return jsonReply(http.StatusAccepted, fields{"typing_indicator": marshal(typing)})
}

func react(x *exchange, m *text, o object, now time.Time) reply {
	reaction := fields{"id": marshal(newID("war")), "emoji": null}
	if x.Method == http.MethodPut {
		reaction["emoji"] = marshal(o.take("emoji").required().text(1, 16))
	}
	if o.close(); len(*o.found) > 0 {
		return x.invalid(*o.found)
	}
	m.reactions = append(m.reactions, reaction.with(fields{"status": marshal("sent"), "from": m.view["to"], "occurred_at": marshal(now)}))
	if x.Method == http.MethodDelete {
		return reply{status: http.StatusAccepted}
	}
	return jsonReply(http.StatusAccepted, reaction)
}

func listReactions(x *exchange, m *text, _ time.Time) reply {
	return page(x.filters(), inOrder(m.reactions, func(reaction fields) fields { return reaction }))
}
