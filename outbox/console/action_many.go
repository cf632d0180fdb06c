package console

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/display"
	"github.com/oncebird/bird/outbox/internal/hidden"
	"github.com/oncebird/bird/outbox/internal/model"
)

// onSelection is for all that is unresolved or rejected, in a group or since a time.
func (c *console) onSelection(ctx context.Context, fields url.Values) (*confirmation, error) {
	state := outbox.State(fields.Get("state"))
	a, do := retry, c.box.RetryAll
	switch name := fields.Get("do"); {
	case name == retry.name && state == outbox.StateRejected:
		a.risk, a.danger = riskOfRetryingRejected, false
	case state != outbox.StateUnresolved:
		return nil, errNoAction
	case name == resolve.name:
		a, do = resolve, c.box.ResolveAll
	case name == abandon.name:
		a, do = abandon, c.box.AbandonAll
	case name != retry.name:
		return nil, errNoAction
	}
	s, err := c.selection(ctx, state, fields)
	if err != nil {
		return nil, err
	}
	n, err := c.box.CountAll(ctx, s)
	if err != nil {
		return nil, err
	} else if n == 0 {
		return nil, refusal{http.StatusConflict, fmt.Sprintf("nothing was done, as none of those is %s now", state)}
	}

	back := link("group", s.Group, "state", string(state))
	asked := &confirmation{
		Question: fmt.Sprintf("%s the %s that %s %s", capitalized(a.name), entriesIn(n), map[bool]string{true: "is", false: "are"}[n == 1], state),
		Button:   capitalized(a.name) + " " + entriesIn(n), Effect: "For each of them: " + a.effect, Risk: a.risk, Danger: a.danger, Back: back, Then: back,
		Fields: url.Values{"do": {a.name}, "state": {string(state)}, "group": {s.Group}, "since": {millis(s.Since)}, "seen": {millis(s.Until)}},
		do: func(ctx context.Context) (string, error) {
			n, err := do(ctx, s)
			return a.done + ": " + entriesIn(n), err
		},
	}
	if s.Group != "" {
		asked.Question += " in " + s.Group
	}
	asked.Question += "?"
	return asked, nil
}

// selection ends at the last entry that came into the state before the confirmation, so that
// it takes none which the person has not counted.
func (c *console) selection(ctx context.Context, state outbox.State, fields url.Values) (outbox.Selection, error) {
	s := outbox.Selection{Group: fields.Get("group"), Rejected: state == outbox.StateRejected, Since: time.UnixMilli(1), Until: time.UnixMilli(1)}
	if fields.Has("seen") {
		since, sinceErr := strconv.ParseInt(fields.Get("since"), 10, 64)
		until, untilErr := strconv.ParseInt(fields.Get("seen"), 10, 64)
		s.Since, s.Until = time.UnixMilli(since), time.UnixMilli(until)
		if sinceErr != nil || untilErr != nil {
			return s, errNoAction
		}
		return s, nil
	}
	if fields.Get("within") != "" {
		within, err := time.ParseDuration(fields.Get("within"))
		s.Since = time.Now().Add(-within)
		if err != nil {
			return s, errNoAction
		}
	}
	newest, err := c.box.Browse(ctx, outbox.Query{State: state, Size: 1})
	if err == nil && len(newest.Entries) > 0 {
		s.Until = newest.Entries[0].ChangedAt
	}
	return s, err
}

func millis(t time.Time) string { return strconv.FormatInt(t.UnixMilli(), 10) }

// onAll pauses or resumes the whole outbox.
func (c *console) onAll(fields url.Values) (*confirmation, error) {
	asked := &confirmation{Back: link(), Then: link(), Fields: url.Values{"do": {fields.Get("do")}, "all": {"yes"}, "seen": {""}}}
	switch fields.Get("do") {
	case "pause":
		asked.Question, asked.Button, asked.Danger = "Pause the whole outbox?", "Pause everything", true
		asked.Effect = "All that has not been tried is held until you resume, and so is all that is added later. That includes password resets and codes."
		asked.Risk = riskOfPausing
		asked.do = func(ctx context.Context) (string, error) { return ifDone("Paused", c.box.PauseAll(ctx)) }
	case "resume":
		asked.Question, asked.Button = "Resume the whole outbox?", "Resume"
		asked.Effect, asked.Risk = "The workers go on with all that is pending. Groups that have a pause of their own stay paused.", riskOfResuming
		asked.do = func(ctx context.Context) (string, error) { return ifDone("Resumed", c.box.ResumeAll(ctx)) }
	default:
		return nil, errNoAction
	}
	return asked, nil
}

var (
	riskOfPausing  = sendsNothing("What is in doubt goes on, and messages still expire.")
	riskOfResuming = sendsNothing("What the pause has held never went.")
)

func (c *console) onGroup(ctx context.Context, fields url.Values) (*confirmation, error) {
	name := fields.Get("group")
	g, exists, err := hidden.Of(c.box).Group(ctx, c.box, name)
	if err != nil {
		return nil, err
	} else if !exists {
		return nil, errNoGroup
	}
	asked := &confirmation{
		Button: capitalized(fields.Get("do")), Back: link("group", name), Then: link("group", name),
		Fields: url.Values{"do": {fields.Get("do")}, "group": {name}, "seen": {""}},
	}
	shown := name
	if model.IsPrefix(name) {
		shown = "all groups under " + name
	}
	switch fields.Get("do") {
	case "pause":
		asked.Question, asked.Effect = "Pause "+shown+"?", "What has not been tried is held until you resume the group, and so is what is added to it later."
		asked.Risk = riskOfPausing
		asked.do = func(ctx context.Context) (string, error) { return ifDone("Paused", c.box.Pause(ctx, name)) }
	case "resume":
		asked.Question, asked.Effect = "Resume "+shown+"?", "The workers go on with what is pending in it: "+entriesIn(g.Counts.Pending)+"."
		asked.Risk = riskOfResuming
		asked.do = func(ctx context.Context) (string, error) { return ifDone("Resumed", c.box.Resume(ctx, name)) }
	case cancel.name:
		asked.Question, asked.Effect = fmt.Sprintf("Cancel all that is pending in %s (%s)?", shown, entriesIn(g.Counts.Pending)), cancel.effect
		asked.Risk, asked.Danger, asked.Button = cancel.risk, true, "Cancel them"
		asked.do = func(ctx context.Context) (string, error) { return butForDoubt(cancel)(c.box.CancelGroup(ctx, name)) }
	case erase.name:
		asked.Question, asked.Effect = fmt.Sprintf("Erase all of %s (%s)?", shown, entriesIn(display.Total(g.Counts))), erase.effect
		asked.Risk, asked.Danger = erase.risk, true
		asked.do = func(ctx context.Context) (string, error) { return butForDoubt(erase)(c.box.EraseGroup(ctx, name)) }
	default:
		return nil, errNoAction
	}
	return asked, nil
}

func ifDone(done string, err error) (string, error) {
	if err != nil {
		return "", err
	}
	return done, nil
}

// butForDoubt returns a function that tells of an action on many, after which the pending ones are in doubt.
func butForDoubt(a entryAction) func(outbox.Counts, error) (string, error) {
	return func(left outbox.Counts, err error) (string, error) {
		if err == nil && left.Pending > 0 {
			return fmt.Sprintf("%s, apart from %s in doubt", a.done, entriesIn(left.Pending)), outbox.ErrInDoubt
		}
		return ifDone(a.done, err)
	}
}

func (c *console) onAddress(ctx context.Context, fields url.Values) (*confirmation, error) {
	address := fields.Get("address")
	if fields.Get("do") != erase.name {
		return nil, errNoAction
	}
	if _, err := c.box.Browse(ctx, outbox.Query{Address: address, Size: 1}); err != nil {
		return nil, err
	}
	return &confirmation{
		Question: "Erase all that is for " + address + "?", Button: "Erase", Risk: erase.risk, Danger: true,
		Effect: erase.effect + " A message that has other recipients too is canceled and erased for all of them.",
		// The page that follows does not put the address in any log again.
		Fields: url.Values{"do": {erase.name}, "address": {address}, "seen": {""}}, Back: link("q", address), Then: link(),
		do: func(ctx context.Context) (string, error) {
			n, err := c.box.EraseAddress(ctx, address)
			done := erase.done + ": " + entriesIn(display.Total(n)-n.Pending)
			if n.Pending > 0 {
				done += ", and " + entriesIn(n.Pending) + " not yet"
			}
			return done, err
		},
	}, nil
}
