package plan

import (
	"slices"
	"time"

	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/slice"
)

const (
	// justRead is how old a reading can be when a fallback's time comes, and need no other.
	justRead = time.Second
	// callbackPoll is how often a call that was turned away looks whether its callback is made.
	callbackPoll = 250 * time.Millisecond
)

// Advanced is what some chains have become.
type Advanced struct {
	Parcels []model.Parcel
	// Tasks are all the decisions and reads that the entries of the chains have from now on.
	Tasks []model.Task
	// TurnedAway has, by lane, when the last of the calls was placed that are pending again.
	TurnedAway map[string]time.Time
}

// step is an entry of a chain, with the request that it is in. That is zero once it has settled.
type step struct {
	*model.Entry
	request *model.Request
	// decideAt is when the chain has to be decided again for its sake, and is zero for no time.
	decideAt time.Time
}

// advance is one decision on some chains.
type advance struct {
	chains Chains
	moment Moment
	// demands has what fallbacks need of the entries that they wait on.
	demands map[string]demand
}

// Advance decides what follows for the chains that have some heads. It places again the calls
// that were turned away, releases or skips fallbacks, and gives each entry its next task. A
// call with no fallback is a chain of one. The parcels hold all of their entries, and maybe others.
// tasks are those that the entries have now.
func Advance(parcels []model.Parcel, heads []string, reports Reports, tasks []model.Task, m Moment) Advanced {
	done := Advanced{TurnedAway: map[string]time.Time{}}
	for _, p := range parcels {
		isTurnedAway := len(p.Entries) == 1 && p.Entries[0].Call.Stage == model.CallTurnedAway && slices.Contains(heads, p.Entries[0].Head())
		if !isTurnedAway || awaitsItsCallback(p.Entries[0], tasks, m) {
			done.Parcels = append(done.Parcels, p.Clone())
			continue
		}
		e := p.Entries[0]
		done.TurnedAway[e.Content.Lane()] = wire.Latest(done.TurnedAway[e.Content.Lane()], e.StateSince)
		done.Parcels = append(done.Parcels, redialed(e, reports[e.LegID], m)...)
	}

	a := advance{chains: NewChains(nil, reports), moment: m, demands: map[string]demand{}}
	steps := a.gather(done.Parcels, heads)
	for _, s := range steps {
		if s.Awaits() {
			a.weigh(s)
		}
		if s.State == model.Pending {
			a.takeUp(s)
		}
	}
	for _, s := range steps {
		if a.watch(s) {
			read := nextRead(*s.Entry, a.demands[s.Key], reports.DeliveryOf(*s.Entry), m.Now)
			done.Tasks = append(done.Tasks, keepingItsLease(read, tasks))
		}
	}

	decided := done.Parcels
	done.Parcels = TidyAll(decided, m)
	tidied := model.NeedDecisions(decided, done.Parcels) // such as a step that has expired, which frees the next
	for _, s := range steps {
		if slices.Contains(tidied, s.Key) {
			s.decideAt = m.Now
		}
		if !s.decideAt.IsZero() {
			done.Tasks = append(done.Tasks, model.NewTask(model.Decision, s.Key, s.decideAt))
		}
	}
	return done
}

// keepingItsLease lets a read that is under way change only its queue.
func keepingItsLease(read model.Task, tasks []model.Task) model.Task {
	if held := model.TaskOf(tasks, model.Read, read.Key); held.Lease != "" {
		held.Queue = read.Queue
		return held
	}
	return read
}

// gather returns the entries of the chains, each after the one that it is for.
func (a advance) gather(parcels []model.Parcel, heads []string) []*step {
	requests := map[string]*model.Request{}
	for i, p := range parcels {
		for j, e := range p.Entries {
			if slices.Contains(heads, e.Head()) {
				a.chains.entries[e.Key], requests[e.Key] = &p.Entries[j], &parcels[i].Request
			}
		}
	}
	return slice.Map(a.chains.InOrder(), func(e *model.Entry) *step { return &step{Entry: e, request: requests[e.Key]} })
}

// weigh decides on a fallback, and notes what it needs of the earlier messages.
func (a advance) weigh(s *step) {
	*s.Entry = a.chains.reconsidered(*s.Entry, *s.request, a.moment)
	if !s.Awaits() {
		return
	}
	earlier, f, now := a.chains.earlier(*s.Entry), &s.Fallback, a.moment.Now
	if due := a.chains.dueOf(*s.Entry, a.moment); f.Stage == model.Waiting && !due.IsZero() && !s.request.Paused {
		if !s.request.InDoubt() { // its own NotBefore, or its backoff
			due = wire.Latest(due, s.request.DueAt)
		}
		if due.After(now) {
			s.decideAt = due
		} else {
			a.release(s, earlier, due)
		}
	}
	for _, e := range earlier {
		d := a.demands[e.Key]
		d.awaited, d.urgent = true, d.urgent || s.Terms.Priority == model.Urgent
		d.imminent = d.imminent || f.Stage == model.Released
		a.demands[e.Key] = d
	}
}

// release lets a fallback go whose time has come, or else asks for the readings that it lacks.
func (a advance) release(s *step, earlier []*model.Entry, due time.Time) {
	f, now := &s.Fallback, a.moment.Now
	f.CameDueAt = wire.Earliest(f.CameDueAt, now)
	lacking := slice.Filter(earlier, func(e *model.Entry) bool { return isGoingOn(*e) })
	if len(lacking) > 0 {
		f.Since = time.Time{} // the others are read once the call is over
	} else {
		if f.Since.IsZero() {
			f.Since = wire.Latest(due, now.Add(-justRead))
		}
		lacking = slice.Filter(earlier, func(e *model.Entry) bool { return !isKnown(*e, *f, now) })
	}
	for _, e := range lacking {
		d := a.demands[e.Key]
		d.holdsUp = *f
		a.demands[e.Key] = d
	}
	if len(lacking) == 0 {
		f.Stage, f.Since = model.Released, now
		if !s.request.InDoubt() {
			s.request.DueAt = wire.Latest(s.request.DueAt, f.CameDueAt)
		}
	}
}

// takeUp notes when a pending entry is first tried or held, which starts the time of its fallbacks.
func (a advance) takeUp(s *step) {
	switch r, now := s.request, a.moment.Now; {
	case s.Fallback.Stage == model.Waiting:
	case r.Paused:
		s.Watch.TakenUpAt = time.Time{}
	case r.InDoubt(), r.Attempts > 0, !r.DueAt.After(now):
		s.Watch.TakenUpAt = wire.Earliest(s.Watch.TakenUpAt, now)
	default:
		s.decideAt = r.DueAt
	}
}

// watch notes whether an entry is awaited, and reports whether it is to be read from Bird.
func (a advance) watch(s *step) bool {
	d := a.demands[s.Key]
	s.Watch.Awaited = d.awaited
	switch {
	case !d.awaited && !s.Call.MayGoAgain():
		s.Watch = model.Watch{}
		return false
	case s.Call.Stage == model.CallTurnedAway:
		s.decideAt = a.moment.Now.Add(callbackPoll)
		return false
	case s.Content.IsBatch && d.holdsUp.For == "": // it takes a read for each of its messages
		return false
	}
	return IsReadable(*s.Entry)
}
