package birdtest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/oncebird/bird/internal/inbox"
)

// This file keeps the timelines: what each attempt at a send did, and each look for it.

const (
	// maxRemembered bounds the attempts of a timeline, and the rows of a tab of failures.
	maxRemembered = 200
	mostInDoubt   = 1000
)

// timeline has the attempts under one key, or the one of a request that had none.
type timeline struct {
	workspace string
	kind      inbox.Kind
	attempts  []*inbox.Attempt
	runs      int
	// first is the id of its first message. unseen has those that no look-up has found.
	first  string
	unseen []string
	// failure is that of its last attempt which did not take effect.
	failure *failure

	// The rest is set while it is in doubt.
	doubtedAt time.Time
	sought    addressing
}

// addressing is whom a request's messages are for, and what they can be looked up by.
type addressing struct{ recipients, references []string }

// addressingOf takes what it can of any body.
func addressingOf(body []byte) (a addressing) {
	type message struct {
		To        json.RawMessage
		Reference string
	}
	var request struct {
		message
		Messages []message
	}
	_ = json.Unmarshal(body, &request)
	for _, m := range append(request.Messages, request.message) {
		for _, f := range inbox.Fields(m.To) {
			a.recipients = append(a.recipients, strings.Clone(f.Value[:min(len(f.Value), 200)]))
		}
		a.references = append(a.references, strings.Clone(m.Reference[:min(len(m.Reference), 2*maxKey)]))
	}
	const most = 200
	return addressing{slices.Clone(a.recipients[:min(len(a.recipients), most)]), slices.Clone(a.references[:min(len(a.references), most)])}
}

var kindsByPath = map[string]inbox.Kind{"email": inbox.Email, "sms": inbox.SMS, "whatsapp": inbox.WhatsApp, "verify": inbox.Code, "voice": inbox.Call}

func kindOf(path string) inbox.Kind {
	channel, _, _ := strings.Cut(strings.TrimPrefix(path, "/v1/"), "/")
	return cmp.Or(kindsByPath[channel], inbox.Other)
}

// begin puts a request on its timeline as soon as it has arrived, if there is an inbox.
func (s *Server) begin(x *exchange) {
	in := s.inbox
	if in == nil {
		return
	}
	s.authenticate(x) // a request that meets a fault is never asked for its workspace
	s.mu.Lock()
	defer s.mu.Unlock()
	name, keyed := scoped{x.workspace, x.key}, x.key != "" && !isRead(x.Method)
	if x.line = in.byKey[name]; x.line == nil || !keyed {
		x.line = &timeline{workspace: x.workspace, kind: kindOf(x.URL.Path)}
		if keyed {
			in.byKey[name] = x.line
			s.memory.add(len(x.key), func() { delete(in.byKey, name) })
		}
	}
	x.attempt = &inbox.Attempt{At: s.now(), What: "Still running"}
	if x.fault.kind != "" {
		x.attempt.Fault = x.fault.String()
	}
	if in.extend(x.line, x.attempt); x.fault.kind == faultSlow {
		in.doubt(x)
	}
}

// extend adds an attempt. A long timeline keeps its first and its latest. It needs the lock.
func (in *inboxSource) extend(line *timeline, a *inbox.Attempt) {
	if len(line.attempts) == maxRemembered {
		line.attempts = slices.Delete(line.attempts, maxRemembered/2, maxRemembered/2+1)
		*line.attempts[maxRemembered/2] = inbox.Attempt{At: line.attempts[maxRemembered/2].At, What: "More attempts, which are not kept"}
	} else if len(line.attempts) > 0 {
		in.s.memory.add(0, func() {})
	}
	line.attempts = append(line.attempts, a)
}

// end notes what came of a request. It needs the lock.
func (in *inboxSource) end(x *exchange, answer reply) {
	if x.record.Number == 0 { // see isAside
		return
	}
	a, line := x.attempt, x.line
	told, whole := answerInWords(x, answer)
	switch a.What, a.Answer = "Did not run", told; {
	case x.record.Executed:
		if line.runs++; line.runs > 1 {
			a.What, a.Tone = "Took effect again", "bad"
		} else {
			a.What, a.Tone = "Took effect", "good"
		}
	case x.recalled/100 == 2:
		a.What = "Replayed the earlier result, and sent nothing new"
	case x.recalled != 0:
		a.What = "Replayed the earlier refusal"
	}

	switch {
	case isRead(x.Method):
		in.noteLookup(x, answer, whole)
	case whole && answer.status/100 == 2:
		in.inDoubt = slices.DeleteFunc(in.inDoubt, func(other *timeline) bool { return other == line })
	case x.fault.kind != faultUnavailable && (!whole || answer.status >= http.StatusInternalServerError):
		in.doubt(x)
	}
	if !x.record.Executed && x.recalled/100 != 2 {
		in.noteFailure(x, answer)
	}
}

// answerInWords says what a request's sender was told, and whether that was all of an answer.
func answerInWords(x *exchange, answer reply) (told string, whole bool) {
	select {
	case <-x.gone:
		return "no answer, as the sender had stopped waiting", false
	default:
	}
	switch told = fmt.Sprint("answered ", answer.status); {
	case x.refusedAConnection:
		return "no connection, as the server was down", true
	case x.fault.kind == faultOutage || x.inOutage:
		return "no answer, as the server was down", false
	case answer.status == 0:
		return "no answer", false
	case x.fault.kind == faultCut:
		return told + ", cut off half way", false
	case answer.status/100 == 4:
		reason, _, _ := reasonOf(answer)
		told += ": " + reason
	}
	return told, true
}

// doubt has look-ups show on a request's timeline. It needs the lock.
func (in *inboxSource) doubt(x *exchange) {
	if x.line.doubtedAt = in.s.now(); isRead(x.Method) || slices.Contains(in.inDoubt, x.line) {
		return
	}
	x.line.sought = addressingOf(x.body)
	if in.inDoubt = append(in.inDoubt, x.line); len(in.inDoubt) > mostInDoubt {
		shift(&in.inDoubt).sought = addressing{}
	}
}

var lists = []string{"/v1/email/messages", "/v1/sms/messages", "/v1/whatsapp/messages", "/v1/voice/legs"}

// noteLookup adds a reading of a list to the timelines of the sends that it could have found. One
// reading can serve all that a client has in doubt. It needs the lock.
func (in *inboxSource) noteLookup(x *exchange, answer reply, whole bool) {
	query := x.URL.Query()
	reference, to := query.Get("reference"), strings.ToLower(query.Get("to"))
	if !slices.Contains(lists, x.URL.Path) || reference == "" && !isLookup(x.Header) {
		return
	}
	in.inDoubt = slices.DeleteFunc(in.inDoubt, func(line *timeline) bool { return x.attempt.At.Sub(line.doubtedAt) > keyLifetime })
	lines := slices.DeleteFunc(slices.Clone(in.inDoubt), func(line *timeline) bool {
		return line.workspace != x.workspace || line.kind != kindOf(x.URL.Path) || reference != "" && !slices.Contains(line.sought.references, reference) ||
			!slices.ContainsFunc(line.sought.recipients, func(given string) bool { return strings.Contains(strings.ToLower(given), to) })
	})
	if named := in.byReference[scoped{x.workspace, reference}]; named != nil && !slices.Contains(lines, named) {
		lines = append(lines, named)
	}
	if len(lines) == 0 {
		return
	}

	var page struct{ Data []struct{ ID string } }
	_ = json.Unmarshal(answer.body, &page) // a fault's answer lists nothing
	listed := map[string]bool{}
	for _, row := range page.Data {
		listed[row.ID] = whole
	}
	for _, line := range lines {
		look := inbox.Attempt{At: x.attempt.At, What: "Looked up in the list", Answer: "not found", Fault: x.attempt.Fault, Times: 1}
		had := len(line.unseen)
		line.unseen = slices.DeleteFunc(line.unseen, func(id string) bool { return listed[id] })
		switch {
		case !whole || answer.status != http.StatusOK:
			look.Answer = x.attempt.Answer
		case len(line.unseen) < had || listed[line.first]:
			look.Answer = "found"
		}
		if last := line.attempts[len(line.attempts)-1]; last.What == look.What && last.Answer == look.Answer && last.Fault == look.Fault {
			last.Times++
		} else {
			in.extend(line, &look)
		}
	}
	in.inDoubt = slices.DeleteFunc(in.inDoubt, func(line *timeline) bool {
		return line.first != "" && len(line.unseen) == 0 && slices.Contains(lines, line)
	})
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
		x := &exchange{Request: r, id: newID("req"), key: r.Header.Get("Idempotency-Key"), record: &Request{Number: -1}, refusedAConnection: true}
		t.s.begin(x)
		t.s.depart(x, reply{})
	}
	return answer, err
}
