package doubt_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/verdict"
	"github.com/oncebird/bird/internal/wire"
)

const second = time.Second

var (
	start = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

	accepted    = verdict.Answer{}
	replay      = verdict.Answer{Replayed: true}
	lost        = verdict.Answer{Failure: verdict.Broken}
	timeout     = verdict.Answer{Failure: verdict.TimedOut}
	serverError = verdict.Answer{ErrorStatus: 500}
	inProgress  = verdict.Answer{ErrorStatus: 409, Code: "E01004"}
	limited     = verdict.Answer{ErrorStatus: 429}
	stored      = verdict.Answer{ErrorStatus: 422, Replayed: true}

	free       = doubt.State{}
	unrecorded = doubt.Record{Since: start.Add(-time.Minute)}.Resume(start)
)

// after gives each answer to an attempt that takes no time, a second apart up to start.
func after(s doubt.State, answers ...verdict.Answer) doubt.State {
	for i, answer := range answers {
		at := start.Add(time.Duration(i+1-len(answers)) * second)
		s = s.After(doubt.Attempt{Verdict: verdict.Judge(answer), Began: at, Ended: at, Replayed: answer.Replayed})
	}
	return s
}

// usual is a call with no options, a mark and no deadline.
func usual() doubt.Call {
	return doubt.Call{Trace: doubt.Marked, Start: start, Now: start, ResendAt: start, End: start.Add(2 * time.Minute), Wait: 5 * second, LongestBackoff: 8 * second}
}

// cleared adds a reading, after a full wait, that lacks the request.
func cleared(s doubt.State) doubt.State {
	return s.Saw(usual(), doubt.Finding{Sight: doubt.Nothing, AsOf: start.Add(time.Minute)})
}

func TestAfter_AStoredRefusalSettlesOnlyWhatItCovers(t *testing.T) {
	for name, row := range map[string]struct {
		state   doubt.State
		inDoubt bool
	}{
		"no doubt":                  {after(free, stored), false},
		"one run":                   {after(free, lost, stored), false},
		"one run and its polls":     {after(free, timeout, inProgress, inProgress, stored), false},
		"two runs":                  {after(free, lost, lost, stored), true},
		"a refusal in between":      {after(free, lost, limited, stored), true},
		"another call's, and a run": {after(unrecorded, lost, stored), true},
		"a reading before it":       {after(cleared(after(free, lost, lost)), stored), true},
		"a reading after it":        {cleared(after(free, lost, lost, stored)), false},
		"never acceptable":          {unrecorded.After(doubt.Attempt{Verdict: verdict.Judge(stored), NeverAcceptable: true}), false},
		"a copy that was resent":    {free.After(doubt.Attempt{Verdict: verdict.Judge(limited), Began: start, Resent: true}), true},
	} {
		assert.Equal(t, row.inDoubt, row.state.InDoubt(), name)
	}
}

func TestAfter_SaysWhenItMayHaveRunTwice(t *testing.T) {
	for name, row := range map[string]struct {
		state doubt.State
		want  bool
	}{
		"one attempt":                {after(free, accepted), false},
		"a refusal first":            {after(free, limited, accepted), false},
		"resent with no reading":     {after(free, lost, accepted), true},
		"resent after a reading":     {after(cleared(after(free, lost)), accepted), false},
		"held up after that reading": {after(cleared(after(free, lost)), limited, accepted), true},
		"replayed":                   {after(free, timeout, inProgress, replay), false},
		"the replay of a second run": {after(free, serverError, lost, replay), true},
	} {
		assert.Equal(t, row.want, row.state.MayBeDouble, name)
	}
}

// list says what a look finds, by the time since start.
type list func(at time.Duration) doubt.Finding

// known is a list that has given the client a page before.
func known(sight doubt.Sight) list {
	return func(time.Duration) doubt.Finding { return doubt.Finding{Sight: sight, HasAnswered: true, IsBird: true} }
}

// unproven is a list that never has.
func unproven(sight doubt.Sight, isBird bool) list {
	return func(time.Duration) doubt.Finding { return doubt.Finding{Sight: sight, IsBird: isBird} }
}

func until(end time.Duration, first, then list) list {
	return func(at time.Duration) doubt.Finding {
		if at < end {
			return first(at)
		}
		return then(at)
	}
}

func lagging(lag time.Duration) list {
	return func(time.Duration) doubt.Finding {
		return doubt.Finding{Sight: doubt.Nothing, HasAnswered: true, Lag: lag}
	}
}

// drive looks each second, and says what the call does in the end, and when.
func drive(s doubt.State, c doubt.Call, look list) string {
	for s.Next(c) == doubt.Look {
		if c.Now = c.Now.Add(second); !c.Queue && c.Now.After(c.End) {
			return "out of time"
		}
		found := look(c.Now.Sub(start))
		if found.Ended = c.Now; found.Sight.WasRead() {
			found.AsOf = c.Now
		}
		s = s.Saw(c, found)
	}
	return fmt.Sprint(map[doubt.Action]string{doubt.Send: "send", doubt.Accept: "accept", doubt.Stop: "stop"}[s.Next(c)], " at ", c.Now.Sub(start))
}

func TestNext(t *testing.T) {
	type change = func(*doubt.Call)
	var (
		empty, down = known(doubt.Nothing), known(doubt.Failing)
		failed      = after(free, serverError)

		unmarked = func(c *doubt.Call) { c.Trace = doubt.Unmarked }
		unlisted = func(c *doubt.Call) { c.Trace = doubt.Unlisted }
		noResend = func(c *doubt.Call) { c.NoResend = true }
		strict   = func(c *doubt.Call) { c.Strict = true }
		queue    = func(c *doubt.Call) { c.Strict, c.Queue, c.End = true, true, start.Add(time.Hour) }
		within   = func(d time.Duration) change { return func(c *doubt.Call) { c.End = start.Add(d) } }
	)
	for name, row := range map[string]struct {
		state   doubt.State
		list    list
		changes []change
		want    string
	}{
		"free of doubt":           {after(free, limited), down, nil, "send at 0s"},
		"proof":                   {failed, until(2*second, empty, known(doubt.Proof)), nil, "accept at 2s"},
		"the wait":                {failed, empty, nil, "send at 5s"},
		"a broken connection":     {after(free, lost), empty, nil, "send at 5s"},
		"a run that may go on":    {after(free, timeout), empty, nil, "send at 35s"},
		"a list seen to lag":      {failed, lagging(10 * second), nil, "send at 15s"},
		"a deadline's last tenth": {after(free, timeout), empty, []change{within(30 * second)}, "send at 27s"},
		"its last second":         {failed, empty, []change{within(3 * second)}, "send at 2s"},
		"no deadline beats lag":   {failed, lagging(2 * second), []change{within(2 * second)}, "out of time"},
		"no attempt on record":    {unrecorded, empty, nil, "send at 1s"},
		"a time that was given":   {doubt.Record{}.MayHaveGoneAt(start).Resume(start), empty, nil, "send at 5s"},
		"short of proof":          {failed, until(2*second, known(doubt.ShortOfProof), empty), []change{within(time.Minute)}, "stop at 1m0s"},

		"down":             {failed, down, []change{within(time.Hour)}, "stop at 2m1s"},
		"down for a while": {failed, until(50*second, down, empty), nil, "send at 50s"},
		"behind":           {failed, known(doubt.Behind), nil, "out of time"},
		"out of quota":     {failed, unproven(doubt.OutOfQuota, false), nil, "out of time"},
		"too long":         {failed, known(doubt.TooMuch), nil, "out of time"},
		"refused of late":  {failed, known(doubt.Refused), nil, "out of time"},

		"unlisted":                     {failed, down, []change{unlisted}, "send at 0s"},
		"always refused":               {failed, unproven(doubt.Refused, true), nil, "send at 1s"},
		"a mock":                       {failed, unproven(doubt.NotAList, true), nil, "send at 1s"},
		"nothing shows Bird":           {failed, unproven(doubt.Failing, false), nil, "send at 11s"},
		"the same, with a deadline":    {failed, unproven(doubt.Failing, false), []change{within(10 * second)}, "send at 6s"},
		"an acceptance showed Bird":    {failed, unproven(doubt.Failing, true), nil, "out of time"},
		"unmarked, its answer lost":    {after(free, lost), down, []change{unmarked}, "send at 0s"},
		"unmarked, after a 5xx":        {failed, empty, []change{unmarked}, "send at 5s"},
		"unmarked, with a look-alike":  {failed, known(doubt.ShortOfProof), []change{unmarked}, "stop at 1s"},
		"unmarked, a 5xx and then not": {after(failed, lost), down, []change{unmarked}, "out of time"},

		"no resend":                 {after(free, timeout), empty, []change{noResend}, "stop at 5s"},
		"strict, with a deadline":   {failed, empty, []change{strict, within(3 * second)}, "out of time"},
		"strict, with no list":      {failed, unproven(doubt.Refused, true), []change{strict}, "stop at 1s"},
		"strict, another's doubt":   {unrecorded, empty, []change{strict}, "send at 5s"},
		"a queue waits for a list":  {failed, until(30*time.Minute, down, empty), []change{queue}, "send at 30m0s"},
		"until its end":             {failed, down, []change{queue, noResend}, "stop at 1h0m0s"},
		"and for the rest of it":    {failed, known(doubt.ShortOfProof), []change{queue, noResend}, "stop at 5m5s"},
		"a queue with no resend":    {after(free, timeout), empty, []change{queue, noResend}, "stop at 35s"},
		"a queue's stored reading":  {doubt.State{Record: failed.Record, Cleared: true}, down, []change{queue}, "send at 0s"},
		"which a delay makes stale": {cleared(failed).HeldUp(), until(time.Minute, down, empty), []change{queue}, "send at 1m0s"},
	} {
		c := usual()
		for _, change := range row.changes {
			change(&c)
		}
		assert.Equal(t, row.want, drive(row.state, c, row.list), name)
	}
}

func TestTransitions_NeverNarrowADoubt(t *testing.T) {
	before, later := after(free, timeout), start.Add(time.Hour)
	for name, s := range map[string]doubt.State{
		"another process": before.MayHaveGoneAt(later).Resume(later),
		"another call":    doubt.Record{Since: later, Ended: later}.With(before.Record).Resume(later),
		"queued":          before.Queued(later),
		"held up":         before.HeldUp(),
		"a lost lease":    before.Spanning(later, later),
		"a restore":       before.Restored(later, later, later, true),
		"a migration":     before.Migrated(time.Time{}, true),
		"it went":         before.Went(),
	} {
		assert.Equal(t, start, s.Since, name)
		assert.False(t, s.Until.Before(start.Add(wire.LockLifetime)), name)
		assert.False(t, s.Cleared, name)
	}
	assert.False(t, before.Declared(time.Time{}).InDoubt(), "only a user's word does")
}

func TestComeBackAt_KeepsAJobsRunsFew(t *testing.T) {
	saw := func(s doubt.State, sight doubt.Sight, retryAt time.Time) doubt.State {
		return s.Saw(usual(), doubt.Finding{Sight: sight, Ended: start, RetryAt: retryAt, HasAnswered: true})
	}
	for name, row := range map[string]struct {
		state doubt.State
		trace doubt.Trace
		age   time.Duration
		want  time.Duration
	}{
		"after an attempt":         {after(free, timeout), doubt.Marked, 0, 5 * second},
		"while Bird may be at it":  {saw(after(free, timeout), doubt.Nothing, time.Time{}), doubt.Marked, 5 * second, 30 * second},
		"after a run that died":    {saw(free.Sending(start, time.Time{}).Died(start.Add(time.Minute)), doubt.Nothing, time.Time{}), doubt.Marked, time.Minute, 35 * second},
		"when the list says":       {saw(after(free, lost), doubt.OutOfQuota, start.Add(time.Minute)), doubt.Marked, 0, time.Minute},
		"by key alone":             {after(free, lost), doubt.Unlisted, 0, second},
		"later, as the doubt ages": {after(free, lost), doubt.Unlisted, 2 * time.Minute, 30 * second},
		"within a minute":          {saw(after(free, lost), doubt.Failing, time.Time{}), doubt.Marked, 2 * time.Hour, time.Minute},
	} {
		job := doubt.Call{Trace: row.trace, Now: start.Add(row.age), Wait: 5 * second, LongestBackoff: 8 * second, Strict: true, Queue: true}
		assert.Equal(t, row.want, row.state.ComeBackAt(job).Sub(job.Now), name)
	}
}
