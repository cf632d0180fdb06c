package console

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/display"
	"github.com/oncebird/bird/outbox/internal/hidden"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// scope is the entries that an action on many chooses from.
type scope struct {
	// It has an address, or else states, which a group can narrow.
	address, group string
	states         []outbox.State
	// admits narrows it further, if it is set.
	admits func(*outbox.Entry) bool
	// words end its question, and fields name it in the form.
	words  string
	fields url.Values
	// back is the page that it is from, and then the one that follows the action.
	back, then string
}

func (c *console) onMany(ctx context.Context, a *entryAction, fields url.Values) (*confirmation, error) {
	s, err := c.scopeOf(ctx, a, fields)
	if err != nil {
		return nil, err
	}
	asked := a.asking(outbox.State(fields.Get("state")))
	if asked.candidates, err = c.candidates(ctx, a, s); err != nil {
		return nil, err
	}
	n := entriesIn(len(asked.candidates))
	asked.Question = fmt.Sprintf("%s the %s %s?", asked.Button, n, s.words)
	asked.Button += " " + n
	asked.Fields, asked.Back, asked.Then = s.fields, s.back, s.then
	if s.address == "" {
		asked.Effect = "For each of them: " + asked.Effect
		asked.ifNone = refusal{http.StatusConflict, "there is nothing among those to " + a.name}
	} else {
		asked.Effect += " A message that has other recipients too is canceled and erased for all of them. The address is also erased from events that match no entry."
	}
	asked.do = func(ctx context.Context, taken []candidate) (result, error) { return c.changeMany(ctx, a, s, taken) }
	return asked, nil
}

func (c *console) scopeOf(ctx context.Context, a *entryAction, fields url.Values) (scope, error) {
	switch {
	case fields.Has("state"):
		return inState(a, fields)
	case fields.Has("address") && a == erase:
		address := fields.Get("address")
		_, err := c.box.Browse(ctx, outbox.Query{Address: address, Size: 1})
		// The page that follows does not put the address in any log again.
		return scope{address: address, words: "for " + address, fields: url.Values{"address": {address}}, back: link("q", address), then: link()}, err
	case fields.Has("added") && a == cancel:
		return c.addedIn(ctx, addedFormOf(fields))
	case a != cancel && a != erase:
		return scope{}, errNoAction
	}
	g, err := c.group(ctx, fields.Get("group"))
	here := link("group", g.Name)
	s := scope{group: g.Name, states: display.States, words: "in " + groupInWords(g.Name), fields: url.Values{"group": {g.Name}}, back: here, then: here}
	if a == cancel {
		s.states, s.words = []outbox.State{outbox.StatePending}, "that can still go "+s.words
	}
	return s, err
}

// actionsOnState has what can be done to all entries in one.
var actionsOnState = map[outbox.State][]*entryAction{
	outbox.StateUnresolved: {retry, resolve, abandon},
	outbox.StateRejected:   {retry, cancel},
}

// inState is the scope of a listing, which can be narrowed to the entries of the last hours.
func inState(a *entryAction, fields url.Values) (scope, error) {
	state, group := outbox.State(fields.Get("state")), fields.Get("group")
	here := link("group", group, "state", string(state))
	s := scope{group: group, states: []outbox.State{state}, words: "that ended " + string(state), back: here, then: here}
	s.fields = url.Values{"state": {string(state)}, "group": {group}}
	if group != "" {
		s.words += " in " + groupInWords(group)
	}
	if !slices.Contains(actionsOnState[state], a) {
		return s, errNoAction
	}

	// The form has the time itself, so that the question does not shift while it is open.
	since, err := time.Parse(time.RFC3339Nano, fields.Get("since"))
	if err != nil && fields.Get("within") != "" {
		within, err := time.ParseDuration(fields.Get("within"))
		if err != nil {
			return s, errNoAction
		}
		since = time.Now().Add(-within)
	}
	s.fields.Set("since", since.UTC().Format(time.RFC3339Nano))
	s.admits = func(e *outbox.Entry) bool { return !e.ChangedAt.Before(since) }
	return s, nil
}

func (c *console) addedIn(ctx context.Context, form addedForm) (scope, error) {
	a, err := c.added(ctx, form)
	if err != nil {
		return scope{}, err
	}
	here := link(pairsOf(a)...)
	s := scope{
		group: a.Group, states: []outbox.State{outbox.StatePending},
		words: "that can still go, of " + addedInWords(a), fields: valuesOf(pairsOf(a)...), back: here, then: here,
	}
	s.admits, err = hidden.Of(c.box).AmongAdded(ctx, c.box, a)
	return s, err
}

// appliesAmongMany is [entryAction.appliesTo] where a person has not picked the entry itself.
func (a *entryAction) appliesAmongMany(e *outbox.Entry) bool {
	return a.appliesTo(e) && (a != retry || !e.CancelWanted)
}

// candidates returns the entries of a scope that an action applies to.
func (c *console) candidates(ctx context.Context, a *entryAction, s scope) (all []candidate, err error) {
	// Bird can turn a call away after accepting it, and it would then be placed again.
	withCalls := a == cancel && s.states[0] == outbox.StatePending
	seen := map[string]bool{}
	take := func(e *outbox.Entry, head string) {
		isLiveCall := withCalls && e.State == outbox.StateAccepted && !e.CancelWanted
		if (isLiveCall || a.appliesAmongMany(e)) && (s.admits == nil || s.admits(e)) && !seen[e.Key] {
			all, seen[e.Key] = append(all, a.candidate(e, head)), true
		}
	}
	if s.address == "" {
		err = hidden.Of(c.box).Each(ctx, c.box, s.group, s.states, withCalls, take)
		return all, err
	}
	for e, err := range c.box.Find(ctx, s.address) {
		if err != nil {
			return nil, err
		}
		take(e, "")
	}
	return all, nil
}

func (c *console) changeMany(ctx context.Context, a *entryAction, s scope, taken []candidate) (r result, err error) {
	tools := hidden.Of(c.box)
	arrivals := slice.Map(taken, func(one candidate) ledger.Arrival { return one.Arrival })
	keys := slice.Map(taken, func(one candidate) string { return one.Key })
	slices.Sort(keys) // which is the order of their rows
	var left outbox.Counts
	switch a {
	case retry:
		r.changed, err = tools.Retry(ctx, c.box, arrivals)
	case resolve:
		r.changed, err = tools.Resolve(ctx, c.box, arrivals)
	case abandon:
		r.changed, err = tools.Abandon(ctx, c.box, arrivals)
	case cancel:
		left, err = tools.Cancel(ctx, c.box, keys)
		r.changed = left.Canceled + left.Rejected
	case erase:
		left, err = tools.Erase(ctx, c.box, s.address, keys)
		r.changed = display.Total(left) - left.Pending
	}
	r.isMany, r.inDoubt = true, left.Pending
	return r, err
}
