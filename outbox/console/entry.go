package console

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/display"
	"github.com/oncebird/bird/outbox/internal/hidden"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// entryView is the page of one entry.
type entryView struct {
	*outbox.Entry
	Story    callout
	Timeline []moment
	People   []person
	// Chain is nil for an entry that has no fallback and is none.
	Chain   *chainView
	Buttons []button
}

// moment is one line of a timeline.
type moment struct {
	At           time.Time
	Tone         tone
	What, Detail string
}

// person is one recipient, with the last that Bird has said of them.
type person struct {
	Address, Status, Reason string
	Tone                    tone
	At                      time.Time
}

type chainView struct {
	Summary string
	Steps   []entryRow
}

type button struct {
	Label, Link string
	Danger      bool
}

func (c *console) showEntry(ctx context.Context, key string) (view, error) {
	chain, err := c.box.Chain(ctx, key)
	if err != nil {
		return view{}, err
	}
	step := display.StepOf(chain, key)
	e, d := step.Entry, step.Delivery
	v := &entryView{Entry: e, Story: storyOf(e, d), Timeline: timelineOf(e), People: peopleOf(e, d), Chain: chainViewOf(chain), Buttons: buttonsOf(e)}
	if e.State == outbox.StatePending {
		obstacles, err := c.obstacles(ctx, e)
		if err != nil {
			return view{}, err
		}
		v.Story.Text = append(v.Story.Text, obstacles...)
	}
	return view{Title: key, Entry: v}, nil
}

// obstacles says what keeps a pending entry from going, apart from itself.
func (c *console) obstacles(ctx context.Context, e *outbox.Entry) (found []string, err error) {
	if e.Group != "" && e.InDoubtSince.IsZero() {
		g, _, err := hidden.Of(c.box).Group(ctx, c.box, e.Group)
		if err != nil || g.Paused {
			return []string{"Its group is paused, so it stays here until that is resumed."}, err
		}
	}
	stats, err := hidden.Of(c.box).Holds(ctx, c.box, !e.InDoubtSince.IsZero())
	if stats.Paused && e.InDoubtSince.IsZero() {
		return []string{"The whole outbox is paused, so it stays here until that is resumed."}, err
	}
	if !stats.HasWorker() {
		found = append(found, "No worker has been alive in the last minute, so nothing is being sent.")
	}
	for _, lane := range stats.Lanes {
		if _, path, _ := strings.Cut(lane.Lane, " "); lane.Held != "" && channelOf(path) == channelOf(e.Path) {
			found = append(found, strings.TrimSpace(fmt.Sprintf("%s are held: %s %s", laneName(lane.Lane), holdMeanings[lane.Held], sentence(lane.HeldBy))))
		}
	}
	return found, err
}

var attemptMeanings = map[bird.Outcome]moment{
	bird.OutcomeUnknown:     {Tone: warn, What: "Tried, and it may have gone"},
	bird.OutcomeNotExecuted: {What: "Tried, and nothing went"},
	bird.OutcomeRejected:    {Tone: bad, What: "Tried, and Bird refused the request"},
	bird.OutcomeConflict:    {Tone: bad, What: "Tried, and its key was taken by another request"},
}

var evidenceMeanings = map[outbox.Evidence]moment{
	"":                    {What: "Accepted by Bird"},
	outbox.EvidenceReplay: {What: "Accepted by Bird", Detail: "a resend got the stored answer to an earlier attempt"},
	outbox.EvidenceList:   {What: "Found in Bird's list", Detail: "which proves that it went"},
	outbox.EvidenceEvent:  {What: "Confirmed by a webhook event"},
	outbox.EvidencePerson: {What: "Marked as sent by a person"},
}

func timelineOf(e *outbox.Entry) (line []moment) {
	if e.CreatedAt.IsZero() {
		return nil
	}
	line = append(line, moment{At: e.CreatedAt, What: "Added to the outbox"})
	for _, a := range e.FailedAttempts {
		m := attemptMeanings[a.Outcome]
		m.At, m.Detail = a.At, a.Cause
		line = append(line, m)
	}
	switch {
	case e.State == outbox.StateAccepted:
		m := evidenceMeanings[e.AcceptedBy]
		m.At, m.Tone = e.ChangedAt, good
		line = append(line, m)
	case e.State != outbox.StatePending:
		line = append(line, moment{At: e.ChangedAt, Tone: stateVerdicts[e.State].Tone, What: capitalized(string(e.State))})
	case e.ChangedAt.After(e.CreatedAt):
		line = append(line, moment{At: e.ChangedAt, What: "Queued again"})
	}
	slices.SortStableFunc(line, func(a, b moment) int { return a.At.Compare(b.At) })
	return line
}

func peopleOf(e *outbox.Entry, d *outbox.Delivery) (people []person) {
	for _, r := range d.Recipients {
		address := r.Address
		if len(e.Recipients) == 1 {
			address = cmp.Or(address, e.Recipients[0])
		}
		people = append(people, person{address, strings.ReplaceAll(r.Status, "_", " "), r.Reason, fateVerdicts[r.Fate].Tone, r.At})
	}
	if len(e.Recipients) == 1 && len(people) > 0 { // Bird may write a number otherwise
		return people
	}
	reported := map[string]bool{}
	for _, p := range people {
		reported[strings.ToLower(p.Address)] = true
	}
	status := "no report"
	if e.State != outbox.StateAccepted {
		status = strings.ToLower(verdictOf(e, d).Label)
	}
	for _, address := range e.Recipients {
		if !reported[strings.ToLower(address)] {
			people = append(people, person{Address: address, Status: status})
		}
	}
	return people
}

func chainViewOf(chain *outbox.Chain) *chainView {
	if len(chain.Steps) <= 1 {
		return nil
	}
	v := &chainView{Summary: "It is under way."}
	if chain.Reached != "" {
		v.Summary = "It reached its person by " + chain.Reached + "."
	} else if chain.Done {
		v.Summary = "It has no step left, and is not known to have reached anyone."
	}
	v.Steps = slice.Map(chain.Steps, rowOf)
	return v
}

func rowOf(s outbox.ChainStep) entryRow {
	return entryRow{s.Entry, verdictOf(s.Entry, s.Delivery), s.Entry.ChangedAt}
}

func buttonsOf(e *outbox.Entry) (buttons []button) {
	for _, a := range entryActions {
		if a.appliesTo(e) {
			buttons = append(buttons, button{capitalized(a.name) + "…", link("do", a.name, "key", e.Key), a.danger})
		}
	}
	return buttons
}
