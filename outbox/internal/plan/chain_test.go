package plan_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
)

// sent has an email accepted at the start, under an id that is its key.
func sent(e *model.Entry) { e.State, e.IDs = model.Accepted, []string{e.Key} }

func fallbackFor(key string) change {
	return func(e *model.Entry) { e.Chain, e.Fallback = "a", model.NewFallback(key, time.Minute) }
}

func ended(state model.State) change { return func(e *model.Entry) { e.State = state } }

func readAt(d time.Duration) change { return func(e *model.Entry) { e.Watch.ReadAt = start.Add(d) } }

func unread(e *model.Entry) { e.Watch.UnreadSince = start }

func takenUp(e *model.Entry) { e.Watch.TakenUpAt = start }

func released(d time.Duration) change {
	return func(e *model.Entry) { e.Fallback.Stage, e.Fallback.Since = model.Released, start.Add(d) }
}

// asked has a call accepted at the start, whose first digit is 1.
func asked(stage model.CallStage, digit string) change {
	return func(e *model.Entry) {
		sent(e)
		e.LegID, e.Call = e.Key, model.Call{FirstDigit: "1", Stage: stage, Digit: digit}
	}
}

func reported(fate model.DeliveryStatus) plan.Reports {
	return plan.Reports{"a": {{MessageID: "a", Status: "ringing", Delivery: fate, Weight: 1}}}
}

func parcelsOf(entries []model.Entry) (parcels []model.Parcel) {
	for _, e := range entries {
		if e.State == model.Pending {
			parcels = append(parcels, alone(e))
		} else {
			parcels = append(parcels, model.Parcel{Entries: []model.Entry{e}})
		}
	}
	return parcels
}

// spelled spells some tasks, as in "a routine at 1s, b decide at 1m0s". It leaves out those of entries that have ended.
func spelled(after plan.Advanced) string {
	var parts []string
	for _, e := range model.EntriesOf(after.Parcels) {
		for _, task := range after.Tasks {
			what := "decide"
			if urgency, _ := task.Queue.Reads(); task.Kind == model.Read {
				what = [...]string{model.Decisive: "decisive", model.Close: "close", model.Routine: "routine"}[urgency]
			}
			if task.Key == e.Key && (e.State == model.Pending || e.State == model.Accepted) {
				parts = append(parts, fmt.Sprint(e.Key, " ", what, " at ", task.DueAt.Sub(start)))
			}
		}
	}
	return strings.Join(parts, ", ")
}

func TestAdvance(t *testing.T) {
	const s, waits, goes = time.Second, "a accepted; b[b] wait", "a accepted; b[b] first"
	type entries = []model.Entry
	b, c := email("b", fallbackFor("a")), email("c", fallbackFor("b"))
	turnCame := func(e *model.Entry) { e.Fallback.CameDueAt, e.Fallback.Since = start.Add(60*s), start.Add(60*s) }
	for name, row := range map[string]struct {
		chain       entries
		fate        model.DeliveryStatus
		now         time.Duration
		want, tasks string
	}{
		"before its time":           {entries{email("a", sent), b}, "", 0, waits, "a routine at 1s, b decide at 1m0s"},
		"urgent, and read before":   {entries{email("a", sent, readAt(20*s)), email("b", fallbackFor("a"), urgent)}, "", 20 * s, waits, "a close at 30s, b decide at 1m0s"},
		"read before its time":      {entries{email("a", sent, readAt(59*s)), b}, "", 60 * s, waits, "a decisive at 1m0s"},
		"read at its time":          {entries{email("a", sent, readAt(60*s)), b, c}, "", 60 * s, goes + "; c[c] wait", "a routine at 1m2s, c decide at 2m0s"},
		"read long ago":             {entries{email("a", sent, readAt(61*s)), email("b", fallbackFor("a"), turnCame)}, "", time.Hour, waits, "a decisive at 1m0s"},
		"unread for a while":        {entries{email("a", sent, readAt(110*s), unread), email("b", fallbackFor("a"), turnCame)}, "", 110 * s, waits, "a decisive at 2m0s"},
		"unread for a minute":       {entries{email("a", sent, readAt(120*s), unread), email("b", fallbackFor("a"), turnCame)}, "", 120 * s, goes, "a routine at 3m0s"},
		"delivered":                 {entries{email("a", sent), email("b", fallbackFor("a"), released(0)), c}, model.DeliveryDelivered, s, "a accepted; b skipped; c skipped", ""},
		"failed":                    {entries{email("a", sent, readAt(s)), b}, model.DeliveryFailed, s, goes, "a routine at 2s"},
		"canceled":                  {entries{email("a", ended(model.Canceled)), b}, "", 0, "a canceled; b skipped", ""},
		"rejected":                  {entries{email("a", ended(model.Rejected)), b}, "", 0, "a rejected; b[b] first", ""},
		"unresolved":                {entries{email("a", ended(model.Unresolved)), b}, "", s, "a unresolved; b[b] wait", "b decide at 1m0s"},
		"just taken up":             {entries{email("a"), b, c}, "", time.Hour, "a[a] first; b[b] wait; c[c] wait", "b decide at 1h1m0s"},
		"held for its time":         {entries{email("a", takenUp), b}, "", 60 * s, "a[a] first; b[b] first", ""},
		"accepted after a release":  {entries{email("a", sent), email("b", fallbackFor("a"), released(0))}, "", s, waits, "a routine at 1s, b decide at 1m0s"},
		"after a step that expired": {entries{email("a", sent), email("b", fallbackFor("a"), ended(model.Expired)), c}, "", 0, "a accepted; b expired; c[c] wait", "a routine at 1s, c decide at 1m0s"},
		"a call that goes on":       {entries{call(asked(model.CallFollowed, ""), readAt(90*s)), b}, model.DeliveryPending, 90 * s, waits, "a decisive at 1m32s"},
		"its first digit":           {entries{call(asked(model.CallOver, "1")), b}, model.DeliveryDelivered, s, "a accepted; b skipped", ""},
		"another digit":             {entries{call(asked(model.CallOver, "2")), b}, model.DeliveryDelivered, s, goes, ""},
		"an unclear trace":          {entries{call(asked(model.CallUnclear, "")), b}, model.DeliveryDelivered, s, waits, "b decide at 1m0s"},
		"turned away":               {entries{call(asked(model.CallTurnedAway, "")), b}, model.DeliveryFailed, s, "redial/a[a] first; b[b] wait", "b decide at 1m0s"},
		"turned away, and canceled": {entries{call(asked(model.CallTurnedAway, ""), unwanted), b}, model.DeliveryFailed, s, "a canceled; b skipped", ""},
	} {
		var reports plan.Reports
		if row.fate != "" {
			reports = reported(row.fate)
		}
		after := plan.Advance(parcelsOf(row.chain), []string{"a"}, reports, nil, at(row.now))
		assert.Equal(t, row.want, summary(after.Parcels), name)
		assert.Equal(t, row.tasks, spelled(after), name)
	}
}

func TestReview_HoldsBackAFallbackThatIsNeedlessOrStale(t *testing.T) {
	acceptedLate := func(e *model.Entry) { e.StateSince = start.Add(70 * time.Second) }
	for name, row := range map[string]struct {
		head       model.Entry
		fate       model.DeliveryStatus
		now, since time.Duration
		want       string
	}{
		"fresh":                       {email("a", sent), model.DeliveryPending, 2 * time.Minute, 0, ""},
		"delivered since":             {email("a", sent), model.DeliveryDelivered, time.Minute, 0, "b skipped"},
		"released long ago":           {email("a", sent), model.DeliveryPending, 4 * time.Minute, 0, "b[b] wait"},
		"before the worker started":   {email("a", sent), model.DeliveryPending, 2 * time.Minute, 90 * time.Second, "b[b] wait"},
		"an earlier one was accepted": {email("a", sent, acceptedLate), model.DeliveryPending, 140 * time.Second, 0, "b[b] wait"},
	} {
		b, m := email("b", fallbackFor("a"), released(time.Minute)), at(row.now)
		m.WorkingSince = start.Add(row.since)
		ready, others := plan.Review(alone(b), plan.NewChains([]model.Entry{row.head, b}, reported(row.fate)), m)
		assert.Equal(t, row.want, summary(others), name)
		assert.Equal(t, row.want == "", ready.HasRequest(), name)
	}
}

func TestAfterReading_EndsTheFollowingOfACall(t *testing.T) {
	twice := func(e *model.Entry) { e.IDs = []string{"a", "other"} }
	followed := asked(model.CallFollowed, "")
	for name, row := range map[string]struct {
		call   model.Entry
		result plan.ReadResult
		saw    model.CallStage
		now    time.Duration
		want   model.CallStage
	}{
		"going on":                  {call(followed), plan.Read, "", time.Hour, model.CallFollowed},
		"going on for a day":        {call(followed), plan.Read, "", 24 * time.Hour, model.CallLost},
		"turned away":               {call(followed), plan.Read, model.CallTurnedAway, 0, model.CallTurnedAway},
		"turned away, of two runs":  {call(followed, twice), plan.Read, model.CallTurnedAway, 0, model.CallUnclear},
		"turned away, once lost":    {call(asked(model.CallLost, "")), plan.Read, model.CallTurnedAway, 0, model.CallOver},
		"a young trace":             {call(followed, unread, readAt(0)), plan.Incomplete, model.CallUnclear, 9 * time.Second, model.CallFollowed},
		"an old trace":              {call(followed, unread, readAt(0)), plan.Incomplete, model.CallUnclear, 10 * time.Second, model.CallUnclear},
		"a forbidden trace":         {call(followed, unread, readAt(9*time.Minute)), plan.Forbidden, model.CallUnclear, 10 * time.Minute, model.CallUnclear},
		"a missing leg":             {call(followed, unread, readAt(9*time.Minute)), plan.Missing, "", 10 * time.Minute, model.CallLost},
		"an outage":                 {call(followed, unread, readAt(10*time.Hour)), plan.Failed, "", 10 * time.Hour, model.CallFollowed},
		"a forbidden leg":           {call(followed, unread, readAt(time.Hour)), plan.Forbidden, "", time.Hour, model.CallFollowed},
		"forbidden for a day":       {call(followed, unread, readAt(24*time.Hour)), plan.Forbidden, "", 24 * time.Hour, model.CallLost},
		"one failure after a break": {call(followed, unread, readAt(0)), plan.Failed, "", 48 * time.Hour, model.CallFollowed},
	} {
		reading := plan.Reading{LegID: "a", BeganAt: start.Add(row.now), Result: row.result, Stage: row.saw}
		assert.Equal(t, row.want, plan.AfterReading(row.call, reading, at(row.now)).Call.Stage, name)
	}
}

func TestReadGate_Allow(t *testing.T) {
	quota := func(left int, resetIn time.Duration) plan.Statement {
		return plan.Statement{Size: 100, Left: left, ResetAt: start.Add(resetIn)}
	}
	reset := start.Add(time.Minute)
	for name, row := range map[string]struct {
		results []plan.ReadResult
		need    model.Urgency
		quota   plan.Statement
		want    plan.ReadAllowance
	}{
		"nothing known":        {nil, model.Decisive, plan.Statement{}, plan.ReadAllowance{Reads: 1}},
		"no quota stated":      {[]plan.ReadResult{plan.Missing}, model.Decisive, plan.Statement{}, plan.ReadAllowance{Reads: 32}},
		"a new window":         {[]plan.ReadResult{plan.Read}, model.Decisive, quota(0, 0), plan.ReadAllowance{Reads: 1}},
		"routine, over half":   {nil, model.Routine, quota(55, time.Minute), plan.ReadAllowance{Reads: 5}},
		"routine, at half":     {nil, model.Routine, quota(50, time.Minute), plan.ReadAllowance{Next: reset}},
		"decisive, at half":    {nil, model.Decisive, quota(30, time.Minute), plan.ReadAllowance{Reads: 20}},
		"spent for a minute":   {[]plan.ReadResult{plan.Failed, plan.Failed, plan.Failed}, model.Decisive, quota(0, time.Minute), plan.ReadAllowance{Next: reset}},
		"spent for an hour":    {nil, model.Decisive, quota(0, time.Hour), plan.ReadAllowance{Rest: plan.Failed}},
		"down":                 {[]plan.ReadResult{plan.Failed, plan.Failed, plan.Forbidden}, model.Close, plan.Statement{}, plan.ReadAllowance{Reads: 4, Rest: plan.Forbidden}},
		"down, and then again": {[]plan.ReadResult{plan.Failed, plan.Failed, plan.Failed, plan.Read}, model.Close, plan.Statement{}, plan.ReadAllowance{Reads: 32}},
	} {
		var gate plan.ReadGate
		for _, result := range row.results {
			gate.Begin(model.Close, 1, start.Add(-time.Second))
			gate.End(result, start.Add(-time.Second))
		}
		assert.Equal(t, row.want, gate.Allow(row.need, row.quota, 0, start), name)
	}
}
