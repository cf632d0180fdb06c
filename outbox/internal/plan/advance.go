package plan

import (
	"slices"
	"time"

	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/model"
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
	// TurnedAway has, by lane, when the last of the calls was placed that are pending again.
	TurnedAway map[string]time.Time
}

// step is an entry of a chain, with the request that it is in. That is zero once it has settled.
type step struct {
	*model.Entry
	request *model.Request
}

// advance is one decision on some chains.
type advance struct {
	Chains
	moment Moment
	// demands has what fallbacks need of the entries that they wait on.
	demands map[string]demand
}

// Advance decides what follows for the chains that have some heads. It places again the calls
// that were turned away, releases or skips fallbacks, and gives each entry its next errand. A
// call with no fallback is a chain of one. The parcels hold all of their entries, and maybe others.
func Advance(parcels []model.Parcel, heads []string, reports Reports, m Moment) Advanced {
	done := Advanced{TurnedAway: map[string]time.Time{}}
	for _, p := range parcels {
		if len(p.Entries) != 1 || p.Entries[0].Call.Stage != model.CallTurnedAway || awaitsItsCallback(p.Entries[0], m) {
			done.Parcels = append(done.Parcels, p.Clone())
			continue
		}
		e := p.Entries[0]
		done.TurnedAway[e.Content.Lane()] = wire.Latest(done.TurnedAway[e.Content.Lane()], e.StateSince)
		done.Parcels = append(done.Parcels, redialed(e, reports[e.LegID], m)...)
	}

	a := advance{Chains: NewChains(nil, reports), moment: m, demands: map[string]demand{}}
	steps := a.gather(done.Parcels, heads)
	for _, s := range steps {
		if s.Errand = (model.Errand{}); s.Awaits() {
			a.weigh(s)
		}
		if s.State == model.Pending {
			a.takeUp(s)
		}
	}
	for _, s := range steps {
		a.watch(s)
	}
	done.Parcels = TidyAll(done.Parcels, m)
	return done
}

// gather returns the entries of the chains, each after the one that it is for.
func (a advance) gather(parcels []model.Parcel, heads []string) (steps []step) {
	requests := map[string]*model.Request{}
	for i, p := range parcels {
		for j, e := range p.Entries {
			if slices.Contains(heads, e.Head()) {
				a.entries[e.Key], requests[e.Key] = &p.Entries[j], &parcels[i].Request
			}
		}
	}
	for _, e := range a.InOrder() {
		steps = append(steps, step{e, requests[e.Key]})
	}
	return steps
}

// weigh decides on a fallback, and notes what it needs of the earlier messages.
func (a advance) weigh(s step) {
	if *s.Entry = a.reconsidered(*s.Entry, *s.request, a.moment); !s.Awaits() {
		return
	}
	earlier, f, now := a.earlier(*s.Entry), &s.Fallback, a.moment.Now
	if turn := a.turnOf(*s.Entry, a.moment); f.Stage == model.Waiting && !turn.IsZero() && !s.request.Paused {
		if !s.request.InDoubt() { // its own NotBefore, or its backoff
			turn = wire.Latest(turn, s.request.DueAt)
		}
		if turn.After(now) {
			s.Errand.At = turn
		} else {
			a.release(s, earlier, turn)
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
func (a advance) release(s step, earlier []*model.Entry, turn time.Time) {
	f, now := &s.Fallback, a.moment.Now
	f.TurnAt = wire.Earliest(f.TurnAt, now)
	lacking := slices.DeleteFunc(slices.Clone(earlier), func(e *model.Entry) bool { return !isGoingOn(*e) })
	if len(lacking) > 0 {
		f.Since = time.Time{} // the others are read once the call is over
	} else {
		if f.Since.IsZero() {
			f.Since = wire.Latest(turn, now.Add(-justRead))
		}
		lacking = slices.DeleteFunc(slices.Clone(earlier), func(e *model.Entry) bool { return isKnown(*e, *f, now) })
	}
	for _, e := range lacking {
		d := a.demands[e.Key]
		d.holdsUp = *f
		a.demands[e.Key] = d
	}
	if len(lacking) == 0 {
		if f.Stage, f.Since = model.Released, now; !s.request.InDoubt() {
			s.request.DueAt = wire.Latest(s.request.DueAt, f.TurnAt)
		}
	}
}

// takeUp notes when a pending entry is first tried or held, which starts the time of its fallbacks.
func (a advance) takeUp(s step) {
	switch r, now := s.request, a.moment.Now; {
	case s.Fallback.Stage == model.Waiting:
	case r.Paused:
		s.Watch.TakenUpAt = time.Time{}
	case r.InDoubt(), r.Attempts > 0, !r.DueAt.After(now):
		s.Watch.TakenUpAt = wire.Earliest(s.Watch.TakenUpAt, now)
	default:
		s.Errand.At = r.DueAt
	}
}

// watch notes whether an entry is awaited, and gives one that is accepted its next errand.
func (a advance) watch(s step) {
	d := a.demands[s.Key]
	switch s.Watch.Awaited = d.awaited; {
	case !d.awaited && !s.Call.MayGoAgain():
		s.Watch = model.Watch{}
	case s.Call.Stage == model.CallTurnedAway:
		s.Errand.At = a.moment.Now.Add(callbackPoll)
	case s.Content.IsBatch && d.holdsUp.For == "": // it takes a read for each of its messages
	case isReadable(*s.Entry):
		s.Errand = nextRead(*s.Entry, d, a.reports.DeliveryOf(*s.Entry), a.moment.Now)
	}
}
