package console

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/display"
	"github.com/oncebird/bird/outbox/internal/hidden"
)

// entryView is the page of one entry.
type entryView struct {
	*outbox.Entry
	Story      callout
	Timeline   []moment
	People     []person
	LookAlikes []lookAlike
	// Reports has Bird's own words on each recipient that it has failed for.
	Reports []string
	// Chain is nil for an entry that has no fallback and is none.
	Chain   *chainView
	Buttons []button
}

// lookAlike is one of Bird's messages. Key is set if another entry has it.
type lookAlike struct{ ID, Key string }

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

type button struct {
	Label, Action string
	Danger        bool
}

func (c *console) showEntry(ctx context.Context, key string) (view, error) {
	chain, err := c.box.Chain(ctx, key)
	if err != nil {
		return view{}, err
	}
	step := display.StepOf(chain, key)
	e, d := step.Entry, step.Delivery
	waits, err := c.waits(ctx, e)
	if err != nil {
		return view{}, err
	}
	v := &entryView{
		Entry: e, Story: storyOf(e, d, waits, len(chain.Steps) > 1 && (chain.Reached != "" || !chain.Done)), Timeline: timelineOf(e), People: peopleOf(e, d), Reports: reportsOf(e, d),
		Chain: chainViewOf(chain), Buttons: buttonsOf(e),
	}
	v.LookAlikes, err = c.lookAlikes(ctx, e)
	return view{Title: key, Entry: v, Refreshes: true}, err
}

// waits returns what keeps a pending entry from going, apart from its own failure.
func (c *console) waits(ctx context.Context, e *outbox.Entry) (found []reason, err error) {
	if e.State != outbox.StatePending {
		return nil, nil
	}
	o, err := hidden.Of(c.box).Obstacles(ctx, c.box, e.Key)
	switch {
	case o.IsScheduled:
		found = append(found, reason{why: "It is scheduled for a later time."})
	case o.Awaits:
		found = append(found, fallbackWait(e))
	case o.IsPaused:
	case e.Failure == nil || e.Failure.Kind == outbox.FailureOutage || e.Failure.Kind == outbox.FailureRateLimit: // any other says more, or is what it waits for
		found = append(found, holdReasons[o.Held])
	}
	if o.IsPaused {
		found = append(found, reason{"Sending has been paused, so it stays here until that is resumed.", "Resume its group, or the whole outbox, when it is to go."})
	}
	if o.NoWorker {
		found = append(found, reason{"Nothing is being sent at the moment.", "No worker has been alive in the last minute, so have an operator start one."})
	}
	return found, err
}

func (c *console) lookAlikes(ctx context.Context, e *outbox.Entry) (all []lookAlike, err error) {
	if e.Failure == nil {
		return nil, nil
	}
	for _, id := range e.Failure.LookAlikes {
		owners, err := c.box.Browse(ctx, outbox.Query{ID: id, Size: 1})
		if err != nil {
			return nil, err
		}
		one := lookAlike{ID: id}
		if len(owners.Entries) > 0 {
			one.Key = owners.Entries[0].Key
		}
		all = append(all, one)
	}
	return all, nil
}

func reportsOf(e *outbox.Entry, d *outbox.Delivery) (reports []string) {
	for _, r := range d.Recipients {
		if e.State == outbox.StateAccepted && r.Reason != "" {
			reports = append(reports, strings.TrimSpace(r.Address+" "+r.Status)+": "+r.Reason)
		}
	}
	return reports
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
		line = append(line, moment{At: e.ChangedAt, What: "Pending again"})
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
		p := person{Address: address, Status: strings.ReplaceAll(r.Status, "_", " "), Tone: deliveryVerdicts[r.Delivery].Tone, At: r.At}
		switch {
		case e.State != outbox.StateAccepted:
		case wasAsked(d):
			v := verdictOf(e, d)
			p.Status, p.Tone = strings.ToLower(v.Label), v.Tone
		case r.Delivery == outbox.DeliveryFailed:
			p.Reason = reasonFor(r).why
		}
		people = append(people, p)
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

func buttonsOf(e *outbox.Entry) (buttons []button) {
	for _, a := range entryActions {
		if a.appliesTo(e) {
			buttons = append(buttons, a.button())
		}
	}
	return buttons
}
