package birdtest

import (
	"slices"
	"strings"
	"time"

	"github.com/oncebird/bird/internal/inbox"
	"github.com/oncebird/bird/internal/printable"
)

// shown is a message of any channel, or a request that failed. Its methods need the lock.
type shown interface {
	// row returns what the list shows of it, apart from what its item knows.
	row(now time.Time) inbox.Row
	// describe adds the rest, given its JSON.
	describe(m *inbox.Message, sent []byte, now time.Time)
}

// item is one row of the inbox.
type item struct {
	shown
	id     string
	serial int
	kind   inbox.Kind
	// sent is its JSON, and words is what a search goes through.
	sent  []byte
	words string
	// line is empty for what a contact wrote.
	line *timeline
}

// add puts an item at the top of a tab. It needs the lock.
func (in *inboxSource) add(tab inbox.Tab, what shown, sent []byte, line *timeline) *item {
	in.serial++
	now := in.s.now()
	m := inbox.Message{Row: what.row(now)}
	what.describe(&m, sent, now)
	it := &item{shown: what, id: m.ID, serial: in.serial, kind: m.Kind, sent: sent, words: wordsOf(m), line: line}
	in.tabs[tab], in.byID[it.id] = append(in.tabs[tab], it), it
	return it
}

// wordsOf returns all that a reader sees of a message. No search has a line break, so none runs from one part into the next.
func wordsOf(m inbox.Message) string {
	parts := []string{m.Key, m.From, m.To, m.Title, m.Text, inbox.Visible(m.HTML)}
	for _, f := range m.Fields {
		parts = append(parts, f.Value)
	}
	for _, file := range m.Attachments {
		parts = append(parts, file.Name)
	}
	if m.Failure != nil {
		parts = append(append(parts, m.Failure.Details...), m.Failure.Reason, m.JSON)
	}
	for i, part := range parts {
		parts[i] = inbox.Fold(part)
	}
	return strings.Join(parts, "\n")
}

// forgetOldest needs the lock.
func (in *inboxSource) forgetOldest(tab inbox.Tab) {
	items := in.tabs[tab]
	delete(in.byID, shift(&items).id)
	in.tabs[tab] = items
}

// show adds a message to the inbox, if there is one. x is nil for what a contact wrote. It needs the lock.
func (s *Server) show(x *exchange, message shown, sent []byte, reference string) {
	in, line := s.inbox, new(timeline)
	if in == nil {
		return
	} else if x != nil {
		line = x.line
	}
	it, name := in.add(inbox.Messages, message, sent, line), scoped{line.workspace, reference}
	if line.unseen = append(line.unseen, it.id); line.first == "" {
		line.first = it.id
	}
	if reference != "" {
		in.byReference[name] = line
	}
	s.memory.add(len(it.sent)+len(it.words), func() {
		if in.forgetOldest(inbox.Messages); in.byReference[name] == line {
			delete(in.byReference, name)
		}
	})
}

func (it *item) listed(now time.Time) inbox.Row {
	row := it.row(now)
	row.Serial, row.Runs = it.serial, it.line.runs
	return row
}

func (it *item) matches(q inbox.Query, now time.Time) bool {
	switch {
	case q.Kind != "" && q.Kind != it.kind, !strings.Contains(it.words, q.Text) && (q.Number == q.Text || !strings.Contains(it.words, q.Number)):
		return false
	case q.Fate == inbox.Duplicate:
		return it.line.runs > 1
	}
	return q.Fate == "" || it.row(now).Fate == q.Fate
}

func (in *inboxSource) List(q inbox.Query) inbox.Listing {
	in.s.mu.Lock()
	defer in.s.mu.Unlock()
	var (
		found   []*item
		serials []int
		now     = in.s.now()
	)
	for _, it := range in.tabs[q.Tab] {
		if it.matches(q, now) {
			found, serials = append(found, it), append(serials, it.serial)
		}
	}
	from, to := q.Window.Of(serials)
	listing := inbox.Listing{Total: len(found), Newer: len(found) - to, Older: from}
	for _, it := range slices.Backward(found[from:to]) {
		row := it.listed(now)
		row.Title = printable.Line(row.Title, 120)
		listing.Rows = append(listing.Rows, row)
	}
	return listing
}

func (in *inboxSource) Message(id string) (inbox.Message, bool) {
	in.s.mu.Lock()
	defer in.s.mu.Unlock()
	it, now := in.byID[id], in.s.now()
	if it == nil {
		return inbox.Message{}, false
	}
	m := inbox.Message{Row: it.listed(now)}
	it.describe(&m, it.sent, now)
	m.Title = printable.Line(m.Title, 200)
	for _, a := range it.line.attempts {
		m.Timeline = append(m.Timeline, *a)
	}
	return m, true
}
