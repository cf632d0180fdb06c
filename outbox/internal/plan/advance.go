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
	// demands has, by head, what the steps that can still be stopped need of all of their chain. The next two
	// are by key: whether such a step is for an entry, and one that lacks a reading of it.
	demands map[string]demand
	isNext  map[string]bool
	heldUp  map[string]model.Fallback
	// readable has, by head, the entries that Bird can say more about.
	readable map[string][]*model.Entry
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

	a := advance{
		chains: NewChains(nil, reports), moment: m,
		demands: map[string]demand{}, isNext: map[string]bool{}, heldUp: map[string]model.Fallback{}, readable: map[string][]*model.Entry{},
	}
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
		if s.Fallback.Stage == "" && a.isOvertaken(s) {
			s.Fallback = model.Fallback{Stage: model.Released, CameDueAt: s.WaitsFrom(), Since: m.Now}
			a.await(s)
		}
	}
	for _, s := range steps {
		if d := a.demandOn(s); a.watch(s, d) {
			read := nextRead(*s.Entry, d, reports.DeliveryOf(*s.Entry), m.Now)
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
				stepSetBack(&p.Entries[j], a.moment)
				a.chains.add(&p.Entries[j])
				requests[e.Key] = &parcels[i].Request
			}
		}
	}
	for head, members := range a.chains.members {
		a.readable[head] = slice.Filter(members, func(e *model.Entry) bool { return IsReadable(*e) })
	}
	return slice.Map(a.chains.InOrder(), func(e *model.Entry) *step { return &step{Entry: e, request: requests[e.Key]} })
}

// weigh decides on a step that can be stopped.
func (a advance) weigh(s *step) {
	*s.Entry = a.chains.reconsidered(*s.Entry, *s.request, a.moment)
	if !s.Awaits() {
		return
	}
	f, now := &s.Fallback, a.moment.Now
	if due := a.chains.dueOf(*s.Entry, a.moment); f.Stage == model.Waiting && !due.IsZero() && !s.request.Paused {
		if !s.request.InDoubt() { // its own NotBefore, or its backoff
			due = wire.Latest(due, s.request.DueAt)
		}
		if due.After(now) {
			s.decideAt = due
		} else {
			a.release(s, due)
		}
	}
	a.await(s)
}

// isOvertaken reports whether the head of a chain can still go, if only by a retry, after one of its fallbacks has been let go.
// After a restore, one can turn out to have gone without that.
func (a advance) isOvertaken(head *step) bool {
	return head.KeepsBody() && slices.ContainsFunc(a.chains.members[head.Key], func(e *model.Entry) bool {
		return e.IsFallback() && (e.Fallback.Stage == model.Released || e.Fallback.Stage == model.Forced || e.State == model.Accepted)
	})
}

// await notes what a step needs of its chain, if it can be stopped.
func (a advance) await(s *step) {
	if d := a.demands[s.Head()]; s.Awaits() {
		d.awaited, d.urgent = true, d.urgent || s.Terms.Priority == model.Urgent
		d.imminent = d.imminent || s.Fallback.Stage == model.Released
		a.demands[s.Head()], a.isNext[s.Fallback.For] = d, true
	}
}

// demandOn returns what is needed of one step. While a long chain waits, only what its next steps are for is read.
func (a advance) demandOn(s *step) demand {
	d := a.demands[s.Head()]
	d.followed = d.awaited && (a.isNext[s.Key] || len(a.readable[s.Head()]) <= readsForAStep)
	d.holdsUp = a.heldUp[s.Key]
	return d
}

// release lets a step go whose time has come, or else asks for the readings that it lacks. It waits for the calls that are
// going on, apart from those that are for the same message as itself. Those are meant to ring together.
func (a advance) release(s *step, due time.Time) {
	f, now := &s.Fallback, a.moment.Now
	f.CameDueAt = wire.Earliest(f.CameDueAt, now)
	lacking := slice.Filter(a.chains.members[s.Head()], func(e *model.Entry) bool { return isGoingOn(*e) && e.Fallback.For != f.For })
	if len(lacking) > 0 {
		f.Since = time.Time{} // the others are read once the call is over
	} else {
		if f.Since.IsZero() {
			f.Since = wire.Latest(due, now.Add(-justRead))
		}
		lacking = a.chains.lackingFor(*f, a.readable[s.Head()], a.moment)
	}
	for _, e := range lacking {
		a.heldUp[e.Key] = *f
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
	case r.InDoubt(), r.Attempts > 0, r.Lease != "", r.Objections > 0, !r.DueAt.After(now):
		s.Watch.TakenUpAt = wire.Earliest(s.Watch.TakenUpAt, now)
	default:
		s.decideAt = r.DueAt
	}
}

// watch notes whether an entry is awaited, and reports whether it is to be read from Bird.
func (a advance) watch(s *step, d demand) bool {
	s.Watch.Awaited = d.awaited
	switch {
	case !d.awaited && !s.Call.MayGoAgain():
		s.Watch = model.Watch{}
		return false
	case s.Call.Stage == model.CallTurnedAway:
		s.decideAt = a.moment.Now.Add(callbackPoll)
		return false
	}
	isFollowed := s.Call.MayGoAgain() || d.followed && !s.Content.IsBatch // which takes a read for each of its messages
	return IsReadable(*s.Entry) && (isFollowed || d.holdsUp.Stage != "")
}
