package bird

import (
	"encoding/json"
	"net/http"
	"slices"
	"time"
)

// doubt is what a call knows of the attempts that may have taken effect.
type doubt struct {
	// since mirrors Operation.InDoubtSince, with a monotonic reading if it arose here.
	since time.Time
	// ended is when the last such attempt ended, and until is when Bird must have
	// finished running it.
	ended, until time.Time

	// inherited is set if the call began in doubt.
	inherited bool
	// runs counts the attempts of this call that Bird may have run.
	runs int
	// refusedSince is set once a refusal that was no replay has followed the doubt.
	refusedSince bool
	// cleared is set if a look-up that allows a resend has found nothing, and no
	// attempt has raised new doubt.
	cleared bool
}

// inheritedDoubt is from another call, which may have been under way until now.
func inheritedDoubt(since time.Time) doubt {
	if since.IsZero() {
		return doubt{}
	}
	now := time.Now()
	return doubt{since: since, ended: now, until: now, inherited: true}
}

// raise notes an attempt that may have taken effect.
func (d *doubt) raise(began time.Time, v verdict) {
	if v.next != poll || d.since.IsZero() { // a poll ran nothing itself
		d.runs++
	}
	d.since, d.ended, d.cleared = earliest(d.since, began), time.Now(), false
	d.until = latest(d.until, d.ended)
	if v.mayStillRun {
		d.until = latest(d.until, began.Add(lockLifetime))
	}
}

// settledBy reports whether Bird's stored refusal shows that no attempt took effect.
// On the weak reading it need not: the first run can have taken effect and been
// forgotten, and the refusal be that of a second.
func (d *doubt) settledBy(stored *APIError, op *Operation) bool {
	onlyRun := !d.inherited && d.runs == 1 && !d.refusedSince
	return d.since.IsZero() || onlyRun || d.cleared || neverAcceptable(stored, op)
}

// neverAcceptable reports whether a refusal is about the bytes alone, so that every
// run got it. A template can be edited between two runs, and a time can pass.
func neverAcceptable(refusal *APIError, op *Operation) bool {
	if refusal.StatusCode != http.StatusBadRequest && refusal.StatusCode != http.StatusRequestEntityTooLarge && refusal.Code != codeValidation {
		return false
	}
	messages := routeOf(op).messages(op.Body)
	return !slices.ContainsFunc(append(messages, op.Body), func(message json.RawMessage) bool {
		var changing struct {
			Template    json.RawMessage `json:"template"`
			ScheduledAt json.RawMessage `json:"scheduled_at"`
		}
		return json.Unmarshal(message, &changing) == nil && (changing.Template != nil || changing.ScheduledAt != nil)
	})
}
