package doubt_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/verdict"
)

const second = time.Second

var (
	start  = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	usual  = doubt.Policy{Wait: 5 * second, RetryLook: 8 * second}
	strict = doubt.Policy{Wait: 10 * second, RetryLook: 8 * second, Strict: true}

	lost        = verdict.Answer{Failure: verdict.Broken}
	timeout     = verdict.Answer{Failure: verdict.TimedOut}
	serverError = verdict.Answer{ErrorStatus: 500}
	inProgress  = verdict.Answer{ErrorStatus: 409, Code: "E01004"}
	keyReuse    = verdict.Answer{ErrorStatus: 409, Code: "E01005"}
	limited     = verdict.Answer{ErrorStatus: 429}
	stored      = verdict.Answer{ErrorStatus: 422, Replayed: true}
)

// after gives each answer to an attempt that takes no time, a second apart up to start.
func after(s doubt.State, answers ...verdict.Answer) doubt.State {
	for i, answer := range answers {
		at := start.Add(time.Duration(i+1-len(answers)) * second)
		s = s.After(doubt.Attempt{Verdict: verdict.Judge(answer), Began: at, Ended: at})
	}
	return s
}

func TestAfter_AStoredRefusalSettlesOnlyWhatItCovers(t *testing.T) {
	resumed, cleared := doubt.Record{Since: start.Add(-time.Minute)}.Resume(start), after(doubt.State{}, lost, lost)
	cleared.Cleared = true
	for name, row := range map[string]struct {
		state   doubt.State
		inDoubt bool
	}{
		"no doubt":                  {after(doubt.State{}, stored), false},
		"one run":                   {after(doubt.State{}, lost, stored), false},
		"one run and its polls":     {after(doubt.State{}, timeout, inProgress, inProgress, stored), false},
		"two runs":                  {after(doubt.State{}, lost, lost, stored), true},
		"a refusal in between":      {after(doubt.State{}, lost, limited, stored), true},
		"another call's, and a run": {after(resumed, lost, stored), true},
		"cleared by the list":       {after(cleared, stored), false},
		"cleared, and run again":    {after(cleared, lost, stored), true},
		"never acceptable":          {resumed.After(doubt.Attempt{Verdict: verdict.Judge(stored), NeverAcceptable: true}), false},
		"a copy that was resent":    {doubt.State{}.After(doubt.Attempt{Verdict: verdict.Judge(limited), Began: start, Resent: true}), true},
	} {
		assert.Equal(t, row.inDoubt, row.state.InDoubt(), name)
	}
}

// list says what a look finds, by the time since start.
type list func(at time.Duration) doubt.Finding

func always(sight doubt.Sight) list {
	return func(time.Duration) doubt.Finding { return doubt.Finding{Sight: sight} }
}

func until(end time.Duration, first doubt.Sight, then doubt.Finding) list {
	return func(at time.Duration) doubt.Finding {
		if at < end {
			return doubt.Finding{Sight: first}
		}
		return then
	}
}

type situation struct {
	policy   doubt.Policy
	trace    doubt.Trace
	state    doubt.State
	left     time.Duration
	noResend bool
}

// drive takes the steps after a backoff of 250 ms, and describes where they end.
func (s situation) drive(list list) string {
	call := doubt.Call{Trace: s.trace, Now: start, ResendAt: start.Add(second / 4), End: start.Add(s.left), NoResend: s.noResend}
	for looks := 0; ; looks++ {
		step := s.state.Next(s.policy, call)
		if step.Action != doubt.Look {
			action := map[doubt.Action]string{doubt.Send: "send", doubt.Accept: "accept", doubt.Stop: "stop"}[step.Action]
			return fmt.Sprintf("%s at %v, %d looks%s", action, call.Now.Sub(start), looks, map[bool]string{true: ", cleared"}[s.state.Cleared])
		}
		if !step.At.Before(call.End) {
			return "out of time"
		}
		call.Now = slices.MaxFunc([]time.Time{call.Now, step.At}, time.Time.Compare)
		finding := list(call.Now.Sub(start))
		finding.AsOf, finding.Ended = call.Now, call.Now
		s.state = s.state.Saw(s.policy, finding)
	}
}

func TestNext(t *testing.T) {
	marked := func(answers ...verdict.Answer) situation {
		return situation{policy: usual, trace: doubt.Marked, state: after(doubt.State{}, answers...), left: 2 * time.Minute}
	}
	with := func(s situation, change func(*situation)) situation {
		change(&s)
		return s
	}
	var (
		unmarked = func(s *situation) { s.trace = doubt.Unmarked }
		strictly = func(s *situation) { s.policy = strict }
		hurried  = func(s *situation) { s.left = 3 * second }
		noResend = func(s *situation) { s.noResend = true }
		anHourOn = func(s *situation) {
			s.state.Ended, s.state.Until = start.Add(-time.Hour), start.Add(-time.Hour)
			s.state = s.state.Resume(start)
		}
		unrecorded = with(marked(), func(s *situation) { s.state = doubt.Record{Since: start.Add(-time.Minute)}.Resume(start) })

		nothing, proof = always(doubt.Nothing), doubt.Finding{Sight: doubt.Proof}
	)
	for name, row := range map[string]struct {
		situation situation
		list      list
		want      string
	}{
		"no doubt":                 {marked(limited), nil, "send at 0s, 0 looks"},
		"not listed by Bird":       {with(marked(serverError), func(s *situation) { s.trace = doubt.Unlisted }), nil, "send at 0s, 0 looks"},
		"a key conflict":           {marked(lost, keyReuse), nil, "send at 0s, 0 looks"},
		"proof":                    {marked(lost), until(2*second, doubt.Nothing, proof), "accept at 2.25s, 3 looks"},
		"nothing":                  {marked(serverError), nothing, "send at 5s, 6 looks, cleared"},
		"nothing after a timeout":  {marked(timeout), nothing, "send at 35s, 36 looks, cleared"},
		"30 s from the run":        {marked(timeout, inProgress, inProgress), nothing, "send at 33s, 34 looks, cleared"},
		"half of the time left":    {with(marked(timeout), hurried), nothing, "send at 1.5s, 4 looks"},
		"a wait that is long over": {with(marked(serverError), anHourOn), nothing, "send at 250ms, 1 looks, cleared"},

		"short of proof":          {marked(lost), always(doubt.ShortOfProof), "out of time"},
		"short, then nothing":     {marked(lost), until(second, doubt.ShortOfProof, doubt.Finding{Sight: doubt.Nothing}), "out of time"},
		"short, then failing":     {marked(lost), until(second, doubt.ShortOfProof, doubt.Finding{Sight: doubt.Failing}), "out of time"},
		"short, then refused":     {marked(lost), until(second, doubt.ShortOfProof, doubt.Finding{Sight: doubt.Refused}), "stop at 1.25s, 2 looks"},
		"behind":                  {marked(lost), always(doubt.Behind), "out of time"},
		"too much":                {marked(lost), always(doubt.TooMuch), "out of time"},
		"out of quota":            {marked(lost), always(doubt.OutOfQuota), "out of time"},
		"a lag of 20 s":           {marked(lost), until(20*second, doubt.Behind, doubt.Finding{Sight: doubt.Nothing, Lag: 20 * second}), "send at 30s, 31 looks, cleared"},
		"a lag is not cut":        {with(marked(lost), hurried), until(second, doubt.Behind, doubt.Finding{Sight: doubt.Nothing, Lag: 2 * second}), "out of time"},
		"behind, then failing":    {with(marked(lost), hurried), until(second, doubt.Behind, doubt.Finding{Sight: doubt.Failing}), "out of time"},
		"refused":                 {marked(lost), always(doubt.Refused), "send at 250ms, 1 looks"},
		"no list":                 {marked(lost), always(doubt.NotAList), "send at 250ms, 1 looks"},
		"failing":                 {marked(timeout), always(doubt.Failing), "send at 5.25s, 6 looks"},
		"failing, in a hurry":     {with(marked(lost), hurried), always(doubt.Failing), "send at 1.5s, 4 looks"},
		"failing after it worked": {marked(lost), until(0, 0, doubt.Finding{Sight: doubt.Failing, Answered: start}), "send at 11s, 12 looks"},
		"patchy, in a hurry":      {with(marked(lost), hurried), until(0, 0, doubt.Finding{Sight: doubt.Failing, Answered: start.Add(time.Millisecond)}), "out of time"},

		"no record":                 {unrecorded, nothing, "send at 0s, 1 looks"},
		"no record, no quota":       {unrecorded, always(doubt.OutOfQuota), "send at 0s, 1 looks"},
		"no record, short of proof": {unrecorded, until(3*second, doubt.ShortOfProof, proof), "accept at 3.25s, 5 looks"},

		"unmarked, lost":          {with(marked(timeout), unmarked), nil, "send at 0s, 0 looks"},
		"unmarked, no record":     {with(unrecorded, unmarked), nil, "send at 0s, 0 looks"},
		"unmarked, locked":        {with(marked(timeout, inProgress), unmarked), nil, "send at 0s, 0 looks"},
		"unmarked, lock lapsed":   {with(marked(slices.Repeat([]verdict.Answer{inProgress}, 30)...), unmarked), always(doubt.LookAlike), "stop at 250ms, 1 looks"},
		"unmarked, 500":           {with(marked(serverError), unmarked), nothing, "send at 5s, 6 looks, cleared"},
		"unmarked, 500 then lost": {with(marked(serverError, lost), unmarked), always(doubt.LookAlike), "stop at 250ms, 1 looks"},

		"strict":             {with(marked(lost), strictly), nothing, "send at 10s, 11 looks, cleared"},
		"strict, in a hurry": {with(with(marked(lost), strictly), hurried), nothing, "out of time"},
		"strict, from now":   {with(with(marked(lost), strictly), anHourOn), nothing, "send at 10s, 11 looks, cleared"},
		"strict, no record":  {with(unrecorded, strictly), nothing, "send at 10s, 11 looks, cleared"},
		"strict, refused":    {with(marked(lost), strictly), always(doubt.Refused), "stop at 250ms, 1 looks"},
		"strict, failing":    {with(marked(lost), strictly), always(doubt.Failing), "out of time"},

		"no resend, proof":    {with(marked(lost), noResend), until(2*second, doubt.Nothing, proof), "accept at 2.25s, 3 looks"},
		"no resend, nothing":  {with(marked(timeout), noResend), nothing, "stop at 5s, 6 looks"},
		"no resend, refused":  {with(marked(lost), noResend), always(doubt.Refused), "stop at 250ms, 1 looks"},
		"no resend, unmarked": {with(with(marked(serverError), noResend), unmarked), nil, "stop at 0s, 0 looks"},
	} {
		assert.Equal(t, row.want, row.situation.drive(row.list), name)
	}
}
