package inbox

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// This file keeps the timelines: what each attempt at a send did.

// mostKept bounds the attempts of a timeline, and the rows of a tab of failures.
const mostKept = 200

// timeline has the attempts under one key, or the one of a request that had none.
type timeline struct {
	workspace string
	kind      Kind
	attempts  []*attempt
	// first is the id of its first message. unseen has those that no look-up has found.
	first  string
	unseen []string
	// isMarked is set if its messages carry a name, which makes a row of a list proof.
	isMarked bool
	// failure is that of its last attempt which did not take effect.
	failure *failure

	// The rest is set while it is in doubt.
	doubtedAt time.Time
	sought    addressing
}

// attempt is one request, or a run of look-ups that came to the same.
type attempt struct {
	At time.Time
	// What is what it did, and Answer what its sender was told.
	What, Answer, Fault string
	// Tone is good, bad or empty.
	Tone  string
	Times int

	digest   uint64
	executed bool
}

// seenFrom returns the attempts as they read beside a request, of which some under the same key may be no copy.
func (line *timeline) seenFrom(digest uint64) (all []attempt) {
	for _, a := range line.attempts {
		shown := *a
		if digest != 0 && a.digest != 0 && a.digest != digest {
			shown.What, shown.Tone = "Another request under this key "+strings.ToLower(a.What), ""
		}
		all = append(all, shown)
	}
	return all
}

var kindsByPath = map[string]Kind{"email": KindEmail, "sms": KindSMS, "whatsapp": KindWhatsApp, "verify": KindCode, "voice": KindCall}

func kindOf(path string) Kind {
	channel, _, _ := strings.Cut(strings.TrimPrefix(path, "/v1/"), "/")
	return cmp.Or(kindsByPath[channel], kindOther)
}

// Begin puts a request on its timeline, as soon as it has arrived.
func (in *Inbox) Begin(r *Request) {
	in.workspace = cmp.Or(r.Workspace, in.workspace)
	r.line = in.lineOf(r)
	r.attempt = &attempt{At: in.server.Now(), What: "Is still running", Fault: r.Fault, digest: r.digest()}
	in.extend(r.line, r.attempt)
	if r.IsSlow {
		in.doubt(r)
	}
}

func (in *Inbox) lineOf(r *Request) *timeline {
	name, fresh := scoped{r.Workspace, r.Key}, &timeline{workspace: r.Workspace, kind: kindOf(r.URL.Path)}
	if r.Key == "" || r.IsRead {
		return fresh
	}
	if known := in.byKey[name]; known != nil {
		return known
	}
	in.byKey[name] = fresh
	in.server.Remember(len(r.Key), func() { delete(in.byKey, name) })
	return fresh
}

// extend adds an attempt. A long timeline keeps its first and its latest.
func (in *Inbox) extend(line *timeline, a *attempt) {
	const middle = mostKept / 2
	if len(line.attempts) == mostKept {
		line.attempts = slices.Delete(line.attempts, middle, middle+1)
		line.attempts[middle] = &attempt{At: line.attempts[middle].At, What: "More attempts, which are not kept"}
	} else if len(line.attempts) > 0 {
		in.server.Remember(0, func() {})
	}
	line.attempts = append(line.attempts, a)
}

// End notes what came of a request.
func (in *Inbox) End(r *Request, e Ending) {
	a := r.attempt
	a.What, a.Tone = whatItDid(r, e)
	a.Answer, a.executed = e.inWords(), e.Executed

	switch {
	case r.IsRead:
		in.noteLookup(r, e)
	case e.isWhole() && e.Answer.Status/100 == 2:
		in.inDoubt = slices.DeleteFunc(in.inDoubt, func(line *timeline) bool { return line == r.line })
	case e.leavesDoubt():
		in.doubt(r)
	}
	if e.Result.Status/100 != 2 {
		in.noteFailure(r, e)
	}
}

func whatItDid(r *Request, e Ending) (what, tone string) {
	isEarlierRun := func(a *attempt) bool { return a.executed && a.digest == r.attempt.digest }
	switch {
	case e.IsRecalled && e.Result.Status/100 == 2:
		return "Replayed the earlier result, and sent nothing new", ""
	case e.IsRecalled:
		return "Replayed the earlier refusal", ""
	case !e.Executed:
		return "Did not run", ""
	case r.isSend() && r.sent == 0:
		return "Ran, and sent nothing, as a code had just gone", ""
	case slices.ContainsFunc(r.line.attempts, isEarlierRun):
		return "Took effect again", "bad"
	}
	return "Took effect", "good"
}

// isWhole reports whether the sender got all of an answer.
func (e Ending) isWhole() bool { return e.Loss == NoLoss && e.Answer.Status != 0 }

// leavesDoubt reports whether the sender cannot tell if its request ran.
func (e Ending) leavesDoubt() bool {
	if !e.isWhole() {
		return e.Loss != NoConnection
	}
	return e.Answer.Status >= http.StatusInternalServerError && errorOf(e.Answer).Name != "IdempotencyUnavailable"
}

// inWords says what the sender was told.
func (e Ending) inWords() string {
	answered := fmt.Sprint("answered ", e.Answer.Status)
	switch {
	case e.Loss == SenderLeft:
		return "no answer, as the sender had stopped waiting"
	case e.Loss == NoConnection:
		return "no connection, as the server was down"
	case e.Loss == ServerDown:
		return "no answer, as the server was down"
	case e.Answer.Status == 0:
		return "no answer"
	case e.Loss == CutOff:
		return answered + ", cut off half way"
	case e.Answer.Status/100 == 4:
		return answered + ": " + errorOf(e.Answer).Message
	}
	return answered
}

// addressing is whom a request's messages are for, and what they can be looked up by.
type addressing struct{ recipients, references []string }

// addressingOf takes what it can of any body.
func addressingOf(body []byte) (a addressing) {
	const most, longest = 200, 600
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
		for _, f := range fieldsOf(m.To) {
			a.recipients = append(a.recipients, strings.Clone(f.Value[:min(len(f.Value), longest)]))
		}
		a.references = append(a.references, strings.Clone(m.Reference[:min(len(m.Reference), longest)]))
	}
	return addressing{slices.Clone(a.recipients[:min(len(a.recipients), most)]), slices.Clone(a.references[:min(len(a.references), most)])}
}
