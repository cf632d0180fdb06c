package birdtest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/oncebird/bird/internal/inbox"
	"github.com/oncebird/bird/internal/printable"
)

// shown is a message of any channel, for the inbox. Its methods need the lock.
type shown interface {
	// words are what a search goes through.
	words() []string
	// show returns it with all but its timeline, and what that timeline is about.
	show(now time.Time) (inbox.Message, topic)
}

func (in *inboxSource) List(search string, skip, limit int) inbox.Listing {
	s := in.s
	s.mu.Lock()
	defer s.mu.Unlock()
	search, n := strings.ToLower(search), skip+limit+1
	found := slices.Concat(newest(s.emails.rows, search, n), newest(s.sms.rows, search, n), newest(s.whatsApp.rows, search, n),
		newest(s.codes.rows, search, n), newest(s.calls.rows, search, n))
	rows := make([]inbox.Row, len(found))
	for i, item := range found {
		m, about := item.show(s.now())
		rows[i] = m.Row
		rows[i].Title, rows[i].Runs = printable.Line(m.Title, 120), in.runs(about)
	}
	slices.SortStableFunc(rows, func(a, b inbox.Row) int { return b.At.Compare(a.At) })
	return inbox.Listing{Rows: rows[min(skip, len(rows)):min(skip+limit, len(rows))], More: len(rows) > skip+limit}
}

func newest[T shown](rows []T, search string, n int) (found []shown) {
	has := func(word string) bool { return strings.Contains(strings.ToLower(word), search) }
	for _, row := range slices.Backward(rows) {
		if search == "" || slices.ContainsFunc(row.words(), has) {
			if found = append(found, row); len(found) == n {
				break
			}
		}
	}
	return found
}

func (in *inboxSource) runs(about topic) int {
	if line := in.timelines[topic{workspace: about.workspace, key: about.key}]; line != nil {
		return line.runs
	}
	return 0
}

func (in *inboxSource) Message(id string) (inbox.Message, bool) {
	in.s.mu.Lock()
	defer in.s.mu.Unlock()
	item := in.find(id)
	if item == nil {
		return inbox.Message{}, false
	}
	m, about := item.show(in.s.now())
	m.Title, m.Runs = printable.Line(m.Title, 200), in.runs(about)
	for _, part := range []topic{{about.workspace, about.key, ""}, {about.workspace, "", about.reference}} {
		if line := in.timelines[part]; line != nil {
			m.Timeline = append(m.Timeline, line.attempts...)
		}
	}
	slices.SortStableFunc(m.Timeline, func(a, b inbox.Attempt) int { return a.At.Compare(b.At) })
	return m, true
}

func (in *inboxSource) find(id string) shown {
	s := in.s
	if m := s.emails.byID[id]; m != nil {
		return m
	}
	if m := cmp.Or(s.sms.byID[id], s.whatsApp.byID[id]); m != nil {
		return m
	}
	if c := s.calls.byID[id]; c != nil {
		return c
	}
	if i := slices.IndexFunc(s.codes.rows, func(c Code) bool { return strings.HasPrefix(id, c.VerificationID) && c.pageID() == id }); i >= 0 {
		return s.codes.rows[i]
	}
	return nil
}

func field(name string, values ...string) inbox.Field {
	return inbox.Field{Name: name, Value: strings.Join(values, ", ")}
}

func (m *message) words() []string {
	return slices.Concat([]string{m.ID, m.Key, m.Reference, m.From, m.Subject, m.Text, m.HTML}, m.To, m.Cc, m.Bcc)
}

func (m *message) show(now time.Time) (inbox.Message, topic) {
	view := inbox.Message{
		Row:  inbox.Row{ID: m.ID, Kind: "Email", From: m.From, To: strings.Join(m.To, ", "), Title: cmp.Or(m.Subject, "(from a template)"), Fate: m.at(now).Status, Key: m.Key, At: m.CreatedAt},
		HTML: m.HTML, Text: m.Text,
		Fields: []inbox.Field{field("From", m.From), field("To", m.To...), field("Cc", m.Cc...), field("Bcc", m.Bcc...), field("Category", m.Category), field("Reference", m.Reference)},
	}
	for _, name := range slices.Sorted(maps.Keys(m.headers)) {
		view.Fields = append(view.Fields, field(name, m.headers[name]))
	}
	for _, r := range m.recipients {
		fate := m.recipientAt(r, now)
		view.Fates = append(view.Fates, field(fate.Recipient, strings.TrimSpace(fate.Status+" "+fate.BounceCode+" "+fate.BounceDescription+fate.RejectionReason)))
	}
	for i, listed := range m.view.Attachments {
		file := inbox.Attachment{Name: listed.Filename, Type: listed.ContentType, Size: listed.Size, Content: m.files[i].Content}
		if listed.Inline {
			file.ContentID = *listed.ContentID
		}
		view.Attachments = append(view.Attachments, file)
	}
	return view, topic{m.WorkspaceID, m.Key, m.Reference}
}

func (m *text) words() []string {
	return []string{m.ID, m.Key, m.Reference, m.From, m.To, m.Text, m.Template}
}

func (m *text) show(now time.Time) (inbox.Message, topic) {
	kind := "WhatsApp"
	if m.channel == "sms" {
		kind = "SMS"
	}
	return inbox.Message{
		Row:    inbox.Row{ID: m.ID, Kind: kind, From: m.From, To: m.To, Title: cmp.Or(m.Text, m.Template, "(no text)"), Fate: m.state(now).status, Key: m.Key, At: m.CreatedAt},
		Text:   m.Text,
		Fields: []inbox.Field{field("Template", m.Template), field("Category", m.Category), field("Reference", m.Reference), field("Request", string(m.JSON))},
	}, topic{m.WorkspaceID, m.Key, m.Reference}
}

// pageID tells apart the codes of one verification.
func (c Code) pageID() string {
	return fmt.Sprintf("%s-%s-%d", c.VerificationID, c.Channel, c.SentAt.UnixNano())
}

func (c Code) words() []string { return []string{c.VerificationID, c.Key, c.To, c.Code} }

func (c Code) show(time.Time) (inbox.Message, topic) {
	return inbox.Message{
		Row:    inbox.Row{ID: c.pageID(), Kind: "Code", To: c.To, Title: c.Code, Fate: "sent", Key: c.Key, At: c.SentAt},
		Fields: []inbox.Field{field("Verification", c.VerificationID), field("Channel", c.Channel)},
	}, topic{workspace: c.WorkspaceID, key: c.Key}
}

func (c *call) words() []string { return []string{c.ID, c.LegID, c.Key, c.From, c.To, c.Said} }

func (c *call) show(now time.Time) (inbox.Message, topic) {
	leg := c.at(now)
	fate := strings.TrimSpace(leg.Status + " " + leg.Rejection)
	switch {
	case leg.EndedAt == nil:
	case c.Digit != "":
		fate += ", pressed " + c.Digit
	case c.asked:
		fate += ", pressed nothing"
	}
	return inbox.Message{
		Row:  inbox.Row{ID: c.LegID, Kind: "Call", From: c.From, To: c.To, Title: cmp.Or(c.Said, "A call from "+c.From), Fate: leg.Status, Key: c.Key, At: c.CreatedAt},
		Text: c.Said, Fates: []inbox.Field{field(c.To, fate)},
		Fields: []inbox.Field{field("Call", c.ID), field("Request", string(c.JSON))},
	}, topic{workspace: c.WorkspaceID, key: c.Key}
}
