package birdtest

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/oncebird/bird/internal/pasted"
)

// This file has what SMS and WhatsApp share.

// Message is an SMS or a WhatsApp message.
type Message struct {
	ID string
	// Key is the Idempotency-Key of its request, which a batch shares.
	Key         string
	WorkspaceID string
	CreatedAt   time.Time
	From, To    string
	// Text is as the recipient gets it, with no code masked. Template is an id or a slug.
	Text      string
	Template  string
	Category  string
	Reference string
	// JSON is the message as it was sent.
	JSON json.RawMessage
}

// text is a message, with all that will ever happen to it.
type text struct {
	Message
	// channel is "sms" or "whatsapp".
	channel string
	inbound bool
	// silent is set if its events go to a callback URL of its own, which the stand-in does not call.
	silent   bool
	serial   int
	listedAt time.Time
	tags     []tagJSON
	// view is what never changes of it on a read, and hook the same in its events.
	view, hook fields
	// steps are by time, future ones too.
	steps     []step
	reactions []fields
	// ignoresSuppression is an option of an SMS.
	ignoresSuppression bool
	// answers is the id of the message that it is a reply to.
	answers string

	// The rest is for one that a contact writes. It has files until it is stored. suppresses and lifts say what its STOP or START has done.
	files             []file
	suppresses, lifts bool
}

type step struct {
	id, status string
	at         time.Time
	// trouble is set for a failure.
	trouble fields
}

// troubles has the error code of each status that is a failure.
var troubles = map[string]map[string]string{
	"sms":      {"failed": "provider_unavailable", "undelivered": "unreachable", "rejected": "content_rejected", "expired": "unreachable"},
	"whatsapp": {"failed": "undeliverable", "rejected": "recipient_suppressed"},
}

func (s *Server) texts(channel string) *table[*text] {
	if channel == "sms" {
		return &s.sms
	}
	return &s.whatsApp
}

func (s *Server) sent(channel string) []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	var messages []Message
	for _, m := range s.texts(channel).rows {
		if !m.inbound {
			messages = append(messages, m.Message)
		}
	}
	return messages
}

// setFate takes the recipient as the server stores it.
func setFate[S ~string](s *Server, channel, to string, statuses []S) {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := scoped{channel, to}
	s.fates[name] = nil
	for _, status := range statuses {
		s.fates[name] = append(s.fates[name], string(status))
	}
}

// typedNumber takes a number from a test as the client takes it from its user.
func typedNumber(number string) string {
	number, _ = pasted.Phone(number)
	return number
}

// readLabels reads what any message can carry besides its content.
func (m *text) readLabels(o object) {
	m.tags, m.Reference = readTags(o.take("tags")), o.take("reference").text(1, 255)
	metadata := o.take("metadata").freeForm(2 << 10)
	m.hook["tags"], m.hook["metadata"] = marshal(m.tags), marshal(metadata)
	if m.tags != nil {
		m.view["tags"] = marshal(m.tags)
	}
	m.view.raw("metadata", metadata)
	m.both("reference", m.Reference)
}

// both sets a member on reads and in events, unless it is empty.
func (m *text) both(name, value string) {
	m.view.text(name, value)
	m.hook.text(name, value)
}

// set does that for any JSON.
func (m *text) set(name string, value json.RawMessage) { m.view[name], m.hook[name] = value, value }

// send accepts a message. It needs the lock.
func (s *Server) send(x *exchange, m *text) {
	s.store(x.workspace, x.key, m)
	s.showText(x, m)
}

// store keeps a message of either direction, and announces its steps. It needs the lock.
func (s *Server) store(workspace, key string, m *text) {
	idPrefix := map[string]string{"sms": "sms", "whatsapp": "wam"}[m.channel]
	s.serial++
	now := s.now().Truncate(time.Millisecond)
	m.serial, m.ID, m.Key, m.WorkspaceID, m.CreatedAt = s.serial, newID(idPrefix), key, workspace, now
	m.listedAt = now.Add(s.config.lag())
	m.view["id"], m.view["created_at"], m.view["direction"] = marshal(m.ID), marshal(now), marshal(m.direction())
	m.hook[m.channel+"_id"], m.hook["workspace_id"] = marshal(m.ID), marshal(workspace)
	fate := s.fates[scoped{m.channel, m.To}]
	if m.channel == "whatsapp" && s.blocksText(workspace, m) { // an SMS would have been refused
		fate = []string{"rejected"}
	}
	m.plan(fate, s.config.deliveryTime)
	s.texts(m.channel).add(&s.memory, m.ID, m, 3*max(len(m.JSON), len(m.Text))+2*overhead)

	for _, step := range m.steps {
		if !s.subscribed() || m.silent {
			break
		}
		data := m.hook
		if step.trouble != nil {
			data = data.with(fields{"error": marshal(step.trouble)})
		}
		s.announce(m.channel+"."+step.status, step.at, data, nil)
	}
}

func (m *text) direction() string {
	if m.inbound {
		return "inbound"
	}
	return "outbound"
}

func (m *text) plan(fate []string, deliveryTime time.Duration) {
	add := func(status string, after time.Duration) {
		next := step{id: newID(map[string]string{"sms": "evt", "whatsapp": "ev"}[m.channel]), status: status, at: m.CreatedAt.Add(after)}
		if code := troubles[m.channel][status]; code != "" {
			next.trouble = fields{"code": marshal(code), "description": marshal("The status that the test chose."), "occurred_at": marshal(next.at)}
		}
		m.steps = append(m.steps, next)
	}
	if m.inbound {
		add("received", 0)
		return
	}
	if len(fate) == 0 {
		fate = []string{"delivered"}
	}
	add("accepted", 0)
	if fate[0] != "rejected" && fate[0] != "sent" {
		add("sent", deliveryTime/2)
	}
	for i, status := range fate {
		add(status, time.Duration(i+1)*deliveryTime)
	}
}

func (m *text) past(now time.Time) []step {
	return slices.DeleteFunc(slices.Clone(m.steps), func(s step) bool { return s.at.After(now) })
}

// state returns the last step that gave the message a status. Being read gives none.
func (m *text) state(now time.Time) (last step) {
	for _, s := range m.past(now) {
		if s.status != "read" {
			last = s
		}
	}
	return last
}

// at returns the message as it reads at now.
func (m *text) at(now time.Time) fields {
	view := m.view.with(fields{"status": marshal(m.state(now).status)})
	for _, s := range m.past(now) {
		switch {
		case s.trouble != nil:
			view["last_error"] = marshal(s.trouble)
		case s.status == "sent", s.status == "delivered", s.status == "read":
			view[s.status+"_at"] = marshal(s.at)
		}
	}
	if last := len(m.reactions) - 1; last >= 0 && string(m.reactions[last]["emoji"]) != "null" {
		view["reactions"] = marshal([]fields{{"emoji": m.reactions[last]["emoji"], "from": m.reactions[last]["from"]}})
	}
	return view
}

// withText runs serve under the lock, on the message that the path names.
func (s *Server) withText(channel string, serve func(*exchange, *text, time.Time) reply) func(*exchange) reply {
	return func(x *exchange) reply {
		s.mu.Lock()
		defer s.mu.Unlock()
		m, now := s.texts(channel).byID[x.PathValue("id")], s.now()
		if m == nil || !x.visible(m.WorkspaceID, m.listedAt, now) {
			return x.refusal(http.StatusNotFound, "No such message.")
		}
		return serve(x, m, now)
	}
}

func getText(x *exchange, m *text, now time.Time) reply {
	return x.filters().unless(jsonReply(http.StatusOK, m.at(now)))
}

func listTextEvents(x *exchange, m *text, now time.Time) reply {
	f := x.filters()
	kind, events := f.text("type"), []fields{}
	for _, s := range m.past(now) {
		event := fields{"id": marshal(s.id), "type": marshal(m.channel + "." + s.status), "occurred_at": marshal(s.at)}
		if s.trouble != nil {
			event["error"] = marshal(s.trouble)
		}
		if admits(kind, m.channel+"."+s.status) {
			events = append(events, event)
		}
	}
	return f.unless(jsonReply(http.StatusOK, fields{"data": marshal(events)}))
}

// listTexts serves the filters that the channels share. own is a channel's others.
func (s *Server) listTexts(f *filters, channel string, own func(m *text, now time.Time) bool) reply {
	reference, to, from, category := f.text("reference"), f.text("to"), f.text("from"), f.text("category")
	direction, statuses := f.oneOf("direction", []string{"inbound", "outbound"}), f.all("status")
	after, before, tags := f.time("created_after"), f.time("created_before"), f.all("tag")

	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.now()
	matches := func(m *text) bool {
		return admits(reference, m.Reference) && f.x.visible(m.WorkspaceID, m.listedAt, now) &&
			(to == "" || to == m.To && !isGroup(to)) && admits(from, m.From) && admits(category, m.Category) && admits(direction, m.direction()) &&
			tagged(m.tags, tags) && !m.CreatedAt.Before(after) && (before.IsZero() || m.CreatedAt.Before(before)) &&
			(len(statuses) == 0 || slices.Contains(statuses, m.state(now).status)) && own(m, now)
	}
	serial := func(m *text) int { return m.serial }
	return page(f, newestFirst(s.texts(channel).rows, serial, matches, func(m *text) fields { return m.at(now) }))
}

// named is a refusal that Bird's documents give a name, and perhaps a code.
func (x *exchange) named(status int, code, name, message string) reply {
	return x.failure(errorKind{status, cmp.Or(code, unknownCode), name}, message).reply()
}
