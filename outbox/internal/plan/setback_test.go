package plan_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
)

func TestSetBack(t *testing.T) {
	const back = -6 * time.Hour
	with := func(p model.Parcel, change func(*model.Request)) model.Parcel {
		change(&p.Request)
		return p
	}
	startsAt := func(d time.Duration) change { return func(e *model.Entry) { e.Terms.NotBefore = start.Add(d) } }
	triedByBird := func(d time.Duration) func(*model.Request) {
		return func(r *model.Request) { r.Doubt.ByBird = wire.Span{Since: start.Add(d), Until: start.Add(d)} }
	}
	for name, c := range map[string]struct {
		parcel model.Parcel
		// These count from the time to which the clock is set back.
		dueIn, doubtAge time.Duration
		want            string
	}{
		"an untried entry is due":         {parcel: alone(email("a")), want: "a[a] first"},
		"a start time stays":              {parcel: alone(email("a", startsAt(-5*time.Hour))), dueIn: time.Hour, want: "a[a] first"},
		"nothing is called expired":       {parcel: alone(email("a", expires(2*back))), want: "a[a] first"},
		"a lease starts again":            {parcel: with(alone(email("a")), func(r *model.Request) { r.Lease = "held" }), dueIn: 30 * time.Second, want: "a[a] look"},
		"a doubt is as old as Bird says":  {parcel: with(doubted(alone(email("a"))), triedByBird(back-time.Hour)), doubtAge: time.Hour, want: "a[a] look"},
		"a doubt of unknown age is stale": {parcel: doubted(alone(call())), doubtAge: wire.ResendWindow, want: "a[a] look"},
	} {
		m := at(back)
		after := plan.SetBack(c.parcel, m)
		assert.Equal(t, c.want, summary([]model.Parcel{after}), name)
		assert.Equal(t, c.dueIn, after.Request.DueAt.Sub(m.Now), name)
		if after.Request.InDoubt() {
			assert.Equal(t, c.doubtAge, m.Now.Sub(after.Request.Doubt.Since), name)
			assert.LessOrEqual(t, after.Request.Doubt.Until.Sub(m.Now), wire.LockLifetime, name)
		}
		assert.Equal(t, after, plan.SetBack(after, m), "%s: a second worker changes nothing", name)
	}
}

// A step would ask for one reading after another, until the clock had come back to such a time.
func TestAdvance_LeavesNoTimeOfAChainInTheFuture(t *testing.T) {
	head := email("a", accepted, func(e *model.Entry) { e.IDs = []string{"em_1"} })
	waiting := email("b", func(e *model.Entry) {
		e.Chain, e.Fallback = "a", model.Fallback{For: "a", Stage: model.Waiting, CameDueAt: start, Since: start}
	})
	m := at(-time.Second)
	after := plan.Advance([]model.Parcel{{Entries: []model.Entry{head}}, alone(waiting)}, []string{"a"}, nil, nil, m)
	entries := model.EntriesOf(after.Parcels)
	assert.Equal(t, m.Now, entries[0].WaitsFrom())
	assert.Equal(t, m.Now, entries[1].Fallback.Since)
}

func TestLooked_TakesNoReadingFromBeforeTheClockWasSetBack(t *testing.T) {
	m := at(-4 * time.Hour)
	p := doubted(alone(email("a")))
	p.Request.Doubt.ByBird = wire.Span{Since: m.Now, Until: m.Now}
	nothing := doubt.Finding{Sight: doubt.Nothing, AsOf: start.Add(time.Second), Ended: start.Add(time.Second), HasAnswered: true}
	assert.Equal(t, "a[a] look", summary(plan.Looked(plan.SetBack(p, m), plan.Look{LeasedAt: start, Finding: nothing}, m)))
}
