package plan_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/oncebird/bird/internal/screen"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
)

func TestWithheld(t *testing.T) {
	const now, backoff = time.Minute, 20 * time.Second
	refused, failed := plan.Objection{Ruling: screen.Refused}, plan.Objection{Ruling: screen.Failed}
	postponed := func(d time.Duration) plan.Objection {
		return plan.Objection{Ruling: screen.Postponed, Until: start.Add(d)}
	}
	pair := batch(model.Joined, email("a"), email("b"))
	for name, c := range map[string]struct {
		parcel model.Parcel
		// objection is to the entry "a".
		objection plan.Objection
		want      string
		// dueAt is that of the last parcel, if it has a request.
		dueAt time.Duration
	}{
		"refused":                     {alone(email("a")), refused, "a rejected", 0},
		"refused once unresolved":     {alone(email("a", wasUnresolved)), refused, "a unresolved", 0},
		"postponed":                   {alone(email("a")), postponed(time.Hour), "a[a] first", time.Hour},
		"postponed to the past":       {alone(email("a")), postponed(0), "a[a] first", now + time.Second},
		"postponed, and expired":      {alone(email("a", expires(time.Second))), postponed(time.Hour), "a expired", 0},
		"failed":                      {alone(email("a")), failed, "a[a] first", now + backoff},
		"refused in a batch":          {pair, refused, "a rejected; new1[b] first", 0},
		"failed in a batch":           {pair, failed, "a[a] first; b[b] first", 0},
		"refused in doubt":            {doubted(pair), refused, "batch[a b] look", now},
		"postponed in doubt":          {doubted(pair), postponed(8 * time.Hour), "batch[a b] look", now + backoff},
		"postponed briefly, in doubt": {doubted(pair), postponed(now + 5*time.Second), "batch[a b] look", now + 5*time.Second},
	} {
		leased := plan.LeaseToAsk(c.parcel, "token", at(0))
		assert.Equal(t, c.parcel.Request.Doubt, leased.Request.Doubt, name)
		after := plan.Withheld(leased, c.parcel.Request, map[string]plan.Objection{"a": c.objection}, backoff, at(now))
		assert.Equal(t, c.want, summary(after), name)
		if last := after[len(after)-1]; last.HasRequest() {
			assert.Equal(t, start.Add(c.dueAt), last.Request.DueAt, name)
			assert.Empty(t, last.Request.Lease, name)
		}
	}
}
