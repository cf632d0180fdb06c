package birdtest

import (
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/oncebird/bird/internal/inbox"
)

// This file tells the inbox what happens, if there is one. All but begin need the lock.

func (s *Server) begin(x *exchange) {
	if s.inbox == nil {
		return
	}
	s.authenticate(x) // a request that meets a fault is never asked for its workspace
	x.noted = &inbox.Request{
		ID: x.id, Workspace: x.workspace, Method: x.Method, Key: x.key, URL: x.URL, Body: x.body,
		IsSlow: x.fault.kind == faultSlow, IsRead: isRead(x.Method), IsLookup: isLookup(x.Header),
	}
	if x.fault.kind != "" {
		x.noted.Fault = x.fault.String()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inbox.Begin(x.noted)
}

func (s *Server) end(x *exchange, answer reply) {
	if x.noted == nil {
		return
	}
	e := inbox.Ending{
		Executed: x.record.Executed, IsRecalled: x.isRecalled, AtFault: x.atFault, Loss: x.loss(),
		Answer: inbox.Reply{Status: answer.status, Body: answer.body},
	}
	if !x.isInjected {
		e.Result = inbox.Reply{Status: x.result.status, Body: x.result.body}
	}
	s.inbox.End(x.noted, e)
}

func (x *exchange) loss() inbox.Loss {
	select {
	case <-x.gone:
		return inbox.SenderLeft
	default:
	}
	switch {
	case x.refusedAConnection:
		return inbox.NoConnection
	case x.inOutage, x.fault.kind == faultOutage:
		return inbox.ServerDown
	case x.fault.kind == faultCut:
		return inbox.CutOff
	}
	return inbox.NoLoss
}

// notingTransport is that of the server's own clients. In an outage they get no connection, so only
// it can tell the inbox of their requests.
type notingTransport struct {
	*http.Transport
	s *Server
}

func (t notingTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	answer, err := t.Transport.RoundTrip(r)
	if errors.Is(err, errOutage) && !isAside(r) {
		// It has no body, since to read that would tell the client that the request may have left.
		x := &exchange{Request: r, id: newID("req"), key: r.Header.Get("Idempotency-Key"), record: new(Request), refusedAConnection: true}
		t.s.begin(x)
		t.s.depart(x, reply{})
	}
	return answer, err
}

func (s *Server) showEmail(x *exchange, m *message) {
	if s.inbox == nil {
		return
	}
	v := &m.view
	email := &inbox.Email{
		Record: inbox.Record{
			ID: m.ID, Key: m.Key, Reference: m.Reference, From: mailboxes(v.From), To: mailboxes(v.To...), At: m.CreatedAt, Tags: pairsOf(v.Tags),
			Status: func(now time.Time) string { return m.at(now).Status },
		},
		Cc: mailboxes(v.Cc...), Bcc: mailboxes(v.Bcc...), ReplyTo: mailboxes(v.ReplyTo...),
		Subject: m.Subject, HTML: m.HTML, Text: m.Text, Category: m.Category,
		HasCategory: m.hasCategory, HasTemplate: m.Template != "", ScheduledAt: v.ScheduledAt, Recipients: m.shownRecipients,
	}
	size := 0
	for i, listed := range v.Attachments {
		file := inbox.Attachment{Name: listed.Filename, Type: listed.ContentType, Size: listed.Size, Content: m.Attachments[i].Content}
		if listed.Inline {
			file.ContentID = *listed.ContentID
		}
		email.Attachments, size = append(email.Attachments, file), size+file.Size
	}
	if files := email.Attachments; size > 0 {
		s.attachments.add(size, func() {
			for i := range files {
				files[i].Content = nil
			}
		})
	}
	s.inbox.Add(x.noted, email, m.JSON)
}

func pairsOf(tags []tagJSON) (pairs []string) {
	for _, tag := range tags {
		pairs = append(pairs, tag.Name+": "+tag.Value)
	}
	return pairs
}

func mailboxes(addresses ...addressJSON) string {
	shown := make([]string, len(addresses))
	for i, address := range addresses {
		shown[i] = address.Email
		if address.Name != "" {
			shown[i] = address.Name + " <" + address.Email + ">"
		}
	}
	return strings.Join(shown, ", ")
}

func (m *message) shownRecipients(now time.Time) (all []inbox.Recipient) {
	for _, r := range m.recipients {
		row := m.recipientAt(r, now)
		reason := strings.TrimSpace(row.BounceCode + " " + row.BounceDescription + row.RejectionReason)
		all = append(all, inbox.Recipient{Address: row.Recipient, Status: row.Status, Reason: reason})
	}
	return all
}

// showText takes a nil x for a message that a contact has written.
func (s *Server) showText(x *exchange, m *text) {
	if s.inbox == nil {
		return
	}
	shown := &inbox.Text{
		Record: inbox.Record{
			ID: m.ID, Key: m.Key, Reference: m.Reference, From: m.From, To: m.To, At: m.CreatedAt, Tags: pairsOf(m.tags),
			Status: func(now time.Time) string { return m.state(now).status },
		},
		Kind: inbox.KindWhatsApp, Text: m.Text, Template: m.Template, Category: m.Category, Content: m.view,
		Answers: m.answers, CanBeAnswered: m.canBeAnswered(), Suppresses: m.suppresses, Lifts: m.lifts,
	}
	if m.channel == "sms" {
		shown.Kind = inbox.KindSMS
	}
	if x == nil {
		s.inbox.Add(nil, shown, marshal(m.view))
	} else {
		s.inbox.Add(x.noted, shown, m.JSON)
	}
}

func (s *Server) showCode(x *exchange, id string, c Code) {
	if s.inbox == nil {
		return
	}
	record := inbox.Record{ID: id, Key: c.Key, To: c.To, At: c.SentAt, Status: func(time.Time) string { return "sent" }}
	s.inbox.Add(x.noted, &inbox.Code{Record: record, VerificationID: c.VerificationID, Channel: c.Channel, Code: c.Code}, x.body)
}

func (s *Server) showCall(x *exchange, c *call) {
	if s.inbox == nil {
		return
	}
	record := inbox.Record{ID: c.LegID, Key: c.Key, From: c.From, To: c.To, At: c.CreatedAt, Status: func(now time.Time) string { return c.at(now).Status }}
	s.inbox.Add(x.noted, &inbox.Call{
		Record: record, CallID: c.ID, Said: c.Said, Digit: c.Digit, Asks: c.asked, RejectionReason: c.RejectionReason, EndsAt: c.ends,
	}, x.body)
}
