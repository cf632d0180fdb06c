package console

import (
	"slices"
	"strconv"

	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
)

// entryAction is what can be done to one entry, or to many.
type entryAction struct {
	name, done string
	danger     bool
	appliesTo  func(*outbox.Entry) bool
	effect     string
	// risk is for an entry that may have gone.
	risk callout
}

func isIn(states ...outbox.State) func(*outbox.Entry) bool {
	return func(e *outbox.Entry) bool { return slices.Contains(states, e.State) }
}

func sendsNothing(text string) callout {
	return callout{Tone: plain, Headline: "Nothing can go twice", Text: []string{text}}
}

// canBeRetried is false for an entry with no sound body. One that was rejected with no attempt, and by no guard, was invalid.
func canBeRetried(e *outbox.Entry) bool {
	var kind outbox.FailureKind
	if e.Failure != nil {
		kind = e.Failure.Kind
	}
	wasValid := e.Attempts > 0 || kind == outbox.FailureGuardRefused
	return !e.Erased && (e.State == outbox.StateUnresolved || e.State == outbox.StateRejected && wasValid && kind != outbox.FailureDamaged)
}

var (
	retry = &entryAction{
		name: "retry", done: "Pending again", danger: true, appliesTo: canBeRetried,
		effect: "The workers send the same content anew, with no expiry.",
		risk: callout{Tone: warn, Headline: "This can send it twice", Text: []string{
			"An earlier attempt may have gone. The outbox looks in Bird's list once more, and sends nothing if that has proof. " +
				"If it did go and the list cannot show that, as for a call or a code, the recipient gets it twice.",
		}},
	}
	resolve = &entryAction{
		name: "resolve", done: "Marked as sent", appliesTo: isIn(outbox.StateUnresolved, outbox.StateAbandoned),
		effect: "This records that it did go, as when you have seen it at Bird or the recipient has it.",
		risk:   sendsNothing("But what did not go after all is never sent, and the outbox calls it accepted."),
	}
	abandon = &entryAction{
		name: "abandon", done: "Abandoned", danger: true, appliesTo: isIn(outbox.StateUnresolved),
		effect: "This gives up on finding out whether it went, so that it no longer needs a person.",
		risk:   sendsNothing("But what did not go is never sent. The body is dropped, so it cannot be retried later."),
	}
	cancel = &entryAction{
		name: "cancel", done: "Canceled", danger: true,
		appliesTo: func(e *outbox.Entry) bool {
			return isIn(outbox.StatePending, outbox.StateRejected)(e) && !e.CancelWanted && !e.Erased
		},
		effect: "What has not gone is never sent, and its fallbacks are skipped.",
		risk:   sendsNothing("What is in doubt may have gone already, and cannot be called back."),
	}
	erase = &entryAction{
		name: "erase", done: "Erased", danger: true, appliesTo: func(e *outbox.Entry) bool { return !e.Erased },
		effect: "This cancels what is pending, and removes bodies, subjects, categories, templates, recipients and errors. Keys, backups and Bird's own copy stay.",
		risk: callout{Tone: warn, Headline: "This cannot be undone", Text: []string{
			"Nothing can go twice, as the keys stay known. What is erased cannot be retried, or found by its address.",
		}},
	}

	entryActions  = []*entryAction{retry, resolve, abandon, cancel, erase}
	actionsByName = map[string]*entryAction{retry.name: retry, resolve.name: resolve, abandon.name: abandon, cancel.name: cancel, erase.name: erase}
)

func (a *entryAction) button() button { return button{capitalized(a.name) + "…", a.name, a.danger} }

// asking starts the confirmation for entries in a state, which can be empty.
func (a *entryAction) asking(state outbox.State) *confirmation {
	asked := &confirmation{Button: capitalized(a.name), Effect: a.effect, Risk: a.risk, Danger: a.danger}
	switch {
	case state != outbox.StateRejected:
	case a == retry:
		asked.Risk, asked.Danger = sendsNothing("What was rejected never went. It is rejected again, unless the cause has been put right."), false
	case a == cancel:
		asked.Effect = "This records that it is not to be sent, so that it no longer needs a person. Its fallbacks are skipped."
		asked.Risk = sendsNothing("What was rejected never went. A retry of many leaves it alone from now on.")
	}
	return asked
}

// candidate returns an entry that the action applies to. head is that of its chain.
func (a *entryAction) candidate(e *outbox.Entry, head string) candidate {
	c := candidate{Arrival: ledger.Arrival{Key: e.Key, Head: head, State: model.State(e.State), At: e.ChangedAt}, since: e.ChangedAt}
	wireKey := e.WireKey
	switch {
	case a == erase, a == cancel && channelOf(e.Path) == channels["voice"]: // these hold through its changes, as when Bird turns a call away
		c.since, wireKey = e.CreatedAt, ""
	case e.State == outbox.StatePending: // it changes when the entry is packed
		wireKey = ""
	}
	c.mark = markOf(e.Key, strconv.FormatInt(c.since.UnixMilli(), 10), wireKey)
	return c
}
