package birdtest

import (
	"cmp"
	"fmt"
	"strings"
)

// This file has the messages that contacts write.

// ReceiveSMS has a contact write to the workspace of [APIKey], and returns the
// message's id. Files make it an MMS.
//
// The text STOP, in any case, suppresses the SMS from that number of yours to the contact, and
// START lifts that. Each is still received like any other text.
func (s *Server) ReceiveSMS(from, to, body string, files ...Attachment) (id string) {
	m := written("sms", from, to, body)
	var media []fields
	for _, f := range files {
		media = append(media, fields{"id": m.attach("smf", f), "mime_type": marshal(f.ContentType), "filename": marshal(orNull(f.Filename))})
	}
	if media != nil {
		m.set("media", marshal(media))
		m.describeSMS(countSegments(body), true)
	}
	return s.receiveFromTest(m)
}

// ReceiveWhatsApp has a contact write to the workspace of [APIKey], and returns the
// message's id. For 24 hours from then, the contact can be sent more than templates.
//
// After the text STOP, in any case, all WhatsApp messages to the contact are accepted and then
// rejected, until they write START.
func (s *Server) ReceiveWhatsApp(from, to, body string) (id string) {
	return s.receiveFromTest(written("whatsapp", from, to, body))
}

// ReceiveWhatsAppFile is [Server.ReceiveWhatsApp] for an image or a document.
func (s *Server) ReceiveWhatsAppFile(from, to string, content Attachment) (id string) {
	m, kind := inbound("whatsapp", from, to), "image"
	media := fields{"id": m.attach("waf", content), "mime_type": marshal(content.ContentType)}
	if !strings.HasPrefix(content.ContentType, "image/") {
		kind = "document"
		media.text("filename", content.Filename)
	}
	m.set(kind, marshal(media))
	m.describeWhatsApp()
	return s.receiveFromTest(m)
}

// ReceiveReply has the recipient of an SMS or a WhatsApp message answer it, and returns the reply's id. The reply
// goes to that message's sender and workspace, and names it in Bird's field for that. In all else
// it is like [Server.ReceiveSMS] or [Server.ReceiveWhatsApp].
//
// It panics unless the id is that of a message which was sent to one person.
func (s *Server) ReceiveReply(id, body string) (replyID string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	replyID, err := s.receiveReply(id, body)
	if err != nil {
		panic(fmt.Errorf("birdtest: %w", err))
	}
	return replyID
}

func (m *text) canBeAnswered() bool { return !m.inbound && !isGroup(m.To) }

// receiveReply needs the lock.
func (s *Server) receiveReply(id, body string) (string, error) {
	sent := cmp.Or(s.sms.byID[id], s.whatsApp.byID[id])
	if sent == nil || !sent.canBeAnswered() {
		return "", fmt.Errorf("%.100q is not the id of an SMS or a WhatsApp message that was sent to one person", id)
	}
	m := written(sent.channel, sent.To, sent.From, body)
	m.answers = id
	if m.channel == "sms" {
		earlier := fields{"id": marshal(id), "sent_at": marshal(sent.CreatedAt)}
		earlier.raw("text", sent.view["text"]) // which has any code masked
		m.set("in_reply_to_message", marshal(earlier))
	} else {
		m.both("in_reply_to_message_id", id)
	}
	return s.receive(sent.WorkspaceID, m), nil
}

func inbound(channel, from, to string) *text {
	return &text{Message: Message{From: typedNumber(from), To: typedNumber(to)}, channel: channel, inbound: true, view: fields{}, hook: fields{}}
}

// written returns a message that is all text.
func written(channel, from, to, body string) *text {
	m := inbound(channel, from, to)
	m.Text = body
	if channel == "sms" {
		m.both("text", body)
		m.describeSMS(countSegments(body), false)
	} else {
		m.set("text", marshal(fields{"body": marshal(body)}))
		m.describeWhatsApp()
	}
	return m
}

// attach gives a message a file, and returns its id as JSON.
func (m *text) attach(idPrefix string, content Attachment) []byte {
	id := newID(idPrefix)
	m.files = append(m.files, file{Attachment: content, id: id})
	return marshal(id)
}

func (s *Server) receiveFromTest(m *text) (id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.receive(s.workspaceOf(APIKey), m)
}

// receive needs the lock.
func (s *Server) receive(workspace string, m *text) (id string) {
	s.store(workspace, "", m)
	for _, f := range m.files {
		f.messageID = m.ID
		s.files.add(&s.memory, f.id, f, len(f.Content))
	}
	m.files = nil
	if m.channel == "whatsapp" {
		s.wroteAt[scoped{workspace, m.From}] = m.CreatedAt
	}
	switch strings.ToUpper(strings.TrimSpace(m.Text)) {
	case "STOP":
		m.suppresses = s.optOut(m)
	case "START":
		m.lifts = s.optIn(m)
	}
	s.showText(nil, m)
	return m.ID
}
