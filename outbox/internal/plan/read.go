package plan

import (
	"slices"
	"time"

	"github.com/oncebird/bird/internal/callflow"
	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// This file says when an entry's delivery status is read from Bird, and what follows from a reading.

const (
	// blindAfter is how long a fallback waits for an earlier message that cannot be read.
	blindAfter = time.Minute
	// A call is no longer followed once Bird has lacked its leg, or refused its trace, for missingFor.
	// Until then it may have to go again, so any other failure gets longestCall, as does a leg that never ends.
	missingFor, longestCall = 10 * time.Minute, 24 * time.Hour
	// longestBreak is the most between two readings that count as one time of failing.
	longestBreak = 2 * routineReadGap
	// longFailure is when the readings of a call that fail become routine.
	longFailure = time.Hour

	// The gap between readings is half of an entry's age, within these bounds.
	shortestReadGap = time.Second
	imminentReadGap = 2 * time.Second
	failingReadGap  = 15 * time.Second
	closeReadGap    = 30 * time.Second
	routineReadGap  = 5 * time.Minute
)

// demand is what the steps of a chain that can still be stopped need of one of its entries.
type demand struct {
	// awaited is set if there is such a step, urgent if one of them is, and imminent if one is released.
	awaited, urgent, imminent bool
	// followed is set if the entry is also read while they wait.
	followed bool
	// holdsUp is one whose time has come, and that lacks a reading of it.
	holdsUp model.Fallback
}

// IsReadable reports whether Bird can say more about an entry.
func IsReadable(e model.Entry) bool {
	return e.State == model.Accepted && e.Content.List() != "" && len(e.MessageIDs()) > 0 && (e.Call.Stage == "" || e.Call.Stage == model.CallFollowed)
}

// isGoingOn reports whether an entry is a call that has not been seen to end, and that reads do not fail for.
func isGoingOn(e model.Entry) bool {
	return e.Call.Stage == model.CallTurnedAway || e.Call.Stage == model.CallFollowed && e.Watch.UnreadSince.IsZero()
}

// IsUnreadable reports whether an entry's readings have failed for as long as anything waits for them.
func IsUnreadable(e model.Entry) bool {
	return !e.Watch.UnreadSince.IsZero() && e.Watch.ReadAt.Sub(e.Watch.UnreadSince) >= blindAfter
}

// wasTriedFor reports whether a reading of an entry is new enough for a fallback, if it worked.
func wasTriedFor(e model.Entry, f model.Fallback, now time.Time) bool {
	return !e.Watch.ReadAt.Before(wire.Latest(f.Since, now.Add(-freshFor)))
}

func blindAt(e model.Entry, f model.Fallback) time.Time {
	return wire.Latest(e.Watch.UnreadSince, f.CameDueAt).Add(blindAfter)
}

// isKnown reports whether a fallback knows all that it is going to of a readable message.
func isKnown(e model.Entry, f model.Fallback, now time.Time) bool {
	return wasTriedFor(e, f, now) && (e.Watch.UnreadSince.IsZero() || !e.Watch.ReadAt.Before(blindAt(e, f)))
}

// readsForAStep bounds the readings before one step goes, so that those of a long chain grow with its length.
const readsForAStep = 4

// lackingFor returns those of the readable messages of a chain that a step needs a reading of. It always needs
// the one that it is for, and any that has not been read since the worker started. The others take turns. Of
// a long chain it leaves out those that have failed.
func (c Chains) lackingFor(f model.Fallback, readable []*model.Entry, m Moment) (lacking []*model.Entry) {
	if len(readable) > readsForAStep {
		readable = slice.Filter(readable, func(e *model.Entry) bool { return e.Key == f.For || !c.reports.DeliveryOf(*e).Hopeless })
	}
	var others []*model.Entry
	spare := readsForAStep
	for _, e := range readable {
		switch {
		case isKnown(*e, f, m.Now):
			spare--
		case e.Key == f.For || e.Watch.ReadAt.Before(m.WorkingSince):
			spare--
			lacking = append(lacking, e)
		default:
			others = append(others, e)
		}
	}
	slices.SortStableFunc(others, func(a, b *model.Entry) int { return a.Watch.ReadAt.Compare(b.Watch.ReadAt) })
	return append(lacking, others[:min(max(spare, 0), len(others))]...)
}

// nextRead returns the task of an entry that is readable.
func nextRead(e model.Entry, d demand, delivery Delivery, now time.Time) model.Task {
	w, urgency, longest := e.Watch, model.Routine, routineReadGap
	isCall, fails, holdsUp := e.Call.Stage == model.CallFollowed, !w.UnreadSince.IsZero(), d.holdsUp.Stage != ""
	if (isCall || d.urgent) && (!fails || now.Sub(w.UnreadSince) < longFailure) {
		urgency, longest = model.Close, closeReadGap
	}
	if holdsUp {
		urgency, longest = model.Decisive, failingReadGap
	}
	hasEnded := slices.ContainsFunc(delivery.LastWords, func(r model.Report) bool { return !channel.IsLive(r.Status) }) // by an event
	if !fails && (d.imminent || isCall && (d.awaited || hasEnded)) {
		longest = imminentReadGap
	}

	last := wire.Latest(w.ReadAt, e.WaitsFrom())
	age := last.Sub(e.WaitsFrom())
	if fails {
		age = last.Sub(w.UnreadSince)
	}
	at := last.Add(min(max(age/2, shortestReadGap), longest)).Truncate(time.Millisecond)
	switch {
	case !holdsUp || d.holdsUp.Since.IsZero(): // which waits for a call to end
	case !wasTriedFor(e, d.holdsUp, now):
		at = d.holdsUp.CameDueAt
	default:
		at = wire.Earliest(at, blindAt(e, d.holdsUp))
	}
	read := model.NewTask(model.Read, e.Key, at)
	read.Queue = model.ReadQueue(urgency, e.Content.List())
	return read
}

// PutOff returns the task of a read that was not made. It keeps its lease for a moment, so that no
// decision brings it forward.
func PutOff(read model.Task, now time.Time) model.Task {
	read.WantedAt = now.Add(shortestReadGap)
	read.DueAt = read.WantedAt
	return read
}

// ReadResult is how a reading went.
type ReadResult int

// The results.
const (
	// NotMade means that the rate limit or a shutdown came in between.
	NotMade ReadResult = iota
	Read
	// Incomplete is for a trace that may not be whole yet.
	Incomplete
	// Missing is a 404, and Forbidden a 403.
	Missing
	Forbidden
	Failed
)

// Reading is what came of reading an entry's delivery status. Its reports are recorded apart from it.
type Reading struct {
	// LegID is the entry's when the reading began.
	LegID   string
	BeganAt time.Time
	Result  ReadResult
	// Stage is set if a call was seen to be over.
	Stage model.CallStage
	Digit string
}

// AfterReading returns an entry with a reading taken in.
func AfterReading(e model.Entry, r Reading, m Moment) model.Entry {
	if e.State != model.Accepted || e.LegID != r.LegID || e.Erased || !e.Watch.Awaited && !e.Content.IsCall() {
		return e
	}
	w := &e.Watch
	switch r.Result {
	case NotMade:
	case Read:
		w.ReadAt, w.UnreadSince = wire.Latest(w.ReadAt, r.BeganAt), time.Time{}
	default:
		if r.BeganAt.Sub(w.ReadAt) > longestBreak {
			w.UnreadSince = time.Time{}
		}
		w.ReadAt, w.UnreadSince = m.Now, wire.Earliest(w.UnreadSince, r.BeganAt)
	}
	if stage := stageAfter(e, r, m.Now); stage != e.Call.Stage {
		e.Call.Stage, e.Call.Digit = stage, r.Digit
	}
	return e
}

func stageAfter(e model.Entry, r Reading, now time.Time) model.CallStage {
	was, unread := e.Call.Stage, now.Sub(e.Watch.UnreadSince)
	switch {
	case was == model.CallOver || was == model.CallTurnedAway || r.Result == NotMade:
		return was
	case r.Result == Read && r.Stage == model.CallTurnedAway:
		if was == model.CallFollowed && len(e.IDs) <= 1 {
			return r.Stage
		} else if len(e.IDs) > 1 { // Bird ran it twice, and the other may have rung
			return model.CallUnclear
		}
		return model.CallOver // its body is gone
	case r.Result == Read && r.Stage != "":
		return r.Stage
	case was != model.CallFollowed:
		return was
	case r.Result == Incomplete && unread >= callflow.Patience,
		(r.Result == Missing || r.Result == Forbidden && r.Stage != "") && unread >= missingFor,
		r.Result == Read && now.Sub(e.WaitsFrom()) >= longestCall,
		r.Result != Read && unread >= longestCall:
		if r.Stage != "" {
			return r.Stage
		}
		return model.CallLost
	}
	return was
}
