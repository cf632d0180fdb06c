package birdtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/oncebird/bird/internal/inbox"
	"github.com/oncebird/bird/internal/printable"
)

// WithInbox serves a web page at the server's URL. It shows each message with the
// attempts that it took, and has buttons for faults. Its own requests meet no fault,
// and are not in [Server.Requests]. Under [WithMemoryLimit], a quarter of the limit
// goes to the newest attachments, so that the page can show them.
//
// So that no web site can read it, the server then answers only by an IP address, a name
// without dots, or one given to [WithHostName].
func WithInbox() Option { return set(func(c *config) { c.inbox = true }) }

const (
	// maxRemembered bounds the refusals, and the attempts under one key.
	maxRemembered = 200
	buttonOutage  = 30 * time.Second
)

// inboxSource is the server as its page sees it. The server's lock guards it.
type inboxSource struct {
	s         *Server
	page      http.Handler
	timelines map[topic]*timeline
	refusals  []inbox.Attempt
	// attachments has a limit of its own, so that a few large files push out no keys.
	attachments ledger
}

// topic is what requests are about: a key that they send, or a reference that they look up.
type topic struct{ workspace, key, reference string }

type timeline struct {
	attempts []inbox.Attempt
	runs     int
}

func (s *Server) openInbox() {
	s.inbox = &inboxSource{s: s, timelines: map[topic]*timeline{}, attachments: ledger{limit: s.memory.limit / 4}}
	s.inbox.page = inbox.New(s.inbox)
	s.memory.limit -= s.inbox.attachments.limit
}

// keep holds on to what the page shows of an email beyond the API's view. It needs the lock.
func (in *inboxSource) keep(m *message) {
	size := 0
	for _, file := range m.Attachments {
		size += len(file.Content)
	}
	files := slices.Clone(m.Attachments)
	if m.files = files; size > 0 {
		in.attachments.add(size, func() { clear(files) })
	}
}

// note adds a request to its timeline. It needs the lock.
func (in *inboxSource) note(x *exchange, answer reply) {
	if x.record.Number == 0 { // see getWorkspace
		return
	}
	a := inbox.Attempt{
		At: x.record.Time, Request: printable.Line(x.Method+" "+x.URL.Path, 200), Key: printable.Line(x.key, 300),
		Status: answer.status, Executed: x.record.Executed, Replayed: answer.replayed, Lookup: isRead(x.Method),
	}
	if x.fault.kind != "" {
		a.Fault = x.fault.String()
	}
	if answer.status/100 == 4 {
		a.Refusal = reasonOf(answer)
		if in.refusals = append(in.refusals, a); len(in.refusals) > maxRemembered {
			shift(&in.refusals)
		}
	}

	in.s.authenticate(x) // a request that met a fault first has no workspace yet
	about := topic{workspace: x.workspace, key: x.key}
	if a.Lookup {
		about.key, about.reference = "", x.URL.Query().Get("reference")
	}
	if about.key != "" || about.reference != "" {
		in.add(about, a)
	} else if isLookup(x.Header) {
		in.noteSharedPage(a, answer)
	}
}

// noteSharedPage adds a look-up that names no message to the timeline of each one that it
// lists and whose sender has had no acceptance.
func (in *inboxSource) noteSharedPage(a inbox.Attempt, answer reply) {
	var page struct{ Data []struct{ ID string } }
	_ = json.Unmarshal(answer.body, &page) // a fault's answer lists nothing
	for _, row := range page.Data {
		item := in.find(row.ID)
		if item == nil {
			continue
		}
		_, about := item.show(a.At)
		about.reference = "" // the timeline of its key
		if line := in.timelines[about]; line != nil && line.attempts[len(line.attempts)-1].Status/100 != 2 {
			in.add(about, a)
		}
	}
}

func (in *inboxSource) add(about topic, a inbox.Attempt) {
	line := in.timelines[about]
	if line == nil {
		line = new(timeline)
		in.timelines[about] = line
		in.s.memory.add(len(about.key)+len(about.reference), func() { delete(in.timelines, about) })
	}
	if a.Executed {
		line.runs++
		a.Duplicate = line.runs > 1
	}
	if len(line.attempts) < maxRemembered {
		if line.attempts = append(line.attempts, a); len(line.attempts) > 1 {
			in.s.memory.add(0, func() {})
		}
	}
}

func reasonOf(answer reply) string {
	var body struct {
		Error struct {
			Message string
			Details []struct{ Param, Message string }
		}
	}
	if json.Unmarshal(answer.body, &body) != nil {
		return http.StatusText(answer.status)
	}
	reason := body.Error.Message
	for _, detail := range body.Error.Details[:min(len(body.Error.Details), 10)] {
		reason += fmt.Sprintf(" %s %s.", detail.Param, detail.Message)
	}
	return printable.Line(reason, 500)
}

func (in *inboxSource) Refusals() []inbox.Attempt {
	refusals := snapshot(in.s, &in.refusals, func(a inbox.Attempt) inbox.Attempt { return a })
	slices.Reverse(refusals)
	return refusals
}

func (in *inboxSource) Status() inbox.Status {
	s := in.s
	s.mu.Lock()
	defer s.mu.Unlock()
	status := inbox.Status{Weak: s.config.weak, Down: s.now().Before(s.downUntil), Refused: len(in.refusals)}
	for _, fault := range s.script[:min(len(s.script), 10)] {
		status.Spoiling = append(status.Spoiling, fault.String())
	}
	return status
}

func (in *inboxSource) Press(button string) bool {
	s := in.s
	s.mu.Lock()
	defer s.mu.Unlock()
	switch button {
	case "lose-answer":
		s.script = append(s.script, DropAfter())
	case "fail-after":
		s.script = append(s.script, StatusAfter(http.StatusInternalServerError))
	case "outage":
		if s.now().Before(s.downUntil) {
			s.downUntil = time.Time{}
		} else {
			s.downUntil = s.now().Add(buttonOutage)
		}
	case "reading":
		s.config.weak = !s.config.weak
	case "clear":
		in.forgetAll()
	default:
		return false
	}
	return true
}

// forgetAll leaves the settings, and what a test has set up. It needs the lock.
func (in *inboxSource) forgetAll() {
	s := in.s
	s.emails, s.calls, s.codes = table[*message]{}, table[*call]{}, table[Code]{}
	s.sms, s.whatsApp, s.files = table[*text]{}, table[*text]{}, table[file]{}
	s.requests, s.hooks, s.script, s.downUntil, in.refusals = nil, nil, nil, time.Time{}, nil
	s.memory, in.attachments = ledger{limit: s.memory.limit}, ledger{limit: in.attachments.limit}
	clear(s.keys)
	clear(s.windows)
	clear(s.wroteAt)
	clear(s.subjects)
	clear(in.timelines)
}
