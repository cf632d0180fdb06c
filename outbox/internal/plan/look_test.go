package plan_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
)

func TestLooked(t *testing.T) {
	const soon, later, tooLate = time.Second, time.Minute, 4 * time.Hour
	failed := func(e model.Entry) model.Parcel { return doubted(alone(e)) }
	restored := func(e model.Entry) model.Parcel { return plan.Restored(alone(e), plan.Restore{From: start}, at(0))[0] }
	one, unread, retry := failed(email("a")), failed(email("a")), alone(email("a", wasUnresolved))
	unread.Request.Doubt.UnreadSince, retry.Request.Recheck = start, true
	rest := plan.Tidy(doubted(batch(model.Packed, email("a"), email("b", accepted))), at(0))[1]

	for name, c := range map[string]struct {
		parcel model.Parcel
		after  time.Duration
		sight  doubt.Sight
		want   string
	}{
		"nothing, within the list's lag":     {one, soon, doubt.Nothing, "a[a] look"},
		"nothing":                            {one, later, doubt.Nothing, "a[a] resend"},
		"nothing, past the 3 hours":          {one, tooLate, doubt.Nothing, "a unresolved"},
		"nothing, and it is canceled":        {failed(email("a", unwanted)), later, doubt.Nothing, "a unresolved"},
		"nothing yet, and it is canceled":    {failed(email("a", unwanted)), soon, doubt.Nothing, "a[a] look"},
		"its mark, short of proof":           {one, later, doubt.ShortOfProof, "a[a] look"},
		"that, for long":                     {one, time.Hour, doubt.ShortOfProof, "a unresolved"},
		"the rest of a batch that is listed": {rest, later, doubt.Nothing, "batch[a] look"},
		"that rest, for long":                {rest, time.Hour, doubt.Nothing, "a unresolved"},
		"a call's look-alike":                {failed(call()), later, doubt.ShortOfProof, "a unresolved"},
		"a list that is refused":             {unread, 2 * time.Hour, doubt.Refused, "a[a] look"},
		"a list that is down":                {unread, 2 * time.Hour, doubt.Failing, "a[a] look"},
		"a list that is behind":              {unread, 2 * time.Hour, doubt.Behind, "a[a] look"},
		"a list that stays down":             {unread, tooLate, doubt.Failing, "a unresolved"},
		"a list that fails once, late":       {one, tooLate, doubt.Failing, "a[a] look"},
		"a worker that stopped, late":        {one, tooLate, doubt.NotLooked, "a[a] look"},
		"a retry that is not listed":         {retry, later, doubt.Nothing, "a[a] first"},
		"a retry, and a list that is down":   {retry, later, doubt.Failing, "a[a] look"},
		"restored and not listed":            {restored(email("a")), tooLate, doubt.Nothing, "a[a] first"},
		"restored in a pause":                {restored(email("a", held)), later, doubt.Nothing, "a[a] first paused"},
		"restored with no mark":              {restored(call()), later, doubt.Nothing, "a[a] resend"},
		"restored with no mark, late":        {restored(call()), tooLate, doubt.Nothing, "a unresolved"},
		"restored from beyond the list":      {restored(email("a")), 31 * 24 * time.Hour, doubt.Nothing, "a unresolved"},
		"restored with no mark, in a pause":  {restored(call(held)), later, doubt.Nothing, "a[a] resend paused"},
		"restored, and the list is not read": {restored(email("a")), later, doubt.Refused, "a[a] look"},
	} {
		m := at(c.after)
		look := plan.Look{LeasedAt: m.Now, Finding: doubt.Finding{Sight: c.sight}}
		if c.sight.WasRead() {
			look.Finding.AsOf = m.Now
		}
		assert.Equal(t, c.want, summary(plan.Looked(c.parcel, look, m)), name)
	}
}

// The list may show the message only after its lag, so an earlier reading says nothing, however late it is recorded.
func TestLooked_GivesUpOnlyOnAReadingFromAfterTheWait(t *testing.T) {
	atMostOnce := func(e *model.Entry) { e.Terms.AtMostOnce = true }
	for name, c := range map[string]struct {
		entry      model.Entry
		recordedAt time.Duration
	}{
		"canceled":         {email("a", unwanted), time.Minute},
		"at most once":     {email("a", atMostOnce), time.Minute},
		"past the 3 hours": {email("a"), 4 * time.Hour},
	} {
		for readAt, want := range map[time.Duration]string{9 * time.Second: "a[a] look", 10 * time.Second: "a unresolved"} {
			look := plan.Look{LeasedAt: start, Finding: doubt.Finding{Sight: doubt.Nothing, AsOf: start.Add(readAt)}}
			assert.Equal(t, want, summary(plan.Looked(doubted(alone(c.entry)), look, at(c.recordedAt))), "%s, read at %v", name, readAt)
		}
	}
}

func TestLooked_StopsBlamingAListThatIsBack(t *testing.T) {
	down := plan.Look{Finding: doubt.Finding{Sight: doubt.Failing}, Obstacle: "the list is down"}
	p := plan.Looked(doubted(alone(email("a"))), down, at(0))[0]
	assert.Equal(t, &model.Failure{Message: "the list is down", Kind: model.FailureList}, p.Request.Failure)

	back := plan.Look{Finding: doubt.Finding{Sight: doubt.Nothing, AsOf: start.Add(time.Second)}}
	assert.Nil(t, plan.Looked(p, back, at(time.Second))[0].Request.Failure)
}

func TestSearchFor_LeavesOutTheTimeBeforeAKeyConflict(t *testing.T) {
	conflict := start.Add(time.Minute)
	search, ok := plan.SearchFor(doubted(alone(email("a", func(e *model.Entry) { e.ConflictAt = conflict }))), at(time.Hour))
	assert.True(t, ok)
	assert.True(t, search.Period.From.After(conflict))
}

func TestShowsRestore(t *testing.T) {
	went := func(e model.Entry, d time.Duration) plan.MissedSend {
		return plan.MissedSend{Entry: e, At: start.Add(d)}
	}
	bulk := email("a", func(e *model.Entry) { e.Terms.Priority = model.Bulk })
	for name, c := range map[string]struct {
		missed []plan.MissedSend
		now    time.Duration
		want   bool
	}{
		"none":                               {nil, time.Hour, false},
		"one, which its key will tell":       {[]plan.MissedSend{went(email("a"), 0)}, time.Hour, false},
		"one whose key is forgotten":         {[]plan.MissedSend{went(email("a"), 0)}, 4 * time.Hour, true},
		"one that would go under a new key":  {[]plan.MissedSend{went(bulk, 0)}, time.Hour, true},
		"one from well after it was created": {[]plan.MissedSend{went(email("a"), time.Minute)}, time.Hour, true},
		"two":                                {[]plan.MissedSend{went(email("a"), 0), went(email("b"), 0)}, time.Hour, true},
	} {
		assert.Equal(t, c.want, plan.ShowsRestore(c.missed, at(c.now)), name)
	}
}

func TestRetry_LooksOnlyOnceTheListCanShowTheEarlierAttempt(t *testing.T) {
	e := email("a", wasUnresolved)
	e.State, e.Doubt = model.Unresolved, model.Span{Since: start, Until: start.Add(time.Second)}
	for retriedAfter, lookAfter := range map[time.Duration]time.Duration{2 * time.Second: 11 * time.Second, time.Minute: time.Minute} {
		parcels, err := plan.Retry(e, model.Forced, at(retriedAfter))
		assert.NoError(t, err)
		assert.Equal(t, model.Look, parcels[0].Request.Step)
		assert.Equal(t, start.Add(lookAfter), parcels[0].Request.DueAt)
	}
}
