package inbox

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/oncebird/bird/internal/printable"
)

// longestFailure bounds what is kept of the body of a request that failed.
const longestFailure = 16 << 10

// failure is a request that did not take effect, with those of its retries that ended alike.
type failure struct {
	explanation
	id, request, key, to string
	kind                 Kind
	at                   time.Time
	digest               uint64
	// status is zero if it was dropped.
	status int

	// messages counts those that it has, if that is known. missing has the ones that no other request has sent.
	messages int
	missing  map[content]int
	// went counts the others, and firstWent is the id of the first of them.
	went      int
	firstWent string
}

// noteFailure lists any request that was refused, and a mutation that was dropped.
func (in *Inbox) noteFailure(r *Request, e Ending) {
	status, why := explain(r, e)
	list := refusedTab
	if status == 0 {
		list = droppedTab
	}
	last := r.line.failure
	isRepeat := last != nil && in.byID[last.id] != nil && last.status == status && last.digest == r.attempt.digest
	if isRepeat || list == droppedTab && r.IsRead {
		return
	}

	f := &failure{
		explanation: why,
		id:          r.ID,
		request:     printable.Line(r.Method+" "+r.URL.RequestURI(), 300),
		key:         printable.Line(r.Key, 300),
		to:          printable.Line(strings.Join(addressingOf(r.Body).recipients, ", "), 300),
		kind:        kindOf(r.URL.Path),
		at:          r.attempt.At,
		digest:      r.attempt.digest,
		status:      status,
	}
	in.awaitMessages(f, r)
	r.line.failure = f
	in.add(list, &item{shown: f, failure: f, json: abridged(r.Body, longestFailure), line: r.line, digest: f.digest})
	if len(in.tabs[list]) > mostKept {
		in.forgetOldest(list)
	}
}

// awaitMessages notes those of a request that has failed, and which of them an earlier attempt has sent.
func (in *Inbox) awaitMessages(f *failure, r *Request) {
	const largestBatch = 100
	messages := r.messages()
	if len(messages) > largestBatch {
		return
	}
	f.messages, f.missing = len(messages), map[content]int{}
	for _, message := range messages {
		id, _ := r.identify(message)
		f.missing[id.content]++
		if copies := in.copies[id]; len(copies) > 0 {
			f.noteSent(copies[0])
		}
	}
}

// noteSent takes in a message that has gone, which may be one of its own.
func (f *failure) noteSent(message *item) {
	if sent := message.identity.content; f.missing[sent] > 0 {
		f.missing[sent]--
		f.went++
		f.firstWent = cmp.Or(f.firstWent, message.id)
	}
}

// whatWent says how much of it other requests have sent. It claims nothing if its messages are not known.
func (f *failure) whatWent() (words, tone string) {
	switch {
	case f.messages == 0:
		return "dropped", ""
	case f.went == 0:
		return "did not go", "bad"
	case f.went < f.messages:
		return fmt.Sprint(f.went, " of ", f.messages, " went"), "warn"
	}
	return "went anyway", "good"
}

func (f *failure) row(time.Time) row {
	r := row{ID: f.id, Kind: f.kind, To: cmp.Or(f.to, f.request), Title: f.Reason, Key: f.key, At: f.at, Status: fmt.Sprint(f.status)}
	if len(f.Details) > 0 {
		r.Title = f.Details[0]
	}
	if f.status == 0 {
		r.Status, r.Tone = f.whatWent()
	}
	return r
}

// failureView is what the page of a failure says.
type failureView struct {
	explanation
	Messages, Went int
	FirstWent      string
}

func (f *failure) describe(d *details, body []byte, _ time.Time) {
	d.Title = "Dropped"
	if f.status != 0 {
		d.Title = fmt.Sprint("Refused with a ", f.status)
	}
	d.Failure = &failureView{f.explanation, f.messages, f.went, f.firstWent}
	d.Fields, d.JSON = []field{fieldOf("Request", f.request)}, pretty(body)
}
