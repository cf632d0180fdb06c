package plan_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
)

func cleared(p model.Parcel) model.Parcel {
	p = doubted(p)
	p.Request.Doubt.Cleared = true
	return p
}

func TestTidy(t *testing.T) {
	a, b, late := email("a"), email("b"), expires(time.Second)
	for name, c := range map[string]struct {
		parcel model.Parcel
		want   string
	}{
		"untried":                            {alone(a), "a[a] first"},
		"paused":                             {alone(email("a", held)), "a[a] first paused"},
		"canceled":                           {alone(email("a", unwanted)), "a canceled"},
		"expired in a pause":                 {alone(email("a", late, held)), "a expired"},
		"a retry that is canceled":           {alone(email("a", unwanted, wasUnresolved)), "a unresolved"},
		"a packed batch comes apart":         {batch(model.Packed, a, b), "a[a] first; b[b] first"},
		"a joined batch stays":               {batch(model.Joined, a, b), "batch[a b] first"},
		"one that loses a member moves":      {batch(model.Joined, email("a", unwanted), b), "a canceled; new1[b] first"},
		"a pause holds only its own":         {batch(model.Joined, email("a", held), b), "a[a] first paused; b[b] first"},
		"in doubt":                           {doubted(alone(a)), "a[a] look"},
		"cleared":                            {cleared(alone(a)), "a[a] resend"},
		"cleared in a pause":                 {cleared(alone(email("a", held))), "a[a] resend"},
		"cleared and canceled":               {cleared(alone(email("a", unwanted))), "a[a] look"},
		"cleared, with one that is wanted":   {cleared(batch(model.Packed, email("a", unwanted), b)), "batch[a b] resend"},
		"cleared, with one that is expired":  {cleared(batch(model.Packed, email("a", late), b)), "batch[a b] look"},
		"cleared, with one that is accepted": {cleared(batch(model.Packed, email("a", accepted), b)), "a accepted; batch[b] look"},
	} {
		assert.Equal(t, c.want, summary(plan.Tidy(c.parcel, at(time.Minute))), name)
	}
	assert.Equal(t, "a[a] look", summary(plan.Tidy(cleared(alone(a)), at(3*time.Hour))), "past the 3 hours")
}

func TestLease_WritesTheWorstAhead(t *testing.T) {
	leased := plan.Lease(alone(email("a")), "token", at(time.Second))
	assert.Equal(t, start.Add(time.Second), leased.Request.Doubt.Since)
	assert.Equal(t, "a[a] look", summary([]model.Parcel{leased}))

	ready, others := plan.Review(leased, plan.Chains{}, at(time.Hour))
	assert.Empty(t, others)
	assert.Equal(t, start.Add(31*time.Second), ready.Request.Doubt.Until, "its worker may have sent until the lease ended")
}

func TestReview_EndsOnlyWhatIsDamaged(t *testing.T) {
	ready, others := plan.Review(batch(model.Joined, email("a", func(e *model.Entry) { e.Content.Body = []byte("{}") }), email("b")), plan.Chains{}, at(0))
	assert.False(t, ready.HasRequest())
	assert.Equal(t, "a unresolved; new1[b] first", summary(others))
}
