package birdtest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/oncebird/bird/internal/inbox"
	"github.com/oncebird/bird/internal/printable"
)

// longestFailure bounds what is kept of the body of a request that failed.
const longestFailure = 16 << 10

// failure is a request that did not take effect, with those of its retries that ended alike.
type failure struct {
	inbox.Failure
	id, request, key, to string
	at                   time.Time
	// status is zero if it was dropped.
	status int
	body   []byte
	line   *timeline
}

// noteFailure lists any request that was refused, and a mutation that was dropped. It needs the lock.
func (in *inboxSource) noteFailure(x *exchange, answer reply) {
	f := &failure{id: x.id, request: printable.Line(x.Method+" "+x.URL.RequestURI(), 300), key: printable.Line(x.key, 300), at: x.attempt.At, line: x.line}
	tab := inbox.Dropped
	switch {
	case answer.status/100 == 4:
		var name string
		f.Reason, name, f.Details = reasonOf(answer)
		tab, f.status, f.Advice = inbox.Refused, answer.status, adviceOn(x, answer.status, name)
	case isRead(x.Method):
		return
	case x.refusedAConnection || x.inOutage || x.fault.kind == faultOutage:
		f.Reason, f.Advice = "Dropped in an outage.", "Nothing ran. A client should send it again under the same key, once the outage is over."
	default:
		f.Reason, f.Advice = "Did not run, and got "+strings.Replace(x.attempt.Answer, "answered ", "a ", 1)+".", adviceOn(x, answer.status, "")
	}
	f.body = inbox.Abridged(x.body, longestFailure)
	if last := x.line.failure; last != nil && in.byID[last.id] != nil && last.status == f.status && bytes.Equal(last.body, f.body) {
		return
	}
	f.to, x.line.failure = printable.Line(strings.Join(addressingOf(x.body).recipients, ", "), 300), f
	if in.add(tab, f, f.body, x.line); len(in.tabs[tab]) > maxRemembered {
		in.forgetOldest(tab)
	}
}

// reasonOf reads one of the server's own errors.
func reasonOf(answer reply) (reason, name string, details []string) {
	var body struct {
		Error struct {
			Name, Message string
			Details       []struct{ Param, Message string }
		}
	}
	_ = json.Unmarshal(answer.body, &body) // a proxy's page has only its status
	const most = 20
	for _, detail := range body.Error.Details[:min(len(body.Error.Details), most)] {
		details = append(details, printable.Line(detail.Param+" "+detail.Message, 300))
	}
	return printable.Line(cmp.Or(body.Error.Message, http.StatusText(answer.status)), 500), body.Error.Name, details
}

const newKeyAdvice = " Give the corrected request a new Idempotency-Key, as this refusal is stored under the old one."

var adviceByName = map[string]string{
	errValidation.name:  "Correct what is listed." + newKeyAdvice,
	errBadRequest.name:  "Check the body's quotes and commas, and the headers." + newKeyAdvice,
	errUndeclared.name:  "Leave out the parameter.",
	errPlaceholder.name: "Bird refuses domains such as example.com. Any other works here, and nothing is delivered." + newKeyAdvice,
	errKeyReuse.name:    "A key belongs to one request for 3 hours. Use a new Idempotency-Key, or press “Clear all” to have the sandbox forget the old ones.",
	errInProgress.name:  "Send it again in a moment, under the same key.",
	errRateLimited.name: "Wait as Retry-After says, or press “Clear all” to refill the quotas. The flag -quota sets them.",

	"OnboardingRecipientNotAllowed": "Send from any other address, as the sandbox takes every domain for verified." + newKeyAdvice,
	"WhatsAppServiceWindowClosed":   "Send a template, or start birdsandbox with -whatsapp-open to have it take any content." + newKeyAdvice,
	"SMSRecipientSuppressed":        "Delete the suppression through the API, or use another number." + newKeyAdvice,
}

var adviceByStatus = map[int]string{
	http.StatusUnauthorized:          "Send the header “Authorization: Bearer bk_us1_test”.",
	http.StatusNotFound:              "Check the path and the id. Each API key has a workspace of its own here, and the sandbox serves the five channels, suppressions and webhook endpoints.",
	http.StatusRequestEntityTooLarge: "Send less, as by linking to a file in place of attaching it.",
}

// adviceOn says what to do about a failure in the sandbox.
func adviceOn(x *exchange, status int, name string) string {
	if kind := x.fault.kind; kind != "" && kind != faultSlow && (!x.fault.after || kind == faultStatus) {
		return fmt.Sprintf("The sandbox did this on purpose, with the fault “%s”. Nothing is wrong with the request.", x.fault)
	}
	advice := cmp.Or(adviceByName[name], adviceByStatus[status])
	if x.key == "" || isRead(x.Method) {
		return strings.TrimSuffix(advice, newKeyAdvice)
	}
	return advice
}

func (f *failure) row(time.Time) inbox.Row {
	row := inbox.Row{ID: f.id, Kind: f.line.kind, To: cmp.Or(f.to, f.request), Title: f.Reason, Key: f.key, At: f.at, Fate: inbox.NeverWent}
	if len(f.Details) > 0 {
		row.Title = f.Details[0]
	}
	if f.status != 0 {
		row.Fate = fmt.Sprint(f.status)
	} else if f.line.runs > 0 {
		row.Fate = inbox.WentAnyway
	}
	return row
}

func (f *failure) describe(view *inbox.Message, sent []byte, _ time.Time) {
	why := f.Failure
	if view.Title = "Dropped"; f.status != 0 {
		view.Title = fmt.Sprint("Refused with a ", f.status)
	}
	why.Went = f.line.first
	view.Failure, view.Fields, view.JSON = &why, []inbox.Field{field("Request", f.request)}, inbox.Pretty(sent)
}
