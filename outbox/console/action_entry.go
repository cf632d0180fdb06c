package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/display"
	"github.com/oncebird/bird/outbox/internal/model"
)

// entryAction is what can be done to one entry. Its words also serve for many.
type entryAction struct {
	name, done string
	danger     bool
	appliesTo  func(*outbox.Entry) bool
	effect     string
	// risk is for an entry that may have gone.
	risk callout
	// do is nil for resolve, which takes ids too.
	do func(*outbox.Box, context.Context, string) (*outbox.Entry, error)
}

func isIn(states ...outbox.State) func(*outbox.Entry) bool {
	return func(e *outbox.Entry) bool { return slices.Contains(states, e.State) }
}

func sendsNothing(text string) callout { return callout{plain, "Nothing can go twice", []string{text}} }

var (
	retry = entryAction{
		name: "retry", done: "Queued again", danger: true, do: (*outbox.Box).Retry,
		appliesTo: func(e *outbox.Entry) bool {
			return !e.Erased && (e.State == outbox.StateUnresolved || e.State == outbox.StateRejected && (e.Attempts > 0 || isByGuard(e)))
		},
		effect: "The workers send the same content anew, with no expiry.",
		risk: callout{warn, "This can send it twice", []string{
			"An earlier attempt may have gone. The outbox looks in Bird's list once more, and sends nothing if that has proof. " +
				"If it did go and the list cannot show that, as for a call or a code, the recipient gets it twice.",
		}},
	}
	riskOfRetryingRejected = callout{plain, "Nothing can go twice", []string{"What was rejected never went. It is rejected again, unless the cause has been put right."}}

	resolve = entryAction{
		name: "resolve", done: "Marked as sent", appliesTo: isIn(outbox.StateUnresolved, outbox.StateAbandoned),
		effect: "This records that it did go, as when you have seen it at Bird or the recipient has it.",
		risk:   sendsNothing("But what did not go after all is never sent, and the outbox calls it accepted."),
	}
	abandon = entryAction{
		name: "abandon", done: "Abandoned", danger: true, do: (*outbox.Box).Abandon, appliesTo: isIn(outbox.StateUnresolved),
		effect: "This gives up on finding out whether it went, so that it no longer needs a person.",
		risk:   sendsNothing("But what did not go is never sent. The body is dropped, so it cannot be retried later."),
	}
	cancel = entryAction{
		name: "cancel", done: "Canceled", danger: true, do: (*outbox.Box).Cancel,
		appliesTo: func(e *outbox.Entry) bool { return e.State == outbox.StatePending && !e.CancelWanted },
		effect:    "What has not gone is never sent, and its fallbacks are skipped.",
		risk:      sendsNothing("What is in doubt may have gone already, and cannot be called back."),
	}
	erase = entryAction{
		name: "erase", done: "Erased", danger: true, do: (*outbox.Box).Erase, appliesTo: func(e *outbox.Entry) bool { return !e.Erased },
		effect: "This cancels what is pending, and removes bodies, subjects, recipients and errors. Keys, backups and Bird's own copy stay.",
		risk:   callout{warn, "This cannot be undone", []string{"Nothing can go twice, as the keys stay known. What is erased cannot be retried, or found by its address."}},
	}

	entryActions = []entryAction{retry, resolve, abandon, cancel, erase}
)

func (c *console) onEntry(ctx context.Context, fields url.Values) (*confirmation, error) {
	at := slices.IndexFunc(entryActions, func(a entryAction) bool { return a.name == fields.Get("do") })
	if at < 0 {
		return nil, errNoAction
	}
	a, key := entryActions[at], fields.Get("key")
	e, err := c.box.Get(ctx, key)
	if err != nil {
		return nil, err
	}
	// So a form that is sent again does not retry an entry that has become unresolved again.
	seen := fmt.Sprint(e.ChangedAt.UnixMilli(), " ", e.WireKey)
	switch {
	case a.name == retry.name && fields.Has("seen") && fields.Get("seen") != seen:
		return nil, errChanged
	case !a.appliesTo(e):
		return nil, refusal{http.StatusConflict, fmt.Sprintf("nothing was done: the entry is %s, and there is nothing to %s", e.State, a.name)}
	}

	asked := &confirmation{
		Question: strings.TrimSuffix(fmt.Sprintf("%s %s, to %s", capitalized(a.name), key, display.SomeOf(e.Recipients)), ", to ") + "?",
		Button:   capitalized(a.name), Effect: a.effect, Risk: a.risk, Danger: a.danger, AsksForIDs: a.do == nil,
		Fields: url.Values{"do": {a.name}, "key": {key}, "seen": {seen}}, Back: link("key", key), Then: link("key", key),
	}
	if a.name == retry.name && e.State == outbox.StateRejected {
		asked.Risk, asked.Danger = riskOfRetryingRejected, false
	} else if a.name == retry.name && e.Failure != nil && len(e.Failure.LookAlikes) > 0 {
		asked.Risk.Text = append(slices.Clip(a.risk.Text), "Bird lists messages that look like it, so check those first: "+strings.Join(e.Failure.LookAlikes, ", ")+".")
	}
	asked.do = func(ctx context.Context) (string, error) { return c.change(ctx, a, key, fields.Get("ids")) }
	return asked, nil
}

func (c *console) change(ctx context.Context, a entryAction, key, typedIDs string) (done string, err error) {
	if a.do != nil {
		_, err = a.do(c.box, ctx, key)
	} else {
		_, err = c.box.Resolve(ctx, key, strings.Fields(strings.ReplaceAll(typedIDs, ",", " "))...)
	}
	switch {
	case errors.Is(err, outbox.ErrInDoubt):
		done = "Not " + strings.ToLower(a.done) + " yet"
	case errors.Is(err, model.ErrRetryCanceled):
		done, err = "The retry is canceled", nil
	case err == nil:
		done = a.done
	}
	return done, err
}
